"""The only writer of policy versions and reviews. Nothing that raises proposals may import it.

Invariants:
- Every writer uses one transactional id, and reads the history only after it has taken that id.
  Taking it fences all earlier writers and aborts what they left open. So a commit succeeds only
  if nothing was written since its writer read, and a writer that dies blocks nobody.
- A writer that was fenced starts again from reading, so an edit is made afresh on what won.
- Nothing is written behind a transaction whose marker Kafka lost. Its version cannot be read, so
  the number would be used again, and our commit would then make both visible.
- A version and the review that led to it are one transaction.
"""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final

from aiokafka import AIOKafkaProducer, errors

from inner_speech import wire
from inner_speech.backoff import retry
from inner_speech.bus.admin import admin_client, ensure_topics, topic_configs
from inner_speech.bus.clients import FAILED_ALREADY, STEP_SECONDS, producer_for
from inner_speech.bus.cluster import END, Cluster
from inner_speech.bus.connection import Connection
from inner_speech.bus.control.policies import History, read_history
from inner_speech.bus.control.starting_policy import read_announced, version_zero
from inner_speech.bus.errors import BrokerAway, BusError
from inner_speech.bus.topics import Topic
from inner_speech.operations.proposals import read_proposals
from inner_speech.protocol import PolicyVersion, Proposal

_PATIENCE_SECONDS: Final = 60
_OVERTAKEN: Final = (
    errors.ProducerFenced,
    errors.InvalidProducerEpoch,
    errors.InvalidTxnState,
    errors.ConcurrentTransactions,
)
_FOR_EVER: Final = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}


@dataclass
class Ledger:
    """All that has been written, as one writer finds it."""

    history: History
    start: PolicyVersion
    """Version 0: as it was recorded, or else as the latest worker announced it."""
    proposals: dict[str, Proposal]

    @property
    def number(self) -> int:
        return max(0, self.history.latest)

    @property
    def versions(self) -> list[PolicyVersion]:
        """Those that can be read, oldest first."""
        return list(({0: self.start} | self.history.versions).values())

    def version(self, number: int) -> PolicyVersion | None:
        return self.history.versions.get(number) if number else self.start


@dataclass
class LedgerEntry:
    """What one decision writes."""

    versions: list[PolicyVersion] = field(default_factory=list)
    review: Proposal | None = None

    def is_in(self, ledger: Ledger) -> bool:
        if self.review:
            return ledger.proposals.get(self.review.proposal_id) == self.review
        return ledger.version(self.versions[-1].version) == self.versions[-1]


async def read_ledger(connection: Connection, *, proposals: bool = False) -> Ledger:
    """Raises `BusError`."""
    history = await read_history(connection)
    start = history.versions.get(0) or await read_announced(connection)
    raised = await read_proposals(connection) if proposals else []
    return Ledger(
        history,
        start or version_zero("", "inner-speech", "the defaults"),
        {proposal.proposal_id: proposal for proposal in raised},
    )


async def write(
    connection: Connection,
    decide: Callable[[Ledger], LedgerEntry],
    *,
    proposals: bool = False,
    urgent: bool = False,
) -> LedgerEntry:
    """Writes what `decide` makes of the latest ledger. It may be called more than once.

    What is `urgent` is written even to a topic that will not keep it for ever.
    Raises `BusError`, or whatever `decide` does, and then nothing is written unless it says so.
    """
    await ensure_topics(connection, (Topic.POLICY, Topic.REVIEWS))
    if not urgent:
        await _check_retention(connection)
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.2
    doubted: LedgerEntry | None = None
    opened: set[tuple[str, int]] = set()
    options = {
        "transactional_id": f"{connection.prefix}.governance",
        "transaction_timeout_ms": STEP_SECONDS * 1000,
    }
    while True:
        began = time.monotonic()
        try:
            async with producer_for(connection, "governance", STEP_SECONDS, **options) as producer:
                opened, earlier = await _open_transactions(connection), opened
                _refuse_hanging(opened & earlier)
                if opened:
                    raise errors.ConcurrentTransactions
                ledger = await read_ledger(connection, proposals=proposals)
                if doubted and doubted.is_in(ledger):
                    return doubted
                entry = decide(ledger)
                if entry.versions or entry.review:
                    doubted = entry
                    async with asyncio.timeout(STEP_SECONDS):
                        await _commit(connection, producer, entry)
                return entry
        except BusError as error:
            again = _was_overtaken(error) or (doubted and isinstance(error, BrokerAway))
            if not again:
                raise
            if time.monotonic() > deadline:
                raise BusError(
                    "other writers or the broker kept the change from being confirmed; see "
                    "whether `inner-speech policy history` has it, and try again if not"
                ) from error
        # For longer than an attempt takes, or racing writers could fence each other for ever.
        pause = min(5, 2 * max(pause, time.monotonic() - began))
        await asyncio.sleep(random.uniform(0, pause))


async def _commit(connection: Connection, producer: AIOKafkaProducer, entry: LedgerEntry) -> None:
    records: list[tuple[Topic, str, PolicyVersion | Proposal]] = [
        (Topic.POLICY, str(version.version), version) for version in entry.versions
    ]
    if entry.review:
        records.append((Topic.REVIEWS, entry.review.proposal_id, entry.review))
    sends = [(connection.name(t), wire.to_avro(record), key.encode()) for t, key, record in records]
    try:
        await producer.begin_transaction()
        for send in sends:
            await producer.send_and_wait(*send, partition=0)
        await producer.commit_transaction()
    except FAILED_ALREADY as error:
        raise errors.ProducerFenced from error


async def _open_transactions(connection: Connection) -> set[tuple[str, int]]:
    """The topic and first offset of each: a later writer's, or one that hangs."""
    topics = Topic.POLICY, Topic.REVIEWS

    async def ask() -> set[tuple[str, int]]:
        known = (await cluster.layout(topics)).leaders(topics)
        leaders = {place: node for place, node in known.items() if place[1] == 0}
        if len(leaders) < len(topics):
            raise errors.LeaderNotAvailableError
        written = await cluster.offsets(leaders, END)
        readable = await cluster.offsets(leaders, END, committed=True)
        return {(connection.name(p[0]), readable[p]) for p in leaders if readable[p] < written[p]}

    def hear(error: errors.KafkaError) -> None:
        if not error.retriable:
            raise error

    async with admin_client(connection) as admin:
        cluster = Cluster(admin, connection)
        return await retry(ask, errors.KafkaError, hear, patience=STEP_SECONDS)


def _refuse_hanging(outlived_a_fence: set[tuple[str, int]]) -> None:
    if outlived_a_fence:
        topic, offset = min(outlived_a_fence)
        raise BusError(
            f"a transaction hangs at offset {offset} of {topic}; end it with Kafka's "
            "`kafka-transactions.sh abort`, and see what `inner-speech policy history` has"
        )


def _was_overtaken(error: BaseException | None) -> bool:
    while error and not isinstance(error, _OVERTAKEN):
        error = error.__cause__
    return error is not None


async def _check_retention(connection: Connection) -> None:
    configs = await topic_configs(connection, (Topic.POLICY, Topic.REVIEWS))
    for topic, config in configs.items():
        for setting, needed in _FOR_EVER.items():
            if config.get(setting, needed) != needed:
                raise BusError(
                    f"Kafka would delete the history in {connection.name(topic)}; "
                    f"set its {setting} to {needed}"
                )
