"""What the routes do: take records, wait for the engine, and hand out cues."""

import time
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import lru_cache

from starlette.types import Receive

from inner_speech.client.adapters import hooks
from inner_speech.client.current import TaskKey
from inner_speech.engine.rulebook import Rulebook
from inner_speech.gateway import metrics
from inner_speech.gateway.access import Access
from inner_speech.gateway.backends.base import Backend, Receipts
from inner_speech.gateway.batches import Intake, Ready
from inner_speech.gateway.bodies import Bodies
from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.gateway.waiters import Waiter, Waiters
from inner_speech.protocol import Cue, CueDelivered
from inner_speech.redaction import Redactor


class Service:
    def __init__(
        self, backend: Backend, settings: GatewaySettings, access: Access, redactor: Redactor
    ) -> None:
        self.backend = backend
        self.access = access
        self.bodies = Bodies(settings)
        self.intake = Intake(redactor, backend.encode)
        self.waiters = Waiters(settings.gateway_max_waiters)

    def holding(self, fleet: str | None) -> frozenset[str]:
        """The rules that may hold a call of that fleet."""
        engine = self.backend.engine()
        # A published policy that is still unread may have withdrawn what the file grants.
        return _holding(engine.rulebook(fleet)) if engine else frozenset()

    async def take(self, batch: Sequence[Ready], *, receipts: bool = False) -> Receipts:
        """Returns once the records are kept. Raises `Refusal`."""
        return await self.backend.take(batch, receipts=receipts)

    async def seen(self, receipts: Receipts, seconds: float, receive: Receive) -> bool:
        """Whether the engine answers all of them in time. With no room to wait, it has not."""
        deadline = time.monotonic() + seconds
        with suppress(Refusal):
            async with self.waiters.admit(receive) as waiter:
                for task, token in receipts.items():
                    left = max(0, deadline - time.monotonic())
                    if not await waiter.until(self.backend.seen(task, token, left)):
                        return False
                return True
        return False

    def current(self, task: TaskKey, agent_id: str | None) -> Cue | None:
        """The agent's current cue. `deliver` it before any `await`."""
        return self.backend.current(task, agent_id, ())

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
            cue = self.backend.current(task, agent_id, skip)
            if cue or (left := deadline - time.monotonic()) <= 0:
                return cue
            await waiter.until(self.backend.wait(task, agent_id, left, skip))
        return None

    def deliver(self, cue: Cue) -> None:
        """Counts the cue as delivered, so that it is not given again."""
        delivered = CueDelivered(task_id=cue.task_id, fleet=cue.fleet, cue_id=cue.cue_id)
        self.backend.deliver(Ready(delivered, self.backend.encode(delivered)))
        metrics.DELIVERED.inc()


@lru_cache(1024)
def _holding(book: Rulebook) -> frozenset[str]:
    return hooks.holding(book.policy)
