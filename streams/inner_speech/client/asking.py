"""The three questions that a client puts to its end, and how long an agent waits for each."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Final, NamedTuple

from inner_speech.client.ends.base import Answer, End
from inner_speech.client.patience import Patience
from inner_speech.client.track import Track

LONGEST_WAIT: Final = 300.0
FETCH_SECONDS: Final = 2.0
"""Cues are rare, so one that is known to wait is worth the round trips to a distant service."""


class Question(NamedTuple):
    """A request for a task's cues, and how long the caller may wait for its answer."""

    answer: Future[Answer]
    seconds: float
    began: float
    patience: Patience

    def so_far(self) -> Answer:
        return self.answer.result() if self.answer.done() else Answer(seen=False)


class Asker:
    """Used under the client's lock. Each question is None if there is nothing to wait for."""

    def __init__(self, end: End) -> None:
        self._end = end
        # A receipt costs a worker a commit, which one that is behind can least afford.
        self._for_engine = Patience(asks_when_slow=False)
        self._for_look, self._for_fetch = Patience(), Patience()

    def settle(self, track: Track, agent_id: str | None, wait: float) -> Question | None:
        """For the cues as of the task's last event."""
        if not (wait and wait > 0):
            return None
        wait = min(float(wait), LONGEST_WAIT)
        ask = partial(self._end.ask, track, agent_id, wait)
        return _put(ask, self._end.allowance(wait), self._for_engine)

    def look(self, track: Track, agent_id: str | None) -> Question | None:
        """For whatever cues there are, without the engine."""
        ask = partial(self._end.ask, track, agent_id, 0)
        return _put(ask, self._end.allowance(0), self._for_look)

    def fetch(self, track: Track, agent_id: str | None) -> Question | None:
        """For a cue that is known to wait."""
        return _put(partial(self._end.fetch, track, agent_id), FETCH_SECONDS, self._for_fetch)


def _put(
    ask: Callable[[], Future[Answer] | None], wanted: float, patience: Patience
) -> Question | None:
    began = time.monotonic()
    seconds = patience.allowed(wanted, began)
    if wanted and not seconds and not patience.may_probe():
        return None
    if (answer := ask()) is None:
        return None

    def heard(done: Future[Answer]) -> None:
        if done.result().seen:
            patience.answered(in_time=time.monotonic() - began <= wanted)
        else:
            patience.unanswered()

    patience.probe = answer
    answer.add_done_callback(heard)
    return Question(answer, seconds, began, patience) if seconds else None
