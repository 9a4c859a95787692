"""What a partition has to send, gathered until its next snapshot."""

import math
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Final, NamedTuple

from inner_speech import wire
from inner_speech.analysis.proposals import is_evidence
from inner_speech.bus import Topic
from inner_speech.bus.partitioning import RECEIVED_HEADER, key_of, partition_of
from inner_speech.bus.records.receipts import RECEIPT_HEADER, Receipt, encode_receipt
from inner_speech.bus.records.state import pool_key
from inner_speech.bus.topics import POOLING
from inner_speech.engine import Decision
from inner_speech.protocol import BadRecord, DeadLetter, Header
from inner_speech.protocol.dead_letters import TRUNCATED
from inner_speech.wire.confluent import Translation
from inner_speech.worker import metrics
from inner_speech.worker.kafka.record_batches import FetchedRecord, Headers
from inner_speech.worker.tally import PendingMetrics

_TOPIC_BYTES: Final = 8 * 1024 * 1024
_LETTER_BYTES: Final = 12 * 1024 * 1024
"""Only a record that was compressed in its topic can be larger."""
_KEPT_BYTES: Final = 64 * 1024
_ENVELOPE_BYTES: Final = 4 * 1024
_LAST_SECOND: Final = datetime(9999, 12, 31, tzinfo=UTC).timestamp()


class Output(NamedTuple):
    key: bytes | None
    value: bytes | None
    headers: Headers = ()


def room_in(topic: Topic, size_limits: Mapping[Topic, int]) -> int:
    """The most for one record's value. Kafka would refuse much more, for ever."""
    return size_limits.get(topic, _TOPIC_BYTES) * 3 // 4


def check_room(topic: Topic, value: bytes | None, size_limits: Mapping[Topic, int]) -> None:
    if len(value or b"") > (room := room_in(topic, size_limits)):
        raise BadRecord("too-large", f"its record for {topic} passes {room:,} bytes")


def relay_of(source: Topic) -> Topic:
    """An offer stays in its own topic, which spares every event a wider decoder."""
    return source if source is Topic.CANDIDATES else Topic.FORWARDED


def encode(decision: Decision, size_limits: Mapping[Topic, int]) -> list[tuple[Topic, Output]]:
    """The decision's records, in the order to send them. It may raise, so it changes nothing."""
    cues = (decision.cue, *decision.changes) if decision.cue else decision.changes
    outputs = [(Topic.CUES, Output(key_of(c.task_id), wire.to_avro(c))) for c in cues]
    for joined in decision.feedback:
        value = wire.to_avro(joined)
        outputs.append((Topic.FEEDBACK, Output(key_of(joined.task_id), value)))
        if is_evidence(joined):
            outputs.append((Topic.EVIDENCE, Output(pool_key(joined), value)))
    for topic, records in (
        (Topic.WITHHELD, decision.withheld),
        (Topic.TRIALS, decision.trials),
        (Topic.ORPHANS, decision.orphaned),
        (Topic.REQUESTS, (decision.request,) if decision.request else ()),
    ):
        for record in records:
            outputs.append((topic, Output(key_of(record.task_id), wire.to_avro(record))))
    if signal := decision.signal:
        outputs.append((Topic.SIGNALS, Output(pool_key(signal), wire.to_avro(signal))))
    for topic, output in outputs:
        check_room(topic, output.value, size_limits)
    return outputs


class Outbox:
    def __init__(
        self, number: int, counts: Mapping[Topic, int], framers: Mapping[Topic, Translation]
    ) -> None:
        self._number = number
        self._counts = counts
        self._framers = framers
        self.outputs: defaultdict[tuple[Topic, int], list[Output]] = defaultdict(list)
        self.size = 0
        self.tally = PendingMetrics()
        self.pressing = False
        """It holds a cue, or a record that may lead to one."""
        self.awaited = False
        """It holds a receipt or an incident, which is waited for even in a backlog."""

    def add(self, topic: Topic, output: Output, *, by_key: bool = False) -> None:
        number, count = self._number, self._counts[topic]
        if by_key or count != self._counts[Topic.STATE] or topic in POOLING.inputs:
            number = partition_of(output.key or b"", count) if count > 1 else 0
        if output.value and (frame := self._framers.get(topic)):
            output = output._replace(value=frame(output.value))
        self._add(topic, number, output)

    def forward(
        self,
        source: Topic,
        number: int,
        key: bytes,
        value: bytes | None,
        received: float,
        token: bytes | None,
    ) -> None:
        headers = [(RECEIVED_HEADER, b"%d" % round(received * 1000))]
        if token is not None:
            headers.append((RECEIPT_HEADER, token))
            self.awaited = True
        self._add(relay_of(source), number, Output(key, value, headers))
        self.pressing = True

    def answer(self, receipt: Receipt) -> None:
        self.add(Topic.RECEIPTS, Output(key_of(receipt.task_id), encode_receipt(receipt)))
        self.tally.add(metrics.RECEIPTS)
        self.awaited = True

    def refuse(
        self,
        topic: Topic,
        name: str,
        record: FetchedRecord,
        bad: BadRecord,
        size_limits: Mapping[Topic, int],
    ) -> None:
        """Sets the record aside as a dead letter, cut short if its topic would not take it."""
        key, value, headers, reason = record.key, record.value, record.headers, bad.reason
        size = len(key or b"") + len(value or b"")
        size += sum(len(label.encode()) + len(held or b"") + 8 for label, held in headers)
        limit = size_limits.get(Topic.DEAD_LETTERS, math.inf)
        # The key is the letter's too, and compression can add a little.
        sent = (size + len(key or b"") + len(reason) + _ENVELOPE_BYTES) * 33 / 32
        if size > _LETTER_BYTES or sent > limit:
            kept = int(min(_KEPT_BYTES, limit / 4))
            key, value, headers = key and key[:kept], value and value[:kept], []
            reason += f"; {TRUNCATED}"
        at = record.timestamp / 1000
        letter = DeadLetter(
            topic=name,
            partition=self._number,
            offset=record.offset,
            received_at=datetime.fromtimestamp(at, UTC) if 0 < at < _LAST_SECOND else None,
            cause=bad.cause,
            reason=reason.encode(errors="backslashreplace").decode(),
            key=key,
            value=value,
            headers=[Header(name=label, value=held) for label, held in headers],
        )
        self.add(Topic.DEAD_LETTERS, Output(key, wire.to_avro(letter)))
        self.tally.add(metrics.DEAD_LETTERS, topic, bad.cause)

    def _add(self, topic: Topic, number: int, output: Output) -> None:
        self.outputs[topic, number].append(output)
        self.size += len(output.key or b"") + len(output.value or b"")
