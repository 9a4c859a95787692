"""What a client needs of an end."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Final, NamedTuple

from inner_speech.client.drafts import Draft
from inner_speech.client.track import Track
from inner_speech.engine.local_policy import LocalPolicy
from inner_speech.protocol import Cue

CATCH_UP_SECONDS: Final = 0.25
"""What the engine is given to take back a cue that the task's last event has made untrue."""

Heard = Callable[[LocalPolicy | None], None]
"""Takes the workers' policy when it is read, and None when that fails or brings nothing new."""


class Answer(NamedTuple):
    seen: bool
    """Whether the engine has seen the task's last event, if that was asked."""
    cues: Sequence[Cue] = ()


class End(ABC):
    """No method blocks. Those that take a track are called under the client's lock."""

    is_remote = False
    """Whether the engine, and so the policy in force, lies elsewhere."""
    is_answering = False
    """Whether the other side is known to be there, so that its policy is worth a longer wait."""
    screens_cues = True
    """Whether a cue that was switched off while it waited is kept back at the end, or beyond it."""

    @abstractmethod
    def send(self, track: Track, draft: Draft) -> None: ...

    @abstractmethod
    def cues(self, track: Track) -> Sequence[Cue]:
        """The task's open cues, as far as they are known without asking."""

    def may_give(self, track: Track, cue: Cue) -> bool:
        """Whether no other process can be given that open cue."""
        return True

    def allowance(self, wait: float) -> float:
        """How long to wait for the answer to `ask`."""
        return wait

    def held(self, track: Track) -> Sequence[Cue]:
        """Those that wait for a model's advice, in the rules' words, for when a wait runs out."""
        return ()

    def now(self) -> float:
        """The time by the clock that sets a cue's expiry."""
        return time.time()

    def ask(self, track: Track, agent_id: str | None, wait: float) -> Future[Answer] | None:
        """Asks for the task's cues as of its last event. None if there is nothing to wait for."""
        return None

    def fetch(self, track: Track, agent_id: str | None) -> Future[Answer] | None:
        """Gets the cue that is known to wait, if any, unless the engine takes it back."""
        return None

    def follow_policy(self, heard: Heard) -> Future[None] | None:
        """Keeps telling `heard`, until the future is done. None if no policy lies elsewhere."""
        return None

    def flush(self) -> Future[bool] | None:
        """Done when all that was sent so far has arrived, or was dropped."""
        return None

    def close(self, timeout: float) -> Future[bool] | None:
        """Flushes for at most `timeout` seconds, drops the rest and lets go of everything."""
        return None

    def forked(self) -> None:
        """Called in the child of a fork. What the parent had not sent is the parent's to send."""
        return
