"""A task as an adapter needs it: to get a cue is not yet to have put it before a model."""

from collections.abc import Sequence, Set

from inner_speech.client.check import Advice
from inner_speech.client.task import Task
from inner_speech.client.track import Advised
from inner_speech.client.waiting import block, suspend
from inner_speech.formats.events import Call, Fields
from inner_speech.protocol import Cue


class Courier:
    def __init__(self, task: Task) -> None:
        self._dispatcher, self._who = task._dispatcher, task._who

    @property
    def origin(self) -> str:
        return self._dispatcher.origin

    def report(self, event: Fields | None) -> None:
        if event:
            self._dispatcher.event(self._who, event)

    def check(self, call: Call) -> Advice | None:
        return self._dispatcher.event(self._who, call.intent(), check=True, deliver=False)

    def cue(self, wait: float, besides: Sequence[Cue]) -> Cue | None:
        if question := self._dispatcher.ask(self._who, wait):
            block(question.answer, question.seconds)
        return self._dispatcher.take(self._who, question, False, besides)

    async def acue(self, wait: float, besides: Sequence[Cue]) -> Cue | None:
        if question := self._dispatcher.ask(self._who, wait):
            await suspend(question.answer, question.seconds)
        return self._dispatcher.take(self._who, question, False, besides)

    def cue_at_hand(self, besides: Sequence[Cue]) -> Cue | None:
        """With no question to an engine elsewhere, which keeps its cues by itself."""
        return self._dispatcher.take(self._who, None, False, besides)

    def delivered(self, cue: Cue) -> None:
        self._dispatcher.outcome(self._who, cue, {"type": "cue_delivered"})

    def adopt(self, cue: Cue) -> None:
        """Of a cue from another process, the engine may have a twin by another id."""
        with self._dispatcher.tracking(self._who) as track:
            if cue.cue_id not in track.advised:
                track.advised.put(cue.cue_id, Advised(cue))

    def passes(self) -> list[str]:
        """The digests of the calls that were held, and go ahead if they are made again."""
        with self._dispatcher.tracking(self._who) as track:
            return [f"{identity:x}" for identity in track.held]

    def change_passes(self, old: Set[str], new: Set[str]) -> None:
        with self._dispatcher.tracking(self._who) as track:
            for digest in old - new:
                track.held.pop(int(digest, 16), None)
            for digest in new - old:
                track.held.put(int(digest, 16), None)
