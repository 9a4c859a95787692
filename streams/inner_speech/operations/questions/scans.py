"""Reads topics to their ends for code that blocks. The event loop runs only while it waits."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import suppress
from typing import Any, Final, TypeVar

from aiokafka.structs import ConsumerRecord

from inner_speech.analysis.questions.source import Unanswerable
from inner_speech.bus import BusError, Connection, Reader, Topic, wait_for_broker
from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import END, START, Cluster, Place
from inner_speech.bus.errors import explained
from inner_speech.bus.topics import declaration
from inner_speech.operations import lookups

T = TypeVar("T")

_BROKER_SECONDS: Final = 5
_WAIT_SECONDS: Final = 0.01
"""A reader fetches once more after its last record, and closing it waits for that."""


class Scans:
    """Call `close` after use. Raises `Unanswerable`."""

    def __init__(self, connection: Connection, topics: tuple[Topic, ...]) -> None:
        self.connection = connection
        self.done = self.total = 0
        """In offsets, of what has been announced with `expect`."""
        self.counts: dict[Topic, int] = {}
        self.spans: dict[Place, range] = {}
        """The offsets that each partition had at the start."""
        self.applied: dict[Place, int] = {}
        """How far the workers had come by then, at the least."""
        self._runner = asyncio.Runner()
        self._readers: set[Reader] = set()
        # A client that was cut off leaves futures behind, whose error we have dealt with.
        self._runner.get_loop().set_exception_handler(lambda *_: None)
        try:
            self.wait(self._look(topics))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        while self._readers:
            self._end(next(iter(self._readers)))
        self._runner.close()

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            with explained(self.connection.broker):
                return self._runner.run(work)
        except BusError as error:
            raise Unanswerable(str(error)) from None

    def expect(self, places: list[Place]) -> None:
        self.done, self.total = 0, sum(len(self.spans[place]) for place in places)

    def read(
        self, topic: Topic, numbers: list[int], since: float | None = None
    ) -> Iterator[list[ConsumerRecord]]:
        if not (filled := [number for number in numbers if self.spans[topic, number]]):
            return
        reader = Reader(
            self.connection, topic, from_start=True, partitions=filled, wait=_WAIT_SECONDS
        )
        self.wait(reader.__aenter__())
        self._readers.add(reader)
        try:
            if since is not None and since > 0:
                self.wait(reader.rewind(since))
            batches, left = reader.to_end(), sum(len(self.spans[topic, n]) for n in filled)
            fetched: list[list[ConsumerRecord]] = []

            # Not as a task's result, of which `Runner` has `signal` make a needless `repr`.
            async def take() -> None:
                fetched.append(await anext(batches, []))

            while True:
                self.wait(take())
                if not (records := fetched.pop()):
                    break
                left -= (taken := min(left, len(records)))
                self.done += taken
                yield records
            self.done += left
        finally:
            self._end(reader)

    def _end(self, reader: Reader) -> None:
        if reader in self._readers:
            self._readers.remove(reader)
            with suppress(Unanswerable):
                self.wait(reader.__aexit__())

    async def _look(self, topics: tuple[Topic, ...]) -> None:
        connection, stage = self.connection, declaration().tasks
        await wait_for_broker(connection, patience=_BROKER_SECONDS)
        async with admin_client(connection, lend=True) as admin:
            self.counts = await lookups.existing(connection, *topics)
            cluster = Cluster(admin, connection)
            layout = await cluster.layout(topics)
            leaders = layout.leaders(topics)
            if len(leaders) < sum(self.counts.values()):
                raise BusError("a partition has no leader, so a part would be missing; try again")
            starts = await cluster.offsets(leaders, START)
            ends = await cluster.offsets(leaders, END, committed=True)
            # With no state nothing was applied, and to ask would make Kafka start a coordinator.
            if any(end for (topic, _), end in ends.items() if topic is Topic.STATE):
                inputs = [place for place in leaders if place[0] in stage.inputs]
                self.applied = await cluster.group_offsets(connection.group_of(stage), inputs)
        self.spans = {place: range(starts[place], ends[place]) for place in leaders}
