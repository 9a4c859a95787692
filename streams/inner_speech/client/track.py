"""What a client remembers of one task. Every part has a bound."""

from collections import deque
from typing import Any, Final

from inner_speech.client.current import Progress, TaskKey
from inner_speech.client.drafts import Draft
from inner_speech.client.recent import Recent
from inner_speech.engine import Workspace
from inner_speech.protocol import DEFAULT_FLEET, Cue

_CUES_KEPT: Final = 128


class Track:
    """Read and written only under the client's lock."""

    def __init__(self, fleet: str | None, task_id: str, expire_attempts: int) -> None:
        self.fleet = fleet
        """As it is sent. None leaves it to the other side: a gateway's token may name it."""
        self.key: TaskKey = (fleet or DEFAULT_FLEET, task_id)
        self.events = 0
        self.progress = Progress(expire_attempts)
        self.last: Draft | None = None
        self.last_id: str | None = None
        self.delivered: Recent[str, str | None] = Recent(_CUES_KEPT)
        """The agent that each cue was given to, by the cue's id, oldest first."""

        # The Kafka end's.
        self.watched = False
        self.seen_id: str | None = None
        """The last event that the engine is known to have seen. The end's thread sets it."""
        self.elsewhere = 0
        """The task's events that other processes sent, as of that one. It sets this too."""

        self.workspace: Workspace | None = None
        """The in-process end's."""

        # The local check's.
        self.checked: Workspace | None = None
        self.unread: deque[tuple[int, dict[str, Any], int]] = deque()
        """Calls that ran, not yet applied to `checked`: revision, fields and size."""
        self.held: Recent[int, None] = Recent(_CUES_KEPT)
        self.advised: Recent[str, Advised] = Recent(_CUES_KEPT)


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
