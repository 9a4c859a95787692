"""The life of one owned partition: restore, apply and commit, and restore again on any doubt.

Invariants:
- A snapshot has no `await` in it and falls between two chunks of the inbox, so its outputs, tasks
  and offsets agree. Later records are applied while it is in flight, but no second snapshot is
  taken.
- Memory is good for as long as our commits succeed: had anyone else owned the partition in the
  meantime, they would have fenced us. So a rebalance neither stops work nor rereads state.
- After a failed commit the memory is dropped, whether or not the commit took effect.
- Metrics are counted only for snapshots known to have committed.
"""

import asyncio
import time
from contextlib import suppress
from typing import Final, Protocol

from aiokafka import TopicPartition, errors

from inner_speech.backoff import Backoff
from inner_speech.bus import BusError, Topic
from inner_speech.bus.admin import group_offsets
from inner_speech.bus.errors import DENIALS, denial
from inner_speech.bus.internals import LARGE_BYTES
from inner_speech.bus.records.state import (
    CHECKPOINT_KEY,
    Checkpoint,
    dump_checkpoint,
    load_checkpoint,
    task_of,
)
from inner_speech.engine.state.codec import NewerState, UnreadableState
from inner_speech.service.errors import ServiceError
from inner_speech.service.logs import log, log_sparingly
from inner_speech.worker import metrics
from inner_speech.worker.kafka.record_batches import FetchedRecord
from inner_speech.worker.partitions.inbox import Cursor, Inbox
from inner_speech.worker.partitions.transactions import Snapshot, Transactions
from inner_speech.worker.processor import Processor, Shared

_SNAPSHOT_BYTES: Final = 4 * 1024 * 1024
_FULL_BYTES: Final = 8 * 1024 * 1024
"""With this much uncommitted, the partition begins no chunk until its next snapshot."""
_BACKLOG_INTERVALS: Final = 10
"""Far behind, fewer and larger commits catch up sooner."""
_TIMERS_A_TURN: Final = 64
_GROUP_OFFSETS_SECONDS: Final = 5.0
"""They cost two round trips, so a snapshot with a cue usually leaves them to a later one."""


class Owner(Protocol):
    """What a partition needs of its worker."""

    commit_seconds: float

    @property
    def rebalancing(self) -> bool: ...
    def new_processor(self, number: int) -> Processor: ...
    def queue_turn(self, partition: "Partition") -> None: ...
    def want_input(self) -> None: ...
    async def confirm_assignment(self) -> None: ...


class Partition:
    def __init__(self, number: int, shared: Shared, owner: Owner) -> None:
        self.number = number
        self.stage = shared.stage
        self._shared = shared
        self._owner = owner
        self._caught_up_at = time.time()
        self._closing = False
        self._handing_over = False
        self._wake = asyncio.Event()
        self._doubted: Snapshot | None = None
        self._forget()

    def _forget(self) -> None:
        self.running = False
        self.hurrying = False
        """A commit that someone waits for is due or in flight."""
        self.inbox = Inbox([])
        self._snapshot_waits = False
        self.processor = self._owner.new_processor(self.number)
        self.committed: dict[TopicPartition, int] = {}
        self._group_offsets: dict[TopicPartition, int] = {}
        self._group_offsets_at = 0.0

    async def run(self) -> None:
        """Returns once closed. Raises `ServiceError`."""
        backoff, throttled = Backoff(0.02, 3), 0.0
        connection, limits = self._shared.connection, self._shared.size_limits.values()
        while not self._closing:
            transactions = Transactions(connection, self.number, self.stage, throttled, limits)
            try:
                await self._restore(transactions)
                await self._keep_committing(transactions)
                return
            except DENIALS as error:
                raise denial(error, "worker") from None
            except (errors.KafkaError, BusError, TimeoutError) as error:
                self._report(error)
                throttled = transactions.throttled
                if isinstance(error, errors.MessageSizeTooLargeError):
                    self._learn_limit(*error.args)
            finally:
                self._forget()
                await transactions.abandon()
            if not self._closing:
                await backoff.pause()
                # If the partition has moved on, a new producer of ours would fence its owner.
                await self._owner.confirm_assignment()

    def close(self, *, handing_over: bool) -> None:
        """Ends `run`: after a last commit, unless the next owner may already be at work."""
        self._closing, self._handing_over = True, handing_over
        self._wake.set()

    @property
    def caught_up_at(self) -> float:
        """When it was last known to have no input waiting, or else when it was assigned."""
        if self.running:
            self._caught_up_at = max(self._caught_up_at, self.inbox.caught_up_at)
        return self._caught_up_at

    @property
    def has_work(self) -> bool:
        if self._closing or not self.running:
            return False
        if self.inbox.in_chunk:
            return True
        if self._snapshot_waits or self._uncommitted >= _FULL_BYTES:
            return False
        return bool(self.inbox) or self.processor.tasks.any_due(self.inbox.caught_up_at)

    def take_turn(self) -> None:
        """Does a few milliseconds of work."""
        if not self.has_work:
            return
        inbox, processor = self.inbox, self.processor
        if inbox:
            was_full = not inbox.has_room
            processor.apply(*inbox.take(), time.time())
            if was_full and inbox.has_room:
                self._owner.want_input()
        processor.fire_timers(inbox.caught_up_at, _TIMERS_A_TURN)
        outbox = processor.outbox
        # In a backlog the cues are late already, and a commit for each would make them later.
        urgent = outbox.awaited or (outbox.pressing and not inbox.has_backlog)
        self.hurrying |= urgent
        if self._snapshot_waits:
            if not inbox.in_chunk:
                self._wake.set()
        elif urgent or self._uncommitted >= _SNAPSHOT_BYTES:
            self._wake.set()

    @property
    def _uncommitted(self) -> int:
        return self.processor.outbox.size + self.processor.tasks.changed_size

    async def _restore(self, transactions: Transactions) -> None:
        began = time.monotonic()
        await transactions.fence()
        await transactions.settle()
        latest = await transactions.read_state()
        checkpoint = latest.pop(CHECKPOINT_KEY, None)
        try:
            offsets, topic_ids = await self._places_in(checkpoint)
            for count, (key, record) in enumerate(latest.items(), 1):
                if task_of(key):
                    self.processor.restore(key, record)
                if not count % 256:
                    await asyncio.sleep(0)
        except NewerState as error:
            raise ServiceError(
                f"partition {self.number} was written by a later release ({error}); "
                "its state is untouched, so run that release or a newer one"
            ) from None
        if self._doubted and checkpoint and checkpoint.value == self._doubted.checkpoint:
            self._doubted.outbox.tally.publish(time.time())
        self._doubted = None

        cursors = []
        for topic in self.stage.inputs:
            where = TopicPartition(self._shared.connection.name(topic), self.number)
            self.committed[where] = offset = offsets.get(topic, 0)
            cursors.append(Cursor(topic, where, offset, offset, topic_ids.get(topic, 0)))
        self.inbox, self.running = Inbox(cursors), True
        self._owner.want_input()
        seconds = time.monotonic() - began
        if self.stage.state is Topic.STATE:
            metrics.RESTORES.observe(seconds)
        tasks = len(self.processor.tasks.live)
        log.info("restored", partition=self.number, tasks=tasks, seconds=round(seconds, 2))

    async def _places_in(self, record: FetchedRecord | None) -> tuple[dict[str, int], ...]:
        """Each input's offset, and its topic's id."""
        if record is None:
            # None either, unless the state topic was deleted: then at least no cue is repeated.
            found = await group_offsets(self._shared.connection, self.stage, self.number)
            return {str(topic): offset for topic, offset in found.items()}, {}
        try:
            checkpoint = load_checkpoint(record.value or b"")
        except UnreadableState as error:
            raise ServiceError(
                f"partition {self.number} of the {self.stage.state} topic: {error}; write a "
                "tombstone for the key `checkpoint` there, to go on from the group's offsets"
            ) from None
        if checkpoint.partitions != (count := self._shared.counts[self.stage.state]):
            raise ServiceError(
                f"the state was written for {checkpoint.partitions} partitions and there are now "
                f"{count}, so tasks would be stranded; use a new prefix for the new count"
            )
        return checkpoint.offsets, checkpoint.topic_ids

    async def _keep_committing(self, transactions: Transactions) -> None:
        last = False
        while not last:
            await self._await_snapshot()
            last = self._closing
            if not self._handing_over:
                while self.inbox.in_chunk:  # Only when closing, which gets no more turns.
                    self.processor.apply(*self.inbox.take(), time.time())
                snapshot = self._snapshot()
                self._owner.queue_turn(self)
                if snapshot:
                    await self._commit(transactions, snapshot)
            self.hurrying &= self._wake.is_set()

    async def _await_snapshot(self) -> None:
        for _ in range(_BACKLOG_INTERVALS):
            with suppress(TimeoutError):
                async with asyncio.timeout(self._owner.commit_seconds):
                    await self._wake.wait()
            if self._wake.is_set() or not self.inbox.is_far_behind:
                break
        self._snapshot_waits = True
        while self.inbox.in_chunk and not self._closing:
            self._wake.clear()
            await self._wake.wait()
        self._snapshot_waits = False
        self._wake.clear()

    def _snapshot(self) -> Snapshot | None:
        cursors, outbox = self.inbox.cursors, self.processor.outbox
        offsets = {cursor.where: cursor.applied for cursor in cursors}
        # Only offsets that a fetch has confirmed: a stale one would hide that its topic is new.
        confirmed = {c.where: c.applied for c in cursors if c.applied <= c.readable}
        moved = dict(confirmed.items() - self._group_offsets.items())
        if not (moved or self._uncommitted or offsets != self.committed):
            return None
        now = time.time()
        hurried = (outbox.pressing or outbox.awaited) and not self._closing
        if hurried and 0 <= now - self._group_offsets_at < _GROUP_OFFSETS_SECONDS:
            moved = {}
        else:
            self._group_offsets, self._group_offsets_at = confirmed, now
        checkpoint = Checkpoint(
            partitions=self._shared.counts[self.stage.state],
            offsets={str(c.topic): c.applied for c in cursors},
            taken_at=now,
            topic_ids={str(c.topic): c.topic_id for c in cursors if c.applied},
        )
        size = self.processor.tasks.changed_size
        states, outbox = self.processor.tasks.take_changes(), self.processor.take_outbox()
        outbox.tally.add(metrics.STATE_WRITTEN, amount=size)
        return Snapshot(outbox, states, dump_checkpoint(checkpoint), offsets, moved)

    async def _commit(self, transactions: Transactions, snapshot: Snapshot) -> None:
        began = time.monotonic()
        self._doubted = snapshot
        await transactions.commit(snapshot)
        self._doubted, self.committed = None, snapshot.offsets
        metrics.COMMITS.observe(time.monotonic() - began)
        snapshot.outbox.tally.publish(time.time())

    def _learn_limit(self, name: str, refused: int) -> None:
        """The topic's limit has fallen or is hidden, and the same batch would fail for ever."""
        topic = next(each for each in Topic if self._shared.connection.name(each) == name)
        limits, below = self._shared.size_limits, refused * 7 // 8
        if refused >= LARGE_BYTES:  # A lower limit is waited out: it would refuse ordinary tasks.
            limits[topic] = min(below, limits.get(topic, below))

    def _report(self, error: Exception) -> None:
        # Behind a timeout there is only the cancellation that it made.
        timed_out = isinstance(error, TimeoutError)
        cause = "Kafka did not answer in time" if timed_out else repr(error.__cause__ or error)
        if not self.running:
            log_sparingly("cannot restore yet; trying again", partition=self.number, cause=cause)
        elif self._closing or self._owner.rebalancing:
            log.info("left a commit to the next owner", partition=self.number, cause=cause)
        else:
            metrics.RECOVERIES.inc()
            log.warning("a commit failed; restoring from Kafka", partition=self.number, cause=cause)
