"""A body of JSON, as records that are ready for a backend. It does no I/O."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Final, NamedTuple

from inner_speech.gateway import metrics
from inner_speech.gateway.access import Caller
from inner_speech.gateway.errors import Refusal, RefusedRecord
from inner_speech.gateway.settings import BATCH_RECORDS, BODY_BYTES
from inner_speech.protocol import BadRecord, Event, Outcome
from inner_speech.redaction import Redactor
from inner_speech.wire import catalog, json_text
from inner_speech.wire.decoding import Decoder

Input = Event | Outcome

# The limit on a record applies once the redactor has trimmed it.
EVENTS: Final = Decoder[Input](*catalog.EVENTS, limit=BODY_BYTES)
OUTCOMES: Final = Decoder[Input](*catalog.OUTCOMES, limit=BODY_BYTES)
_OBJECT: Final = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{.*\}\s*")


class Ready(NamedTuple):
    record: Input
    encoded: bytes


class Intake:
    """The one way from what callers send to what is kept, so the redactor sees all of it."""

    def __init__(self, redactor: Redactor, encode: Callable[[Input], bytes]) -> None:
        self._redactor = redactor
        self._encode = encode

    def ready(self, record: Input, caller: Caller) -> Ready:
        """Raises `BadRecord`, or `Refusal` if the record is for another fleet."""
        record.fleet = caller.admit(record.fleet)
        record = self._redactor.apply(record)
        return Ready(record, self._encode(record))

    def prepare(
        self, values: Iterable[Any], decoder: Decoder[Input], caller: Caller
    ) -> tuple[list[Ready], list[RefusedRecord]]:
        """The good records and the bad. Raises `Refusal` if one is for another fleet."""
        ready, refused = [], []
        for index, value in enumerate(values):
            try:
                record = decoder.decode(value if isinstance(value, bytes) else _text(value))
                ready.append(self.ready(record, caller))
            except BadRecord as bad:
                metrics.REFUSED.labels(bad.cause).inc()
                refused.append(RefusedRecord(index=index, cause=bad.cause, reason=bad.reason))
            except Refusal as refusal:
                raise Refusal(refusal.status, f"record {index}: {refusal}") from None
        return ready, refused


def split(body: bytes) -> list[Any]:
    """The records in a body that is one of them, an array of them, or one a line."""
    try:
        parsed = parse(body)
    except Refusal:
        lines = [line for line in body.split(b"\n", 4 * BATCH_RECORDS) if line.strip()]
        if not (lines[1:] and _OBJECT.fullmatch(lines[0])):
            raise
        parsed = lines
    values = parsed if isinstance(parsed, list) else [parsed]
    if len(values) > BATCH_RECORDS:
        raise Refusal(413, f"the batch has more than {BATCH_RECORDS:,} records; send it in parts")
    return values


def parse(body: bytes) -> Any:
    """The JSON value in a body. Raises `Refusal`."""
    try:
        return json_text.parse_record(body)
    except BadRecord as bad:
        # This parser lets such faults through, to be met in the one record that has them.
        if bad.cause in ("invalid-unicode", "too-deep"):
            with suppress(ValueError, RecursionError):
                return json.loads(body.decode("utf-8-sig", errors="surrogateescape"))
        reason = bad.reason if body.strip() else "it is empty"
        raise Refusal(400, f"the body is not JSON: {reason}; nothing was taken") from None


def _text(value: Any) -> bytes:
    try:
        return json_text.write(value)
    except ValueError:
        raise json_text.refuse(value) from None
