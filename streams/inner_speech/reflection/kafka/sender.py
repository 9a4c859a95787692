"""All that a reflector writes to Kafka. It is written at least once, and safe to read twice."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Final

from inner_speech import wire
from inner_speech.bus import Connection, Topic, key_of, partition_of
from inner_speech.bus.clients import producer_for
from inner_speech.protocol import MemoryCandidate, Offer, Reflection
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.kafka import stored
from inner_speech.reflection.models.budgets import Charge
from inner_speech.reflection.trouble import log

Result = Offer | Reflection | MemoryCandidate | Charge

_MOST_QUEUED: Final = 10_000


class Sender:
    def __init__(self, connection: Connection, counts: Mapping[Topic, int]) -> None:
        self._connection, self._counts = connection, counts
        self._queue: asyncio.Queue[Result] = asyncio.Queue(_MOST_QUEUED)
        self._failure: BaseException | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with producer_for(self._connection, "reflector", linger_ms=5) as self._producer:
            yield

    def post(self, result: Result) -> None:
        try:
            self._queue.put_nowait(result)
        except asyncio.QueueFull:
            log.warning("dropped a result, since Kafka takes none")

    async def run(self) -> None:
        """Sends what is posted."""
        while True:
            await self._send_result(await self._queue.get())

    async def flush(self) -> None:
        """Waits until Kafka has everything, and raises if it refused any of it."""
        while not self._queue.empty():
            await self._send_result(self._queue.get_nowait())
        await self._producer.flush()
        await asyncio.sleep(0)  # Lets the last futures' callbacks run.
        if self._failure:
            raise self._failure

    async def to_agent(self, topic: Topic, agent: AgentKey, value: bytes) -> None:
        home = stored.home_of(agent, self._counts[topic])
        await self.send(topic, home, stored.key_of(*agent.whole.names), value)

    async def send(self, topic: Topic, partition: int, key: bytes, value: bytes | None) -> None:
        sent = await self._producer.send(self._connection.name(topic), value, key, partition)
        sent.add_done_callback(self._note_failure)

    def _note_failure(self, sent: "asyncio.Future[object]") -> None:
        if not sent.cancelled():
            self._failure = sent.exception() or self._failure

    async def _send_result(self, result: Result) -> None:
        if isinstance(result, Charge):
            await self.to_agent(Topic.SPENDING, result.agent, stored.dump(result))
        elif isinstance(result, Offer):
            key = key_of(result.task_id)
            home = partition_of(key, self._counts[Topic.CANDIDATES])
            await self.send(Topic.CANDIDATES, home, key, wire.to_avro(result))
        else:
            topic = Topic.REFLECTIONS if isinstance(result, Reflection) else Topic.MEMORIES
            await self.to_agent(topic, AgentKey.all_for(result)[0], wire.to_avro(result))
