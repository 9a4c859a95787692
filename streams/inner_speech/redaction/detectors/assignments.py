"""Finds values given to secret-looking names: in code, settings files, JSON, URLs and flags.

The hard part is to leave code alone: `password=hunter2` holds a secret, and `password=password`,
`password: str` and `token = lexer.next()` do not.
"""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction import names, tails, values
from inner_speech.redaction.detectors import syntax
from inner_speech.redaction.names import Secrecy
from inner_speech.redaction.scanning import Detector, Span
from inner_speech.redaction.values import MENTIONS_SECRET

_SHORT_BYTES: Final = 256
_LONG_REREADS: Final = 8
"""Past these, a long stretch is read once however many names it holds, to keep time linear."""
_TYPE: Final = r"(?:: ?(?:&(?:'static )?)?(?:str|string|String)| string|\[[0-9]*\])"
_PATTERN: Final = (
    rf"""{names.NAME}(?:\\?["']\]?)?"""
    rf"""(?:{_TYPE} ?=|[ \t]*(?:[:?]=|\|\|=|=>|<-|:\*\*|\*\*:|: +!![a-z]+ |[:=]))[ \t]*"""
    rf"|--{names.NAME}[ \t]+"
)
_PARTS: Final = lazy_regex.compile(rb"""([\w-]+)(\\?["']\]?)?(.*)""")
_QUOTED: Final = lazy_regex.compile(
    rb"""[bruN@]?(?:"{3}([^"\n]++)"{3}|"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'"""
    rb"""|\\"((?:[^"\\\n]|\\[^"])*+)\\"|(?<= )`([^`\s]++)`|(?<==)\{([^{}\s]{8,128}+)\};"""
    rb"""|["']([^\s"'\\]{4,}+)(?=\r?\n|\Z))"""
)
"""The last form is a string that was cut off, as in a broken record."""
_WRAPPED: Final = lazy_regex.compile(rb"""(?<==)\r?\n[ \t]++["']([^\s"'\\]++)["']""")
"""A string that a formatter has moved to the next line."""
_BLOCK: Final = lazy_regex.compile(
    rb"([|>][+-]?)?[ \t]*+\r?\n[ \t]++(?!-|[0-9]++(?:\t|\xe2\x86\x92))"
    rb"(\S[^\r\n]*+(?:\r?\n[ \t]++[^\s:]++(?=\r?\n|\Z))*+)"
)
"""A YAML value that begins on the next line. A line's number is for `margins` to take off."""
_BARE: Final = lazy_regex.compile(rb"""[^\s"'`\\;&|<>(){}\[\],]*""")
_REST_OF_LINE: Final = lazy_regex.compile(rb"""[^\s"'`\\;]{1,128}+(?=\r?\n|\Z)""")
_SETTING: Final = lazy_regex.compile(
    rb"""[^\s"'`]{0,256}[^\s"'`;,{](?=;?(?:[ \t]*+(?:\r?\n|\Z)|[ \t]++#))"""
)
_WORD_END: Final = lazy_regex.compile(rb"""[\s"'`\\&;]|\Z""")
_LINE_END: Final = lazy_regex.compile(rb"""[ \t]{0,8}(?:\r?\n|\\n|\Z|["']|\s#)""")
_MARGIN_PATTERN: Final = rb"(?: *+\S*[0-9](?:[:|-]|\xe2\x86\x92))?[ \t+0-9-]*+"
"""What may precede a setting on its line: a file's name, a line number, a diff's sign."""
_MARGIN: Final = lazy_regex.compile(_MARGIN_PATTERN)
_SETTING_MARGIN: Final = lazy_regex.compile(_MARGIN_PATTERN + rb"(?:# *+)?[\w.]*+")
_WORDS: Final = lazy_regex.compile(rb"[A-Za-z_.&;]++")
_PATH: Final = lazy_regex.compile(rb"(?!self\.|this\.)[\w.]*+")
_FLAG: Final = lazy_regex.compile(rb"""(?:^| )--?[A-Za-z][a-z-]*+[ =]["']?[\w.]*+\Z""")
_ACCOUNT: Final = lazy_regex.compile(rb":[0-9]{12}:")
_URL_LOGIN: Final = lazy_regex.compile(rb"""(?<=://)[\w-]++:[^\s/@"'<>`\\]{1,256}+@\w""")
"""As in `https://x-access-token:…@host`, where the host is no part of the secret."""
_COMMANDS: Final = lazy_regex.compile(rb"&&|\|\||\$\(")

_IDENTIFIER: Final = lazy_regex.compile(r"[*&@:]{0,2}[A-Za-z_][\w.]*[:?!]?", re.ASCII)
_NO_TYPE: Final = lazy_regex.compile(r"[a-z][A-Za-z]{5,}|[A-Z]{6,}")
_WHERE_IT_IS: Final = ("id=", "name=", "type=", "src=", "source=", "env=")
_BETWEEN_STRINGS: Final = lazy_regex.compile(r"[\s,)\]};|>]|&&|([+.]).*\1$")


class Assignments(Detector):
    def __init__(self) -> None:
        super().__init__(_PATTERN, hint=_PATTERN.replace(names.NAME, names.ENDING, 1))

    def find(self, data: bytes) -> Iterator[Span]:
        read = inner = 0
        for match in self.matches(data):
            begin, start = match.span()
            if begin and data.startswith(b"\\n", begin - 1):
                begin += 1  # An escaped line break is no part of the name.
            parts = _PARTS.match(data, begin, start)
            if parts is None or start <= read:
                continue
            name, sign = parts[1].decode(), parts[3].decode()
            level = names.secrecy(name)
            is_test_result = name == "PASS" and sign.startswith(":")
            is_guard = data.endswith(b"${", 0, begin) and data.startswith((b"?", b"+"), start)
            is_an_arn = name == "secret" and _ACCOUNT.search(data, max(0, begin - 14), begin)
            if level is Secrecy.NONE or is_test_result or is_guard or is_an_arn:
                continue
            if sign == ":" and _URL_LOGIN.match(data, begin):
                continue
            if level is Secrecy.CERTAIN and name.lower().endswith(("ts", "ls", "ds")):
                level = Secrecy.POSSIBLE  # A list, or a setting about them.
            if sign.startswith(":") and (block := _BLOCK.match(data, start)):
                first = block[2].partition(b"\n")[0].decode("latin-1").strip()
                if names.is_secret(level, first) if block[1] else values.is_key(first):
                    read = block.end()
                    yield block.span(2)
                continue
            if quoted := _QUOTED.match(data, start) or _WRAPPED.match(data, start):
                group = quoted.lastindex or 0
                if _quoted_is_secret(level, quoted[group].decode("latin-1"), bool(parts[2])):
                    yield quoted.span(group)
                continue
            whole_line = name.isupper() and sign == "=" and _opens_line(data, begin)
            end = _bare_end(data, start, whole_line)
            is_secret = _bare_is_secret(level, name, sign, data, (start, end))
            if data.startswith(tails.SIGNS, end):
                longer = _end_past_signs(name, sign, data, begin, end)
                if is_secret or _goes_on(level, name, sign, data, (start, end), longer):
                    is_secret, end = True, longer
            if is_secret:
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


def _end_past_signs(name: str, sign: str, data: bytes, begin: int, end: int) -> int:
    """In YAML or INI a value has the rest of its line, and a variable is no form's field."""
    before = _before(data, begin)
    if sign != "=" and _SETTING_MARGIN.fullmatch(before) and (rest := _SETTING.match(data, end)):
        return rest.end()
    is_variable = name.isupper() and "_" in name and not before.endswith((b"?", *tails.SIGNS))
    return tails.end(data, end, among_fields=not is_variable)


def _goes_on(level: Secrecy, name: str, sign: str, data: bytes, head: Span, end: int) -> bool:
    """Whether a value that is no secret as far as its first `&` or `;` is one as a whole."""
    start = head[0]
    if end == head[1] or not _bare_is_secret(level, name, sign, data, (start, end)):
        return False
    if syntax.random(data[start:end]):
        return True
    is_indented = _before(data, start).startswith((b" ", b"\t"))
    is_code = sign == " = " and is_indented and _WORDS.fullmatch(data, start, end)
    return syntax.uncommon(data[slice(*head)]) and bool(_WORD_END.match(data, end)) and not is_code


def _before(data: bytes, position: int) -> bytes:
    """What stands before it on its line, or the last of that."""
    return data[max(0, position - 128) : position].rpartition(b"\n")[2]


def _is_a_setting(before: bytes, data: bytes, end: int) -> bool:
    """A whole line that is not indented, or the value of a flag. Neither is code."""
    is_line = _PATH.fullmatch(before) and data[end : end + 1] in b"\r\n"
    return bool(is_line or _FLAG.search(before))


def _quoted_is_secret(level: Secrecy, value: str, name_is_quoted: bool) -> bool:
    if value.startswith("{") and '":' in value:
        return level is Secrecy.CERTAIN  # Several secrets, as JSON in a string.
    if not name_is_quoted and _BETWEEN_STRINGS.match(value) and not values.is_jumble(value):
        return False  # The quote closes a string, as in: "password=" + typed + "&"
    return not values.is_message(value) and names.is_secret(level, value)


def _bare_is_secret(level: Secrecy, name: str, sign: str, data: bytes, span: Span) -> bool:
    value, after = data[slice(*span)].decode("latin-1"), data[span[1] : span[1] + 1]
    if level is Secrecy.REMOTE:
        return after not in (b"(", b"[") and names.is_secret(level, value)
    if len(value) < 3 or value[0] in "=:-/~" or after in (b"(", b"[", b"{", b"<"):
        # Base64 may begin with a slash, as a path does.
        if len(value) >= 20 and value[0] in "/-" and values.is_random(value):
            return True
        is_odd = level is Secrecy.CERTAIN and name.isupper() and value[1:].isalnum()
        return is_odd and after not in (b"(", b"[") and values.is_random(value[1:])
    is_variable = name.endswith(("_TOKEN", "_PASS", "_PWD", "_PW")) and sign == "="
    if (is_variable or (name == "pass" and sign == ": ")) and len(value) >= 8:
        level = Secrecy.CERTAIN
    if not names.is_secret(level, value) or values.is_common(value):
        return False
    if name.startswith("--"):
        is_usage = value.isupper() and MENTIONS_SECRET.search(value)
        return not (is_usage or value.startswith(_WHERE_IT_IS))
    before = _before(data, span[0])[: -len(name + sign)]
    in_a_call = after in (b",", b")")
    if sign == "=" and not in_a_call and (name.isupper() or before.endswith((b"?", b"&", b";"))):
        return True  # The environment, a URL or a connection string.
    is_a_name = in_a_call or MENTIONS_SECRET.search(value) or value.startswith("REDACTED")
    is_plain = level is Secrecy.CERTAIN and not is_a_name
    if is_plain and sign == "=" and _is_a_setting(before, data, span[1]):
        return True
    if not _IDENTIFIER.fullmatch(value) or values.is_phrase(value):
        return True
    if "." in value.rstrip(".") and not value.rpartition(".")[2][:1].isdigit():
        return len(value) >= 20 and values.looks_generated(value)
    if any(character.isdigit() for character in value) or values.is_random(value):
        return values.is_key(value) or not (in_a_call and MENTIONS_SECRET.search(value))
    # Under a variable's name, as in Compose, letters that no type would be named by.
    is_set = name.isupper() and "_" in name and _NO_TYPE.fullmatch(value)
    if is_plain and sign == ": " and (is_set or values.is_run_together(value)):
        return bool(_LINE_END.match(data, span[1]) and _MARGIN.fullmatch(before))
    # A plain word: a weak password in a settings file, or else a variable, a type or prose.
    if in_a_call or value == name or not value[1:].islower() or MENTIONS_SECRET.fullmatch(value):
        return False
    ends_line = _LINE_END.match(data, span[1]) is not None
    if sign == ": ":
        return ends_line and _MARGIN.fullmatch(before) is not None
    if sign == " = ":
        # Code that hands a variable on is nearly always indented, and a settings file is not.
        return ends_line and not before and "_" not in value and len(value) >= 6
    return sign == "=" and "_" not in value
