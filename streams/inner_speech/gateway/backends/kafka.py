"""The engine in workers, behind Kafka.

Invariants:
- All that is known of a task is in a view of Kafka, so any instance can answer any request.
- A cue is handed out only once its claim has come back from Kafka as the winner.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Container, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from typing import Final

from inner_speech.bus import Connection
from inner_speech.bus.control.policies import PolicyFollower
from inner_speech.client.claims import CueClaim, new_id
from inner_speech.client.current import TaskKey
from inner_speech.client.kafka.cues import KafkaCues
from inner_speech.client.trouble import TroubleLog
from inner_speech.engine import Engine, parse_policy
from inner_speech.engine.local_policy import LocalPolicy, policy_in
from inner_speech.gateway import metrics
from inner_speech.gateway.backends.base import Backend, Receipts
from inner_speech.gateway.backends.link import Link
from inner_speech.gateway.batches import Input, Ready
from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.protocol import Cue, PolicyError
from inner_speech.service.clock import KafkaClock
from inner_speech.service.logs import log_sparingly
from inner_speech.service.reminders import reminder
from inner_speech.service.workers_policy import WorkersPolicy

_ATTEMPT_SECONDS: Final = 3
_READY_SECONDS: Final = 5


class _Logged(TroubleLog):
    def warn(self, topic: str, message: str) -> None:
        log_sparingly("trouble reading cues", cause=message)

    def let_go(self, cues: int) -> None:
        metrics.FORGOTTEN_CUES.inc(cues)
        log_sparingly("at the limit of open cues; letting the oldest go undelivered")


class KafkaBackend(Backend):
    def __init__(
        self, connection: Connection, settings: GatewaySettings, engine: Engine | None = None
    ) -> None:
        """Until a version is published it goes by `engine`, or else by the workers' own file."""
        self._own = engine
        self._workers = WorkersPolicy(connection, optional=True)
        self._workers.on_change = lambda: self._use(self._workers.for_local_check())
        self._policies = PolicyFollower(connection, engine)
        self._policies.on_trouble = self._workers.on_trouble = lambda error: log_sparingly(
            "trouble reading the published policy", cause=str(error)
        )
        self._connection = connection
        self._local: LocalPolicy | None = None
        self._for_calls: Engine | None = None
        """By the local check's part of the policy, which needs none of the workers' plug-ins."""
        self._clock = clock = KafkaClock()
        self._cues = KafkaCues(
            connection, lifecycle=self._policies.policy.lifecycle, trouble=_Logged(), clock=clock
        )
        self._cues.attempts = self._attempts
        self._link = Link(connection, settings.gateway_ack_seconds, clock)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        linking = asyncio.create_task(self._link.run())
        async with self._cues, self._policies, self._workers.following():
            self._cues.watch_all()
            # Early requests wait in the socket's queue, rather than be told that Kafka is away.
            with suppress(TimeoutError):
                async with asyncio.timeout(_ATTEMPT_SECONDS):
                    await self._link.tried.wait()
            yield
        linking.cancel()
        await asyncio.wait([linking], timeout=_ATTEMPT_SECONDS)

    def engine(self) -> Engine | None:
        if not (self._policies.ready.is_set() and self._local):
            return None
        # A version that is valid here may yet be one that the workers refuse.
        if self._policies.problem or self._policies.version != self._local.version:
            return self._for_calls
        if self._own or self._policies.history.latest > 0:
            return self._policies.engine
        return _engine_of(self._workers.starting_text) or self._for_calls

    def _attempts(self, fleet: str) -> int:
        engine = self.engine() or self._policies.engine
        return engine.rulebook(fleet).policy.lifecycle.expire_attempts

    def local_policy(self) -> LocalPolicy | None:
        return self._local

    def _use(self, policy: LocalPolicy) -> None:
        self._local, self._cues.switches = policy, policy.switches
        self._for_calls = Engine(policy_in(policy.tables))

    async def require_ready(self, *, patient: bool) -> None:
        if not self._link.is_up:
            raise Refusal(503, "the gateway cannot reach Kafka; its log says why")
        await self._require_read("", _READY_SECONDS if patient else 0)
        if not (self._policies.ready.is_set() and self._local):
            raise Refusal(503, "the gateway is still reading the published policy; try again")

    async def require_cues(self, task: TaskKey) -> None:
        if not self._clock.has_written:
            await self.remind(task, new_id())
        await self._require_read(task[1])

    def encode(self, record: Input) -> bytes:
        return self._link.encode(record)

    async def take(self, batch: Sequence[Ready], *, receipts: bool) -> Receipts:
        last = {ready.record.task: i for i, ready in enumerate(batch)} if receipts else {}
        for task in last:
            await self._require_read(task[1])
        tokens = {i: os.urandom(16) for i in last.values()}
        began = time.monotonic()
        await self._link.send([(ready, tokens.get(i)) for i, ready in enumerate(batch)])
        sent_at = self._cues.stamp() - timedelta(seconds=time.monotonic() - began)
        for record, _ in batch:
            # Timed by a slow acknowledgement, a batch would seem to outrun its own cue.
            self._cues.note(record, sent_at)
        metrics.count_records(record.type for record, _ in batch)
        return {task: tokens[i] for task, i in last.items()}

    async def remind(self, task: TaskKey, event_id: str) -> bytes:
        # With the fleet in it, one fleet can neither probe nor forge another's receipts.
        token = self._cues.token_of(repr((task[0], event_id)))
        if not await self._cues.seen(task, token, 0):
            event = reminder(task, event_id)
            await self._link.send([(Ready(event, self.encode(event)), token)])
        return token

    async def seen(self, task: TaskKey, token: bytes, seconds: float) -> bool:
        return await self._cues.seen(task, token, seconds)

    async def advised(self, task: TaskKey, seconds: float) -> None:
        await self._cues.advised(task, seconds)
        self._cues.do_without_advice(task)

    def current(
        self, task: TaskKey, agent_id: str | None, skip: Container[str], claim: CueClaim | None
    ) -> Cue | None:
        return self._cues.current(task, agent_id, skip, claim)

    async def wait(
        self,
        task: TaskKey,
        agent_id: str | None,
        seconds: float,
        skip: Container[str],
        claim: CueClaim | None,
    ) -> None:
        if not await self._cues.wait(task, agent_id, seconds, skip, claim):
            self._cues.do_without_advice(task)

    async def claim(self, cue: Cue, claim: CueClaim) -> bool:
        outcome = claim.outcome(cue)

        async def send(attempt: CueClaim) -> None:
            ready = Ready(outcome, self.encode(outcome))
            await self._link.send([(ready, None)], headers=(attempt.header(),))
            metrics.count_records([outcome.type])

        won = await self._cues.claim(cue, claim, send, _READY_SECONDS)
        if won is None:
            raise Refusal(503, "the gateway is behind in reading Kafka; try again")
        return won

    async def _require_read(self, task_id: str, seconds: float = _READY_SECONDS) -> None:
        self._link.require()
        if not await self._cues.ready(task_id, seconds):
            raise Refusal(503, "the gateway is still reading recent cues from Kafka; try again")


@lru_cache(1)
def _engine_of(text: str) -> Engine | None:
    with suppress(PolicyError):
        return Engine(parse_policy(text))
    return None
