"""A task as an adapter needs it: to get a cue is not yet to have put it before a model."""

import threading
from collections.abc import Iterable, Sequence, Set

from inner_speech.client.adapters.past import Past, events_after
from inner_speech.client.check import Advice
from inner_speech.client.task import Task
from inner_speech.client.track import Advised
from inner_speech.formats import circumstances, events
from inner_speech.formats.circumstances import Spent
from inner_speech.formats.events import Fields
from inner_speech.protocol import Cue


class Courier:
    def __init__(self, task: Task) -> None:
        self._dispatcher, self._who = task._dispatcher, task._who
        self._task = task
        self._lock = threading.Lock()
        self.model: str | None = None
        self.uncounted: Spent | None = None
        """It goes with the next event."""

    @property
    def origin(self) -> str:
        return self._dispatcher.origin

    def report(self, event: Fields | None) -> None:
        for meant in events.meant(event) if event else ():
            self._dispatcher.event(self._who, self._signed(meant))

    def check(self, intent: Fields) -> Advice | None:
        (meant,) = events.meant(intent)
        is_call = meant is intent
        return self._dispatcher.event(self._who, self._signed(meant), check=is_call, deliver=False)

    def catch_up(self, earlier: int, new: int, past: Iterable[Past]) -> None:
        """The local check has missed any of the `earlier` turns that ran in another process."""
        with self._dispatcher.tracking(self._who) as track:
            heard, track.turns = track.turns, max(track.turns, earlier) + new
        if heard < earlier:
            self._dispatcher.recall(self._who, events_after(heard, past))

    def spend(self, spent: Spent | None) -> None:
        with self._lock:
            self.uncounted = circumstances.total(self.uncounted, spent)

    def cue(self, wait: float, besides: Sequence[Cue]) -> Cue | None:
        return self._dispatcher.cue(self._who, wait, False, besides)

    async def acue(self, wait: float, besides: Sequence[Cue]) -> Cue | None:
        return await self._dispatcher.acue(self._who, wait, False, besides)

    def cue_at_hand(self, besides: Sequence[Cue]) -> Cue | None:
        """With no question to an engine elsewhere, which keeps its cues by itself."""
        return self._dispatcher.take(self._who, None, False, besides)

    def may_give(self, cue: Cue) -> bool:
        return self._dispatcher.switches.let_through(cue)

    def delivered(self, cue: Cue) -> None:
        self._dispatcher.outcome(self._who, cue, {"type": "cue_delivered"})

    def adopt(self, cue: Cue) -> None:
        """Of a cue from another process, the engine may have a twin by another id."""
        with self._dispatcher.tracking(self._who) as track:
            if cue.cue_id not in track.advised:
                track.advised[cue.cue_id] = Advised(cue)

    def passes(self) -> list[str]:
        """The digests of the calls that were held, and go ahead if they are made again."""
        with self._dispatcher.tracking(self._who) as track:
            return [f"{identity:x}" for identity in track.held]

    def change_passes(self, old: Set[str], new: Set[str]) -> None:
        with self._dispatcher.tracking(self._who) as track:
            for digest in old - new:
                track.held.pop(int(digest, 16), None)
            for digest in new - old:
                track.held[int(digest, 16)] = None

    def _signed(self, event: Fields) -> Fields:
        with self._lock:
            uncounted, self.uncounted = self.uncounted, None
        event = self._task._signed(event)
        event["model"] = self.model or event["model"]
        event["usage"] = circumstances.total(uncounted, event.get("usage"))
        return event
