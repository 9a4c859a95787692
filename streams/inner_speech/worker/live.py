"""One partition's live tasks, and their timers.

Invariants:
- A task is held as its stored bytes, never as objects. A step works on a fresh copy, so one that
  fails changes nothing; and neither the cache nor the garbage collector notices how many there are.
- A change writes to its task and to the end of one list. Any table would cost it a cache miss.
- Each task is in the timer bucket of one whole second, which is never after its deadline rounded
  up. Most events only put a deadline off, so they leave the timer alone and it fires early.
"""

import heapq
import math
from collections import Counter
from itertools import islice
from operator import attrgetter
from typing import Final

from msgspec import Struct

from inner_speech.engine.state.crowding import GONE_TURNS, NEWCOMERS_SHARE

_NEVER: Final = 2**40
_GONE: Final = -1
_SPARE_SHARE: Final = 4


class OwnedTask(Struct, gc=False):
    key: bytes
    state: bytes
    due: int = _NEVER
    changed_at: int = 0
    """Counts the partition's changes, so a lower one was longer ago."""


class OwnedTasks:
    def __init__(self) -> None:
        self.live: dict[bytes, OwnedTask] = {}
        self.stuck: dict[bytes, str] = {}
        """Of those that are, the label of each one's fleet."""
        self.stuck_counts: Counter[str] = Counter()
        self._relisted: set[bytes] = set()
        self.size = 0
        self.changed_size = 0
        """That of the states which the next snapshot will take, and of its tombstones' keys."""
        self._changes = 0
        self._snapshot_at = 0
        self._changed: list[OwnedTask] = []
        self._removed: set[bytes] = set()
        self._idle: list[tuple[int, OwnedTask]] = []
        """Tasks that were once the idlest, and when they had changed. The idlest is last."""
        self._buckets: dict[int, set[bytes]] = {}
        self._seconds: list[int] = []

    def put(self, key: bytes, state: bytes, deadline: float) -> None:
        if not (task := self.live.get(key)):
            task = self.live[key] = OwnedTask(key, b"")
        self.change(task, state, deadline)

    def change(self, task: OwnedTask, state: bytes, deadline: float) -> None:
        """`put`, for a live task that is in hand."""
        growth = len(state) - len(task.state)
        self.size += growth
        if task.changed_at > self._snapshot_at:
            self.changed_size += growth
        else:
            self.changed_size += len(state)
            self._changed.append(task)
        task.state = state
        task.changed_at = self._changes = self._changes + 1
        if deadline <= task.due - 1:
            self.schedule(task.key, deadline)

    def remove(self, key: bytes) -> None:
        self.note_stuck(key, "")
        if task := self.live.pop(key, None):
            self.size -= len(task.state)
            self._unschedule(key, task)
            if task.changed_at > self._snapshot_at:
                self.changed_size -= len(task.state)
            task.state, task.changed_at = b"", _GONE
        self._removed.add(key)
        self.changed_size += len(key)

    def restore(self, key: bytes, state: bytes, deadline: float) -> None:
        """Adds a task as it is stored, which is no change. Give the idlest first."""
        self.live[key] = OwnedTask(key, state)
        self.size += len(state)
        self.schedule(key, deadline)

    def take_changes(self) -> dict[bytes, bytes | None]:
        changes: dict[bytes, bytes | None] = dict.fromkeys(self._removed)
        for task in self._changed:
            if task.changed_at != _GONE:
                changes[task.key] = task.state
        self._changed, self._removed, self.changed_size = [], set(), 0
        self._snapshot_at = self._changes
        return changes

    def note_stuck(self, key: bytes, fleet: str) -> None:
        """After a change of the task. With no fleet, it is not stuck."""
        if was := self.stuck.pop(key, ""):
            self.stuck_counts[was] -= 1
        if fleet:
            self.stuck[key] = fleet
            self.stuck_counts[fleet] += 1
        if fleet or was:
            self._relisted.add(key)

    def take_stuck(self) -> dict[bytes, bytes | None]:
        """The changes among the tasks that are stuck, or were."""
        keys, self._relisted = self._relisted, set()
        return {key: self.live[key].state if key in self.stuck else None for key in keys}

    def least_missed(self, count: int) -> list[bytes]:
        """The idlest of those that seem to have left, or else of the newest. Remove each of them.

        As with a task's agents: were it the idlest of all, one too many could silence them all.
        """
        keys: list[bytes] = []
        while self._idle and len(keys) < count:
            changed_at, task = self._idle.pop()
            if task.changed_at == changed_at:
                keys.append(task.key)
        if len(keys) == count:
            return keys
        # Whatever changes later is less idle than these, so one sort serves many evictions.
        live, left = self.live.values(), max(0, self._changes - GONE_TURNS * len(self.live))
        order = [task for task in live if task.changed_at <= left]
        if len(order) < count:
            active = (task for task in reversed(live) if task.changed_at > left)
            order += islice(active, count + len(live) // NEWCOMERS_SHARE + 1)
        order.sort(key=attrgetter("changed_at"))
        spare = order[count : count + len(order) // _SPARE_SHARE]
        self._idle = [(task.changed_at, task) for task in reversed(spare)]
        return [task.key for task in order[:count]]

    def schedule(self, key: bytes, deadline: float) -> None:
        task = self.live[key]
        self._unschedule(key, task)
        task.due = math.ceil(max(0, min(_NEVER, deadline)))
        if task.due not in self._buckets:
            self._buckets[task.due] = set()
            heapq.heappush(self._seconds, task.due)
        self._buckets[task.due].add(key)

    def due(self, now: float, count: int) -> list[bytes]:
        """Some of the tasks whose timers have fired. Schedule or remove each."""
        while self._seconds and self._seconds[0] <= now:
            if bucket := self._buckets[self._seconds[0]]:
                return [bucket.pop() for _ in range(min(count, len(bucket)))]
            del self._buckets[heapq.heappop(self._seconds)]
        return []

    def any_due(self, now: float) -> bool:
        return bool(self._seconds) and self._seconds[0] <= now

    def _unschedule(self, key: bytes, task: OwnedTask) -> None:
        if bucket := self._buckets.get(task.due):
            bucket.discard(key)
