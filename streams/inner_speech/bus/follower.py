"""Keeps a picture of one small topic current, for as long as a process runs."""

import asyncio
from collections.abc import Callable
from typing import ClassVar, Final, Self

from aiokafka.structs import ConsumerRecord

from inner_speech.backoff import retry
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import BusError, explained
from inner_speech.bus.reader import Reader
from inner_speech.bus.topics import Topic

_WAIT_SECONDS: Final = 2
"""Kafka answers as soon as there is a record, so a long wait only saves idle requests."""


class Follower:
    """Reads its topic from the start and then follows it, whatever happens to the broker.

    Use it with `async with`, which does not wait, or run `run` as a task. `ready` is set once it
    has caught up. What it knows stands while Kafka is away.
    """

    topic: ClassVar[Topic]

    def __init__(self, connection: Connection) -> None:
        self.ready = asyncio.Event()
        self.on_change: Callable[[], object] = lambda: None
        """Called on catching up, and after each batch of records from then on."""
        self.on_trouble: Callable[[BusError], object] = lambda _: None
        self._connection = connection

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self.run())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def run(self) -> None:
        await retry(self._follow, BusError, lambda error: self.on_trouble(error))

    async def _follow(self) -> None:
        with explained(self._connection.broker):
            async with Reader(
                self._connection, self.topic, from_start=True, wait=_WAIT_SECONDS
            ) as reader:
                self._begin()
                async for records in reader.to_end():
                    self._add(records, live=False)
                self._settle()
                self.on_change()
                self.ready.set()
                async for records in reader.follow():
                    self._add(records, live=True)
                    self._settle()
                    self.on_change()

    def _begin(self) -> None:
        """The topic is about to be read from its start."""

    def _add(self, records: list[ConsumerRecord], *, live: bool) -> None:
        raise NotImplementedError

    def _settle(self) -> None:
        """All that is committed has been added, so it may now be acted on."""
