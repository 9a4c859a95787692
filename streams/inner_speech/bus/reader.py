"""A plain reader of committed records. It joins no group and stores no offsets."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack
from typing import Self

from aiokafka import TopicPartition
from aiokafka.structs import ConsumerRecord

from inner_speech.bus.admin import ensure_topics
from inner_speech.bus.clients import consumer_for
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import explained
from inner_speech.bus.registry import READ, Registry
from inner_speech.bus.topics import Topic


class Reader:
    """Reads one topic, or some of its partitions. Use it with `async with`.

    Unless `from_start`, it sees what is committed after the block is entered.
    Raises `BusError`.
    """

    def __init__(
        self,
        connection: Connection,
        topic: Topic,
        *,
        from_start: bool = False,
        partitions: Iterable[int] | None = None,
        wait: float = 0.2,
    ) -> None:
        self._connection = connection
        self._topic = topic
        self._from_start = from_start
        self._numbers = partitions
        self._wait = wait
        self._registry = Registry.of(connection) if topic in READ else None

    async def __aenter__(self) -> Self:
        count = (await ensure_topics(self._connection, [self._topic]))[self._topic]
        name = self._connection.name(self._topic)
        numbers = range(count) if self._numbers is None else self._numbers
        self._partitions = [TopicPartition(name, number) for number in numbers]
        async with AsyncExitStack() as started:
            self._consumer = await started.enter_async_context(
                consumer_for(self._connection, "reader", fetch_max_wait_ms=int(self._wait * 1000))
            )
            self._consumer.assign(self._partitions)
            find = self._consumer.beginning_offsets if self._from_start else self._ends
            for partition, offset in (await find(self._partitions)).items():
                self._consumer.seek(partition, offset)
            self._started = started.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._started.aclose()

    async def poll(self, seconds: float = 1) -> list[ConsumerRecord]:
        """What has been committed since the last call, waiting up to `seconds` for any.

        While the broker is away this returns nothing, and it carries on when the broker is back.
        Values come without a registry's framing. After an error the reader is of no further use.
        """
        with explained(self._connection.broker):
            fetched = await self._consumer.getmany(timeout_ms=seconds * 1000)
        records = [record for each in fetched.values() for record in each]
        if self._registry:
            values = await self._registry.plain([each.value for each in records], self._topic)
            for record, value in zip(records, values, strict=True):
                record.value = value
        return records

    async def follow(self) -> AsyncIterator[list[ConsumerRecord]]:
        """Yields records as they are committed, without end."""
        while True:
            if records := await self.poll():
                yield records

    async def to_end(self) -> AsyncIterator[list[ConsumerRecord]]:
        """Yields records until it has passed all that are readable now."""
        ends = await self._ends(self._partitions)
        # By position, since the last offsets are often transaction markers, which no one is given.
        while any([await self._consumer.position(p) < end for p, end in ends.items()]):
            if records := await self.poll(0.2):
                yield records
            else:
                await self._ends(self._partitions)  # Raises if the broker has gone.

    async def rewind(self, since: float) -> None:
        """Goes back to the first record from that time, in each partition that has one."""
        with explained(self._connection.broker):
            wanted = dict.fromkeys(self._partitions, int(since * 1000))
            for partition, found in (await self._consumer.offsets_for_times(wanted)).items():
                if found:
                    self._consumer.seek(partition, found.offset)

    async def rewind_by(self, offsets: int) -> None:
        """Goes to that far before each partition's end."""
        starts = await self._consumer.beginning_offsets(self._partitions)
        for where, end in (await self._ends(self._partitions)).items():
            self._consumer.seek(where, max(starts[where], end - offsets))

    async def first_times(self, spans: Mapping[int, range]) -> dict[int, float]:
        """When the first record in each partition's span of offsets was sent, if it has any.

        The reader is of no further use.
        """
        consumer, times = self._consumer, {}
        for where in self._partitions:
            consumer.seek(where, spans[where.partition].start)
        while left := [
            where
            for where in self._partitions
            if where.partition not in times
            and await consumer.position(where) < spans[where.partition].stop
        ]:
            consumer.pause(*set(self._partitions) - set(left))
            for where, records in (await consumer.getmany(*left, timeout_ms=200)).items():
                times[where.partition] = records[0].timestamp / 1000
        return times

    async def _ends(self, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
        with explained(self._connection.broker):
            ends: dict[TopicPartition, int] = await self._consumer.end_offsets(partitions)
        return ends


async def read_all(
    connection: Connection, topic: Topic, partitions: Iterable[int] | None = None
) -> AsyncIterator[ConsumerRecord]:
    """Every record that is readable now, in each partition's order. Raises `BusError`."""
    async with Reader(connection, topic, from_start=True, partitions=partitions) as reader:
        async for records in reader.to_end():
            for record in records:
                yield record
