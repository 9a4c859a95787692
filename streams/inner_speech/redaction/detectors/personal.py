"""The kinds of personal data that an operator can choose to mask."""

from ipaddress import ip_address
from typing import Final

from inner_speech.redaction.scanning import Detector


def _is_address(value: bytes) -> bool:
    return not value.startswith(b"git@") and not value.endswith((b".png", b".jpg", b".svg"))


def _is_phone(value: bytes) -> bool:
    return 8 <= sum(byte in b"0123456789" for byte in value) <= 15


def _passes_luhn(value: bytes) -> bool:
    digits = [int(digit) for digit in reversed(value.translate(None, b" -").decode())]
    doubled = (sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0


def _is_iban(value: bytes) -> bool:
    iban = value.replace(b" ", b"").decode()
    return int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4])) % 97 == 1


def _is_public(value: bytes) -> bool:
    try:
        return ip_address(value.decode()).is_global
    except ValueError:
        return False


KINDS: Final = {
    "email": Detector(r"(?:\\[nrt])?([\w.%+-]+@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})", _is_address),
    "phone": Detector(
        r"\B\+[1-9](?:[ .-]?\(?[0-9]\)?){6,13}[0-9]\b"
        r"|(?:\([2-9][0-9]{2}\) ?|\b[2-9][0-9]{2}[.-])[0-9]{3}[.-][0-9]{4}\b",
        _is_phone,
    ),
    "card": Detector(
        r"(?:^|[^\w.])([2-6][0-9]{3}(?:[ -]?[0-9]{4}){3}"
        r"|3[47][0-9]{2}[ -]?[0-9]{6}[ -]?[0-9]{5})\b",
        _passes_luhn,
    ),
    "ssn": Detector(r"\b[0-8][0-9]{2}-[0-9]{2}-[0-9]{4}\b"),
    "iban": Detector(r"\b[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", _is_iban),
    "ip": Detector(
        r"\b(?:[0-9]{1,3}\.){3}[0-9]{1,3}\b|\b[23][0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}\b",
        _is_public,
    ),
}
