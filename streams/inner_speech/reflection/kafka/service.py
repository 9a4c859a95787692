"""A reflector on Kafka. Reflectors form one consumer group, which shares out partitions.

Invariants:
- Workers never depend on it. It takes a lease only once it has a partition to answer for.
- Whatever goes wrong with Kafka, it drops its memory and restores, as after a restart.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, Final

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError
from aiokafka.structs import ConsumerRecord

from inner_speech.backoff import Backoff, retry
from inner_speech.bus import BusError, Connection, Topic, ensure_topics, wait_for_broker
from inner_speech.bus.clients import apart, new_consumer
from inner_speech.bus.control.presence import present
from inner_speech.bus.errors import NotAdmitted, explained
from inner_speech.bus.follower import Follower
from inner_speech.bus.rights import Role, require
from inner_speech.engine.cues.switches import Switches
from inner_speech.engine.fleets import merged
from inner_speech.engine.local_policy import first_valid, only, policy_in
from inner_speech.protocol import Policy
from inner_speech.redaction import Redactor
from inner_speech.reflection.kafka import stored
from inner_speech.reflection.kafka.partition import (
    FOLLOWED,
    RESTORED,
    ReflectorPartition,
    ReflectorShared,
)
from inner_speech.reflection.kafka.sender import Sender
from inner_speech.reflection.metrics import Metrics
from inner_speech.reflection.models.budgets import HOUR, Charge, SpendingLedger
from inner_speech.reflection.models.client import Model
from inner_speech.reflection.models.settings import ModelSettings, ReflectorError
from inner_speech.reflection.producers import TURN_SECONDS, Producers
from inner_speech.reflection.trouble import log
from inner_speech.service.workers_policy import WorkersPolicy

_MATCHING: Final = (*FOLLOWED, *RESTORED, Topic.CANDIDATES)
_PARTING_SECONDS: Final = 5
_TABLES: Final = ("workspace", "observer", "advice", "monologue", "models")


def in_force(workers: WorkersPolicy, own: Policy | None) -> tuple[Policy, Switches]:
    """Each table is the latest that is valid here, so that a fault elsewhere in a version keeps
    no wider memory or larger budget in force. `own` takes the place of the workers' file.
    """
    tables: dict[str, Any] = {}
    for name in _TABLES:
        versions = (
            (number, own.model_dump(exclude_unset=True) if own and not number else read)
            for number, read in workers.versions(later=True)
        )
        tables = merged(tables, first_valid(versions, partial(only, name))[1])
    limit = Switches.of(own) if own and not workers.version else Switches()
    return policy_in(tables), workers.switches.within(limit)


class _Spending(Follower):
    topic = Topic.SPENDING

    def __init__(self, connection: Connection, ledger: SpendingLedger) -> None:
        super().__init__(connection)
        self._ledger = ledger

    def _add(self, records: list[ConsumerRecord], *, live: bool) -> None:
        for record in records:
            if (charge := stored.load(record.value, Charge)) and charge.at > time.time() - HOUR:
                self._ledger.add(charge)


class _Owned(ConsumerRebalanceListener):  # type: ignore[misc]
    """The partitions that the group has given us, each at work in a task of its own."""

    def __init__(self, shared: ReflectorShared) -> None:
        self._shared = shared
        self._working: dict[ReflectorPartition, asyncio.Task[None]] = {}
        self._assigned = False

    def why_not_ready(self) -> str | None:
        if not self._assigned:
            return f"joining the group {self._shared.connection.prefix}.reflectors"
        waiting = sum(not partition.ready for partition in self._working)
        return f"restoring {waiting} of {len(self._working)} partitions" if waiting else None

    def ready(self) -> list[ReflectorPartition]:
        """Raises what ended any of them."""
        for task in self._working.values():
            if task.done():
                raise (None if task.cancelled() else task.exception()) or BusError("a read ended")
        return [partition for partition in self._working if partition.ready]

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._assigned = True
        for place in assigned:
            partition = ReflectorPartition(place.partition, self._shared)
            self._working[partition] = asyncio.create_task(partition.run())

    async def on_partitions_revoked(self, _: object) -> None:
        working, self._working, self._assigned = self._working, {}, False
        for task in working.values():
            task.cancel()
        await asyncio.gather(*working.values(), return_exceptions=True)
        with suppress(TimeoutError, KafkaError):
            async with asyncio.timeout(_PARTING_SECONDS):
                for partition in working:
                    await partition.store()


class ReflectorService:
    """`policy` stands until one is published. Without either, the workers' own does."""

    def __init__(
        self,
        connection: Connection,
        settings: ModelSettings,
        policy: Policy | None,
        redactor: Redactor,
        began: float,
    ) -> None:
        self.metrics = Metrics()
        self._connection, self._settings = connection, settings
        self._policy, self._redactor, self._began = policy, redactor, began
        connection.client_options("reflector")  # Bad TLS files are better told at once.
        self._owned: _Owned | None = None
        self._trouble: str | None = None

    def why_not_ready(self) -> str | None:
        """The model is left out: a restart would not mend it, and the metrics show it."""
        if self._owned:
            return self._owned.why_not_ready()
        return self._trouble or "reading the policy and the budgets"

    async def run(self) -> None:
        """Until it is cancelled. Raises `ReflectorError`, or `NotAdmitted` at the start."""
        model = Model(self._settings)
        log.info("asking %a at %s", self._settings.name, self._settings.url)
        admitted = False

        async def attempt() -> None:
            nonlocal admitted
            await wait_for_broker(self._connection, patience=10)
            await require(self._connection, Role.REFLECTOR)
            admitted = True
            with explained(self._connection.broker):
                await self._session(model)

        def failed(error: BusError) -> None:
            # Later on, credentials that have lapsed may be renewed.
            if isinstance(error, NotAdmitted) and not admitted:
                raise error
            self._trouble = f"starting again, after: {str(error) or type(error).__name__}"
            log.warning("%s; trying again", error)

        try:
            await retry(attempt, BusError, failed, Backoff(first=1))
        finally:
            await model.close()

    async def _session(self, model: Model) -> None:
        connection = self._connection
        counts = await ensure_topics(connection, (*_MATCHING, Topic.SPENDING))
        if odd := [topic for topic in _MATCHING if counts[topic] != counts[Topic.EVENTS]]:
            raise ReflectorError(
                f"{connection.name(odd[0])} has {counts[odd[0]]} partitions, and must have as many "
                f"as {connection.name(Topic.EVENTS)}; create it again with {counts[Topic.EVENTS]}"
            )
        sender = Sender(connection, counts)
        producers = Producers(model, Policy(), sender.post, self.metrics)
        workers = WorkersPolicy(connection)
        workers.on_change = lambda: producers.in_force.use(*in_force(workers, self._policy))
        spending = _Spending(connection, producers.calls.ledger)
        shared = ReflectorShared(
            connection,
            counts[Topic.EVENTS],
            sender,
            producers,
            self._redactor,
            self.metrics,
            self._began,
        )
        async with sender.running(), workers.following(), spending:
            await workers.ready.wait()
            await spending.ready.wait()
            await self._work(shared)

    async def _work(self, shared: ReflectorShared) -> None:
        connection, producers, owned = self._connection, shared.producers, _Owned(shared)
        member = new_consumer(
            connection,
            "reflector",
            group_id=f"{connection.prefix}.reflectors",
            auto_offset_reset="latest",
            heartbeat_interval_ms=1_000,
        )
        member.subscribe([connection.name(Topic.REQUESTS)], listener=owned)
        chores = [asyncio.create_task(work) for work in (_belong(member), shared.sender.run())]
        self._owned = owned
        try:
            while not owned.ready():
                await self._turn(owned, producers, chores)
            async with present(connection):
                log.info("reflecting")
                while True:
                    await self._turn(owned, producers, chores)
        finally:
            self._owned, self._trouble = None, "leaving the group"
            self.metrics.partitions.set(0)
            await producers.stop()
            await owned.on_partitions_revoked(None)
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(_PARTING_SECONDS):
                    await shared.sender.flush()
            for chore in chores:
                chore.cancel()
            await asyncio.gather(*chores, return_exceptions=True)
            await apart(member.stop(), _PARTING_SECONDS)

    async def _turn(
        self, owned: _Owned, producers: Producers, chores: "list[asyncio.Task[None]]"
    ) -> None:
        ready = owned.ready()
        self.metrics.partitions.set(len(ready))
        producers.turn(partition.agents for partition in ready)
        ended, _ = await asyncio.wait(chores, timeout=TURN_SECONDS, return_when="FIRST_COMPLETED")
        for chore in ended:
            chore.result()


async def _belong(member: AIOKafkaConsumer) -> None:
    """A member that never polls is put out of its group. The records are read by partition."""
    await member.start()
    while True:
        await member.getmany(timeout_ms=1_000)
