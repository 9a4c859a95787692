"""What the monologue keeps. Neither record is ever shown to the agent or to the user."""

from typing import Final

from inner_speech.protocol.base import Record, Time

CONFINED: Final = "task-"
"""Begins the id of a note whose model was shown nothing of any other task."""


class Note(Record):
    """What a model made of one task of one agent, or of all that agent's tasks."""

    note_id: str
    """A reflection, its memory candidate and its whisper's offer share one."""
    task_id: str
    """The agent's latest task at the time. `source_refs` are that task's."""
    fleet: str
    agent_id: str | None = None
    created_at: Time
    model: str
    text: str
    source_refs: list[str]

    @property
    def is_confined(self) -> bool:
        """An agent without an `agent_id` is never known in more than one task."""
        return self.note_id.startswith(CONFINED) or not self.agent_id


class Reflection(Note):
    """What the model made of an agent's recent work."""

    message_to_worker: str | None = None
    """What was offered to the gate as a whisper. Absent if there was nothing to say."""


class MemoryCandidate(Note):
    """A lesson that may last, for whoever keeps the agent's memory to capture or to ignore."""
