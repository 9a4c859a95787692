"""What the routes do: take records, wait for the engine, and hand out cues.

Invariants:
- All that is known of a task is in `kafka_cues`, a view of Kafka.
- A cue is handed out before its delivery is recorded. If this process dies in between, the cue
  is handed out again; it is never recorded as delivered to a caller who had already left.
"""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Container, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Final

from starlette.types import Receive

from inner_speech.bus import Connection
from inner_speech.bus.control.policies import PolicyFollower
from inner_speech.client.adapters import claude_code
from inner_speech.client.current import TaskKey
from inner_speech.client.kafka_cues import KafkaCues
from inner_speech.client.trouble import Trouble
from inner_speech.engine import Engine
from inner_speech.gateway import metrics
from inner_speech.gateway.access import Access
from inner_speech.gateway.batches import Intake, Ready
from inner_speech.gateway.bodies import Bodies
from inner_speech.gateway.errors import RETRY_SECONDS, Refusal
from inner_speech.gateway.link import Link
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.gateway.waiters import Waiter, Waiters
from inner_speech.protocol import BaseEvent, Cue, CueDelivered
from inner_speech.redaction import Redactor
from inner_speech.service.logs import log_sparingly

Receipts = dict[TaskKey, bytes]
"""The token of the receipt for each task's last event."""

_READY_SECONDS: Final = 5
_REPORT_ATTEMPTS: Final = 60
_SKEW: Final = timedelta(seconds=1)


class _Logged(Trouble):
    def warn(self, topic: str, message: str) -> None:
        log_sparingly("trouble reading cues", cause=message)


class Service:
    def __init__(
        self,
        connection: Connection,
        settings: GatewaySettings,
        access: Access,
        redactor: Redactor,
        engine: Engine,
    ) -> None:
        self.access = access
        self._holding: dict[int, frozenset[str]] = {}
        self.policies = PolicyFollower(connection, engine)
        self.policies.on_change = self._holding.clear
        self.policies.on_trouble = lambda error: log_sparingly(
            "trouble reading the published policy", cause=str(error)
        )
        self.kafka_cues = KafkaCues(
            connection, lifecycle=engine.policy.lifecycle, trouble=_Logged()
        )
        self.link = Link(connection, settings.gateway_ack_seconds)
        self.bodies = Bodies(settings)
        self.intake = Intake(redactor, self.link.encode)
        self.waiters = Waiters(settings.gateway_max_waiters)
        self.reports: set[asyncio.Task[None]] = set()
        """Deliveries that Kafka has yet to acknowledge."""

    def holding(self, fleet: str | None) -> frozenset[str]:
        """The rules that may hold a call of that fleet."""
        if not self.policies.ready.is_set():
            return frozenset()  # A published policy may have withdrawn what the file grants.
        book = self.policies.engine.rulebook(fleet)
        # By rulebook, since callers can name fleets without end.
        if id(book) not in self._holding:
            self._holding[id(book)] = claude_code.holding(book.policy)
        return self._holding[id(book)]

    async def take(self, batch: Sequence[Ready], *, receipts: bool = False) -> Receipts:
        """Returns once Kafka has the records. Raises `Refusal`."""
        last = {ready.record.task: i for i, ready in enumerate(batch)} if receipts else {}
        for task in last:
            await self.require_kafka_cues(task)
        tokens = {i: os.urandom(16) for i in last.values()}
        sent_at = datetime.now(UTC) - _SKEW
        await self.link.send([(ready.encoded, tokens.get(i)) for i, ready in enumerate(batch)])
        for record, _ in batch:
            if isinstance(record, BaseEvent):
                # Timed by a slow acknowledgement, a batch would seem to outrun its own cue.
                record.at = record.at or sent_at
            self.kafka_cues.note(record)
        for kind, count in Counter(record.type for record, _ in batch).items():
            metrics.RECORDS.labels(kind).inc(count)
        return {task: tokens[i] for task, i in last.items()}

    async def require_kafka_cues(self, task: TaskKey, *, patient: bool = True) -> None:
        """Raises `Refusal` unless the absence of a cue would mean that there is none."""
        self.link.require()
        if not await self.kafka_cues.ready(task[1], _READY_SECONDS if patient else 0):
            raise Refusal(503, "the gateway is still reading recent cues from Kafka; try again")

    async def seen(self, receipts: Receipts, seconds: float, receive: Receive) -> bool:
        """Whether the engine answers all of them in time. With no room to wait, it has not."""
        deadline = time.monotonic() + seconds
        with suppress(Refusal):
            async with self.waiters.admit(receive) as waiter:
                for task, token in receipts.items():
                    left = max(0, deadline - time.monotonic())
                    if not await waiter.until(self.kafka_cues.seen(task, token, left)):
                        return False
                return True
        return False

    async def remind(self, task: TaskKey, event_id: str) -> bytes:
        """Gets a receipt under way for an event that any instance may have taken: its token."""
        # With the fleet in it, one fleet can neither probe nor forge another's receipts.
        token = self.kafka_cues.token_of(repr((task[0], event_id)))
        if not await self.kafka_cues.seen(task, token, 0):
            await self.link.send(
                [(self.link.encode(self.kafka_cues.reminder(task, event_id)), token)]
            )
        return token

    async def next_cue(
        self,
        task: TaskKey,
        agent_id: str | None,
        seconds: float,
        waiter: Waiter,
        skip: Container[str] = (),
    ) -> Cue | None:
        """The agent's current cue, as soon as it has one. `deliver` it before any `await`."""
        deadline = time.monotonic() + seconds
        while not waiter.over:
            # Looked up again after each wait: another request may have been handed it first.
            cue = self.kafka_cues.current(task, agent_id, skip=skip)
            if cue or (left := deadline - time.monotonic()) <= 0:
                return cue
            await waiter.until(self.kafka_cues.wait(task, agent_id, left, skip=skip))
        return None

    def deliver(self, cue: Cue) -> None:
        """Counts the cue as delivered: here at once, and everywhere once Kafka has that."""
        delivered = CueDelivered(task_id=cue.task_id, fleet=cue.fleet, cue_id=cue.cue_id)
        self.kafka_cues.note(delivered)
        metrics.DELIVERED.inc()
        report = asyncio.create_task(self._report(Ready(delivered, self.link.encode(delivered))))
        self.reports.add(report)
        report.add_done_callback(self.reports.discard)

    async def _report(self, delivered: Ready) -> None:
        for _ in range(_REPORT_ATTEMPTS):
            try:
                await self.take([delivered])
            except Refusal:
                await asyncio.sleep(RETRY_SECONDS)
            else:
                return
        log_sparingly("could not record a delivery; the cue may be handed out again")
