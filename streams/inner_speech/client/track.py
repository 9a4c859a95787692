"""What a client remembers of one task. Every part has a bound."""

import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, Final

from cachetools import FIFOCache

from inner_speech.client.current import Progress, TaskKey
from inner_speech.client.drafts import Draft
from inner_speech.engine import Workspace
from inner_speech.engine.state.crowding import NEWCOMERS_SHARE
from inner_speech.protocol import DEFAULT_FLEET, Cue

MOST_TASKS: Final = 100_000
SPARE_TASKS: Final = 10_000
"""Up to this many are kept though they have finished, and as many though they lie unused."""
_UNUSED_SECONDS: Final = 3_600
_CUES_KEPT: Final = 128


class Track:
    """Read and written only under the client's lock."""

    def __init__(self, fleet: str | None, task_id: str, expire_attempts: int) -> None:
        self.fleet = fleet
        """As it is sent. None leaves it to the other side: a gateway's token may name it."""
        self.key: TaskKey = (fleet or DEFAULT_FLEET, task_id)
        self.used = 0.0
        self.events = 0
        self.progress = Progress(expire_attempts)
        self.last: Draft | None = None
        self.last_id: str | None = None
        self.delivered: FIFOCache[str, str | None] = FIFOCache(_CUES_KEPT)
        """The agent that each cue was given to, by the cue's id, oldest first."""

        # The Kafka end's.
        self.watched = False
        self.seen_id: str | None = None
        """The last event that the engine is known to have seen. The end's thread sets it."""
        self.elsewhere = 0
        """The task's events that other processes sent, as of that one. It sets this too."""
        self.reserved: dict[str, float] = {}
        """Until when each cue is this process's alone. The end's thread replaces it whole."""

        self.offered: dict[str | None, Cue] = {}
        """The HTTP end's: the cue that the gateway last had for each agent. Also replaced whole."""

        self.workspace: Workspace | None = None
        """The in-process end's."""

        # The local check's.
        self.checked: Workspace | None = None
        self.unread: deque[tuple[int, dict[str, Any], int]] = deque()
        """Calls that ran, not yet applied to `checked`: revision, fields and size."""
        self.turns = 0
        """The user's messages that an adapter has told it of."""
        self.held: FIFOCache[int, None] = FIFOCache(_CUES_KEPT)
        self.advised: FIFOCache[str, Advised] = FIFOCache(_CUES_KEPT)


class Tracks:
    """The tasks that a client remembers.

    When it is full, those in use keep their places and newcomers share the rest. Otherwise tasks
    that take turns would each go just before their turn, and one too many would silence them all.
    """

    def __init__(self, let_go: Callable[[Track], None]) -> None:
        self._let_go = let_go
        self._shared = MOST_TASKS // NEWCOMERS_SHARE or 1
        self._places = MOST_TASKS - self._shared
        self._settled: OrderedDict[TaskKey, Track] = OrderedDict()
        self._newcomers: OrderedDict[TaskKey, Track] = OrderedDict()
        self._finished: OrderedDict[TaskKey, Track] = OrderedDict()
        self._groups = self._settled, self._newcomers, self._finished
        self.crowded_out = 0
        """Tasks that were let go though they had neither finished nor lain unused."""

    def __iter__(self) -> Iterator[Track]:
        return chain.from_iterable(group.values() for group in self._groups)

    def use(self, key: TaskKey) -> Track | None:
        for group in self._groups:
            if track := group.get(key):
                group.move_to_end(key)
                track.used = time.monotonic()
                return track
        return None

    def add(self, track: Track) -> None:
        track.used = time.monotonic()
        unused = track.used - _UNUSED_SECONDS
        for group, spare in (self._settled, SPARE_TASKS), (self._newcomers, 0):
            while len(group) > spare and next(iter(group.values())).used < unused:
                self._let_go(group.popitem(last=False)[1])
        group = self._settled if len(self._settled) < self._places else self._newcomers
        group[track.key] = track
        if len(self._newcomers) > self._shared:
            self.crowded_out += 1
            self._let_go(self._newcomers.popitem(last=False)[1])

    def note(self, track: Track, kind: str) -> None:
        """Takes in the type of the task's latest event."""
        if kind == "task_finished":
            self._settled.pop(track.key, None)
            self._newcomers.pop(track.key, None)
            self._finished[track.key] = track
            if len(self._finished) > SPARE_TASKS:
                self._let_go(self._finished.popitem(last=False)[1])
        elif self._finished.pop(track.key, None):
            self.add(track)


class Advised:
    """A cue from the local check. The engine says the same of that intent, maybe by another id."""

    __slots__ = ("answers", "cue", "twin_id")

    def __init__(self, cue: Cue) -> None:
        self.cue = cue
        self.twin_id: str | None = None
        self.answers: deque[dict[str, Any]] = deque(maxlen=8)
        """What was reported of it before its twin was known."""

    def is_twin(self, other: Cue) -> bool:
        return are_twins(self.cue, other)


def are_twins(cue: Cue, other: Cue) -> bool:
    same_event = (cue.created_at, cue.agent_id) == (other.created_at, other.agent_id)
    return same_event and cue.rule == other.rule
