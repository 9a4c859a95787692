"""Bytes to records.

A valid record takes a straight path through one validator. Whatever fails there is parsed again,
mended, and validated as JSON once more, so both paths agree on what a value means.
"""

from collections.abc import Callable
from functools import cached_property, reduce
from operator import or_
from typing import Annotated, Any, Final, Generic, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from inner_speech.protocol import (
    BadRecord,
    Cue,
    DeadLetter,
    Event,
    Feedback,
    Incident,
    MemoryCandidate,
    Offer,
    Outcome,
    PolicyVersion,
    Proposal,
    Reflection,
    Request,
    Signal,
    Trial,
    limits,
)
from inner_speech.protocol.dead_letters import Cause
from inner_speech.wire import bodies, catalog, json_text, refusals, schemas
from inner_speech.wire.mending import mend, spelling

R = TypeVar("R")

_BRACE: Final = ord("{")
_SINGLE_OBJECT: Final = schemas.MARKER[0]
_CONFLUENT: Final = 0
_STRAIGHT_BYTES: Final = 512 * 1024
"""pydantic copies a whole record for each field that it misses, which is too dear past this."""
_OUTPUT_BYTES: Final = 16 * limits.RECORD_BYTES
"""What a worker writes may hold a whole input, as base64 or with every character escaped."""


class Refused(bytes):
    """A value in Confluent's framing that could not be unframed, and why."""

    cause: Cause
    reason: str


class Decoder(Generic[R]):
    """Reads the records of one topic."""

    def __init__(self, *records: str, limit: int = limits.RECORD_BYTES) -> None:
        self._models = {record: catalog.MODELS[record] for record in records}
        self._limit = limit
        self._avro: dict[bytes, Callable[[bytes], R]] = {}
        """By header, for each schema that has been met."""

    @cached_property
    def _validator(self) -> Any:
        models = tuple(self._models.values())
        if len(models) == 1:
            return TypeAdapter(models[0]).validator
        union: Any = Annotated[reduce(or_, models), Field(discriminator="type")]
        # Most short values are ids, which pydantic's cache of strings would only ever miss.
        return TypeAdapter(union, config=ConfigDict(cache_strings="keys")).validator

    def decode(self, value: bytes | None) -> R:
        """The record in a Kafka value or a line of a file. The first byte tells Avro from JSON."""
        if not value:
            emptiness = "null" if value is None else "empty"
            raise BadRecord("null-value", f"the record's value is {emptiness}")
        if len(value) > self._limit:
            size = f"the record has {len(value):,} bytes, and the limit is {self._limit:,}"
            raise BadRecord("too-large", size)
        first = value[0]
        if first == _BRACE and len(value) <= _STRAIGHT_BYTES:
            try:
                record: R = self._validator.validate_json(value)
            except ValidationError:
                pass
            else:
                return record
        elif first == _SINGLE_OBJECT:
            return (self._avro.get(value[: schemas.HEADER_BYTES]) or self._of_schema(value))(value)
        elif first == _CONFLUENT:
            raise _confluent_framing(value)
        elif value.startswith(b"Obj\x01"):
            raise BadRecord("broken-avro", "the record is an Avro file, not a single object")
        return self._mend(json_text.parse_record(value))

    def _of_schema(self, first: bytes) -> Callable[[bytes], R]:
        if (schema := schemas.by_header().get(first[: schemas.HEADER_BYTES])) is None:
            raise _unknown_header(first)
        if (name := schema.record) not in self._models:
            raise refusals.misplaced(name)
        read = bodies.reader(schema.definition, schemas.HEADER_BYTES)
        validate = TypeAdapter(self._models[name]).validator.validate_python

        def decode(value: bytes) -> R:
            fields = read(value)
            if (args := fields.get("args")) is not None:
                fields["args"] = json_text.parse_field("args", args)
            try:
                return validate(fields)  # type: ignore[no-any-return]
            except ValidationError as error:
                if name not in catalog.INPUTS:
                    raise refusals.invalid(error, fields) from None
            present = {field: held for field, held in fields.items() if held is not None}
            return self._mend(present | {"type": name})

        self._avro[schema.header] = decode
        return decode

    def _mend(self, fields: Any) -> R:
        if not isinstance(fields, dict):
            raise refusals.not_an_object(fields)
        if len(self._models) == 1:
            (name,) = self._models
        elif not (name := spelling(fields.get("type"), self._models) or ""):
            raise refusals.untyped(fields, self._models)
        model = self._models[name]
        mended = mend(model, fields)
        args = mended.pop("args", None)  # Any JSON is valid here, and it may be large.
        try:
            record: Any = model.model_validate_json(json_text.write(mended))
        except ValidationError as error:
            raise refusals.invalid(error, fields) from None
        if args is not None:
            record.args = args
        return record  # type: ignore[no-any-return]


def _unknown_header(value: bytes) -> BadRecord:
    if len(value) < schemas.HEADER_BYTES or not value.startswith(schemas.MARKER):
        return BadRecord("broken-avro", "the record lacks Avro's header: C3 01 and a fingerprint")
    fingerprint = value[len(schemas.MARKER) : schemas.HEADER_BYTES].hex()
    return BadRecord(
        "unknown-schema",
        f"no schema of this release has the fingerprint {fingerprint}; "
        "write with a file from schemas/, or upgrade the reader",
    )


def _confluent_framing(value: bytes) -> BadRecord:
    if isinstance(value, Refused):
        return BadRecord(value.cause, value.reason)
    if len(value) < 5:
        return BadRecord("broken-avro", "the record begins with a zero byte and has no schema id")
    return BadRecord(
        "unknown-schema",
        f"the record has a schema registry's framing (schema id {int.from_bytes(value[1:5])}); "
        "set INNER_SPEECH_SCHEMA_REGISTRY_URL to a registry that has it, "
        "or send Avro in single-object encoding, or JSON",
    )


decode_event: Final = Decoder[Event](*catalog.EVENTS).decode
decode_outcome: Final = Decoder[Outcome](*catalog.OUTCOMES).decode
decode_input: Final = Decoder[Event | Outcome](*catalog.INPUTS).decode
decode_cue: Final = Decoder[Cue]("cue", limit=_OUTPUT_BYTES).decode
decode_feedback: Final = Decoder[Feedback]("feedback", limit=_OUTPUT_BYTES).decode
decode_dead_letter: Final = Decoder[DeadLetter]("dead_letter", limit=_OUTPUT_BYTES).decode
decode_trial: Final = Decoder[Trial]("trial").decode
decode_signal: Final = Decoder[Signal]("signal").decode
decode_request: Final = Decoder[Request]("request").decode
decode_offer: Final = Decoder[Offer]("offer").decode
decode_reflection: Final = Decoder[Reflection]("reflection").decode
decode_memory_candidate: Final = Decoder[MemoryCandidate]("memory_candidate").decode
decode_incident: Final = Decoder[Incident]("incident").decode
decode_proposal: Final = Decoder[Proposal]("proposal").decode
decode_policy_version: Final = Decoder[PolicyVersion]("policy_version").decode


def parse_input(obj: object) -> Event | Outcome:
    """The event or outcome in parsed JSON. It shares nothing with `obj`.

    It goes by way of JSON text, and so meets exactly the limits and mending of a record on Kafka.
    """
    try:
        text = json_text.write(obj)
    except ValueError:
        raise json_text.refuse(obj) from None
    return decode_input(text)
