"""Reads the same partitions of the cues, outcomes and receipts topics, and more as they are wanted.

Invariants:
- Only committed records are read, and each partition's in order.
- A partition is read from a stated time before it was first wanted. It is `ready` once all that
  was committed by then has been handed over.
- That time is Kafka's. If our idea of it turns out to have been ahead, all is read again.
- Trouble with Kafka is never raised: reading carries on from where it was.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Final

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.structs import ConsumerRecord

from inner_speech.backoff import Backoff, retry
from inner_speech.bus import BusError, Connection, Topic, ensure_topics, key_of, partition_of
from inner_speech.bus.clients import consumer_for
from inner_speech.client.trouble import TroubleLog, describe
from inner_speech.service.clock import KafkaClock

_TOPICS: Final = (Topic.CUES, Topic.OUTCOMES, Topic.RECEIPTS)
# Reaching back covers a receipt that came while we connected, and a small error in our clock.
_RECEIPT_SECONDS: Final = 30
_SMALL_ERROR_SECONDS: Final = 15
_PATIENCE_SECONDS: Final = 15
_METADATA_SECONDS: Final = 30


class TaskPartitions:
    def __init__(
        self,
        connection: Connection,
        clock: KafkaClock,
        lookback: float,
        watched: Iterable[bytes],
        apply: Callable[[Topic, Sequence[ConsumerRecord]], Awaitable[None]],
        on_ready: Callable[[], None],
        trouble: TroubleLog,
    ) -> None:
        """`watched` is a live view of the wanted tasks' keys."""
        self._connection = connection
        self._clock = clock
        self._lead = -math.inf
        """The most that we took Kafka's clock to be ahead of the monotonic one, for a position."""
        self._watched = watched
        self._lookback = lookback
        self._apply = apply
        self._on_ready = on_ready
        self._trouble = trouble
        self._topics = {connection.name(topic): topic for topic in _TOPICS}
        self._counts: dict[Topic, int] = {}
        self._everything = False
        self._wanted: dict[TopicPartition, float] = {}
        self._positions: dict[TopicPartition, int] = {}
        self._behind: dict[TopicPartition, int] = {}
        """The offset that each partition must reach to be ready."""
        self._ready: set[TopicPartition] = set()
        self._more_wanted = asyncio.Event()
        self._began = time.monotonic()

    @property
    def partitions(self) -> set[int]:
        return {where.partition for where in self._wanted}

    def want(self, key: bytes) -> None:
        if self._counts:
            self._want(self._homes(key), time.monotonic())

    def want_all(self) -> None:
        self._everything = True
        for topic, count in self._counts.items():
            name = self._connection.name(topic)
            self._want([TopicPartition(name, number) for number in range(count)], self._began)

    def is_ready(self, task_id: str) -> bool:
        if not self._ready or self._began_too_late():
            return False
        if self._everything and len(self._ready) == len(self._wanted):
            return True
        return self._ready.issuperset(self._homes(key_of(task_id)))

    async def run(self) -> None:
        """Until cancelled."""
        await retry(self._follow, Exception, self._warn, Backoff(longest=2))

    def _began_too_late(self) -> bool:
        return self._clock.now() - time.monotonic() < self._lead - _SMALL_ERROR_SECONDS

    def _warn(self, error: Exception) -> None:
        why = str(error) if isinstance(error, BusError) else describe(error)
        self._trouble.warn("read", f"cannot read cues, and will try again: {why}")

    def _homes(self, key: bytes) -> list[TopicPartition]:
        numbers = {count: partition_of(key, count) for count in set(self._counts.values())}
        return [TopicPartition(n, numbers[self._counts[t]]) for n, t in self._topics.items()]

    def _want(self, partitions: list[TopicPartition], since: float) -> None:
        for where in partitions:
            if where not in self._wanted:
                self._wanted[where] = since
                self._more_wanted.set()

    def _place(self, counts: dict[Topic, int]) -> None:
        """Starts afresh: at first, and if the topics were made again with other partitions."""
        if self._counts:
            self._began = time.monotonic()
        self._counts = counts
        self._wanted, self._positions, self._behind, self._ready = {}, {}, {}, set()
        if self._everything:
            self.want_all()
        for key in self._watched:
            self._want(self._homes(key), self._began)

    async def _follow(self) -> None:
        if (counts := await ensure_topics(self._connection, _TOPICS)) != self._counts:
            self._place(counts)
        async with consumer_for(
            self._connection,
            "cues",
            # A request for a new partition's offsets queues behind a fetch for this long.
            fetch_max_wait_ms=200,
            request_timeout_ms=_PATIENCE_SECONDS * 1000,
            metadata_max_age_ms=_METADATA_SECONDS * 1000,
        ) as consumer:
            while True:
                await self._assign(consumer)
                reading = asyncio.create_task(self._read(consumer))
                wanted = asyncio.create_task(self._more_wanted.wait())
                try:
                    await asyncio.wait([reading, wanted], return_when=asyncio.FIRST_COMPLETED)
                finally:
                    reading.cancel()
                    wanted.cancel()
                    await asyncio.wait([reading, wanted])
                if not reading.cancelled():
                    reading.result()

    async def _assign(self, consumer: AIOKafkaConsumer) -> None:
        consumer.pause(*consumer.assignment())
        while new := {p: at for p, at in self._wanted.items() if p not in self._positions}:
            lead = self._clock.now() - time.monotonic()
            self._lead = max(self._lead, lead)
            times = {p: int(1000 * max(0, at + lead - self._reach(p))) for p, at in new.items()}
            async with asyncio.timeout(_PATIENCE_SECONDS):
                # The ends first: what is written between the two answers must not be passed over.
                ends = await consumer.end_offsets(list(new))
                starts = await consumer.offsets_for_times(times)
            for where, end in ends.items():
                start = starts.get(where)
                self._positions[where] = end if start is None else min(start.offset, end)
                self._behind[where] = end
        self._more_wanted.clear()
        if self._positions:
            consumer.assign(list(self._positions))
            for where, position in self._positions.items():
                consumer.seek(where, position)

    def _reach(self, where: TopicPartition) -> float:
        return _RECEIPT_SECONDS if self._topics[where.topic] is Topic.RECEIPTS else self._lookback

    async def _read(self, consumer: AIOKafkaConsumer) -> None:
        if not self._positions:
            await asyncio.Future()
        while True:
            if self._began_too_late():
                self._lead, self._positions, self._behind, self._ready = -math.inf, {}, {}, set()
                return
            # By position, since the last offsets are often transaction markers, given to no one.
            for where, end in list(self._behind.items()):
                if await consumer.position(where) >= end:
                    del self._behind[where]
                    self._ready.add(where)
                    self._on_ready()
            for name, topic in self._topics.items():
                numbers = consumer.partitions_for_topic(name)
                if numbers and len(numbers) != self._counts[topic]:
                    raise BusError(f"the number of partitions of {name} has changed")
            milliseconds = 10 if self._behind else 1_000
            fetched = await consumer.getmany(timeout_ms=milliseconds, max_records=500)
            for where, records in fetched.items():
                last = records[-1]
                self._clock.read(last.timestamp, last.timestamp_type, fresh=where in self._ready)
                await self._apply(self._topics[where.topic], records)
                self._positions[where] = last.offset + 1
            await asyncio.sleep(0)  # A long rebuild must not starve the loop.
