"""Fetched records as decoded inputs, in runs that are each about one task."""

from collections.abc import Callable, Sequence
from typing import Any, Final

from msgspec import Struct

from inner_speech.bus import RECEIPT_HEADER, Topic
from inner_speech.bus.partitioning import RECEIVED_HEADER
from inner_speech.bus.records.receipts import TOKEN_BYTES
from inner_speech.facts.interpretation import Facts
from inner_speech.protocol import DEFAULT_FLEET, BadRecord
from inner_speech.wire.confluent import Decode
from inner_speech.worker.kafka.record_batches import FetchedRecord
from inner_speech.worker.processor import blame

_RELAYS: Final = (Topic.FORWARDED, Topic.CANDIDATES)
_Refuse = Callable[[Topic, FetchedRecord, BadRecord, bytes | None], None]


class Input(Struct, gc=False):
    record: FetchedRecord
    item: Any
    received: float
    """When it reached Kafka."""
    token: bytes | None = None
    """That of a receipt which it asks for."""
    facts: Facts | None = None


def runs_in(
    topic: Topic, records: Sequence[FetchedRecord], decode: Decode, now: float, refuse: _Refuse
) -> list[tuple[str, str, list[Input]]]:
    """Each with its fleet and task id. Every event passes here, so it spends no needless call."""
    runs: list[tuple[str, str, list[Input]]] = []
    run: list[Input] = []
    fleet = task_id = ""
    for record in records:
        token = None
        try:
            received = record.timestamp / 1000
            if record.headers:
                token, received = read_headers(topic, record)
            item = decode(record.value)
        except Exception as error:
            refuse(topic, record, blame(error), token)
            continue
        its_fleet, its_id = item.fleet or DEFAULT_FLEET, item.task_id
        if its_id != task_id or its_fleet != fleet:
            fleet, task_id, run = its_fleet, its_id, []
            runs.append((fleet, task_id, run))
        run.append(Input(record, item, received if 0 < received < now else now, token))
    return runs


def read_headers(topic: Topic, record: FetchedRecord) -> tuple[bytes | None, float]:
    """The token of a receipt that was asked for, and when the record first reached Kafka."""
    token, received = None, record.timestamp / 1000
    for name, value in record.headers:
        if name == RECEIPT_HEADER:
            token = value or b""
            if len(token) > TOKEN_BYTES:
                raise BadRecord("too-large", f"the header {name} passes {TOKEN_BYTES} bytes")
        elif name == RECEIVED_HEADER and topic in _RELAYS and value and value.isdigit():
            received = float(value) / 1000
    return token, received
