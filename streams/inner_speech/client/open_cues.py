"""The cues that wait for delivery, as the records of the cues, outcomes and receipts topics tell.

Invariants:
- The order in which the topics are read does not matter: a cue once seen to be delivered, answered
  or ended stays so.
- One thread writes. A task's cues are a tuple that is replaced whole, so any thread may read.
"""

import time
from collections.abc import Callable, Iterable
from typing import Final

from cachetools import FIFOCache

from inner_speech.client.current import TaskKey
from inner_speech.protocol import Cue

_PER_TASK: Final = 256
_SWEEP_SECONDS: Final = 60


class OpenCues:
    """Holds at most `limit` cues. Past that, those of the task first cued are let go."""

    def __init__(
        self, limit: int, on_lost: Callable[[int], None], now: Callable[[], float] = time.time
    ) -> None:
        """`on_lost` hears how many were let go while they were still open."""
        self._on_lost = on_lost
        self._now = now
        self._limit = limit
        self._open: dict[TaskKey, tuple[Cue, ...]] = {}
        self._count = 0
        self._over: FIFOCache[int, None] = FIFOCache(4 * limit)
        self._swept = 0.0
        self._held: FIFOCache[TaskKey, tuple[Cue, ...]] = FIFOCache(limit)

    def __len__(self) -> int:
        return self._count

    def of(self, task: TaskKey) -> tuple[Cue, ...]:
        return self._open.get(task, ())

    def held(self, task: TaskKey) -> tuple[Cue, ...]:
        """Those that wait for a model's advice, in their rules' own words."""
        if not (held := self._held.get(task)):
            return ()
        known = {cue.cue_id for cue in self.of(task)}
        waiting = (cue for cue in held if cue.cue_id not in known)
        return tuple(cue for cue in waiting if hash((task, cue.cue_id)) not in self._over)

    def add(self, cue: Cue) -> None:
        """Takes in a record of the cues topic."""
        task = (cue.fleet, cue.task_id)
        if cue.status != "proposed":
            self.end(task, cue.cue_id)
            return
        known = self.of(task)
        if cue.has_expired(self._now()) or hash((task, cue.cue_id)) in self._over:
            return
        if all(other.cue_id != cue.cue_id for other in known):
            if len(known) == _PER_TASK and not known[0].has_expired(self._now()):
                self._on_lost(1)
            self._set(task, (*known, cue)[-_PER_TASK:])
            self._make_room()

    def end(self, task: TaskKey, cue_id: str) -> None:
        """The cue is no longer to be delivered."""
        self._over[hash((task, cue_id))] = None
        if known := self.of(task):
            self._set(task, tuple(cue for cue in known if cue.cue_id != cue_id))

    def forget(self, task: TaskKey, cue_id: str) -> None:
        """The id is about to be another cue's."""
        self.end(task, cue_id)
        del self._over[hash((task, cue_id))]

    def settle(
        self, task: TaskKey, revision: int, still_open: Iterable[Cue], held: tuple[Cue, ...] = ()
    ) -> None:
        """Takes in a receipt: of the task's cues up to `revision`, exactly these are open."""
        if held:
            self._held[task] = held
        else:
            self._held.pop(task, None)
        # A model's words come between events, so they may be newer than the receipt.
        ids = {cue.cue_id for cue in held}
        ids |= {c.cue_id for c in self.of(task) if c.model and c.workspace_revision == revision}
        for cue in still_open:
            ids.add(cue.cue_id)
            self.add(cue)
        # Not for good: an old receipt may be about an earlier task of the same id.
        if known := self.of(task):
            kept = (c for c in known if c.cue_id in ids or c.workspace_revision > revision)
            self._set(task, tuple(kept))

    def _set(self, task: TaskKey, cues: tuple[Cue, ...]) -> None:
        self._count += len(cues) - len(self.of(task))
        if cues:
            self._open[task] = cues
        else:
            del self._open[task]

    def _make_room(self) -> None:
        # A whisper lasts for days, and must not go for the sake of the expired cues behind it.
        if self._count > self._limit and (now := self._now()) > self._swept + _SWEEP_SECONDS:
            self._swept = now
            for task, cues in list(self._open.items()):
                self._set(task, tuple(cue for cue in cues if not cue.has_expired(now)))
        while self._open:
            task, cues = next(iter(self._open.items()))
            live = sum(not cue.has_expired(self._now()) for cue in cues)
            if live and self._count <= self._limit:
                return
            if live:
                self._on_lost(live)
            self._set(task, ())
