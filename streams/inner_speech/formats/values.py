"""Parses a file's lines into JSON values: one a line, or laid out in any other way.

A top-level array is taken apart, so that each element has its own line number and a cut-off array
keeps the elements before the cut.
"""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Final, NamedTuple

from inner_speech.formats import problems
from inner_speech.formats.files import Overlong
from inner_speech.formats.problems import Flaw, Unreadable

# A mark appears inside files that were joined end to end, and old Windows tools end with Ctrl-Z.
_PADDING: Final = b" \t\x00\x1a\x1e"
_BETWEEN: Final = re.compile(r"[\s,\ufeff\x00\x1a\x1e]*")
_OPENING: Final = re.compile(r"\n([ \t]*+)[{\[]")
TOO_DEEP: Final = "the JSON is nested too deeply"


class Value(NamedTuple):
    line: int
    data: Any
    array: int | None = None
    """Tells one top-level array's elements from another's."""


def trimmed(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip(_PADDING)


def from_line(number: int, line: bytes) -> Iterator[Value | Flaw]:
    if isinstance(line, Overlong):
        yield Flaw(number, f"the line is over the limit of {_limit()}; split it")
    else:
        yield from _scan(trimmed(line), number, "line")


def from_document(lines: Iterable[bytes]) -> Iterator[Value | Flaw]:
    text = bytearray()
    try:
        for line in lines:
            text += line + b"\n"
            if len(text) > problems.DOCUMENT_BYTES or isinstance(line, Overlong):
                text.clear()
                raise Unreadable(
                    f"the file is over the limit of {_limit()} for one JSON document; "
                    "split it, or save one value a line"
                )
    except Unreadable:
        yield from _scan(bytes(text), 1, "file")
        raise
    yield from _scan(bytes(text), 1, "file")


def is_whole(line: bytes) -> bool:
    """Whether the line is an object or array by itself, whatever its encoding."""
    try:
        return isinstance(json.loads(trimmed(line).decode(errors="replace")), dict | list)
    except (ValueError, RecursionError):
        return False


def _limit() -> str:
    return f"{problems.DOCUMENT_BYTES / 2**20:g} MiB"


def _scan(raw: bytes, line: int, whole: str) -> Iterator[Value | Flaw]:
    try:
        text, valid = raw.decode(), True
    except UnicodeDecodeError:
        text, valid = raw.decode(errors="surrogateescape"), False
    text = text.rstrip()
    decode = json.JSONDecoder().raw_decode
    position = counted = broken = 0
    array: int | None = None
    while (position := _skip(text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        if text[position] == ("[" if array is None else "]"):
            # No two arrays of one file start at the same line and position.
            array = line << 32 | position if array is None else None
            position += 1
            continue
        try:
            data, end = decode(text, position)
        except (ValueError, RecursionError) as error:
            yield Flaw(line, _why_broken(error, text, position, line, whole))
            broken += 1
            if broken == problems.BROKEN_VALUES:
                yield Flaw(line, f"gave up on the file after {broken} broken values")
                return
            resumed = _next_sibling(text, position)
            if resumed is None:
                return
            position = resumed
            continue
        stray = None if valid else re.compile("[\udc80-\udcff]").search(text, position, end)
        if stray:
            yield Flaw(
                line + text.count("\n", position, stray.start()),
                f"byte 0x{ord(stray[0]) - 0xDC00:02X} is not UTF-8; save the file as UTF-8",
            )
        else:
            yield Value(line, data, array)
        position = end
    if array is not None:
        yield Flaw(line, f"the {whole} is cut off: its array is never closed")


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN.match(text, position)
    return gap.end() if gap else position


def _why_broken(error: Exception, text: str, start: int, line: int, whole: str) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return TOO_DEEP if isinstance(error, RecursionError) else "a number is too long"
    if text[start] not in "{[":
        return "not JSON: expected an object or an array"
    # The parser reports a cut inside a word or an escape at that word's start.
    at_end = re.compile(r"[\w\\.+-]{0,12}").fullmatch(text, error.pos)
    if at_end or error.msg.startswith("Unterminated string"):
        return f"the {whole} is cut off in the middle of a JSON value"
    below = text.count("\n", start, error.pos)
    where = f"line {line + below}, " if below else ""
    what = error.msg.removesuffix(" at")
    return f"broken JSON: {what[0].lower()}{what[1:]} at {where}column {error.colno}"


def _next_sibling(text: str, start: int) -> int | None:
    """Where the next object or array begins that is indented like the broken value."""
    before = text[text.rfind("\n", 0, start) + 1 : start]
    indent = len(before) - len(before.lstrip())
    openings = _OPENING.finditer(text, start)
    return next((found.start() for found in openings if len(found[1]) == indent), None)
