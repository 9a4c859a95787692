"""A lease by which a running observer tells the workers that it is there to be asked."""

import asyncio
import secrets
import time
from contextlib import suppress
from typing import Final, Literal, Self

import msgspec
from aiokafka.structs import ConsumerRecord

from inner_speech.bus.admin import ensure_topics
from inner_speech.bus.clients import producer_for
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import BusError
from inner_speech.bus.follower import Follower
from inner_speech.bus.topics import Topic

LEASE_SECONDS: Final = 15
_LONGEST_SECONDS: Final = 60
_GOODBYE_SECONDS: Final = 2


class Lease(msgspec.Struct, frozen=True, kw_only=True):
    """A record of the presence topic. It is JSON, so fields can be added."""

    format: Literal[1] = 1
    role: str = "observer"
    holder: str
    seconds: float
    """From the record's Kafka time. 0 gives the lease up."""


def read_lease(value: bytes | None) -> Lease | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(value or b"", type=Lease)
    return None


class Presence:
    """Holds an observer's lease for the length of an `async with` block, and then gives it up.

    Entering does not wait for Kafka, and nothing raises. Set `available` to False while requests
    cannot be answered, and rules speak for themselves at once.
    """

    def __init__(self, connection: Connection, seconds: float = LEASE_SECONDS) -> None:
        self.available = True
        self._connection = connection
        self._seconds = seconds
        self._holder = secrets.token_hex(8)

    async def __aenter__(self) -> Self:
        self._leaving = asyncio.Event()
        self._task = asyncio.create_task(self._keep_holding())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._leaving.set()
        await asyncio.wait([self._task], timeout=_GOODBYE_SECONDS)
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _keep_holding(self) -> None:
        while not self._leaving.is_set():
            with suppress(BusError):
                await ensure_topics(self._connection, [Topic.PRESENCE])
                await self._hold()
            await self._pause()

    async def _hold(self) -> None:
        name, key = self._connection.name(Topic.PRESENCE), self._holder.encode()
        async with producer_for(self._connection, "presence") as producer:
            while True:
                leaving = self._leaving.is_set()
                seconds = self._seconds if self.available and not leaving else 0
                value = msgspec.json.encode(Lease(holder=self._holder, seconds=seconds))
                await asyncio.wait_for(producer.send_and_wait(name, value, key), LEASE_SECONDS)
                if leaving:
                    return
                await self._pause()

    async def _pause(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._leaving.wait(), self._seconds / 5)


class PresenceFollower(Follower):
    topic = Topic.PRESENCE

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._until: dict[str, float] = {}

    @property
    def observer_present(self) -> bool:
        return max(self._until.values(), default=0) > time.time()

    def _add(self, records: list[ConsumerRecord], *, live: bool) -> None:
        now = time.time()
        for record in records:
            if (lease := read_lease(record.value)) and lease.role == "observer":
                # What has just come is timed by our own clock, whatever its writer's says.
                since = now if live else min(now, record.timestamp / 1000)
                self._until[lease.holder] = since + min(lease.seconds, _LONGEST_SECONDS)
        self._until = {holder: until for holder, until in self._until.items() if until > now}
