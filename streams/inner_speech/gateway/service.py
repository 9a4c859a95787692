"""What the routes do: take records, wait for the engine, and hand out cues."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from starlette.types import Receive

from inner_speech.client.adapters import hooks
from inner_speech.engine.rulebook import Rulebook
from inner_speech.gateway.access import Access
from inner_speech.gateway.backends.base import Backend, Receipts
from inner_speech.gateway.batches import Intake, Ready
from inner_speech.gateway.bodies import Bodies
from inner_speech.gateway.delivery import Delivery
from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.gateway.waiters import Waiters
from inner_speech.redaction import Redactor


class GatewayService:
    def __init__(
        self, backend: Backend, settings: GatewaySettings, access: Access, redactor: Redactor
    ) -> None:
        self.backend = backend
        self.access = access
        self.bodies = Bodies(settings)
        self.delivery = Delivery(backend)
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
                    await waiter.until(self.backend.advised(task, deadline - time.monotonic()))
                return True
        return False


@lru_cache(1024)
def _holding(book: Rulebook) -> frozenset[str]:
    return hooks.holding(book.policy)
