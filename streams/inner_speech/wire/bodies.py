"""The body of an Avro record as a dictionary of its fields, by fastavro."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

from inner_speech.protocol import BadRecord

Reader = Callable[[bytes, int], dict[str, Any]]
"""Takes a value and where its body starts. Raises `BadRecord`."""


def reader(definition: dict[str, Any]) -> Reader:
    from fastavro import parse_schema, schemaless_reader

    schema = _guarded(parse_schema(definition))

    def read(value: bytes, start: int) -> dict[str, Any]:
        body = BytesIO(value)
        body.seek(start)
        try:
            fields: Any = schemaless_reader(body, schema)
        except MemoryError:
            raise
        except Exception as error:
            raise _refusal(error, _broken_field(definition, value[start:])) from None
        if body.read(1):
            where = f"at byte {body.tell():,}"
            raise BadRecord("broken-avro", f"more follows the end of the Avro record, {where}")
        return fields  # type: ignore[no-any-return]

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


def _broken_field(definition: dict[str, Any], body: bytes) -> str:
    """The first that cannot be read after those before it."""
    from fastavro import parse_schema, schemaless_reader

    for count, field in enumerate(definition["fields"], 1):
        schema = parse_schema(definition | {"fields": definition["fields"][:count]})
        try:
            schemaless_reader(BytesIO(body), _guarded(schema))
        except Exception:
            return str(field["name"])
    return "the record"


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
