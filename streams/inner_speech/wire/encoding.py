"""Records to bytes. A record that cannot be written raises `BadRecord`."""

from collections.abc import Callable
from functools import cache
from io import BytesIO
from typing import Any

from inner_speech.protocol.base import Record
from inner_speech.wire import catalog, json_text, schemas


def to_json(record: Record) -> bytes:
    """`record` as one line of UTF-8 JSON, without its absent fields."""
    try:
        if vars(record).get("args") is None:
            return record.__pydantic_serializer__.to_json(record, exclude_none=True)
        # The model's serializer would turn NaN and the infinities into null.
        present = _present(record)
        for name in _nested(type(record)):
            if name in present:
                present[name] = _present(present[name])
        return json_text.write(present)
    except ValueError:
        raise json_text.refuse(_fields(record)) from None


def to_avro(record: Record) -> bytes:
    """`record` in Avro's single-object encoding, under its newest schema."""
    fields = _fields(record)
    try:
        if fields.get("args") is not None:
            fields["args"] = json_text.write(fields["args"]).decode()
        return _writer(type(record))(fields)
    except ValueError:
        raise json_text.refuse(_fields(record)) from None


def _fields(record: Record) -> dict[str, Any]:
    fields = vars(record).copy()
    for name in _nested(type(record)):
        if (value := fields[name]) is not None:
            fields[name] = vars(value) if isinstance(value, Record) else list(map(vars, value))
    return fields


def _present(record: Record) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if value is not None}


@cache
def _nested(model: type[Record]) -> tuple[str, ...]:
    """The fields that hold a record, or a list of them."""
    return tuple(
        name
        for name, field in model.model_fields.items()
        for entry in getattr(field.annotation, "__args__", ())
        if isinstance(entry, type) and issubclass(entry, Record)
    )


@cache
def _writer(model: type[Record]) -> Callable[[dict[str, Any]], bytes]:
    from fastavro import parse_schema, schemaless_writer

    schema = schemas.newest(catalog.NAMES[model])
    parsed = parse_schema(schema.definition)

    def write(fields: dict[str, Any]) -> bytes:
        buffer = BytesIO()
        buffer.write(schema.header)
        schemaless_writer(buffer, parsed, fields)
        return buffer.getvalue()

    return write
