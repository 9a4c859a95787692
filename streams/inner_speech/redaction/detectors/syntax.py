"""What the detectors' patterns share: pieces of RE2 syntax, and tests of the bytes that match."""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction import names, values
from inner_speech.redaction.scanning import Detector, Span

QUOTE: Final = r"""(?:\\?["']\]?)?"""
ASSIGNED: Final = rf"{QUOTE}[ \t]*(?:=>|[:=])[ \t]*"
STRING: Final = r"""(?:'([^'\n]+)'|"([^"\n]+)")"""
WORD: Final = rf"""(?:{STRING}|([^\s"'`\\;&|<>()-][^\s"'`\\;&|<>()]*))"""
"""One shell word that is no flag."""
FIELD: Final = rf"""(?:{STRING}|([^\s"'`\\,;{{}}<>|&]+))"""
"""The value of one field in a record."""
OPTIONS: Final = r"(?:[ \t](?:[^\n;&|]|\\\n)*?)??[ \t]"
"""The rest of one shell command, as far as the flag."""


class Login(Detector):
    """A password, but not a manual's `USER:PASSWORD`. `admin:password` may well be a real one."""

    _EXAMPLE: Final = lazy_regex.compile(
        rb"(?:(?:DB|API|ACCESS)_)?(?:PASS(?:WORD|WD)?|TOKEN|KEY|SECRET)"
        rb"|(?i:(?:(?<=\buser:)|(?<=\busername:))pass(?:word|wd)?)"
    )

    def find(self, data: bytes) -> Iterator[Span]:
        return (span for span in super().find(data) if not self._EXAMPLE.fullmatch(data, *span))


def literal(value: bytes) -> bool:
    return values.is_literal(value.decode("latin-1"))


def generated(value: bytes) -> bool:
    return values.looks_generated(value.decode("latin-1"))


def random(value: bytes) -> bool:
    return values.is_random(value.decode("latin-1"))


def jumble(value: bytes) -> bool:
    return values.is_jumble(value.decode("latin-1"))


def key(value: bytes) -> bool:
    return values.is_key(value.decode("latin-1"))


def uncommon(value: bytes) -> bool:
    return literal(value) and not values.is_common(value.decode("latin-1"))


def not_a_word(value: bytes) -> bool:
    return uncommon(value) and (not re.fullmatch(rb"[A-Za-z_.'()-]*", value) or random(value))


def not_a_name(value: bytes) -> bool:
    """Where a plain word may be a password, it may also be what the password is called."""
    if re.fullmatch(rb"[A-Z][A-Za-z]+[0-9]+|[a-z]+[0-9]{2,}", value):
        return uncommon(value)  # A form has the field `password1`, but no `Password123`.
    return uncommon(value) and names.secrecy(value.decode("latin-1")) is names.Secrecy.NONE


def mixed(value: bytes) -> bool:
    """Random, and in both cases. A hash is in one, and so are most ids."""
    return not (value.islower() or value.isupper()) and random(value)


def key_or_mixed(value: bytes) -> bool:
    return key(value) or mixed(value)


def chosen(value: bytes) -> bool:
    return values.looks_chosen(value.decode("latin-1"))


def any_password(value: bytes) -> bool:
    """Even of letters or digits alone, for a place where nothing else fits."""
    if not re.fullmatch(rb"[A-Za-z][A-Za-z _.]{4,}[A-Za-z0-9!]|[0-9]{6,}", value):
        return chosen(value) and not_a_name(value)
    return not_a_name(value) and not values.is_message(value.decode())
