"""What the monologue knows within each boundary, and when it is due to wake.

Invariants:
- A key's history has only events from within its boundary, and its notes only those made from them.
- However much happens, a key waits for at most one reflection. So there is no backlog.
- What a user has said is kept for a while longer than other events, until the model has seen it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from cachetools import FIFOCache
from msgspec import Struct
from msgspec.structs import replace

from inner_speech.protocol import MemoryCandidate, Outcome, Reflection
from inner_speech.protocol.forgetting import Orders
from inner_speech.protocol.policy import Memory, MonologuePolicy
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.entries import (
    HANDING_OUT,
    LEAST_BYTES,
    MOST_BYTES,
    EventExcerpt,
    weight,
)
from inner_speech.reflection.notes import Notes
from inner_speech.reflection.tasks import Brief, TaskHistories, TaskHistory

HEARD: Final = "heard"
"""The kind of an entry that is no event: its text is the id of a cue that reached an agent."""

_EVENTS_KEPT: Final = 40
_UNSEEN_KEPT: Final = 20
_BRIEFS_KEPT: Final = 8
_ECHO_CHARACTERS: Final = 60
_BUSY_PATIENCE: Final = 5
"""An agent that never pauses is reflected on after this many times `quiet_seconds`."""


class Happening(Struct, array_like=True):
    """An entry on its way from its task to its agent. A new field goes last, and has a default."""

    fleet: str
    entry: EventExcerpt
    goal: str = ""
    """Only from the first release."""
    brief: Brief | None = None
    """If it may be new to that agent."""
    user_id: str = ""

    def key(self, memory: Memory) -> AgentKey:
        entry = self.entry
        return AgentKey.within(memory, self.fleet, entry.agent_id, entry.task_id, self.user_id)


def happenings(fleet: str, task: TaskHistory, entry: EventExcerpt) -> Iterator[Happening]:
    """Of the task's latest entry.

    Where every agent has a name, a user's words that name none go to the next to act, and an end
    of the task that names none goes to all.
    """
    if not entry.text:
        return
    agent, before = entry.agent_id, task.events[:-1]
    last = max((e.count for e in before if e.agent_id == agent and e.text), default=0)
    entries, all_are_named = [entry], all(e.agent_id or e.kind in HANDING_OUT for e in before)
    if all_are_named and not agent and entry.kind == "task_finished":
        named = dict.fromkeys(each.agent_id for each in before if each.agent_id)
        for other in named:
            yield Happening(fleet, replace(entry, agent_id=other), user_id=task.sole_user)
    if all_are_named and agent:
        told = (e for e in before if e.kind == "user" and not e.agent_id and e.count > last)
        entries = [*(replace(each, agent_id=agent) for each in told), entry]
    for each in entries:
        is_new = not last or last < task.briefed or each.kind == "user"
        yield Happening(fleet, each, "", task.brief(agent) if is_new else None, task.sole_user)


def deliveries(outcome: Outcome, tasks: TaskHistories, received: float) -> Iterator[Happening]:
    """Whoever answers a cue has had it. An outcome names no agent, so each in the task is told."""
    if getattr(outcome, "status", None) != "proposed" and (task := tasks.held.get(outcome.task)):
        for agent in dict.fromkeys(entry.agent_id for entry in task.events):
            heard = EventExcerpt(outcome.task_id, agent, "", received, HEARD, outcome.cue_id)
            yield Happening(outcome.task[0], heard, user_id=task.sole_user)


class AgentHistory(Struct, array_like=True):
    """Stored as an array: a new field goes last, and has a default."""

    events: list[EventExcerpt] = []
    goal: str = ""
    """Of its latest task, if that was all that the first release kept of its brief."""
    reflected: float = 0.0
    briefs: dict[str, Brief] = {}
    """Of its latest tasks."""
    user_id: str = ""
    """Of its latest task."""
    seen: float = 0.0
    """When the newest event came that a model has answered on."""

    @property
    def size(self) -> int:
        parts: tuple[EventExcerpt | Brief, ...] = (*self.events, *self.briefs.values())
        return max(LEAST_BYTES, 300 + weight(self.goal) + sum(part.size for part in parts))

    def is_unseen_request(self, entry: EventExcerpt) -> bool:
        return entry.kind == "user" and entry.received > self.seen


@dataclass(slots=True)
class _News:
    first: float
    last: float


class Agents:
    def __init__(self, size: int = MOST_BYTES) -> None:
        self.held: FIFOCache[AgentKey, AgentHistory] = FIFOCache(size, lambda agent: agent.size)
        self.notes: FIFOCache[AgentKey, Notes] = FIFOCache(
            2 * size, lambda notes: max(LEAST_BYTES, notes.size)
        )
        self.orders = Orders()
        """To forget. A reflection that is under way is held against them as it ends."""
        self.arrived: set[AgentKey] = set()
        """Those that are now in a task which may not have their last whisper."""
        self._news: dict[AgentKey, _News] = {}

    def notes_of(self, key: AgentKey) -> Notes:
        return self.notes.get(key) or Notes()

    def note(self, key: AgentKey, happening: Happening, is_fresh: bool) -> None:
        """Adds to a history. What is not fresh wakes nobody."""
        entry, agent = happening.entry, self.held.get(key) or AgentHistory()
        if any(_is_same(entry, old) for old in agent.events):
            return
        if entry.kind == "task_finished" and not agent.events:
            return
        stays = agent.events and agent.events[-1].task_id == entry.task_id and entry.count > 1
        # Tasks lie in different partitions, so their events can arrive out of order.
        events = sorted([*agent.events, entry], key=lambda each: each.received)
        unseen = list(filter(agent.is_unseen_request, events[:-_EVENTS_KEPT]))
        agent.events = unseen[:_UNSEEN_KEPT] + events[-_EVENTS_KEPT:]
        if happening.brief is not None:
            others = [pair for pair in agent.briefs.items() if pair[0] != entry.task_id]
            agent.briefs = dict([*others, (entry.task_id, happening.brief)][-_BRIEFS_KEPT:])
        if events[-1] is entry:
            agent.goal, agent.user_id = happening.goal, happening.user_id
        self.held[key] = agent
        if has_ended(key, agent):
            self.settle(key)
        elif is_fresh:
            if not stays and self.notes_of(key).whispers:
                self.arrived.add(key)
            if self._is_news(key, agent, entry):
                news = self._news.setdefault(key, _News(entry.received, entry.received))
                news.last = max(news.last, entry.received)

    def rouse(self, since: float) -> None:
        """After a restore: the last owner may not have got to an agent's latest news."""
        for key, agent in self.held.items():
            written = (note.created_at.timestamp() for note in self.notes_of(key).reflections)
            agent.reflected = max((agent.reflected, *written))
            new = [e for e in agent.events if e.received > max(since, agent.reflected)]
            if not has_ended(key, agent) and any(self._is_news(key, agent, e) for e in new):
                self._news[key] = _News(new[-1].received, new[-1].received)

    def remember(self, note: Reflection | MemoryCandidate) -> None:
        for key in AgentKey.all_for(note):
            notes = self.notes_of(key)
            notes.add(note)
            self.notes[key] = notes

    def waiting(self) -> list[AgentKey]:
        """Those with news, longest waiting first."""
        return list(self._news)

    def is_due(self, key: AgentKey, now: float, policy: MonologuePolicy) -> bool:
        news, agent = self._news[key], self.held.get(key)
        rested = (agent.reflected if agent else 0) + policy.interval_seconds
        quiet = policy.quiet_seconds
        due = max(rested, min(news.last + quiet, news.first + _BUSY_PATIENCE * quiet))
        if not (agent and policy.enabled) or now - max(due, news.last) > policy.stale_seconds:
            del self._news[key]
            return False
        return now >= due

    def settle(self, key: AgentKey) -> None:
        """Its news has been dealt with."""
        self._news.pop(key, None)

    def retry(self, key: AgentKey, happened: float) -> None:
        """The model could not answer, so the news still stands, for as long as it is fresh."""
        if agent := self.held.get(key):
            agent.reflected = 0
            self._news.setdefault(key, _News(happened, happened))

    def _is_news(self, key: AgentKey, agent: AgentHistory, entry: EventExcerpt) -> bool:
        if entry.kind in ("task_started", "task_finished"):
            return False
        # Whoever only hands out the task, under no name, may be no agent at all.
        if not key.agent_id and all(each.kind in HANDING_OUT for each in agent.events):
            return False
        whispers = (each.message_to_worker or "" for each in self.notes_of(key).whispers)
        return entry.kind == "user" or not any(w[:_ECHO_CHARACTERS] in entry.text for w in whispers)


def has_ended(key: AgentKey, agent: AgentHistory) -> bool:
    """A task in which no user has spoken is no conversation, so no next turn is to be expected."""
    if not key.task_id or agent.events[-1].kind != "task_finished":
        return False
    has_resumed = any(entry.kind == "task_finished" for entry in agent.events[:-1])
    spoke = any(entry.kind == "user" for entry in agent.events)
    return not (spoke or has_resumed or any(brief.spoken for brief in agent.briefs.values()))


def _is_same(entry: EventExcerpt, other: EventExcerpt) -> bool:
    return (entry.count, entry.received, entry.task_id) == (
        other.count,
        other.received,
        other.task_id,
    )
