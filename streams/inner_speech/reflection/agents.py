"""What the monologue knows of each agent, and when it is due to wake.

Invariants:
- An agent is its fleet and its `agent_id`. Without an `agent_id` it is known in one task only.
- A key with a task is one conversation. Its history has only that task's events, and its notes are
  only those made from them alone. A key without one is all of an agent, for `memory = "agent"`.
- However much happens, a key waits for at most one reflection. So there is no backlog.
"""

from dataclasses import dataclass
from typing import Final, NamedTuple

from msgspec import Struct

from inner_speech.protocol import MemoryCandidate, Reflection
from inner_speech.protocol.forgetting import Orders
from inner_speech.protocol.policy import Memory, MonologuePolicy
from inner_speech.reflection.bounded_map import BoundedMap
from inner_speech.reflection.entries import Entry, cut, weight
from inner_speech.reflection.tasks import Task

_EVENTS_KEPT: Final = 40
_REFLECTIONS_KEPT: Final = 2
_MEMORIES_KEPT: Final = 5
_GOAL_CHARACTERS: Final = 400
_ECHO_CHARACTERS: Final = 60
_BUSY_PATIENCE: Final = 5
"""An agent that never pauses is reflected on after this many times `quiet_seconds`."""


class AgentKey(NamedTuple):
    fleet: str
    agent_id: str
    task_id: str
    """Empty for all of a named agent, which is also what budgets and partitions go by."""

    @classmethod
    def of(cls, fleet: str, agent_id: str | None, task_id: str) -> "AgentKey":
        return cls(fleet, agent_id or "", "" if agent_id else task_id)

    def within(self, memory: Memory, task_id: str) -> "AgentKey":
        """What a prompt about that task of this agent may draw on."""
        whole = self.of(self.fleet, self.agent_id, task_id)
        return whole if memory == "agent" else whole._replace(task_id=task_id)


class Happening(Struct, array_like=True):
    """An entry on its way from its task to its agent."""

    fleet: str
    entry: Entry
    goal: str

    @classmethod
    def of(cls, fleet: str, task: Task, entry: Entry) -> "Happening":
        goal = task.goal if task.goal_for in ("", entry.agent_id) else ""
        return cls(fleet, entry, cut(goal, _GOAL_CHARACTERS))

    @property
    def key(self) -> AgentKey:
        return AgentKey.of(self.fleet, self.entry.agent_id, self.entry.task_id)


class Agent(Struct, array_like=True):
    """Stored as an array: a new field goes last, and has a default."""

    events: list[Entry] = []
    goal: str = ""
    """Of its latest task."""
    reflected: float = 0.0


class Notes(Struct):
    reflections: list[Reflection] = []
    memories: list[MemoryCandidate] = []


@dataclass(slots=True)
class _News:
    first: float
    last: float


class Agents:
    def __init__(self) -> None:
        self.held: BoundedMap[AgentKey, Agent] = BoundedMap()
        self.notes: BoundedMap[AgentKey, Notes] = BoundedMap()
        self.orders = Orders()
        """To forget. A reflection that is under way is held against them as it ends."""
        self._news: dict[AgentKey, _News] = {}

    def keep(self, key: AgentKey, agent: Agent) -> None:
        size = 300 + weight(agent.goal) + sum(entry.size for entry in agent.events)
        for dropped, _ in self.held.put(key, agent, size):
            self._news.pop(dropped, None)

    def note(self, happening: Happening, is_fresh: bool, memory: Memory) -> AgentKey:
        """Adds to a history, and says which. What is not fresh wakes nobody."""
        key = happening.key.within(memory, happening.entry.task_id)
        self._note(key, happening, is_fresh)
        return key

    def _note(self, key: AgentKey, happening: Happening, is_fresh: bool) -> None:
        entry = happening.entry
        agent = self.held.get(key) or Agent()
        if not entry.text or any(_is_same(entry, old) for old in agent.events):
            return
        if entry.kind == "task_finished" and not agent.events:
            return
        # Tasks lie in different partitions, so their events can arrive out of order.
        events = sorted([*agent.events, entry], key=lambda each: each.received)
        agent.events = events[-_EVENTS_KEPT:]
        if events[-1] is entry:
            agent.goal = happening.goal
        self.keep(key, agent)
        if _has_ended(key, entry):
            self.settle(key)
        elif is_fresh and self._is_news(key, agent, entry):
            news = self._news.setdefault(key, _News(entry.received, entry.received))
            news.last = max(news.last, entry.received)

    def rouse(self, since: float) -> None:
        """After a restore: the last owner may not have got to an agent's latest news."""
        for key, agent in self.held.items():
            notes, last = self.notes.get(key) or Notes(), agent.events[-1]
            written = (note.created_at.timestamp() for note in notes.reflections)
            agent.reflected = max((agent.reflected, *written))
            if last.received > max(since, agent.reflected) and self._is_news(key, agent, last):
                self._news[key] = _News(last.received, last.received)

    def remember(self, note: Reflection | MemoryCandidate) -> None:
        """Under both keys that may see it, so that the setting can change at any time."""
        whole = AgentKey.of(note.fleet, note.agent_id, note.task_id)
        self._remember(whole, note)
        if note.is_confined:
            self._remember(whole.within("conversation", note.task_id), note)

    def _remember(self, key: AgentKey, note: Reflection | MemoryCandidate) -> None:
        notes = self.notes.get(key) or Notes()
        if isinstance(note, Reflection):
            earlier = (old for old in notes.reflections if old != note)
            notes.reflections = sorted([*earlier, note], key=_age)[-_REFLECTIONS_KEPT:]
        else:
            others = (old for old in notes.memories if old.text != note.text)
            notes.memories = sorted([*others, note], key=_age)[-_MEMORIES_KEPT:]
        kept = (*notes.reflections, *notes.memories)
        self.notes.put(key, notes, sum(2_000 + weight(each.text) for each in kept))

    def waiting(self) -> list[AgentKey]:
        """Those with news, longest waiting first."""
        return list(self._news)

    def is_due(self, key: AgentKey, now: float, policy: MonologuePolicy) -> bool:
        news, agent = self._news[key], self.held.get(key)
        assert agent is not None
        rested = agent.reflected + policy.interval_seconds
        quiet = policy.quiet_seconds
        due = max(rested, min(news.last + quiet, news.first + _BUSY_PATIENCE * quiet))
        if not policy.enabled or now - max(due, news.last) > policy.stale_seconds:
            del self._news[key]
            return False
        return now >= due

    def settle(self, key: AgentKey) -> None:
        """Its news has been dealt with."""
        self._news.pop(key, None)

    def retry(self, key: AgentKey, happened: float) -> None:
        """The model was away, so the news still stands, for as long as it is fresh."""
        if agent := self.held.get(key):
            agent.reflected = 0
            self._news.setdefault(key, _News(happened, happened))

    def _is_news(self, key: AgentKey, agent: Agent, entry: Entry) -> bool:
        given = ("task_started", "user")
        if entry.kind == "task_started" or _has_ended(key, entry):
            return False
        # Whoever only hands out the task, under no name, may be no agent at all.
        if not key.agent_id and all(e.kind in (*given, "task_finished") for e in agent.events):
            return False
        notes = self.notes.get(key) or Notes()
        whispers = (each.message_to_worker for each in notes.reflections)
        return not any(said and said[:_ECHO_CHARACTERS] in entry.text for said in whispers)


def _age(note: Reflection | MemoryCandidate) -> float:
    """An erasure writes the notes that stay again, so Kafka's order need not be theirs."""
    return note.created_at.timestamp()


def _has_ended(key: AgentKey, entry: Entry) -> bool:
    """An agent without a name has no next task in which a reflection could be of use."""
    return not key.agent_id and entry.kind == "task_finished"


def _is_same(entry: Entry, other: Entry) -> bool:
    return (entry.count, entry.received, entry.task_id) == (
        other.count,
        other.received,
        other.task_id,
    )
