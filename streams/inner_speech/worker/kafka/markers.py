"""Seeing that each transaction got its markers, and settling one that did not.

Kafka's coordinator skips the marker for a partition that has no leader, and calls the transaction
complete. It then stays open in that partition, until the same producer's next marker there ends
it one way or the other, whatever its other partitions were told.

Invariants:
- No transaction begins while an earlier one is open anywhere. So at most one snapshot hangs, and no
  later marker decides it by accident.
- A snapshot that hangs is committed if any part of it is visible, and otherwise aborted. Neither
  step changes that answer, so an owner that dies half-way leaves the next to go the same way.
- An abort goes through the coordinator, which bars an owner that was fenced. A commit must not:
  were we to die in that transaction, the next fence would abort it. Its markers are written
  directly, under the snapshot's own epoch, so that a late one can end nothing newer.
- What cannot be decided is left as it is, and the partition does not run.
"""

import asyncio
import time
from collections.abc import Collection, Mapping, Sized
from typing import Final

import msgspec
from aiokafka import TopicPartition, errors

from inner_speech.bus import BusError, Connection, Topic
from inner_speech.bus.cluster import END
from inner_speech.bus.records.state import CHECKPOINT_KEY
from inner_speech.bus.rights import TRANSACTED
from inner_speech.service.logs import log
from inner_speech.worker.kafka import leaders
from inner_speech.worker.kafka.leaders import Trace
from inner_speech.worker.kafka.manifest import Manifest, is_visible, manifest_of
from inner_speech.worker.kafka.producer import Producer
from inner_speech.worker.kafka.quotas import Ration
from inner_speech.worker.kafka.record_batches import FetchedRecord

_EARLIEST_LOOK_SECONDS: Final = 0.002
_LATEST_FIRST_LOOK_SECONDS: Final = 0.05
_LONGEST_LOOK_SECONDS: Final = 0.1
_OVERDUE_SECONDS: Final = 12
"""Long enough for a coordinator to be replaced, or each such change would cost a restore."""
_REMEMBERED_SECONDS: Final = 3600
"""Kafka forgets a producer that is silent in a partition, by default after a day."""
_READ_BYTES: Final = 256 * 1024
"""Little enough for a quota. A larger batch comes whole."""

_unchecked: set[str] = set()


def hangs(where: TopicPartition, offset: int | None, why: str) -> BusError:
    return BusError(
        f"a transaction hangs at offset {offset} of {where.topic}, partition {where.partition}: "
        f"{why}; see `a transaction hangs` in docs/operate.md"
    )


class Markers:
    """Those of one started producer. Its callers bound the time that each method may take."""

    def __init__(self, connection: Connection, producer: Producer, state: TopicPartition) -> None:
        self._connection = connection
        self._producer = producer
        self._client = producer.client
        self._state = state
        self._awaited: list[TopicPartition] = []
        self._first_look = 2 * _EARLIEST_LOOK_SECONDS

    def announce(self, outputs: Mapping[tuple[Topic, int], Sized]) -> bytes:
        """The manifest of the snapshot that is about to be sent."""
        sequences = []
        self._awaited = [self._state]
        for (topic, number), records in outputs.items():
            self._awaited.append(where := TopicPartition(self._connection.name(topic), number))
            last = self._producer.last_sequence(where, len(records))
            sequences.append((str(topic), number, last))
        producer, epoch = self._producer.id, self._producer.epoch
        return msgspec.json.encode(Manifest(producer=producer, epoch=epoch, sequences=sequences))

    async def await_all(self) -> None:
        """Returns once the transaction that has just ended is closed in all of its partitions."""
        pause, waited, looks = self._first_look, 0.0, 0
        while self._awaited:
            if waited > _OVERDUE_SECONDS:
                topic, number = self._awaited[0]
                raise BusError(f"Kafka has written no marker in {topic}, partition {number}")
            await asyncio.sleep(pause)
            self._awaited = list(self._open(await self._describe(self._awaited)))
            looks, waited = looks + 1, waited + pause
            pause = min(waited / 2, _LONGEST_LOOK_SECONDS)
        # Each look is a request. These factors come to rest where nine commits in ten need one.
        first = self._first_look * (0.975 if looks == 1 else 1.25)
        self._first_look = min(max(first, _EARLIEST_LOOK_SECONDS), _LATEST_FIRST_LOOK_SECONDS)

    async def find_hanging(self) -> dict[TopicPartition, Trace]:
        """After a fence the coordinator has no marker left to write, so what is open hangs."""
        topics = [self._connection.name(topic) for topic in TRANSACTED]
        updated = await self._client.set_topics(topics)
        while not updated:
            await asyncio.sleep(0.1)
            updated = await self._client.force_metadata_update()
        numbers = self._client.cluster.partitions_for_topic
        places = [TopicPartition(topic, n) for topic in topics for n in numbers(topic) or ()]
        return self._open(await self._describe(places))

    async def settle(
        self, hanging: dict[TopicPartition, Trace], committed: FetchedRecord | None
    ) -> None:
        """`committed` is the last checkpoint that a restore can see."""
        commits = await self._to_commit(hanging, committed)
        for where in commits:
            await self.commit_in(where, hanging[where])
        if aborts := [where for where in hanging if where not in commits]:
            await self._producer.add(aborts)
            await self._producer.end(commit=False)
        self._awaited = list(hanging)
        await self.await_all()
        log.warning(
            "settled a transaction that Kafka left open",
            partition=self._state.partition,
            committed=[f"{topic}/{number}" for topic, number in commits],
            aborted=[f"{topic}/{number}" for topic, number in aborts],
        )

    async def commit_in(self, where: TopicPartition, trace: Trace) -> None:
        write, producer = leaders.write_commit_marker, self._producer
        try:
            await producer.persist(write, self._client, where, producer.id, trace)
        except errors.ClusterAuthorizationFailedError:
            why = "it must be committed, for which this user needs Alter on the cluster"
            raise hangs(where, trace.open_from, why) from None

    async def _to_commit(
        self, hanging: dict[TopicPartition, Trace], committed: FetchedRecord | None
    ) -> list[TopicPartition]:
        state = hanging.get(self._state)
        checkpoint = await self._hanging_checkpoint(state) if state else committed
        if checkpoint is None:
            return []
        first, trace = next(iter(hanging.items()))
        manifest = manifest_of(checkpoint)
        if manifest is None:
            raise hangs(first, trace.open_from, "another release left no record of its parts")
        if manifest.producer != self._producer.id:
            return []
        expected = manifest.expected(self._connection.prefix)
        whole = [where for where, each in hanging.items() if expected.get(where) == each[:2]]
        if not state:
            return whole
        if state.epoch != manifest.epoch:
            raise errors.ProducerFenced  # A later owner has written since we looked.
        # With no earlier checkpoint a restore goes by the group's offsets, which may have moved.
        if committed is None and len(whole) == len(expected):
            return [*whole, self._state]
        visible = is_visible(expected, await self._witnesses(expected, checkpoint))
        if visible is None:
            raise hangs(first, trace.open_from, "Kafka does not tell how it ended elsewhere")
        return [*whole, self._state] if visible else []

    async def _hanging_checkpoint(self, state: Trace) -> FetchedRecord | None:
        end = await self._producer.log_offset(self._state, END)
        offset, found = state.open_from or 0, None
        while offset < end:
            asked = self._client, self._state, offset, Ration(_READ_BYTES), leaders.READ_UNCOMMITTED
            records, offset = await self._producer.persist(leaders.read, *asked)
            found = next((each for each in records if each.key == CHECKPOINT_KEY), found)
        return found

    async def _witnesses(
        self, places: Collection[TopicPartition], checkpoint: FetchedRecord
    ) -> dict[TopicPartition, Trace | None]:
        # Any replica describes its producers, however far behind. Only a leader gives its end.
        for where in places:
            await self._producer.log_offset(where, END)
        traces = await self._describe(places)
        recent = time.time() - checkpoint.timestamp / 1000 < _REMEMBERED_SECONDS
        return {where: trace for where, trace in traces.items() if trace or recent}

    async def _describe(
        self, places: Collection[TopicPartition]
    ) -> dict[TopicPartition, Trace | None]:
        traces = await self._producer.persist(
            leaders.describe, self._client, places, self._producer.id
        )
        if hidden := {where.topic for where in places if where not in traces} - _unchecked:
            _unchecked.update(hidden)
            log.warning(
                "cannot check that Kafka ends our transactions; grant Read on these topics",
                topics=sorted(hidden),
            )
        return traces

    def _open(self, traces: Mapping[TopicPartition, Trace | None]) -> dict[TopicPartition, Trace]:
        """Leaving out a later owner's transaction."""
        return {
            where: trace
            for where, trace in traces.items()
            if trace and trace.open_from is not None and trace.epoch <= self._producer.epoch
        }
