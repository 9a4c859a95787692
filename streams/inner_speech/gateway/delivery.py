"""Handing a cue to one caller, whichever instances the others ask."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Final

from cachetools import FIFOCache

from inner_speech.client.claims import CueClaim, new_id
from inner_speech.client.current import TaskKey
from inner_speech.gateway import metrics
from inner_speech.gateway.backends.base import Backend
from inner_speech.gateway.waiters import Waiter
from inner_speech.protocol import Cue

_TASKS: Final = 10_000
_UNANSWERED: Final = 4
_NAMELESS: Final = "?"


class Delivery:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._under_way: dict[tuple[TaskKey, str], asyncio.Event] = {}
        self._unanswered: FIFOCache[TaskKey, tuple[str, ...]] = FIFOCache(_TASKS)
        """Callers without an id who may have won a cue, and who we know were never sent it."""

    def claim_of(self, task: TaskKey, names: str = "", *, reserves: bool = False) -> CueClaim:
        """`names` are the caller's own id and then those of its lost answers, if it gives any."""
        taker, *lost = names.split(",") if names else [_NAMELESS + new_id()]
        return CueClaim(taker, (*lost, *self._unanswered.get(task, ())), reserves)

    async def next_cue(
        self,
        task: TaskKey,
        agent_id: str | None,
        seconds: float,
        waiter: Waiter,
        claim: CueClaim | None,
        skip: Iterable[str] = (),
    ) -> Cue | None:
        """The agent's current cue, as soon as `claim` wins one. With no claim it only looks."""
        deadline, passed = time.monotonic() + seconds, set(skip)
        while not waiter.over:
            if cue := self._backend.current(task, agent_id, passed, claim):
                if pending := self._under_way.get((task, cue.cue_id)):
                    await waiter.until(pending.wait())
                elif not claim or await self.hand_over(cue, claim, waiter.has_left):
                    return cue
                else:
                    passed.add(cue.cue_id)
            elif (left := deadline - time.monotonic()) > 0:
                await waiter.until(self._backend.wait(task, agent_id, left, passed, claim))
            else:
                break
        return None

    async def hand_over(
        self, cue: Cue, claim: CueClaim, has_left: Callable[[], Awaitable[bool]]
    ) -> bool:
        """Whether the caller is to be sent the cue. Raises `Refusal`."""
        key = (task := (cue.fleet, cue.task_id)), cue.cue_id
        self._under_way.setdefault(key, asyncio.Event())
        unanswered = True
        try:
            won = await self._backend.claim(cue, claim)
            unanswered = won and await has_left()
        finally:
            if pending := self._under_way.pop(key, None):
                pending.set()
            if unanswered and claim.taker.startswith(_NAMELESS):
                takers = self._unanswered.get(task, ())
                self._unanswered[task] = (*takers, claim.taker)[-_UNANSWERED:]
        if not won or unanswered:
            return False
        if not claim.reserves:
            metrics.DELIVERED.inc()
        return True
