"""What workers run on until a version is published, told so that the first can start from it."""

import asyncio
import socket
from contextlib import suppress
from datetime import UTC, datetime

from inner_speech import wire
from inner_speech.bus.clients import STEP_SECONDS, producer_for
from inner_speech.bus.connection import Connection
from inner_speech.bus.reader import read_all
from inner_speech.bus.topics import Topic
from inner_speech.protocol import BadRecord, PolicyVersion


def version_zero(text: str, author: str, reason: str) -> PolicyVersion:
    now = datetime.now(UTC)
    return PolicyVersion(
        version=0, origin="worker", author=author, reason=reason, published_at=now, text=text
    )


async def announce(connection: Connection, text: str) -> None:
    """Says that a worker has started with that policy file, or with none. Raises `BusError`."""
    reason = "the worker's policy file" if text else "the defaults"
    value = wire.to_avro(version_zero(text, f"the worker on {socket.gethostname()}", reason))
    await tell(connection, b"latest", value)


async def tell(connection: Connection, key: bytes, value: bytes | None) -> None:
    """Raises `BusError`."""
    async with producer_for(connection, "worker") as producer, asyncio.timeout(STEP_SECONDS):
        await producer.send_and_wait(connection.name(Topic.STARTING_POLICY), value, key, 0)


async def read_announced(connection: Connection) -> PolicyVersion | None:
    """What the worker that started last has said. Raises `BusError`."""
    latest = None
    async for record in read_all(connection, Topic.STARTING_POLICY):
        with suppress(BadRecord):
            latest = wire.decode_policy_version(record.value)
    return latest
