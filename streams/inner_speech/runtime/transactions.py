"""One partition's transactional producer, and the reading back of what it stored.

Invariants:
- Every owner of a partition uses the same transactional id, so the latest to `fence` is the only
  one that can commit. Safety rests on this alone, and not on the consumer group.
- State is read only after `fence`, which ends the last owner's open transaction, and `settle`,
  which ends it wherever Kafka did not.
- A commit has succeeded only once its markers are seen. Until then `settle` may yet abort it.
- After any error this object is abandoned. Nothing is ever retried from memory.

Each stage of a restore and of a commit is a method, so that a harness can wrap it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Final, TypeVar

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import LeaderNotAvailableError

from inner_speech.bus import Connection
from inner_speech.bus.topics import Stage
from inner_speech.runtime import kafka_hooks, metrics
from inner_speech.runtime.batch_hooks import Sendable, filled
from inner_speech.runtime.kafka_hooks import Fetched, Record
from inner_speech.runtime.manifest import MANIFEST_HEADER
from inner_speech.runtime.markers import Markers, hangs, persist
from inner_speech.runtime.outbox import Outbox
from inner_speech.runtime.stored import CHECKPOINT_KEY

T = TypeVar("T")

RESTORE_STAGES: Final = ("fence", "settle", "find_end", "read_some", "read_state")
COMMIT_STAGES: Final = ("begin", "send", "await_sends", "send_offsets", "end", "await_markers")

PATIENCE_SECONDS: Final = 15
"""For a commit, or a step of a restore. aiokafka by itself would retry for ever."""
_TRANSACTION_SECONDS: Final = 30
_HANGING_SECONDS: Final = 10
_BATCH_BYTES: Final = 900 * 1024
_READ_BYTES: Final = 4 * 1024 * 1024


@dataclass
class Cut:
    """Outputs, changed tasks and input offsets, all as of one moment."""

    outbox: Outbox
    states: dict[bytes, bytes | None]
    checkpoint: bytes
    offsets: dict[TopicPartition, int]
    group_offsets: dict[TopicPartition, int]
    """For tools that watch the group's lag. The checkpoint is what a restore goes by."""


class Transactions:
    def __init__(self, connection: Connection, number: int, stage: Stage) -> None:
        self.stage = stage
        self._connection = connection
        self._state = TopicPartition(connection.name(stage.state), number)
        self._producer = AIOKafkaProducer(
            **connection.client_options("worker"),
            transactional_id=f"{connection.group_of(stage)}.{number}",
            transaction_timeout_ms=_TRANSACTION_SECONDS * 1000,
            request_timeout_ms=PATIENCE_SECONDS * 1000,
            compression_type="snappy",
            max_batch_size=_BATCH_BYTES,
            retry_backoff_ms=10,
        )
        self._markers = Markers(connection, self._producer, self._state)

    async def abandon(self) -> None:
        await kafka_hooks.abandon(self._producer)

    async def fence(self) -> None:
        async with asyncio.timeout(PATIENCE_SECONDS):
            await self._producer.start()
            await self._producer.partitions_for(self._state.topic)

    async def settle(self) -> None:
        async with asyncio.timeout(PATIENCE_SECONDS):
            hanging = await self._markers.find_hanging()
        if hanging:
            state = hanging.get(self._state)
            visible = await self._read_until(state.open_from if state else None)
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._markers.settle(hanging, visible.get(CHECKPOINT_KEY))

    async def find_end(self) -> int:
        return await self._log_offset(kafka_hooks.LOG_END)

    async def read_state(self) -> dict[bytes, Record]:
        """The latest record under each live key, oldest first."""
        return await self._read_until(None)

    async def _read_until(self, end: int | None) -> dict[bytes, Record]:
        end = await self.find_end() if end is None else end
        offset = await self._log_offset(kafka_hooks.LOG_START)
        latest: dict[bytes, Record] = {}
        moved_at = time.monotonic()
        while offset < end:
            records, until, _, _ = await self.read_some(offset)
            if until > offset:
                offset, moved_at = until, time.monotonic()
            elif time.monotonic() - moved_at > _HANGING_SECONDS:
                raise hangs(self._state, offset, "it is not known to be this partition's own")
            for record in records:
                key = record.key or b""
                latest.pop(key, None)
                if record.value is not None:
                    latest[key] = record
            metrics.RESTORED.inc(len(records))
        return latest

    async def read_some(self, offset: int) -> Fetched:
        async def attempt() -> Fetched:
            client = self._producer.client
            node = kafka_hooks.leader_of(client, self._state)
            if node is None:
                raise LeaderNotAvailableError()
            wanted = {self._state: offset}
            answers = await kafka_hooks.fetch(client, node, wanted, size=_READ_BYTES, wait=0.1)
            if isinstance(answer := answers[self._state], Fetched):
                return answer
            raise answer

        return await self._persist(attempt)

    async def commit(self, cut: Cut) -> None:
        async with asyncio.timeout(PATIENCE_SECONDS):
            await self.begin()
            sends = await self.send(cut)
            # Sent beside the offsets, Kafka 4 makes the records back off.
            await self.await_sends(sends)
            await self.send_offsets(cut)
            await self.end()
            await self.await_markers()

    async def begin(self) -> None:
        await self._producer.begin_transaction()

    async def send(self, cut: Cut) -> list["asyncio.Future[object]"]:
        sends = []
        for (topic, number), outputs in cut.outbox.outputs.items():
            sends += await self._send(self._connection.name(topic), number, outputs)
        manifest = self._markers.announce(cut.outbox.outputs)
        states: Iterable[Sendable] = chain(
            zip(cut.states, cut.states.values(), repeat(())),
            [(CHECKPOINT_KEY, cut.checkpoint, [(MANIFEST_HEADER, manifest)])],
        )
        return sends + await self._send(self._state.topic, self._state.partition, states)

    async def await_sends(self, sends: list["asyncio.Future[object]"]) -> None:
        for send in sends:
            await send

    async def send_offsets(self, cut: Cut) -> None:
        if cut.group_offsets:
            group = self._connection.group_of(self.stage)
            await self._producer.send_offsets_to_transaction(cut.group_offsets, group)

    async def end(self) -> None:
        await self._producer.commit_transaction()

    async def await_markers(self) -> None:
        await self._markers.await_all()

    async def _send(
        self, topic: str, number: int, outputs: Iterable[Sendable]
    ) -> list["asyncio.Future[object]"]:
        send = self._producer.send_batch
        return [
            await send(batch, topic, partition=number) for batch in filled(self._producer, outputs)
        ]

    async def _log_offset(self, which: int) -> int:
        client = self._producer.client
        return await self._persist(lambda: kafka_hooks.log_offset(client, self._state, which))

    async def _persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await persist(self._producer, attempt)
