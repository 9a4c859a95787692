"""The pipeline's topics as a source. It joins no group, creates no topic, and needs no worker.

Invariants:
- Inputs are read a partition at a time, and merged by time as its worker merges them. A record in
  another task's partition counts where it was forwarded to.
- The workers' offsets are read before anything else. So once cues have been read and then inputs,
  every cue has its input, and every input that is not `pending` has its cue.
- It gives nothing that an order to forget covers.
"""

import heapq
import math
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain, islice
from operator import itemgetter
from typing import Any, Final, TypeVar

from aiokafka.structs import ConsumerRecord

from inner_speech import wire
from inner_speech.analysis.plain_text import counted
from inner_speech.analysis.questions.source import Arrival, Outages, Pipeline, Task
from inner_speech.bus import Connection, Publisher, Topic, key_of, partition_of
from inner_speech.bus.control.policies import History
from inner_speech.bus.partitioning import RECEIVED_HEADER
from inner_speech.bus.records.inputs import DECODERS
from inner_speech.bus.records.orders import order_in
from inner_speech.bus.records.state import task_key, task_of
from inner_speech.engine import Engine, Workspace
from inner_speech.engine.cues.troubles import is_stuck
from inner_speech.engine.state import codec
from inner_speech.operations.forgetting.hiding import HOLDING, Hidden, read_orders
from inner_speech.operations.questions.policies import Policies
from inner_speech.operations.questions.scans import Scans
from inner_speech.protocol import DEFAULT_FLEET, BadRecord, Cue, CueOutcome, Outcome
from inner_speech.redaction import Redactor
from inner_speech.wire.peeking import task_ids_in

T = TypeVar("T")

_TOPICS: Final = (
    *DECODERS,
    *(Topic.STATE, Topic.CUES, Topic.WITHHELD, Topic.REQUESTS, Topic.ORPHANS, Topic.INCIDENTS),
    *(Topic.STUCK, Topic.POLICY, Topic.STARTING_POLICY, *HOLDING),
)
_RELAYS: Final = (Topic.FORWARDED, Topic.CANDIDATES)
_BLOCK: Final = 512
_BEHIND: Final = 1_000
_NEVER_ESCAPED: Final = re.compile(r"[A-Za-z0-9_.:@ -]+")


class KafkaSource(Pipeline):
    """It connects when it is first asked. Use it in a thread that runs no event loop."""

    kind = "kafka"

    def __init__(self, connection: Connection, redactor: Redactor) -> None:
        super().__init__(redactor)
        self._connection = connection
        self._cues_read: set[str | None] = set()

    def __exit__(self, *_: object) -> None:
        if scans := vars(self).pop("_scans", None):
            scans.close()

    def progress(self) -> tuple[int, int]:
        scans = vars(self).get("_scans")
        return (scans.done, scans.total) if scans else (0, 0)

    def arrivals(
        self, task_id: str | None = None, since: float | None = None
    ) -> Iterator[list[Arrival]]:
        scans, numbers = self._scans, self._numbers(Topic.STATE, task_id)
        _ = self._policies
        self._learn_hidden_cues(task_id)
        scans.expect([(topic, number) for topic in DECODERS for number in numbers])
        for number in numbers:
            inputs = [self._input(topic, number, task_id, since) for topic in DECODERS]
            merged = map(itemgetter(1), heapq.merge(*inputs, key=itemgetter(0)))
            while block := list(islice(merged, _BLOCK)):
                self._go_on()
                yield block

    def stuck(self) -> Iterable[tuple[Task, Workspace]]:
        self._note_backlog()
        latest: dict[bytes, bytes] = {}
        for states in self._states(Topic.STUCK, None):
            latest = {key: state for key, state in (latest | states).items() if state}
        found = ((task_of(key), self._loaded(state)) for key, state in latest.items())
        return [(task, workspace) for task, workspace in found if task and is_stuck(workspace)]

    def workspace(self, task: Task) -> Workspace:
        key, state = task_key(task), None
        for states in self._states(Topic.STATE, task[1]):
            state = states.get(key, state)
        return self._loaded(state) if state else Workspace()

    def cues(self, task_id: str | None = None) -> Iterator[Cue]:
        for topic in Topic.WITHHELD, Topic.CUES:
            yield from self._outputs(topic, wire.decode_cue, task_id)
        self._cues_read.add(task_id)

    def delegated(self) -> Iterator[tuple[Task, str, int]]:
        for asked in self._outputs(Topic.REQUESTS, wire.decode_request):
            yield (asked.fleet, asked.task_id), asked.request_id, asked.workspace_revision

    def outcomes(self, task_id: str | None = None) -> Iterator[Outcome]:
        self._learn_hidden_cues(task_id)
        # Orphans are kept for longer, and so are the older.
        yield from self._outputs(Topic.ORPHANS, wire.decode_outcome, task_id)
        # All partitions have every outcome. One has those of its tasks, some by way of forwarding.
        for topic in (Topic.OUTCOMES, Topic.FORWARDED) if task_id else (Topic.OUTCOMES,):
            numbers = self._numbers(topic, task_id)
            self._scans.expect([(topic, number) for number in numbers])
            for records in self._scans.read(topic, numbers):
                self._go_on()
                for record in _about(task_id, records):
                    with suppress(BadRecord):  # It is an event, or among the dead letters.
                        outcome = wire.decode_outcome(record.value)
                        if task_id in (None, outcome.task_id) and self._shows(outcome, record):
                            yield outcome

    def outages(self) -> Outages:
        return self._outages

    def is_trimmed(self) -> bool:
        spans, numbers = self._scans.spans, self._numbers(Topic.EVENTS, None)
        return any(spans[Topic.EVENTS, number].start for number in numbers)

    def engine_of(self, version: int) -> Engine:
        return self._policies.of(version)

    def judge(self, verdict: CueOutcome) -> None:
        async def send() -> None:
            async with Publisher(self._connection) as publisher:
                await publisher.send(verdict)

        self._scans.wait(send())

    @cached_property
    def _scans(self) -> Scans:
        return Scans(self._connection, _TOPICS)

    @cached_property
    def _policies(self) -> Policies:
        history = History()
        for record in chain.from_iterable(self._scans.read(Topic.POLICY, [0])):
            history.add(record)
        starting = ""
        for record in chain.from_iterable(self._scans.read(Topic.STARTING_POLICY, [0])):
            with suppress(BadRecord):  # The workers' answers to a version are here too.
                starting = wire.decode_policy_version(record.value).text
        return Policies(history.versions, starting, self.note)

    @cached_property
    def _outages(self) -> Outages:
        latest = {i.incident_id: i for i in self._outputs(Topic.INCIDENTS, wire.decode_incident)}
        outages = defaultdict(list)
        for each in latest.values():
            end = each.cleared_at.timestamp() if each.cleared_at else math.inf
            outages[each.fleet, each.signature].append((each.first_seen_at.timestamp(), end))
        return outages

    @cached_property
    def _hidden(self) -> Hidden:
        filled = [topic for topic in HOLDING if self._scans.spans[topic, 0]]
        return Hidden(self._scans.wait(read_orders(self._connection, filled)))

    def _learn_hidden_cues(self, task_id: str | None) -> None:
        if self._hidden and not self._cues_read & {None, task_id}:
            deque(self.cues(task_id), 0)

    def _shows(self, item: object, record: ConsumerRecord) -> bool:
        return not self._hidden.covers(item, record.timestamp / 1000)

    def _numbers(self, topic: Topic, task_id: str | None) -> list[int]:
        count = self._scans.counts[topic]
        return [*range(count)] if task_id is None else [partition_of(key_of(task_id), count)]

    def _states(self, topic: Topic, task_id: str | None) -> Iterator[dict[bytes, bytes | None]]:
        """Of each fetch, the latest under each key."""
        numbers = self._numbers(topic, task_id)
        self._scans.expect([(topic, number) for number in numbers])
        for records in self._scans.read(topic, numbers):
            self._go_on()
            yield {record.key: record.value for record in records}

    def _loaded(self, state: bytes) -> Workspace:
        try:
            return codec.load(state)
        except (codec.UnreadableState, codec.NewerState) as error:
            self.note(f"a task was left out: {error}")
            return Workspace()

    def _outputs(
        self, topic: Topic, decode: Callable[[bytes | None], T], task_id: str | None = None
    ) -> Iterator[T]:
        numbers, key = self._numbers(topic, task_id), task_id and key_of(task_id)
        self._scans.expect([(topic, number) for number in numbers])
        for records in self._scans.read(topic, numbers):
            self._go_on()
            for record in records:
                if key in (None, record.key):
                    try:
                        if self._shows(item := decode(record.value), record):
                            yield item
                    except BadRecord as bad:
                        self.note(f"a record of the {topic} topic was left out: {bad.cause}")

    def _input(
        self, topic: Topic, number: int, task_id: str | None, since: float | None
    ) -> Iterator[tuple[int, Arrival]]:
        scans, decode, engine_at = self._scans, DECODERS[topic], self._policies.at
        count, applied = scans.counts[Topic.STATE], scans.applied.get((topic, number), 0)
        is_here = lru_cache(1 << 14)(lambda name: partition_of(key_of(name), count) == number)
        hidden = self._hidden or None
        doubted_until = None if scans.spans[Topic.EVENTS, number].start else -math.inf
        for records in scans.read(topic, [number], since):
            self._go_on()
            if doubted_until is None:
                # A task that was silent for longer than this had been forgotten anyway.
                oldest = records[0].timestamp / 1000
                doubted_until = oldest + engine_at(oldest).policy.workspace.idle_seconds
            for record in records if topic is Topic.CANDIDATES else _about(task_id, records):
                received = record.timestamp / 1000
                try:
                    item: Any = topic is Topic.CANDIDATES and order_in(record.headers)
                    item = item or decode(record.value)
                except BadRecord:
                    continue  # It is among the dead letters.
                name = item.task_id
                if not name or task_id not in (None, name) or not is_here(name):
                    continue
                if record.headers and topic in _RELAYS:
                    first = dict(record.headers).get(RECEIVED_HEADER) or b""
                    received = float(first) / 1000 if first.isdigit() else received
                task = item.fleet or DEFAULT_FLEET, name
                if hidden and hidden.covers(item, received):
                    item = hidden.stand_in(item, received)
                    if item is None:
                        continue
                yield (
                    record.timestamp,
                    Arrival(
                        task,
                        item,
                        received,
                        engine_at(received),
                        received <= doubted_until,
                        record.offset >= applied,
                    ),
                )

    def _note_backlog(self) -> None:
        scans = self._scans
        behind = sum(
            max(0, span.stop - max(span.start, scans.applied.get(place, 0)))
            for place, span in scans.spans.items()
            if place[0] is Topic.EVENTS
        )
        if behind and not scans.applied:
            self.note("no worker has applied any event yet; start one with `inner-speech worker`")
        elif behind > _BEHIND:
            self.note(f"the workers have yet to apply {counted(behind, 'event')}")


def _about(task_id: str | None, records: list[ConsumerRecord]) -> list[ConsumerRecord]:
    """Those that may be about the task, for far less than decoding them. A key proves nothing."""
    if task_id is None:
        return records
    name = key_of(task_id)
    if _NEVER_ESCAPED.fullmatch(task_id):
        return [record for record in records if record.value and name in record.value]
    found = task_ids_in(record.value or b"" for record in records)
    return [record for record, its in zip(records, found, strict=True) if its in (None, name)]
