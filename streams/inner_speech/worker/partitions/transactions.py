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

import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Final

from aiokafka import TopicPartition

from inner_speech.bus import Connection
from inner_speech.bus.cluster import END, START
from inner_speech.bus.internals import await_topic
from inner_speech.bus.records.state import CHECKPOINT_KEY
from inner_speech.bus.topics import Stage
from inner_speech.worker import metrics
from inner_speech.worker.kafka import leaders
from inner_speech.worker.kafka.manifest import MANIFEST_HEADER
from inner_speech.worker.kafka.markers import Markers, hangs
from inner_speech.worker.kafka.producer import Producer
from inner_speech.worker.kafka.quotas import QuotaTimeout, Ration
from inner_speech.worker.kafka.record_batches import FetchedRecord, Sendable
from inner_speech.worker.outbox import Outbox

_Records = dict[TopicPartition, Iterable[Sendable]]

RESTORE_STAGES: Final = ("fence", "settle", "find_end", "read_some", "read_state")
COMMIT_STAGES: Final = ("begin", "add_partitions", "send", "send_offsets", "end", "await_markers")

PATIENCE_SECONDS: Final = 15
"""For a commit, or a step of a restore, quotas aside. The producer would retry for ever."""
_TRANSACTION_SECONDS: Final = 30
_LONGEST_TRANSACTION_SECONDS: Final = 900
"""What a broker allows by default."""
_HANGING_SECONDS: Final = 10
_READ_BYTES: Final = 4 * 1024 * 1024


@dataclass
class Snapshot:
    """Outputs, changed tasks and input offsets, all as of one moment."""

    outbox: Outbox
    states: dict[bytes, bytes | None]
    checkpoint: bytes
    offsets: dict[TopicPartition, int]
    group_offsets: dict[TopicPartition, int]
    """For tools that watch the group's lag. The checkpoint is what a restore goes by."""


class Transactions:
    def __init__(
        self,
        connection: Connection,
        number: int,
        stage: Stage,
        throttled: float = 0,
        size_limits: Iterable[int] = (),
    ) -> None:
        """`throttled` is that of the one before, whose transaction Kafka may have timed out."""
        seconds = min(_TRANSACTION_SECONDS + 4 * throttled, _LONGEST_TRANSACTION_SECONDS)
        self.stage = stage
        self._connection = connection
        self._state = TopicPartition(connection.name(stage.state), number)
        self._producer = Producer(
            connection,
            f"{connection.group_of(stage)}.{number}",
            transaction_seconds=seconds,
            request_seconds=PATIENCE_SECONDS,
            size_limits=size_limits,
        )
        self._markers = Markers(connection, self._producer, self._state)
        self._ration = Ration(_READ_BYTES)
        self._committing = QuotaTimeout(PATIENCE_SECONDS)

    @property
    def throttled(self) -> float:
        """For how many seconds quotas held up the latest commit."""
        return self._committing.throttled

    async def abandon(self) -> None:
        await self._producer.abandon()

    async def fence(self) -> None:
        async with QuotaTimeout(PATIENCE_SECONDS):
            await self._producer.start()
            await await_topic(self._producer.client, self._state.topic)

    async def settle(self) -> None:
        async with QuotaTimeout(PATIENCE_SECONDS):
            hanging = await self._markers.find_hanging()
        if hanging:
            state = hanging.get(self._state)
            visible = await self._read_until(state.open_from if state else None)
            async with QuotaTimeout(PATIENCE_SECONDS):
                await self._markers.settle(hanging, visible.get(CHECKPOINT_KEY))

    async def find_end(self) -> int:
        return await self._log_offset(END)

    async def read_state(self) -> dict[bytes, FetchedRecord]:
        """The latest record under each live key, oldest first."""
        return await self._read_until(None)

    async def _read_until(self, end: int | None) -> dict[bytes, FetchedRecord]:
        end = await self.find_end() if end is None else end
        offset = await self._log_offset(START)
        latest: dict[bytes, FetchedRecord] = {}
        moved_at = time.monotonic()
        while offset < end:
            records, until = await self.read_some(offset)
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

    async def read_some(self, offset: int) -> tuple[list[FetchedRecord], int]:
        asked = self._producer.client, self._state, offset, self._ration, leaders.READ_COMMITTED
        async with QuotaTimeout(PATIENCE_SECONDS):
            return await self._producer.persist(leaders.read, *asked)

    async def commit(self, snapshot: Snapshot) -> None:
        self._committing = QuotaTimeout(PATIENCE_SECONDS)
        async with self._committing:
            records = await self.begin(snapshot)
            await self.add_partitions(records)
            await self.send(records)
            await self.send_offsets(snapshot)
            await self.end()
            await self.await_markers()

    async def begin(self, snapshot: Snapshot) -> _Records:
        name, outputs = self._connection.name, snapshot.outbox.outputs
        records: _Records = {TopicPartition(name(to), n): each for (to, n), each in outputs.items()}
        manifest = MANIFEST_HEADER, self._markers.announce(outputs)
        states = zip(snapshot.states, snapshot.states.values(), repeat(()))
        records[self._state] = chain(states, [(CHECKPOINT_KEY, snapshot.checkpoint, [manifest])])
        return records

    async def add_partitions(self, records: _Records) -> None:
        await self._producer.add(records)

    async def send(self, records: _Records) -> None:
        await self._producer.send(records)

    async def send_offsets(self, snapshot: Snapshot) -> None:
        if snapshot.group_offsets:
            group = self._connection.group_of(self.stage)
            await self._producer.send_offsets(group, snapshot.group_offsets)

    async def end(self) -> None:
        await self._producer.end(commit=True)

    async def await_markers(self) -> None:
        await self._markers.await_all()

    async def _log_offset(self, which: int) -> int:
        async with QuotaTimeout(PATIENCE_SECONDS):
            return await self._producer.log_offset(self._state, which)
