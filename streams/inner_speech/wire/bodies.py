"""The body of an Avro record as a dictionary of its fields, by fastavro."""

from collections.abc import Callable
from functools import cache
from io import BytesIO
from itertools import takewhile
from typing import Any

from inner_speech.protocol import BadRecord

Reader = Callable[[bytes, int], dict[str, Any]]
"""Takes a value and where its body starts. Raises `BadRecord`."""


def reader(definition: dict[str, Any]) -> Reader:
    from fastavro import parse_schema, schemaless_reader

    fields = definition["fields"]
    optional = len([*takewhile(lambda field: field.get("default", 0) is None, reversed(fields))])

    @cache
    def first(count: int) -> Any:
        return _guarded(parse_schema(definition | {"fields": fields[:count]}))

    def read(value: bytes, start: int) -> dict[str, Any]:
        # fastavro takes as long over a null as over a text, and most records end in several. If
        # the fields before them end just where these zeros begin, then nulls is what they are.
        nulls = min(optional, len(value) - len(value.rstrip(b"\0")))
        for left_out in nulls, 0:
            body = BytesIO(value)
            body.seek(start)
            try:
                found: Any = schemaless_reader(body, first(len(fields) - left_out))
            except MemoryError:
                raise
            except Exception as error:
                raise _refusal(error, broken_field(value[start:])) from None
            if body.tell() + left_out == len(value):
                return found  # type: ignore[no-any-return]
        where = f"at byte {body.tell() + 1:,}"
        raise BadRecord("broken-avro", f"more follows the end of the Avro record, {where}")

    def broken_field(body: bytes) -> str:
        """The first that cannot be read after those before it."""
        for count, field in enumerate(fields, 1):
            try:
                schemaless_reader(BytesIO(body), first(count))
            except Exception:
                return str(field["name"])
        return "the record"

    return read


def _guarded(kind: Any) -> Any:
    """fastavro would take a negative branch of a union as counted from the end."""
    if isinstance(kind, list):
        # Its compiled reader adds the length to such an index first, so that must be 0.
        branch = dict(enumerate(map(_guarded, kind))).__getitem__
        return type("Union", (list,), {"__getitem__": branch, "__len__": ().__len__})(kind)
    if isinstance(kind, dict) and "fields" in kind:
        return kind | {"fields": [f | {"type": _guarded(f["type"])} for f in kind["fields"]]}
    if isinstance(kind, dict) and "items" in kind:
        return kind | {"items": _guarded(kind["items"])}
    return kind


def _refusal(error: Exception, field: str) -> BadRecord:
    if isinstance(error, UnicodeDecodeError):
        return BadRecord("invalid-unicode", f"{field}: the text is not valid UTF-8")
    if isinstance(error, KeyError):
        return BadRecord("broken-avro", f"{field}: the Avro union has no such branch")
    if isinstance(error, OverflowError):
        return BadRecord("invalid-field", f"{field}: the number or time is out of range")
    return BadRecord(
        "broken-avro", f"{field}: the Avro record ends before this field does, or is damaged"
    )
