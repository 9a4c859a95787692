"""What one prompt of the monologue may draw on."""

from typing import NamedTuple

from inner_speech.protocol import Cue
from inner_speech.protocol.policy import Memory
from inner_speech.protocol.reflections import CONFINED, PERSONAL, Note


class AgentKey(NamedTuple):
    """An agent in one conversation, with one user, or, with neither a task nor a user, in all."""

    fleet: str
    agent_id: str
    task_id: str = ""
    user_id: str = ""

    @classmethod
    def within(
        cls, memory: Memory, fleet: str, agent_id: str, task_id: str, user_id: str = ""
    ) -> "AgentKey":
        """Where the id that `memory` goes by is unknown, the conversation is the boundary."""
        if memory == "agent" and agent_id:
            return cls(fleet, agent_id)
        if memory == "user" and user_id:
            return cls(fleet, agent_id, "", user_id)
        return cls(fleet, agent_id, task_id)

    @classmethod
    def all_for(cls, note: Note) -> list["AgentKey"]:
        """Those that may see the note, narrowest first. So `memory` can change at any time."""
        fleet, agent = note.fleet, note.agent_id or ""
        keys = (
            note.is_confined and cls(fleet, agent, note.task_id),
            note.is_personal and cls(fleet, agent, "", note.user_id or ""),
            agent and cls(fleet, agent),
        )
        return [key for key in keys if isinstance(key, cls)]

    @property
    def whole(self) -> "AgentKey":
        """What budgets and partitions go by."""
        return AgentKey(self.fleet, self.agent_id) if self.agent_id else self

    @property
    def names(self) -> tuple[str, ...]:
        """As in the keys of records."""
        return tuple(self) if self.user_id else self[:3]

    @property
    def prefix(self) -> str:
        """Of the ids of the notes that are made within it."""
        return CONFINED if self.task_id else PERSONAL if self.user_id else ""

    @property
    def in_words(self) -> str:
        where = " in this task" if self.task_id else " with this user" if self.user_id else ""
        return f"this agent{where} only"


def is_of_whole_agent(whisper: Cue) -> bool:
    """By what it discloses, which begins with its boundary in words."""
    return (whisper.context_scope or "").startswith(AgentKey("", "").in_words)
