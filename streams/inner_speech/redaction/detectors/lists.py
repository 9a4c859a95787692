"""Finds plain words in a list whose name says that it holds secrets.

Such a list may also hold variables, the names of secrets, or the rules for a password. So it is
read only as far as it holds literals, and what describes a secret is left alone.
"""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction import names, values
from inner_speech.redaction.detectors.syntax import QUOTE
from inner_speech.redaction.names import Secrecy
from inner_speech.redaction.scanning import Detector, Span

_KINDS: Final = (
    "(?i:pass(?:word|wd|phrase|code)|secret|credential"
    "|(?:api|secret|access|private|auth|signing|encryption|master|licen[sc]e)[_-]?key"
    "|(?:api|secret|access|auth|refresh|bearer|session|bot)[_-]?token)"
)
SEVERAL: Final = "(?i:s|[_-]?(?:list|history))"
_SIGN: Final = r"(?:: ?[A-Za-z]+\[[\w, .]*\] ?=|[ \t]*(?:=>|:=|[:=]))"
_OPENS: Final = r"[ \t]*(?:(?:\[\]string)?[\[({]|(?:#[^\n]*)?\r?\n[ \t]*[-#])"
_HEAD: Final = lazy_regex.compile(
    rf"(?P<name>[\w-]*{_KINDS})(?P<several>{SEVERAL})?{QUOTE}(?P<sign>{_SIGN})[ \t]*"
    r"(?:\[\]string)?".encode()
)

_STRING: Final = rb"""(?:"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|\\"([^"\\\n]*+)\\")"""
_WORD: Final = rb"""([^\s"'`\\,:()\[\]{}#]++)"""
_GAP: Final = rb"(?:[\s,]|(?<=\s)(?:#|//)[^\n]{0,200}+){0,200}+"
"""Between entries: commas and comments."""
_IN_BRACKETS: Final = lazy_regex.compile(
    rb"""%b(?:(?:["'][\w.@-]++["'] *+(?::|=>) *+)(?P<keyed>))?"""
    rb"(?:\[%b)?(?:[br]?%b|%b)(?=\s*+(?:[,\])}#]|//|\Z))(?:\s*+\],(?=\s*+\[))?"
    % (_GAP, _GAP, _STRING, _WORD)
)
_IN_A_SHELL_ARRAY: Final = lazy_regex.compile(rb"%b(?:%b|%b)" % (_GAP, _STRING, _WORD))
_AFTER_A_DASH: Final = lazy_regex.compile(
    rb"%b(?<!\S)- ++(?:%b|%b)(?=[ \t]*+(?:\r?\n|\Z|#))" % (_GAP, _STRING, _WORD)
)
_IN_A_ROW: Final = lazy_regex.compile(rb"""(?:["']|, ?)?([^\s"'`\\,;&|:<>()\[\]{}#]++)""")
_ROW_ENDS: Final = lazy_regex.compile(rb"""["']|[ \t]*+(?:\r?\n|\Z|#)""")
_CLOSES_A_LINE: Final = lazy_regex.compile(rb"\s*+[\])][ \t]*+(?:\r?\n|\Z|#)")

_PASSWORD: Final = lazy_regex.compile(r"(?i)pass(?:word|wd|phrase|code)$")
_RULE: Final = lazy_regex.compile(
    r"(?i)blank|confirmed|taken|basic|bearer|oauth2?|salted|m(?:in|ax)(?:_?length|:\d+)?"
)
_SETTING: Final = lazy_regex.compile(
    r"(?i)(?:^|[_.-]|(?-i:(?<=[a-z])(?=[A-Z])))(?:algorithm|hash(?:er|ing)?|scheme|encod(?:er|ing)"
    r"|policy|provider|backend|driver|table|type|kind|mode|format|strength|pattern|expir[a-z]+|ttl"
    r"|rotation|id|kid|name|file|path|source|store|storage|environment|url|region|title|label)$"
)
_WORD_ALONE: Final = lazy_regex.compile(r"[A-Za-z][a-z]{3,}[0-9!]*")


class SecretList(Detector):
    def __init__(self) -> None:
        opening = rf"{_KINDS}(?:{SEVERAL}?{QUOTE}{_SIGN}{_OPENS}|{SEVERAL}(?:=|: ){QUOTE}\w+[,\n])"
        super().__init__(rf"[\w-]*{opening}", hint=opening)

    def find(self, data: bytes) -> Iterator[Span]:
        read = 0
        for match in self.matches(data):
            head = _HEAD.match(data, *match.span())
            if head is None or head.end() <= read:
                continue
            name = head["name"].decode()
            if names.secrecy(name) is not Secrecy.CERTAIN:
                continue
            entries, read = _entries(data, head)
            texts = {span: data[slice(*span)].decode("latin-1") for span in entries}
            described = {span for span, text in texts.items() if _describes(name, text)}
            # Under `password`, one rule or complaint shows what the others are.
            if head["several"] or not described:
                for span, text in texts.items():
                    if span not in described and _is_secret(name, text):
                        yield span


def _entries(data: bytes, head: re.Match[bytes]) -> tuple[list[Span], int]:
    """The literals of the list that follows `head`, and how far it was read."""
    name, position = head["name"].decode(), head.end()
    is_variable = name.isupper() and head["sign"] == b"="
    # Compose files and charts list the names of secrets, unquoted.
    has_words = is_variable or (
        head["sign"] == b":" and name.lower() not in ("secret", "credential")
    )
    if is_variable and data.startswith(b"=(", position - 1):
        found = _run(_IN_A_SHELL_ARRAY, data, position + 1)
        has_words = bool(found and _CLOSES_A_LINE.match(data, found[-1].end()))
    elif data.startswith((b"[", b"(", b"{"), position):
        found = _run(_IN_BRACKETS, data, position + 1)
        has_words &= bool(found and _CLOSES_A_LINE.match(data, found[-1].end()))
        if not (head["several"] and _PASSWORD.search(name)):
            found = [entry for entry in found if entry["keyed"] is None]
    elif not (found := _run(_AFTER_A_DASH, data, position)):
        found = _run(_IN_A_ROW, data, position)
        has_words &= bool(found and _ROW_ENDS.match(data, found[-1].end()))
    spans = [
        entry.span(entry.lastindex or 0)
        for entry in found
        if has_words or entry.lastindex != entry.re.groups  # The last group is the unquoted.
    ]
    return spans, found[-1].end() if found else position


def _run(pattern: re.Pattern[bytes], data: bytes, position: int) -> list[re.Match[bytes]]:
    found = []
    while entry := pattern.match(data, position):
        found.append(entry)
        position = entry.end()
    return found


def _describes(name: str, text: str) -> bool:
    is_its_name = text.lower().removesuffix("s") == name.lower()
    return (
        is_its_name
        or bool(_RULE.fullmatch(text))
        or values.is_common(text)
        or values.is_message(text)
    )


def _is_secret(name: str, text: str) -> bool:
    if not values.is_literal(text):
        return False
    # Keys and secrets have names, such as `billing-service` or `STRIPE_KEY`. Passwords have none.
    return bool(_PASSWORD.search(name) or _WORD_ALONE.fullmatch(text) or values.is_random(text))


class SecretMap(Detector):
    """The values of a YAML map, as in `passwords:` with a line for each user under it."""

    _ENTRY: Final = lazy_regex.compile(
        rb"""\r?\n(?P<indent> ++)(?:#[^\n]*+|["']?"""
        rb"""(?P<key>[\w.@-]++)["']?: ++(?:%b|([^\s"'`]++))(?: ++#[^\n]*+)? *+(?=\r?\n|\Z))"""
        % _STRING
    )

    def __init__(self) -> None:
        opening = r"(?i:passwords|passphrases|secrets|keys|tokens|credentials): *\r?\n"
        super().__init__(rf"( *)([\w-]*?{opening})", hint=opening)

    def find(self, data: bytes) -> Iterator[Span]:
        read = 0
        for match in self.matches(data):
            name, _, _ = match[2].decode().partition(":")
            if match.start() < read or names.secrecy(name) is Secrecy.NONE:
                continue
            is_secret = _is_password if _PASSWORD.search(name[:-1]) else _is_key
            for entry in _run(self._ENTRY, data, match.start(2) + len(match[2].rstrip(b"\r\n"))):
                if len(entry["indent"]) <= len(match[1]):
                    break
                read, place = entry.end(), entry.lastindex or 0
                if entry["key"] and is_secret(
                    entry["key"].decode(), entry[place].decode("latin-1")
                ):
                    yield entry.span(place)


def _is_password(key: str, text: str) -> bool:
    """Such a map may also say how passwords are kept, or what they must be like."""
    is_setting = _SETTING.search(key) or text.replace(".", "").isdigit() or len(text) < 4
    return not is_setting and values.is_literal(text) and not _describes("", text)


def _is_key(key: str, text: str) -> bool:
    is_named = re.fullmatch(r"[A-Za-z0-9]+(?:[_.-][A-Za-z0-9]+)+", text)
    is_secret = values.is_key(text) or (values.looks_chosen(text) and not is_named)
    return is_secret and not _SETTING.search(key)
