"""The engine in this process, over the record on disk.

Invariants:
- A record is applied and written before it is acknowledged, so every receipt is there at once.
- Memory only holds tasks that the files can give again. One is read when it is next used, so the
  time to start does not depend on the record's size.
- A task is brought level with its files before every use. That is all that it takes to see what
  another gateway has appended, or `forget` has erased.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Container, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import lru_cache
from typing import Final

from inner_speech import os_errors, wire
from inner_speech.client.claims import Claims, CueClaim
from inner_speech.client.current import TaskKey, current
from inner_speech.client.lives import Lives
from inner_speech.engine import Engine
from inner_speech.engine.local_policy import LocalPolicy
from inner_speech.gateway import metrics
from inner_speech.gateway.backends.base import Backend, Receipts
from inner_speech.gateway.backends.live_task import LiveTask
from inner_speech.gateway.backends.policy_file import FollowedPolicy
from inner_speech.gateway.batches import Input, Ready
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.protocol import BadRecord, BaseOutcome, Cue, limits
from inner_speech.record.course import LOST_POLICY, engines_of
from inner_speech.record.folder import Folder
from inner_speech.record.journal import Journal
from inner_speech.record.pruning import Limits, prune
from inner_speech.service.logs import log, log_bug, log_sparingly
from inner_speech.worker import metrics as engine_metrics
from inner_speech.worker.tally import PendingMetrics

_TASKS_IN_MEMORY: Final = 2_000
_CLAIMS: Final = 10_000
_RUN_RECORDS: Final = 32
"""A large batch lets other requests in after this many."""
_WATCH_SECONDS: Final = 0.2
_SWEEP_SECONDS: Final = 1


class LocalBackend(Backend):
    def __init__(self, folder: Folder, settings: GatewaySettings, policy: FollowedPolicy) -> None:
        self._folder, self._policy = folder, policy
        self._limits = Limits(
            settings.record_days * 86_400, round(settings.record_megabytes * 1_000_000)
        )
        self._engines = engines_of(folder)
        self._tasks: dict[TaskKey, LiveTask] = {}
        """The one longest unused is first."""
        self._waiting: dict[TaskKey, set[asyncio.Event]] = {}
        self._claims = Claims(_CLAIMS)
        self._lives = Lives(_CLAIMS)
        self._unpruned = 0
        self._pruning = asyncio.Lock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        log.info("keeping the record", folder=str(self._folder.root))
        self._policy.now()
        metrics.CONNECTED.set(1)
        engine_metrics.LIVE_TASKS.set_function(
            lambda: sum(live.course.is_live for live in self._tasks.values())
        )
        metrics.REGISTRY.register(engine_metrics.REGISTRY)
        chores = asyncio.create_task(self._do_chores())
        try:
            yield
        finally:
            chores.cancel()
            metrics.REGISTRY.unregister(engine_metrics.REGISTRY)

    def engine(self) -> Engine:
        return self._policy.now().engine

    def local_policy(self) -> LocalPolicy:
        return _local_policy_of(self.engine())

    async def require_ready(self, *, patient: bool) -> None:
        """Nothing stops it, not even a full disk."""

    async def require_cues(self, task: TaskKey) -> None:
        """They are always known."""

    def encode(self, record: Input) -> bytes:
        if len(encoded := wire.to_json(record)) > limits.RECORD_BYTES:
            size = f"{len(encoded):,} bytes, and the limit is {limits.RECORD_BYTES:,}"
            raise BadRecord("too-large", f"the record has {size}")
        return encoded

    async def take(self, batch: Sequence[Ready], *, receipts: bool) -> Receipts:
        began = time.monotonic()
        by_task: dict[TaskKey, list[Ready]] = {}
        for ready in batch:
            by_task.setdefault(ready.record.task, []).append(ready)
            if isinstance(ready.record, BaseOutcome):
                self._claims.answered(ready.record)
        since_pause = 0
        for task, records in by_task.items():
            for start in range(0, len(records), _RUN_RECORDS):
                if since_pause >= _RUN_RECORDS:
                    since_pause = 0
                    await asyncio.sleep(0)
                with self._level(task) as live:
                    self._append(live, run := records[start : start + _RUN_RECORDS])
                since_pause += len(run)
                if self._unpruned >= self._limits.slack:  # The chores have not kept up.
                    await asyncio.shield(self._prune())
        metrics.ACKS.observe(time.monotonic() - began)
        return dict.fromkeys(by_task, b"")

    async def remind(self, task: TaskKey, event_id: str) -> bytes:
        return b""

    async def seen(self, task: TaskKey, token: bytes, seconds: float) -> bool:
        return True

    def current(
        self, task: TaskKey, agent_id: str | None, skip: Container[str], claim: CueClaim | None
    ) -> Cue | None:
        live = self._in_memory(task)
        self._catch_up(task, live)
        cues = live.cues()
        for cue in cues:
            if self._lives.begins_anew(cue, time.time()):
                self._claims.forget(task, cue.cue_id)
        if claim:
            proposed = {
                cue.cue_id for cue in live.course.workspace.cues if cue.status == "proposed"
            }
            reached = self._claims.within_reach(task, cues, claim, time.time())
            cues = [cue for cue in reached if cue.cue_id in proposed]
        heard = (cue for cue in cues if self.local_policy().switches.let_through(cue))
        return current(heard, agent_id, delivered=skip)

    async def wait(
        self,
        task: TaskKey,
        agent_id: str | None,
        seconds: float,
        skip: Container[str],
        claim: CueClaim | None,
    ) -> None:
        waiting = self._waiting.setdefault(task, set())
        waiting.add(changed := asyncio.Event())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await changed.wait()
        finally:
            waiting.remove(changed)
            if not waiting:
                del self._waiting[task]

    async def claim(self, cue: Cue, claim: CueClaim) -> bool:
        task, outcome = (cue.fleet, cue.task_id), claim.outcome(cue)
        with self._level(task) as live:
            # Another gateway on this record may have delivered it.
            delivered = any(
                each.delivered for each in live.course.workspace.cues if each.cue_id == cue.cue_id
            )
            if delivered and cue not in self._claims.within_reach(task, (), claim, time.time()):
                return False
            if not self._claims.enter(task, cue.cue_id, claim, time.time()):
                return False
            if not (claim.reserves or delivered):
                self._claims.keep(cue)
                self._append(live, [Ready(outcome, self.encode(outcome))])
        return True

    @contextmanager
    def _level(self, task: TaskKey) -> Iterator[LiveTask]:
        live, engine = self._in_memory(task), self.engine()
        with self._folder.locked():
            live.catch_up(self._engine_of, engine)
            yield live
        self._wake(task)

    def _append(self, live: LiveTask, run: Sequence[Ready]) -> None:
        self._unpruned += live.take(run, self._policy.now(), tally := PendingMetrics())
        tally.publish(time.time())
        metrics.count_records(record.type for record, _ in run)

    def _in_memory(self, task: TaskKey) -> LiveTask:
        live = self._tasks.pop(task, None)
        self._tasks[task] = live = live or LiveTask(task, Journal(self._folder, task, self._limits))
        if len(self._tasks) > _TASKS_IN_MEMORY + len(self._waiting):
            del self._tasks[next(key for key in self._tasks if key not in self._waiting)]
        return live

    def _catch_up(self, task: TaskKey, live: LiveTask) -> None:
        if live.journal.has_changed():
            with self._folder.locked():
                live.catch_up(self._engine_of, self.engine())
            self._wake(task)

    def _engine_of(self, digest: str) -> Engine:
        policy = self._policy.now()
        engine = policy.engine if digest == policy.digest else self._engines(digest)
        if engine is None:
            log_sparingly(LOST_POLICY, folder=str(self._folder.policies), digest=digest)
        return engine or policy.engine

    def _wake(self, task: TaskKey) -> None:
        for changed in self._waiting.get(task, ()):
            changed.set()

    async def _do_chores(self) -> None:
        # The first pruning waits for the request that started this process.
        sweep_at = prune_at = time.monotonic() + _SWEEP_SECONDS
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            try:
                for task in self._waiting:
                    if task not in self._tasks or self._tasks[task].journal.has_changed():
                        self._wake(task)
                if (now := time.monotonic()) >= sweep_at:
                    sweep_at = now + _SWEEP_SECONDS
                    await self._sweep()
                if now >= prune_at or self._unpruned >= self._limits.slack / 2:
                    prune_at = now + self._limits.pause_seconds
                    self._policy.keep()
                    await self._prune()
            except Exception as error:
                log_bug(error)

    async def _sweep(self) -> None:
        """Expires cues and evicts idle tasks, as a worker's timers do."""
        engine, tally = self.engine(), PendingMetrics()
        for number, task in enumerate(list(self._tasks), 1):
            if live := self._tasks.get(task):
                self._catch_up(task, live)
                live.tick(engine, time.time(), tally)
                if not (live.course.is_live or task in self._waiting):
                    del self._tasks[task]
            if not number % _RUN_RECORDS:
                await asyncio.sleep(0)
        tally.publish(time.time())

    async def _prune(self) -> None:
        async with self._pruning:
            self._unpruned = 0
            try:
                size = await asyncio.to_thread(prune, self._folder, self._limits, time.time())
            except OSError as error:
                log_sparingly("cannot prune the record", cause=os_errors.explain(error))
            else:
                metrics.RECORD_BYTES.set(size)


@lru_cache(1)
def _local_policy_of(engine: Engine) -> LocalPolicy:
    return LocalPolicy.of(engine.policy)
