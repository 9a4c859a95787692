"""Model calls: how many may run, what each costs, and where their results go."""

import asyncio
import time
from collections.abc import Callable, Collection, Coroutine
from dataclasses import dataclass
from typing import Any, Final, Protocol, TypeVar
from uuid import uuid4

from msgspec.structs import replace

from inner_speech.protocol import MemoryCandidate, Offer, Reflection
from inner_speech.protocol.offers import Producer
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.metrics import Metrics
from inner_speech.reflection.models.apis import ModelFailure, estimate
from inner_speech.reflection.models.budgets import Charge, SpendingLedger
from inner_speech.reflection.models.client import Model
from inner_speech.reflection.models.prompts import Prompt
from inner_speech.reflection.models.replies import Reply, UnusableReply
from inner_speech.reflection.producers.in_force import InForce
from inner_speech.reflection.trouble import log

R = TypeVar("R", bound=Reply)

_UNBILLED: Final = ("throttled", "unavailable", "refused", "too-long", "declined")
_SWEEP_SECONDS: Final = 10
_WARNING_SECONDS: Final = 600


class Outlet(Protocol):
    """Where the results go. It never blocks."""

    def __call__(self, record: Offer | Reflection | MemoryCandidate | Charge, /) -> None: ...


@dataclass
class ModelCall:
    """One that the budget has allowed."""

    role: Producer
    write: Callable[[int], Prompt]
    charge: Charge
    """As it now stands."""


class Calls:
    def __init__(self, model: Model, in_force: InForce, outlet: Outlet, metrics: Metrics) -> None:
        self.model, self.outlet, self.metrics = model, outlet, metrics
        self.ledger = SpendingLedger()
        self.running: dict[asyncio.Task[None], AgentKey | None] = {}
        """Each call under way, with its agent if it is the monologue's."""
        self._in_force, self._swept = in_force, 0.0
        self._next_warning = 0.0

    @property
    def is_paused(self) -> bool:
        return not self.model.breaker.allows(time.monotonic(), len(self.running))

    @property
    def is_free(self) -> bool:
        return len(self.running) < self.model.settings.concurrency and not self.is_paused

    def sweep(self, now: float) -> None:
        if now - self._swept > _SWEEP_SECONDS:
            self._swept = now
            self.ledger.forget(now)

    def reserve(
        self, key: AgentKey, role: Producer, write: Callable[[int], Prompt], now: float
    ) -> ModelCall | None:
        prompt = write(self.model.room)
        tokens = estimate(prompt.system + prompt.user) + self.model.reply_tokens
        policy = self._in_force.policy_for(key.fleet).models
        if not self.ledger.allows(key.whole, tokens, role, policy):
            if now >= self._next_warning:
                self._next_warning = now + _WARNING_SECONDS
                log.warning("the %s is over its hourly budget; raise it in [models]", role)
            return None
        return ModelCall(role, write, self._charge(Charge(uuid4().hex, key.whole, now, 1, tokens)))

    def start(self, work: Coroutine[None, None, None], key: AgentKey | None = None) -> None:
        task = asyncio.create_task(work)
        self.running[task] = key
        task.add_done_callback(self._ended)

    async def make(
        self,
        call: ModelCall,
        kind: type[R],
        check: Callable[[str, Collection[str]], R],
        seconds: float,
    ) -> tuple[Prompt, R]:
        """Raises `ModelFailure` or `UnusableReply`."""
        fleet = self.metrics.fleet(call.charge.agent.fleet)
        self.metrics.calls.labels(fleet, call.role).inc()
        try:
            with self.metrics.seconds.labels(call.role).time():
                prompt, completion = await self.model.ask(call.write, kind, seconds)
        except ModelFailure as failure:
            if failure.billed:
                self._settle(call, fleet, *failure.billed)
            elif failure.cause in _UNBILLED:
                call.charge = self._charge(replace(call.charge, calls=0, tokens=0, final=True))
            raise
        self._settle(call, fleet, completion.input_tokens, completion.output_tokens)
        try:
            return prompt, check(completion.text, prompt.refs)
        except UnusableReply as error:
            log.warning("a reply for the %s was turned down: %s", call.role, error.cause)
            raise

    def offer(self, offer_id: str, role: Producer, scope: str, **fields: Any) -> None:
        model = self.model.settings.name
        self.outlet(Offer(offer_id=offer_id, role=role, model=model, context_scope=scope, **fields))

    def count(self, fleet: str, role: Producer, result: str) -> None:
        self.metrics.reflections.labels(self.metrics.fleet(fleet), role, result).inc()

    async def stop(self) -> None:
        await asyncio.sleep(0)  # A call that has not begun could not report its end.
        for call in self.running:
            call.cancel()
        await asyncio.gather(*self.running, return_exceptions=True)

    def _settle(self, call: ModelCall, fleet: str, read: int, written: int) -> None:
        call.charge = self._charge(replace(call.charge, tokens=read + written, final=True))
        self.metrics.tokens.labels(fleet, call.role, "input").inc(read)
        self.metrics.tokens.labels(fleet, call.role, "output").inc(written)

    def _charge(self, charge: Charge) -> Charge:
        self.ledger.add(charge)
        self.outlet(charge)
        return charge

    def _ended(self, call: "asyncio.Task[None]") -> None:
        del self.running[call]
        if not call.cancelled() and (error := call.exception()):
            log.error("a reflection was given up on: %s", type(error).__name__)
