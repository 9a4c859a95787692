"""The body of an Avro record as a dictionary of its fields, by fastavro."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from io import BytesIO
from typing import Any, Final, NamedTuple

from inner_speech.protocol import BadRecord

_NULL, _PRESENT = b"\0", b"\2"
"""The branches of an optional field."""
_OUTLINES: Final = 64
_ZEROS: Final = 16


class _Outline(NamedTuple):
    """A schema for the records that have the same fields null. It has no unions.

    fastavro takes as long over a union's branch as over a text, and most records have a dozen.
    Here each run of branches is one field of fixed size. If each holds what it should, the whole
    schema would have read the same.
    """

    schema: Any
    runs: tuple[tuple[str, bytes], ...]
    """The name of each such field, and the bytes that it must hold."""
    ending: bytes
    """The branches after the last value."""


def reader(definition: dict[str, Any], start: int) -> Callable[[bytes], dict[str, Any]]:
    """For values whose body is at `start`. It may leave a null out, and raises `BadRecord`."""
    from fastavro import parse_schema, schemaless_reader

    fields = definition["fields"]
    latest: dict[int, _Outline] = {}
    """By the zeros at a record's end, which tell most producers and kinds of call apart."""

    @cache
    def first(count: int) -> Any:
        return _guarded(parse_schema(definition | {"fields": fields[:count]}))

    outline_of = lru_cache(_OUTLINES)(partial(_outline, definition))

    def by_outline(body: BytesIO, outline: _Outline) -> dict[str, Any] | None:
        """None if it does not fit. Only its whole schema can tell whether it is damaged."""
        schema, runs, ending = outline
        try:
            found: Any = schemaless_reader(body, schema)
        except Exception:
            return None
        for name, branches in runs:
            if found.pop(name) != branches:
                return None
        return found if body.read() == ending else None

    def read(value: bytes) -> dict[str, Any]:
        tail = value[-_ZEROS:]
        zeros = len(tail) - len(tail.rstrip(b"\0"))
        body = BytesIO(value)
        body.seek(start)
        if (outline := latest.get(zeros)) and (found := by_outline(body, outline)):
            return found
        body.seek(start)
        try:
            whole: Any = schemaless_reader(body, first(len(fields)))
        except MemoryError:
            raise
        except Exception as error:
            raise _refusal(error, broken_field(value[start:])) from None
        if body.tell() != len(value):
            where = f"at byte {body.tell() + 1:,}"
            raise BadRecord("broken-avro", f"more follows the end of the Avro record, {where}")
        latest[zeros] = outline_of(tuple([held is None for held in whole.values()]))
        return whole  # type: ignore[no-any-return]

    def broken_field(body: bytes) -> str:
        """The first that cannot be read after those before it."""
        for count, field in enumerate(fields, 1):
            try:
                schemaless_reader(BytesIO(body), first(count))
            except Exception:
                return str(field["name"])
        return "the record"

    return read


def _outline(definition: dict[str, Any], nulls: tuple[bool, ...]) -> _Outline:
    from fastavro import parse_schema

    fields, runs, branches = [], [], b""
    for field, is_null in zip(definition["fields"], nulls, strict=True):
        kind = field["type"]
        if isinstance(kind, list):  # Each union of ours is null and one type.
            branches += _NULL if is_null else _PRESENT
            if is_null:
                continue
            kind = kind[1]
        if branches:
            name = f"before_{field['name']}"
            fixed = {"type": "fixed", "name": name, "size": len(branches)}
            fields.append({"name": name, "type": fixed})
            runs.append((name, branches))
            branches = b""
        fields.append({"name": field["name"], "type": kind})
    return _Outline(_guarded(parse_schema(definition | {"fields": fields})), tuple(runs), branches)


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
