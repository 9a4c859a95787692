"""Finds values given to secret-looking names: in code, settings files, JSON, URLs and flags.

The hard part is to leave code alone: `password=hunter2` holds a secret, and `password=password`,
`password: str` and `token = lexer.next()` do not.
"""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction import names, values
from inner_speech.redaction.names import Secrecy
from inner_speech.redaction.scanning import Detector, Span

_SHORT_BYTES: Final = 256
_LONG_REREADS: Final = 8
"""Past these, a long stretch is read once however many names it holds, to keep time linear."""
_TYPE: Final = r"(?:: ?(?:&(?:'static )?)?(?:str|string|String)| string|\[[0-9]*\])"
_PATTERN: Final = (
    rf"""{names.NAME}(?:\\?["']\]?)?"""
    rf"""(?:{_TYPE} ?=|[ \t]*(?:[:?]=|\|\|=|=>|<-|:\*\*|: +!![a-z]+ |[:=]))[ \t]*"""
    rf"|--{names.NAME}[ \t]+"
)
_PARTS: Final = lazy_regex.compile(rb"""([\w-]+)(\\?["']\]?)?(.*)""")
_QUOTED: Final = lazy_regex.compile(
    rb"""[bruN@]?(?:"{3}([^"\n]++)"{3}|"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'"""
    rb"""|\\"((?:[^"\\\n]|\\[^"])*+)\\"|(?<= )`([^`\s]++)`|(?<==)\{([^{}\s]{8,128}+)\};"""
    rb"""|["']([^\s"'\\]{4,}+)(?=\r?\n|\Z))"""
)
"""The last form is a string that was cut off, as in a broken record."""
_BLOCK: Final = lazy_regex.compile(
    rb"([|>][+-]?)?[ \t]*+\r?\n[ \t]++(?!-)(\S[^\r\n]*+(?:\r?\n[ \t]++[^\s:]++(?=\r?\n|\Z))*+)"
)
"""A YAML value that begins on the next line."""
_BARE: Final = lazy_regex.compile(rb"""[^\s"'`\\;&|<>(){}\[\],]*""")
_REST_OF_LINE: Final = lazy_regex.compile(rb"""[^\s"'`\\;]{1,128}+(?=\r?\n|\Z)""")
_LINE_END: Final = lazy_regex.compile(rb"""[ \t]{0,8}(?:\r?\n|\\n|\Z|["']|\s#)""")
_MARGIN: Final = lazy_regex.compile(rb"(?: *+\S*[0-9](?:[:|-]|\xe2\x86\x92))?[ \t+0-9-]*+")
"""What may precede a setting on its line: a file's name, a line number, a diff's sign."""
_COMMANDS: Final = lazy_regex.compile(rb"&&|\|\||\$\(")

_IDENTIFIER: Final = lazy_regex.compile(r"[*&@:]{0,2}[A-Za-z_][\w.]*[:?!]?", re.ASCII)
_MENTIONS_SECRET: Final = lazy_regex.compile(r"(?i)pass(?:word)?|pwd|secret|token|key|cred|auth")
_SENTENCE: Final = lazy_regex.compile(r"^(?:can't|cannot|must|is|does|doesn't|should) |[.: ]\Z")
_WHERE_IT_IS: Final = ("id=", "name=", "type=", "src=", "source=", "env=")
_BETWEEN_STRINGS: Final = lazy_regex.compile(r"[\s,)\]};|>]|&&|([+.]).*\1$")


class Assignments(Detector):
    def __init__(self) -> None:
        super().__init__(_PATTERN, hint=_PATTERN.replace(names.NAME, names.ENDING, 1))

    def find(self, data: bytes) -> Iterator[Span]:
        read = inner = 0
        for match in self.matches(data):
            begin, start = match.span()
            parts = _PARTS.match(data, begin, start)
            if parts is None or start <= read:
                continue
            name, sign = parts[1].decode(), parts[3].decode()
            level = names.secrecy(name)
            is_test_result = name == "PASS" and sign.startswith(":")
            is_guard = data.endswith(b"${", 0, begin) and data.startswith((b"?", b"+"), start)
            if level is Secrecy.NONE or is_test_result or is_guard:
                continue
            if level is Secrecy.CERTAIN and name.lower().endswith(("ts", "ls", "ds")):
                level = Secrecy.POSSIBLE  # A list, or a setting about them.
            if sign.startswith(":") and (block := _BLOCK.match(data, start)):
                first = block[2].partition(b"\n")[0].decode("latin-1").strip()
                if names.is_secret(level, first) if block[1] else values.is_key(first):
                    read = block.end()
                    yield block.span(2)
                continue
            if quoted := _QUOTED.match(data, start):
                group = quoted.lastindex or 0
                if _quoted_is_secret(level, quoted[group].decode("latin-1"), bool(parts[2])):
                    yield quoted.span(group)
                continue
            whole_line = name.isupper() and sign == "=" and _opens_line(data, begin)
            end = _bare_end(data, start, whole_line)
            if _bare_is_secret(level, name, sign, data, (start, end)):
                read = end
                yield start, end
            # A value that is no secret may be the next assignment, as in `key: password=…`.
            elif end - start > _SHORT_BYTES and (inner := inner + 1) > _LONG_REREADS:
                read = end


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
    if value.startswith("{") and '":' in value:
        return level is Secrecy.CERTAIN  # Several secrets, as JSON in a string.
    if not name_is_quoted and _BETWEEN_STRINGS.match(value):
        return False  # The quote closes a string, as in: "password=" + typed + "&"
    if " " in value and (_MENTIONS_SECRET.search(value) or _SENTENCE.search(value)):
        return False  # A label or a message.
    return names.is_secret(level, value)


def _bare_is_secret(level: Secrecy, name: str, sign: str, data: bytes, span: Span) -> bool:
    value, after = data[slice(*span)].decode("latin-1"), data[span[1] : span[1] + 1]
    if level is Secrecy.REMOTE:
        return after not in (b"(", b"[") and names.is_secret(level, value)
    if len(value) < 3 or value[0] in "=:-/~" or after in (b"(", b"[", b"{", b"<"):
        # Base64 may begin with a slash, as a path does.
        return len(value) >= 20 and value[0] in "/-" and values.is_random(value)
    is_variable = name.endswith(("_TOKEN", "_PASS", "_PWD", "_PW")) and sign == "="
    if (is_variable or (name == "pass" and sign == ": ")) and len(value) >= 8:
        level = Secrecy.CERTAIN
    if not names.is_secret(level, value) or values.is_common(value):
        return False
    if name.startswith("--"):
        is_usage = value.isupper() and _MENTIONS_SECRET.search(value)
        return not (is_usage or value.startswith(_WHERE_IT_IS))
    before = data[max(0, span[0] - 128) : span[0]].rpartition(b"\n")[2][: -len(name + sign)]
    in_a_call = after in (b",", b")")
    if sign == "=" and not in_a_call and (name.isupper() or before.endswith((b"?", b"&", b";"))):
        return True  # The environment, a URL or a connection string.
    if not _IDENTIFIER.fullmatch(value):
        return True
    if "." in value.rstrip("."):
        return len(value) >= 20 and values.looks_generated(value)
    if any(character.isdigit() for character in value) or values.is_random(value):
        return values.is_key(value) or not (in_a_call and _MENTIONS_SECRET.search(value))
    # A plain word: a weak password in a settings file, or else a variable, a type or prose.
    if in_a_call or value == name or not value[1:].islower() or _MENTIONS_SECRET.fullmatch(value):
        return False
    ends_line = _LINE_END.match(data, span[1]) is not None
    if sign == ": ":
        return ends_line and _MARGIN.fullmatch(before) is not None
    if sign == " = ":
        # Code that hands a variable on is nearly always indented, and a settings file is not.
        return ends_line and not before and "_" not in value and len(value) >= 6
    return sign == "=" and "_" not in value
