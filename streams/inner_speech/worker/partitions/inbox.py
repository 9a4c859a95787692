"""One partition's fetched records, waiting to be applied.

Invariants:
- For each input, `applied <= fetched`, and every committed record between them is queued here.
- At most two deliveries from each broker are queued, so a backlog stays in Kafka. They stay
  compressed until their turn. A delivery is one fetch, or several that came before its turn.
- Records leave in chunks. In a backlog a chunk goes task by task, so that each is loaded and stored
  once for several events, and like tasks go together. The records of one task keep their order.
- `applied` moves when a chunk ends. Until then no offset describes what has been applied.
- An inbox serves one restore. A fetch that returns after the next one fills a dead inbox.
"""

import heapq
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, islice, repeat
from operator import itemgetter
from typing import Final

from aiokafka import TopicPartition

from inner_speech.bus import Topic
from inner_speech.wire.peeking import peek
from inner_speech.worker.framing import SchemaLookup
from inner_speech.worker.kafka.leaders import Fetched
from inner_speech.worker.kafka.record_batches import FetchedRecord, RecordBatch

_SLICE: Final = 128
"""Records in one turn: about 8 ms of work, which commits and other partitions wait for."""
_DELIVERIES: Final = 2
_JOINED_BYTES: Final = 2 * 1024 * 1024
"""Compressed, that is about a whole chunk."""
_LONG_CHUNK: Final = 8 * _SLICE
_LIKENESS_BYTES: Final = 256
_CHUNK_RECORDS: Final = 8_192
_CHUNK_BYTES: Final = 8 * 1024 * 1024


@dataclass(eq=False, slots=True)
class Cursor:
    """Where the partition stands in one input."""

    topic: Topic
    where: TopicPartition
    fetched: int
    applied: int
    topic_id: int = 0
    """Half of Kafka's id for the topic that the offsets are in, or 0 if that is not known."""
    sure_until: float = 0.0
    """Until this monotonic time, an answer is taken to come from that same topic."""
    readable: int = 0
    caught_up_at: float = 0.0
    """Everything that reached Kafka before this time has been applied."""
    served_at: float = 0.0
    schemas: SchemaLookup = field(default_factory=SchemaLookup)


_Run = tuple[Cursor, list[FetchedRecord]]
"""Adjacent records of one input."""


@dataclass(slots=True)
class _Delivery:
    fetches: list[Iterator[_Run]]
    waiting: int
    """No fewer than the records that have not been taken."""
    size: int
    marks: dict[Cursor, tuple[int, float]] = field(default_factory=dict)
    """Each cursor's `applied` and `caught_up_at`, once they all have."""

    def absorb(self, later: "_Delivery") -> bool:
        """Takes on its records if both fit in a chunk: the longer that is, the less each costs."""
        if self.size + later.size > _JOINED_BYTES:
            return False
        self.fetches += later.fetches
        self.waiting += later.waiting
        self.size += later.size
        return True


class Inbox:
    def __init__(self, cursors: list[Cursor]) -> None:
        self.cursors = cursors
        self._queue: deque[_Delivery] = deque()
        self._chunk: deque[_Run] = deque()
        self._chunk_ends: dict[Cursor, int] = {}

    def __bool__(self) -> bool:
        return bool(self._queue)

    @property
    def has_room(self) -> bool:
        return len(self._queue) < _DELIVERIES

    @property
    def in_chunk(self) -> bool:
        return bool(self._chunk)

    @property
    def has_long_chunk(self) -> bool:
        return bool(self._queue) and self._queue[0].waiting > _LONG_CHUNK

    @property
    def has_backlog(self) -> bool:
        """Whether more waits than a turn can apply, here or in Kafka."""
        return self._holds_more_than(_SLICE)

    @property
    def is_far_behind(self) -> bool:
        return self._holds_more_than(_LONG_CHUNK)

    def _holds_more_than(self, count: int) -> bool:
        if sum([each.waiting for each in self._queue]) > count:
            return True
        return any(cursor.fetched < cursor.readable for cursor in self.cursors)

    @property
    def caught_up_at(self) -> float:
        return min(cursor.caught_up_at for cursor in self.cursors)

    def deliver(self, answers: Mapping[Cursor, Fetched], asked_at: float) -> None:
        batches = [batch for got in answers.values() for batch in got.batches]
        if waiting := sum([batch.most_records for batch in batches]):
            inputs = {cursor: got.batches for cursor, got in answers.items() if got.batches}
            delivery = _Delivery([_by_time(inputs)], waiting, sum([each.size for each in batches]))
            # A delivery that is being applied must come to its end, or its marks never would.
            if self._chunk or not (self._queue and self._queue[-1].absorb(delivery)):
                self._queue.append(delivery)
        for cursor, got in answers.items():
            if got.until > cursor.fetched:
                cursor.served_at = asked_at
            cursor.fetched, cursor.readable = got.until, got.readable
            caught_up_at = asked_at if got.until >= got.end else cursor.caught_up_at
            if self._queue:
                self._queue[-1].marks[cursor] = got.until, caught_up_at
            else:
                cursor.applied, cursor.caught_up_at = got.until, caught_up_at

    def take(self) -> tuple[Topic, list[FetchedRecord]]:
        """The next few records, if any. They count as applied: apply them before any `await`."""
        delivery = self._queue[0]
        if not self._chunk:
            self._begin_chunk(delivery)
        cursor, records = self._chunk.popleft() if self._chunk else (self.cursors[0], [])
        delivery.waiting -= len(records)
        while self._chunk_ends and not self._chunk:
            ended, until = self._chunk_ends.popitem()
            ended.applied = until
        if not (records and delivery.waiting):
            for marked, (until, caught_up_at) in self._queue.popleft().marks.items():
                marked.applied = until
                marked.caught_up_at = max(marked.caught_up_at, caught_up_at)
        return cursor.topic, records

    def _begin_chunk(self, delivery: _Delivery) -> None:
        runs: list[_Run] = []
        count = size = 0
        for cursor, records in chain.from_iterable(delivery.fetches):
            if not records:
                continue
            if runs and runs[-1][0] is cursor:
                runs[-1][1].extend(records)
            else:
                runs.append((cursor, records))
            self._chunk_ends[cursor] = records[-1].offset + 1
            count += len(records)
            for record in records:
                size += len(record.value or b"")
            if size >= _CHUNK_BYTES or count >= _CHUNK_RECORDS:
                break
        if delivery.waiting > _SLICE and self.cursors[0].topic is Topic.EVENTS:
            runs = _regrouped(runs)
        for cursor, records in runs:
            for start in range(0, len(records), _SLICE):
                self._chunk.append((cursor, records[start : start + _SLICE]))


def _by_time(inputs: dict[Cursor, Sequence[RecordBatch]]) -> Iterator[_Run]:
    """Interleaves inputs, so that an agent's answer meets its task as the agent left it."""
    if len(inputs) == 1:
        ((cursor, batches),) = inputs.items()
        yield from ((cursor, batch.records()) for batch in batches)
        return
    labelled = [
        zip(repeat(cursor), chain.from_iterable(batch.records() for batch in batches))
        for cursor, batches in inputs.items()
    ]
    merged = heapq.merge(*labelled, key=lambda pair: pair[1].timestamp)
    for cursor, pairs in groupby(merged, itemgetter(0)):
        while run := [record for _, record in islice(pairs, _SLICE)]:
            yield cursor, run


def _regrouped(runs: list[_Run]) -> list[_Run]:
    # A record has no tuple or list of its own here: the garbage collector would visit each.
    cursors: list[Cursor] = []
    records: list[FetchedRecord] = []
    for cursor, run in runs:
        cursors += [cursor] * len(run)
        records += run
    order = _by_task(*peek([record.value or b"" for record in records]))
    return [
        (cursor, [records[place] for place in places])
        for cursor, places in groupby(order, cursors.__getitem__)
    ]


def _by_task(task_ids: list[bytes | None], shapes: list[bytes]) -> list[int]:
    """The records' places, task by task, and the tasks in the order of their records' shapes.

    The CPU then runs the same code many times over, which its caches and branch predictor reward.
    """
    order: list[int] = []
    places: dict[bytes, list[int]] = {}
    likeness: dict[bytes, bytes] = {}

    def flush() -> None:
        for task_id in sorted(likeness, key=likeness.__getitem__):
            order.extend(places[task_id])
        places.clear()
        likeness.clear()

    for place, task_id in enumerate(task_ids):
        if not task_id:
            flush()  # It may be about any task, so nothing passes it.
            order.append(place)
        elif task_id in places:
            places[task_id].append(place)
            if len(likeness[task_id]) < _LIKENESS_BYTES:
                likeness[task_id] += shapes[place]
        else:
            places[task_id], likeness[task_id] = [place], shapes[place]
    flush()
    return order
