"""A lease by which a running observer tells the workers that it is there to be asked."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Final, Literal

import msgspec
from aiokafka.structs import ConsumerRecord

from inner_speech.backoff import retry
from inner_speech.bus.admin import ensure_topics
from inner_speech.bus.clients import producer_for
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import BusError
from inner_speech.bus.follower import Follower
from inner_speech.bus.topics import Topic
from inner_speech.wire.own_records import json_or_none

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
    return json_or_none(value, Lease)


@asynccontextmanager
async def present(connection: Connection) -> AsyncIterator[None]:
    """Holds an observer's lease, and then gives it up. It neither waits for Kafka nor raises."""
    hold = partial(_hold, connection, secrets.token_hex(8))
    holding = asyncio.create_task(retry(partial(hold, LEASE_SECONDS), BusError))
    try:
        yield
    finally:
        holding.cancel()
        await asyncio.wait([holding])
        with suppress(BusError, TimeoutError):
            async with asyncio.timeout(_GOODBYE_SECONDS):
                await hold(0)


async def _hold(connection: Connection, holder: str, seconds: float) -> None:
    name, lease = connection.name(Topic.PRESENCE), Lease(holder=holder, seconds=seconds)
    await ensure_topics(connection, [Topic.PRESENCE])
    async with producer_for(connection, "presence") as producer:
        while True:
            async with asyncio.timeout(LEASE_SECONDS):
                await producer.send_and_wait(name, msgspec.json.encode(lease), holder.encode())
            if not seconds:
                return
            await asyncio.sleep(seconds / 5)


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
