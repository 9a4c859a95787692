"""Confluent's framing: a zero byte, a schema's id in four bytes, and the body.

It is translated at the edge, to and from the encodings that the rest of `wire` knows, so that
nothing else depends on a registry.

A subject holds one schema, and each version is checked against the last. A topic with several
kinds of record therefore has their union as its schema, to which a kind or a field can be added.
"""

import json
from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache, partial
from io import BytesIO
from typing import Any, Final

from pydantic_core import to_json

from inner_speech.protocol import BadRecord, limits
from inner_speech.wire import catalog, json_text, schemas
from inner_speech.wire.decoding import Refused
from inner_speech.wire.foreign import Names

HEADER_BYTES: Final = 5
ID_HEADER: Final = "__value_schema_id"
"""Where newer serializers can put the id, in place of the framing."""
_FIELDS: Final = frozenset(name for model in catalog.MODELS.values() for name in model.model_fields)

Translation = Callable[[bytes], bytes]
Decode = Callable[[bytes | None], Any]


def schema_id(value: bytes | None) -> int | None:
    """The id that a value names, or None if it lacks this framing."""
    if value and not value[0] and len(value) >= HEADER_BYTES:
        return int.from_bytes(value[1:HEADER_BYTES])
    return None


def subject_schema(records: Sequence[str]) -> str:
    """The schema, as text, of a topic that holds these kinds of record."""
    definitions = _defined_once([schemas.newest(record).definition for record in records], set())
    return json.dumps(definitions if records[1:] else definitions[0], separators=(",", ":"))


def _defined_once(kind: Any, seen: set[str]) -> Any:
    """A type that several records hold is named, from its second place on."""
    if isinstance(kind, list):
        return [_defined_once(each, seen) for each in kind]
    if not isinstance(kind, dict):
        return kind
    if kind["type"] == "record":
        if kind["name"] in seen:
            return kind["name"]
        seen.add(kind["name"])
    return kind | {
        k: _defined_once(kind[k], seen) for k in ("type", "fields", "items") if k in kind
    }


def framer(number: int, records: Sequence[str]) -> Translation:
    """Reframes what `to_avro` writes, given the registry's id for `subject_schema(records)`."""
    header = b"\0" + number.to_bytes(4)
    headers = {
        schemas.newest(record).header: header + (bytes([2 * branch]) if records[1:] else b"")
        for branch, record in enumerate(records)
    }
    return lambda value: headers[value[: schemas.HEADER_BYTES]] + value[schemas.HEADER_BYTES :]


def unframer(number: int, kind: str, text: str, references: Sequence[str] = ()) -> Translation:
    """Makes values under a registry's schema readable by `decode_*`, or raises `BadRecord`.

    `references` are the schemas whose named types it uses.
    """
    if kind == "JSON":
        return lambda value: value[HEADER_BYTES:]
    if kind != "AVRO":
        return refuser(f"schema {number} in the registry is neither Avro nor JSON Schema")
    names = Names()
    try:
        for reference in references:
            names.learn(json.loads(reference))
        definition = json.loads(text)
        names.learn(definition)
    except (ValueError, RecursionError):
        return refuser(f"schema {number} in the registry is not valid Avro")
    if not isinstance(definition, list):
        read = _body_reader(number, names, definition)
        return lambda value: read(value, HEADER_BYTES)
    # Each is built when first met: most of a union's branches may never be.
    branch_reader = cache(lambda branch: _body_reader(number, names, definition[branch]))

    def unframe(value: bytes) -> bytes:
        branch, start = _branch_of(value)
        if not 0 <= branch < len(definition):
            raise BadRecord("broken-avro", f"the union of schema {number} has no such branch")
        return branch_reader(branch)(value, start)

    return unframe


def refuser(reason: str) -> Callable[..., bytes]:
    """Stands in for a schema that cannot be used."""

    def refuse(*_: object) -> bytes:
        raise BadRecord("unknown-schema", reason)

    return refuse


def unframed(value: bytes | None, unframers: Mapping[int, Translation]) -> bytes | None:
    """The value as `decode_*` reads it, or as it refuses it for the true cause."""
    if value is None or (number := schema_id(value)) is None:
        return value
    try:
        return unframers[number](value)
    except BadRecord as bad:
        refused = Refused(value)
        refused.cause, refused.reason = bad.cause, bad.reason
        return refused


def unframing(
    decode: Decode,
    framed: Mapping[bytes | None, Translation],
    with_id_header: Container[bytes | None],
) -> Decode:
    """`decode`, given what unframes each framed value."""

    def read(value: bytes | None) -> Any:
        try:
            return decode(framed[value](value) if value and value in framed else value)
        except BadRecord:
            # Only after a failure: JSON needs no schema, and relays copy headers that are stale.
            if value and value in with_id_header and not value.startswith(b"{"):
                raise BadRecord(
                    "unknown-schema",
                    f"the record's schema id is in the header {ID_HEADER}, which is not read; "
                    "have its serializer put the id before the value",
                ) from None
            raise

    return read


def _branch_of(value: bytes) -> tuple[int, int]:
    """The union's branch, or -1, and where its body starts. Two bytes hold 8,192 branches."""
    first, second = value[HEADER_BYTES : HEADER_BYTES + 2].ljust(2, b"\xff")
    if not first & 0x81:
        return first >> 1, HEADER_BYTES + 1
    if not first & 1 and second < 0x80:
        return second << 6 | (first & 0x7F) >> 1, HEADER_BYTES + 2
    return -1, 0


def _body_reader(number: int, names: Names, definition: Any) -> Callable[[bytes, int], bytes]:
    from fastavro import parse_schema

    try:
        called, plain = names.record(definition)
        parsed = parse_schema(plain)
    except Exception as error:
        why = error.reason if isinstance(error, BadRecord) else "is not valid Avro"
        return refuser(f"schema {number} in the registry {why}")
    record = next((_records()[name] for name in called if name in _records()), None)
    for schema in schemas.by_header().values():
        if schema.record == record and Names().record(schema.definition)[1] == plain:
            return partial(_with_header, schema.header)
    if record is None and all(field["name"] != "type" for field in plain["fields"]):
        return refuser(
            f"the record in schema {number} has no name of ours, such as Action, and no field type"
        )
    return partial(_as_json, parsed, record)


@cache
def _records() -> dict[str, str]:
    return {schema.definition["name"]: schema.record for schema in schemas.by_header().values()}


def _with_header(header: bytes, value: bytes, start: int) -> bytes:
    return header + value[start:]


def _as_json(parsed: Any, record: str | None, value: bytes, start: int) -> bytes:
    """Fields are then matched by name, and unknown ones ignored, as Avro's resolution has it."""
    from fastavro import schemaless_reader

    if record != "dead_letter" and len(value) > limits.RECORD_BYTES:
        size = f"the record has {len(value):,} bytes, and the limit is {limits.RECORD_BYTES:,}"
        raise BadRecord("too-large", size)
    body = BytesIO(value)
    body.seek(start)
    try:
        read: Any = schemaless_reader(body, parsed)
    except UnicodeDecodeError:
        raise BadRecord("invalid-unicode", "text in the record is not valid UTF-8") from None
    except Exception:
        raise BadRecord("broken-avro", "the record does not fit the schema that it names") from None
    if body.read(1):
        raise BadRecord("broken-avro", "more follows the end of the Avro record")
    fields = {name: held for name, held in read.items() if name in _FIELDS and held is not None}
    if record is not None:
        fields["type"] = record
    if isinstance(fields.get("args"), str):
        fields["args"] = json_text.parse_field("args", fields["args"])
    try:
        if record == "dead_letter":
            return to_json(fields, bytes_mode="base64")
        return json_text.write(fields)
    except ValueError:
        raise json_text.refuse(fields) from None
