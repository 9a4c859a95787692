"""Tasks' current cues, from Kafka's committed records. It keeps nothing that Kafka does not.

Invariants:
- No cue is offered until its partition has been read to its end once, since a later record may
  end it.
- Everything but `cues` and `held` is called on its own event loop.
"""

import asyncio
from collections.abc import Awaitable, Callable, Container, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Final, Self, TypeVar

from aiokafka.structs import ConsumerRecord
from cachetools import FIFOCache
from msgspec.structs import replace
from xxhash import xxh3_128_digest

from inner_speech import wire
from inner_speech.bus import Connection, Topic, decode_receipt, key_of
from inner_speech.bus.registry import Registry, RegistryAway
from inner_speech.client.claims import RESERVED_SECONDS, Claims, CueClaim, new_id
from inner_speech.client.current import Progress, TaskKey, current
from inner_speech.client.kafka.task_partitions import TaskPartitions
from inner_speech.client.lives import Lives
from inner_speech.client.open_cues import OpenCues
from inner_speech.client.trouble import TroubleLog
from inner_speech.engine.cues.switches import Switches
from inner_speech.protocol import BadRecord, BaseOutcome, Cue, Event, Outcome
from inner_speech.protocol.policy import LifecyclePolicy
from inner_speech.service.clock import KafkaClock
from inner_speech.wire.confluent import Translation, schema_id, unframed

T = TypeVar("T")

MOST_CUES: Final = 100_000
_STRAY_SECONDS: Final = 2
_LOOKBACK_SECONDS: Final = 3_600
# Kafka stamps an event that has no time, and we know its clock only roughly.
_SKEW_SECONDS: Final = 1


class KafkaCues:
    """Use it with `async with`. It never raises for Kafka's sake, and reconnects by itself.

    Args:
        cues: the most cues that it holds, and the most tasks and receipts that it remembers.
        lifecycle: the workers' settings for how long a cue lasts, if not the defaults.
        clock: Kafka's, if the caller also sets it.
    """

    def __init__(
        self,
        connection: Connection,
        *,
        cues: int = MOST_CUES,
        lifecycle: LifecyclePolicy | None = None,
        trouble: TroubleLog | None = None,
        clock: KafkaClock | None = None,
    ) -> None:
        self._clock = clock or KafkaClock()
        self._lifecycle = lifecycle or LifecyclePolicy()
        self.switches = Switches()
        """The caller keeps them current. What they silence is not `current`."""
        self.attempts: Callable[[str], int] = lambda _: self._lifecycle.expire_attempts
        """After how many attempts a cue of that fleet is outrun."""
        self._trouble = trouble or TroubleLog()
        self._registry = Registry.of(connection)
        self._open = OpenCues(cues, self._trouble.let_go, self._clock.now)
        self._watched: FIFOCache[bytes, None] = FIFOCache(cues)
        self._everything = False
        self._progress: FIFOCache[TaskKey, Progress] = FIFOCache(cues)
        self._receipts: FIFOCache[int, int] = FIFOCache(cues)
        self._claims = Claims(4 * cues)
        self._lives = Lives(cues)
        self._attempts: dict[str, bool | None] = {}
        """Our claims that are under way, and whether each won once it has come back."""
        self._waiters: dict[str, set[asyncio.Event]] = {}
        lookback = max(_LOOKBACK_SECONDS, 2 * self._lifecycle.expire_seconds)
        self._partitions = TaskPartitions(
            connection,
            self._clock,
            lookback,
            self._watched,
            self._apply,
            self._wake_all,
            self._trouble,
        )

    async def __aenter__(self) -> Self:
        self._reading = asyncio.create_task(self._partitions.run())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._reading.cancel()
        await asyncio.wait([self._reading])

    @property
    def partitions(self) -> set[int]:
        """Those that it reads."""
        return self._partitions.partitions

    def watch(self, task_id: str) -> None:
        """Begins to read the task's partition. Call it before asking for a receipt."""
        if self._everything:
            return
        key = key_of(task_id)
        if key not in self._watched:
            self._partitions.want(key)
        self._watched[key] = None

    def watch_all(self) -> None:
        self._everything = True
        self._partitions.want_all()

    def note(self, record: Event | Outcome, sent_at: datetime | None = None) -> None:
        """Takes in a record that this process publishes, without waiting for it to come back."""
        self.watch(record.task_id)
        if isinstance(record, BaseOutcome):
            self._answered(record)
            return
        if record.type == "action" and record.event_id and not record.at:
            return  # It may be a repeat, which would pass for one more attempt.
        progress = self._progress.get(record.task) or Progress(self.attempts(record.task[0]))
        self._progress[record.task] = progress
        progress.note(vars(record), record.at or sent_at or self.stamp())

    def stamp(self) -> datetime:
        """No later than the time that Kafka would give to an event which is sent now."""
        return datetime.fromtimestamp(self._clock.now() - _SKEW_SECONDS, UTC)

    def cues(self, task: TaskKey) -> tuple[Cue, ...]:
        """The task's undelivered cues. Any thread may ask."""
        cues = self._open.of(task)
        return cues if cues and self._partitions.is_ready(task[1]) else ()

    def held(self, task: TaskKey) -> tuple[Cue, ...]:
        """Those that wait for a model's advice, in their rules' own words. Any thread may ask."""
        return self._open.held(task) if self._partitions.is_ready(task[1]) else ()

    async def advised(self, task: TaskKey, seconds: float) -> None:
        """Waits until none is held."""
        await self._until(task[1], seconds, lambda: not self.held(task))

    def do_without_advice(self, task: TaskKey) -> None:
        """Makes the held ones current. A report of their delivery settles that with the engine."""
        for cue in self.held(task):
            self._open.add(cue)

    def current(
        self,
        task: TaskKey,
        agent_id: str | None,
        skip: Container[str] = (),
        claim: CueClaim | None = None,
    ) -> Cue | None:
        """The agent's current cue, but not those in `skip` and any that `claim` would lose."""
        self.watch(task[1])
        cues, now = self.cues(task), self._clock.now()
        if claim and self._partitions.is_ready(task[1]):
            cues = self._claims.within_reach(task, cues, claim, now)
        live = (cue for cue in cues if self.switches.let_through(cue))
        return current(live, agent_id, self._progress.get(task), skip, now)

    async def claim(
        self, cue: Cue, claim: CueClaim, send: Callable[[CueClaim], Awaitable[None]], seconds: float
    ) -> bool | None:
        """Has `send` write the claim. Whether it won, or None if it did not come back in time."""
        task, now = (cue.fleet, cue.task_id), self._clock.now()
        if not self._claims.allows(task, cue.cue_id, claim, now):
            return False
        left = self._claims.reserved_until(task, cue.cue_id, claim.taker) - now
        if claim.reserves and left > RESERVED_SECONDS / 2:
            return True
        self._attempts[attempt := new_id()] = None
        try:
            await send(replace(claim, attempt=attempt))
            await self._until(cue.task_id, seconds, lambda: self._attempts[attempt] is not None)
            return self._attempts[attempt]
        finally:
            del self._attempts[attempt]

    async def ready(self, task_id: str, seconds: float) -> bool:
        """Waits until the task's open cues are known."""
        return await self._until(task_id, seconds, lambda: self._partitions.is_ready(task_id))

    async def wait(
        self,
        task: TaskKey,
        agent_id: str | None,
        seconds: float,
        skip: Container[str] = (),
        claim: CueClaim | None = None,
    ) -> Cue | None:
        """Waits until the agent has a current cue. Nothing runs between that and the return."""
        return await self._until(
            task[1], seconds, lambda: self.current(task, agent_id, skip, claim)
        )

    async def seen(self, task: TaskKey, token: bytes, seconds: float) -> bool:
        """Waits for the receipt with that token. The task's cues are then as of that event."""
        receipt = hash((task[1], token))
        return await self._until(
            task[1],
            seconds,
            lambda: receipt in self._receipts and self._partitions.is_ready(task[1]),
        )

    def revision(self, task: TaskKey, token: bytes) -> int:
        """The task's revision by the receipt with that token, or 0 if there is none."""
        return self._receipts.get(hash((task[1], token)), 0)

    @staticmethod
    def token_of(event_id: str) -> bytes:
        """The token of an event's receipt, which any process can work out."""
        return xxh3_128_digest(event_id.encode(errors="replace"))

    async def _until(self, task_id: str, seconds: float, look: Callable[[], T]) -> T:
        self.watch(task_id)
        if (found := look()) or seconds <= 0:
            return found
        changed = asyncio.Event()
        waiters = self._waiters.setdefault(task_id, set())
        waiters.add(changed)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not (found := look()):
                        await changed.wait()
                        changed.clear()
            return found
        finally:
            waiters.remove(changed)
            if not waiters:
                del self._waiters[task_id]

    def _wake_all(self) -> None:
        for task_id in self._waiters:
            self._wake(task_id)

    def _wake(self, task_id: str) -> None:
        for changed in self._waiters.get(task_id, ()):
            changed.set()

    async def _values(self, topic: Topic, records: Sequence[ConsumerRecord]) -> list[bytes | None]:
        """Cues and outcomes as `wire` reads them."""
        values = [record.value for record in records]
        if self._registry is None:
            return values
        if topic is not Topic.OUTCOMES:
            return await self._registry.plain(values, topic)
        # A stray outcome must not hold up every cue. What it changes comes as a cue's status too.
        found: dict[int, Translation] = {}
        with suppress(TimeoutError, RegistryAway):
            async with asyncio.timeout(_STRAY_SECONDS):
                await self._registry.unframers(values, topic, found)
        values = [unframed(each, found) if schema_id(each) in found else each for each in values]
        claims = [place for place, each in enumerate(records) if CueClaim.among(each.headers)]
        plain = await self._registry.plain([records[place].value for place in claims], topic)
        for place, value in zip(claims, plain, strict=True):
            values[place] = value
        return values

    async def _apply(self, topic: Topic, records: Sequence[ConsumerRecord]) -> None:
        if topic is Topic.RECEIPTS:
            records = [r for r in records if self._everything or r.key in self._watched]
            values = [record.value for record in records]
        else:
            values = await self._values(topic, records)
        for record, value in zip(records, values, strict=True):
            try:
                if topic is Topic.RECEIPTS:
                    self._receipt(value)
                elif topic is Topic.OUTCOMES:
                    self._outcome(wire.decode_outcome(value), record)
                else:
                    self._cue(wire.decode_cue(value), record.timestamp / 1000)
            except BadRecord as bad:
                if topic is not Topic.OUTCOMES:  # The worker makes a dead letter of those.
                    self._trouble.warn("decode", f"skipped a record of {topic}: {bad.reason}")

    def _cue(self, cue: Cue, now: float) -> None:
        if cue.status == "proposed" and self._lives.begins_anew(cue, now):
            self._open.forget((cue.fleet, cue.task_id), cue.cue_id)
            self._claims.forget((cue.fleet, cue.task_id), cue.cue_id)
        self._open.add(cue)
        if cue.status == "proposed":
            self._claims.keep(cue)
        else:
            self._claims.drop(cue)
        self._wake(cue.task_id)

    def _outcome(self, outcome: BaseOutcome, record: ConsumerRecord) -> None:
        now = record.timestamp / 1000
        if not self._lives.is_of_the_latest(outcome.task, outcome.cue_id, now):
            return
        if not (claim := CueClaim.among(record.headers)):
            self._answered(outcome)
            return
        won = self._claims.enter(outcome.task, outcome.cue_id, claim, now)
        if won and not claim.reserves:
            self._open.end(outcome.task, outcome.cue_id)
        if claim.attempt in self._attempts:
            self._attempts[claim.attempt] = won
            self._wake(outcome.task_id)

    def _answered(self, outcome: BaseOutcome) -> None:
        if self._claims.answered(outcome):
            self._open.end(outcome.task, outcome.cue_id)

    def _receipt(self, value: bytes | None) -> None:
        receipt = decode_receipt(value)
        if not receipt.refused:
            task = receipt.fleet, receipt.task_id
            self._open.settle(task, receipt.revision, receipt.open, receipt.held)
        self._receipts[hash((receipt.task_id, receipt.token))] = receipt.revision
        self._wake(receipt.task_id)
