"""Which cue is a task's current one. Every end, and the gateway, decides it here."""

import time
from collections.abc import Container, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Final

from inner_speech.protocol import Cue

TaskKey = tuple[str, str]
"""A fleet and a task id."""

_AGENTS: Final = 4_096
_MOMENT: Final = timedelta(microseconds=1)
_LATEST: Final = datetime(9999, 1, 1, tzinfo=UTC)


class Progress:
    """How far a task has come, by the events that this process has sent for it.

    The engine expires a cue when its task finishes, or its agent has made `attempts` more attempts.
    This says the same sooner, for when the engine is behind. An intent is no attempt and a parallel
    batch is one, so what an agent does between two model calls does not outrun a cue.
    It cannot use the engine's count, which needs every call to be read. So it also counts the
    calls that only sleep, think or plan.

    Agents' clocks may differ, so a cue's time is only ever compared with its own agent's.
    """

    __slots__ = ("_agents", "_attempts", "_finished")

    def __init__(self, attempts: int) -> None:
        self._attempts = attempts
        self._agents: dict[str, tuple[datetime, object, tuple[datetime, ...]]] = {}
        """Each agent's last time and last batch, and when its last attempts began."""
        self._finished: dict[str, datetime] = {}
        """When the task finished, by each agent's clock."""

    def note(self, event: Mapping[str, Any], at: datetime) -> None:
        """Takes in an event's fields."""
        agent = event.get("agent_id") or ""
        last, batch, times = self._agents.pop(agent, (at, None, ()))
        if at < last:  # Its clock was set back, and what came before must not pass for later.
            times = tuple(each for each in times if each <= at)
        if self._finished and at < self._finished.get(agent, at):
            del self._finished[agent]
        if event["type"] == "task_finished":
            self._finished = {
                other: min(seen, _LATEST) + _MOMENT for other, (seen, _, _) in self._agents.items()
            }
            self._finished[agent] = at
        elif event["type"] == "action":
            last_batch, batch = batch, event.get("batch_id")
            if not batch or batch != last_batch:
                times = (*times, at)[-self._attempts :]
        self._agents[agent] = at, batch, times
        if len(self._agents) > _AGENTS:  # A FIFOCache would cost each task 450 bytes more.
            del self._agents[next(iter(self._agents))]

    def has_outrun(self, cue: Cue) -> bool:
        if cue.created_at is None:
            return False
        agent = cue.agent_id or ""
        outlives_its_turn = cue.role == "monologue"
        if not outlives_its_turn and self._finished.get(agent, cue.created_at) > cue.created_at:
            return True
        *_, times = self._agents.get(agent, (None, None, ()))
        return len(times) == self._attempts and times[0] > cue.created_at


def current(
    cues: Iterable[Cue],
    agent_id: str | None,
    progress: Progress | None = None,
    delivered: Container[str] = (),
    now: float | None = None,
) -> Cue | None:
    """Of one task's cues, the newest for that very agent that is still worth delivering.

    A rule's cue goes before a whisper.
    A cue that was accepted, rejected or deferred has been seen, so only a proposed one counts.
    `now` is the time by the clock that set their expiry, if that is not this machine's.
    """
    now = time.time() if now is None else now
    waiting = (
        cue
        for cue in cues
        if cue.status == "proposed"
        and (cue.agent_id or None) == (agent_id or None)
        and cue.cue_id not in delivered
        and not cue.has_expired(now)
        and not (progress and progress.has_outrun(cue))
    )
    return max(
        waiting, key=lambda cue: (cue.role != "monologue", cue.workspace_revision), default=None
    )
