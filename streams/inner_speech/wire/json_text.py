"""Parses and writes JSON text, and says what is wrong with text that is not JSON."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Final

from pydantic_core import from_json, to_json

from inner_speech import lazy_regex
from inner_speech.protocol import BadRecord
from inner_speech.protocol.dead_letters import Cause
from inner_speech.wire.catalog import MODELS

NESTING: Final = 200
"""How deep lists and objects may nest, counting the record. pydantic's parser enforces it."""

TOO_DEEP: Final = f"lists and objects nest more than {NESTING} deep, counting the record"
LONE_SURROGATE: Final = "the text holds half of a surrogate pair, which is not valid Unicode"

_FIELDS: Final = frozenset(name for model in MODELS.values() for name in model.model_fields)
_PLACE: Final = lazy_regex.compile(r"(.*) at line (\d+) column (\d+)")
_TOKEN: Final = lazy_regex.compile(rb'"((?:[^"\\]+|\\.)*+)(?:"(\s*:)?)?|[\[\]{}]', re.DOTALL)
_MOST_TOKENS: Final = 50_000
"""Naming the field is a courtesy, and must not make a refusal slow."""


def parse_record(data: bytes) -> Any:
    """The JSON value in `data`, which may begin with a byte order mark."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        try:
            data = data.decode("utf-16").encode()
        except UnicodeDecodeError:
            raise BadRecord("invalid-unicode", "the record is not valid UTF-16") from None
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return from_json(data)
    except ValueError as error:
        cause, problem, position = _diagnose(data, error)
    field = _field_at(data, position - 1)
    raise BadRecord(cause, f"{field}: {problem}" if field else problem)


def parse_field(name: str, text: str) -> Any:
    """The value of a field that travels as JSON text, under the limits that it has in JSON."""
    try:
        # The brackets stand for the record's own level of nesting.
        values = from_json(f"[{text}]", cache_strings="keys")
    except ValueError as error:
        cause, problem, _ = _diagnose(f"[{text}]".encode(), error)
        raise BadRecord(cause, f"{name}: {problem}") from None
    if len(values) > 1:
        raise BadRecord("broken-json", f"{name}: the JSON holds more than one value")
    return values[0] if values else None


def write(value: Any) -> bytes:
    """`value` as compact JSON. Raises `ValueError` if it cannot be; `refuse` then says why."""
    return to_json(value, inf_nan_mode="constants")


def refuse(fields: object) -> BadRecord:
    """Why `write` failed on a record's fields."""
    for name, value in fields.items() if isinstance(fields, dict) else ():
        try:
            write({name: value})
        except ValueError:
            cause, problem = _why_unwritable([name, value])
            return BadRecord(cause, f"{name if name in _FIELDS else 'an unknown field'}: {problem}")
    return BadRecord(*_why_unwritable(fields))


def _why_unwritable(value: object) -> tuple[Cause, str]:
    for depth, leaf in _walk(value):
        if depth > NESTING:
            return "too-deep", TOO_DEEP
        if isinstance(leaf, str) and re.search("[\ud800-\udfff]", leaf):
            return "invalid-unicode", LONE_SURROGATE
    return "invalid-field", "the value cannot be written as JSON"


def _walk(value: object) -> Iterator[tuple[int, object]]:
    """Depth first, so that a value which holds itself soon shows as too deep."""
    stack = [(0, value)]
    while stack:
        depth, value = stack.pop()
        yield depth, value
        if isinstance(value, dict):
            value = [*value, *value.values()]
        if isinstance(value, list | tuple):
            stack.extend((depth + 1, inner) for inner in reversed(value))


def _diagnose(data: bytes, error: ValueError) -> tuple[Cause, str, int]:
    """The cause, the problem in words, and the position in `data`."""
    message, position = "unreadable", 0
    if place := _PLACE.fullmatch(str(error)):
        message = place[1]
        position = len(data) - len(data.split(b"\n", int(place[2]) - 1)[-1]) + int(place[3])
    if message.startswith("recursion limit"):
        return "too-deep", TOO_DEEP, position
    if "surrogate" in message or message == "unexpected end of hex escape":
        return "invalid-unicode", LONE_SURROGATE, position
    if message == "invalid unicode code point":
        return "invalid-unicode", "the text is not valid UTF-8", position
    if message.startswith("EOF"):
        return "broken-json", "the JSON is cut short", position
    if message == "trailing characters":
        return "broken-json", f"more follows the end of the JSON, at byte {position:,}", position
    return "broken-json", f"the JSON is broken at byte {position:,}: {message}", position


def _field_at(data: bytes, position: int) -> str | None:
    """The record's field whose value is open at `position`, if it is one that we know."""
    depth, field = 0, b""
    tokens = _TOKEN.finditer(data, 0, position)
    for token in islice(tokens, _MOST_TOKENS):
        if token[1] is None:
            depth += 1 if token[0] in b"[{" else -1
        elif depth == 1 and token[2]:
            field = token[1]
    name = field.decode(errors="replace")
    return name if depth > 0 and name in _FIELDS and not any(tokens) else None
