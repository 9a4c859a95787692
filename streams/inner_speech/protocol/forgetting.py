"""An operator's order to forget a task or an agent, and what a partition did about it."""

import math
from typing import Final

from cachetools import FIFOCache
from msgspec import Struct

from inner_speech.protocol.reflections import Note

ORDERS_KEPT: Final = 100_000


class Order(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """It names a task or an agent, never both. It covers the past only: neither is barred."""

    order_id: str
    fleet: str
    task_id: str = ""
    agent_id: str = ""
    at: float
    """When it was given, in seconds since 1970."""

    def __post_init__(self) -> None:
        if bool(self.task_id) == bool(self.agent_id):
            raise ValueError("an order names either a task or an agent")

    @property
    def whom(self) -> str:
        return f"task {self.task_id}" if self.task_id else f"agent {self.agent_id}"

    def names(self, task_id: str, agent_id: str | None) -> bool:
        """Whether it is about that task or that agent, whatever their fleet."""
        return task_id == self.task_id if self.task_id else agent_id == self.agent_id

    def names_note(self, note: Note) -> bool:
        return any(self.names(task, note.agent_id) for task in (note.task_id, *note.drawn_from))

    def is_about(self, note: Note) -> bool:
        return note.fleet == self.fleet and self.names_note(note)


class Forgotten(Struct, frozen=True):
    """What one partition of the workers did for an order."""

    partition: int
    tasks: int = 0
    """Removed whole."""
    parts: int = 0
    """Tasks that go on for their other agents, without this one's part."""
    cues: int = 0
    """Open cues that expired."""
    more: bool = False
    """It stopped at its limit for one order, so give the order again."""


class Orders:
    """The latest order about each task and agent. Past its limit, the earliest is let go."""

    def __init__(self) -> None:
        self._given_at: FIFOCache[tuple[str, str, str], float] = FIFOCache(ORDERS_KEPT)

    def __bool__(self) -> bool:
        return bool(self._given_at)

    def add(self, order: Order) -> None:
        whom = order.fleet, order.task_id, order.agent_id
        self._given_at[whom] = max(order.at, self._given_at.get(whom, 0))

    def cover(self, fleet: str, task_id: str, agent_id: str | None, time: float) -> bool:
        """Whether what that agent did in that task, at that time, is to be forgotten."""
        given = self._given_at.get
        names = (fleet, task_id, ""), (fleet, "", agent_id or "")
        return any(time <= given(whom, -math.inf) for whom in names)

    def cover_note(self, note: Note) -> bool:
        tasks, made = (note.task_id, *note.drawn_from), note.created_at.timestamp()
        return any(self.cover(note.fleet, task, note.agent_id, made) for task in tasks)
