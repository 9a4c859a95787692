"""What the monologue keeps. Neither record is ever shown to the agent or to the user."""

from typing import Final, Literal

from pydantic import Field

from inner_speech.protocol.base import Record, Time

CONFINED: Final = "task-"
"""Begins the id of a note whose model was shown nothing of any other task."""
PERSONAL: Final = "user-"
"""Begins the id of a note whose model was shown nothing of any other user's tasks."""

MemoryKind = Literal["lesson", "goal", "remember", "thread", "brief"]


class Note(Record):
    """What a model made of one task of one agent, or of all that agent's tasks."""

    note_id: str
    """A reflection and its whisper's offer share one. A later record of it replaces the earlier."""
    task_id: str
    """The task that it came from, and that `source_refs` are of."""
    fleet: str
    agent_id: str | None = None
    created_at: Time
    model: str
    text: str
    source_refs: list[str]
    user_id: str | None = None
    drawn_from: list[str] = Field(default_factory=list)
    """The other tasks that it may tell of, and with each of which it is forgotten."""

    @property
    def identity(self) -> tuple[str | None, ...]:
        return self.fleet, self.task_id, self.agent_id, self.note_id

    @property
    def is_confined(self) -> bool:
        """An agent without an `agent_id` is known in more than one task only by its user."""
        return self.note_id.startswith(CONFINED) or not (self.agent_id or self.user_id)

    @property
    def is_personal(self) -> bool:
        return bool(self.user_id) and self.note_id.startswith((CONFINED, PERSONAL))


class Reflection(Note):
    """What the model made of an agent's recent work."""

    message_to_worker: str | None = None
    """What was offered to the gate as a whisper. Absent if there was nothing to say."""
    delivered: bool = False


class MemoryCandidate(Note):
    """An entry of the monologue's account. Whoever keeps the agent's memory may capture it."""

    kind: MemoryKind = "lesson"
    """A `brief` is no model's: it has a task's goal, criteria and constraints as given."""
    dropped: bool = False
    """The model has taken it out of the account."""
    criteria: list[str] = Field(default_factory=list)
    constraints: list[str] = Field(default_factory=list)
