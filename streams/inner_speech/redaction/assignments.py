"""Finds values given to secret-looking names: in code, settings files, JSON, URLs and flags.

The hard part is to leave code alone: `password=hunter2` holds a secret, and `password=password`,
`password: str` and `token = lexer.next()` do not.
"""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction import names
from inner_speech.redaction.names import Secrecy
from inner_speech.redaction.scanning import Detector, Span

_NAME: Final = rf"[\w-]*(?i:{names.ENDINGS})[0-9]?"
_PATTERN: Final = (
    rf"""{_NAME}(?:\\?["']\]?)?(?:: ?(?:str|string|String) ?=|[ \t]*(?::=|=>|[:=]))[ \t]*"""
    rf"|--{_NAME}[ \t]+"
)
_PARTS: Final = lazy_regex.compile(rb"""([\w-]+)(\\?["']\]?)?(.*)""")
_QUOTED: Final = lazy_regex.compile(
    rb"""[bru]?(?:"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|\\"((?:[^"\\\n]|\\[^"])*+)\\")"""
)
_BARE: Final = lazy_regex.compile(rb"""[^\s"'`\\;&|<>(){}\[\],]*""")
_REST_OF_LINE: Final = lazy_regex.compile(rb"""[^\s"'`\\;]{1,128}+(?=\r?\n|\Z)""")
_LINE_END: Final = lazy_regex.compile(rb"""[ \t]{0,8}(?:\r?\n|\\n|\Z|["']|\s#)""")
_COMMANDS: Final = lazy_regex.compile(rb"&&|\|\||\$\(")

_IDENTIFIER: Final = lazy_regex.compile(r"[*&@:]{0,2}[A-Za-z_][\w.]*[:?!]?", re.ASCII)
_MENTIONS_SECRET: Final = lazy_regex.compile(r"(?i)pass(?:word)?|pwd|secret|token|key|cred|auth")
_BETWEEN_STRINGS: Final = lazy_regex.compile(r"[\s,)\]};|>]|&&|([+.]).*\1$")
_COMMON_WORDS: Final = lazy_regex.compile(
    r"(?i)str|string|bytes|int|bool|boolean|char|text|any|object|dict|list|optional|required|value"
    r"|yes|no|on|off|new|self|this|await|lambda|not|and|or|the|to|is|for|if|in|option|flag|argument"
    r"|invalid|incorrect|missing|empty|unset|hidden|include|omit|same-origin"
)


class Assignments(Detector):
    def __init__(self) -> None:
        super().__init__(_PATTERN)

    def find(self, data: bytes) -> Iterator[Span]:
        read = 0
        for match in self.matches(data):
            begin, start = match.span()
            parts = _PARTS.match(data, begin, start)
            if parts is None or start <= read:
                continue
            name, sign = parts[1].decode(), parts[3].decode()
            level = names.secrecy(name)
            is_test_result = name == "PASS" and sign.startswith(":")
            if level is Secrecy.NONE or is_test_result:
                continue
            if quoted := _QUOTED.match(data, start):
                group = quoted.lastindex or 0
                if _quoted_is_secret(level, quoted[group].decode("latin-1"), bool(parts[2])):
                    yield quoted.span(group)
                continue
            # Each stretch of bare text is read once, however many names it holds.
            read = _bare_end(
                data, start, name.isupper() and sign == "=" and _opens_line(data, begin)
            )
            if _bare_is_secret(level, name, sign, data, (start, read)):
                yield start, read


def _opens_line(data: bytes, position: int) -> bool:
    before = data[max(0, position - 8) : position].removesuffix(b"export ")
    return not before or before.endswith(b"\n")


def _bare_end(data: bytes, start: int, whole_line: bool) -> int:
    """A value ends where a shell would end it, except on a line of a .env file."""
    line = _REST_OF_LINE.match(data, start) if whole_line else None
    if line and not _COMMANDS.search(line[0]) and not re.match(rb"[\w.]*[(\[{]", line[0]):
        return line.end()
    bare = _BARE.match(data, start)
    return bare.end() if bare else start


def _quoted_is_secret(level: Secrecy, value: str, name_is_quoted: bool) -> bool:
    if not name_is_quoted and _BETWEEN_STRINGS.match(value):
        return False  # The quote closes a string, as in: "password=" + typed + "&"
    if " " in value and (_MENTIONS_SECRET.search(value) or value.endswith((".", ":", " "))):
        return False  # A label or a message.
    return names.is_secret(level, value)


def _bare_is_secret(level: Secrecy, name: str, sign: str, data: bytes, span: Span) -> bool:
    value, after = data[slice(*span)].decode("latin-1"), data[span[1] : span[1] + 1]
    if len(value) < 3 or value[0] in "=:-/~" or after in (b"(", b"[", b"{", b"<"):
        # Base64 may begin with a slash, as a path does.
        return len(value) >= 32 and value[0] in "/-" and _is_base64(value)
    if name.endswith("_TOKEN") and sign == "=" and len(value) >= 8:
        level = Secrecy.CERTAIN
    if not names.is_secret(level, value) or _COMMON_WORDS.fullmatch(value.rstrip(".:")):
        return False
    if name.startswith("--"):
        return not (value.isupper() and _MENTIONS_SECRET.search(value))  # Not a usage line.
    before = data[max(0, span[0] - 128) : span[0]].rpartition(b"\n")[2][: -len(name + sign)]
    in_a_call = after in (b",", b")")
    if sign == "=" and not in_a_call and (name.isupper() or before.endswith((b"?", b"&", b";"))):
        return True  # The environment, a URL or a connection string.
    if not _IDENTIFIER.fullmatch(value):
        return True
    if "." in value.rstrip("."):
        return len(value) >= 20 and names.looks_generated(value)
    if any(character.isdigit() for character in value) or names.looks_generated(value):
        return not (in_a_call and _MENTIONS_SECRET.search(value))
    # A plain word: a weak password in a settings file, or else a variable, a type or prose.
    if in_a_call or value == name or not value[1:].islower() or _MENTIONS_SECRET.fullmatch(value):
        return False
    if sign == ": ":
        opens_line = not before.strip(b" \t-+0123456789")
        return opens_line and _LINE_END.match(data, span[1]) is not None
    return sign == "=" and "_" not in value


def _is_base64(value: str) -> bool:
    return names.looks_generated(value[1:]) and "." not in value and not value.islower()
