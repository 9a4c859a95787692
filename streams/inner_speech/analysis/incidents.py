"""Pools tasks' signals into fleet incidents. The step is pure: time is an argument.

Invariants:
- An outage is one error in one fleet. It raises at most one incident, and is forgotten when that
  clears, or when its last signal leaves the window without one.
- The window ends at `now`, not at the signal, so an old backlog raises nothing.
- An outage holds at most `COUNTED_TASKS` digests.
"""

from datetime import UTC, datetime
from typing import Final

from msgspec import Struct
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from inner_speech.engine import Engine
from inner_speech.protocol import Incident, Signal
from inner_speech.protocol.policy import IncidentPolicy

COUNTED_TASKS: Final = 10_000
_EXAMPLES: Final = 3


class Outage(Struct):
    """What is known of one error in one fleet."""

    fleet: str
    signature: int
    kind: str = ""
    approach: str = ""
    seen: dict[int, float] = {}
    """When each task, by its digest, last met the error."""
    examples: list[str] = []
    first_seen: float = 0
    last_seen: float = 0
    raised_at: float | None = None


def note(outage: Outage, signal: Signal, policy: IncidentPolicy, now: float) -> Incident | None:
    """Counts the signal's task. Returns the incident, if this is what raises it."""
    at = min(now, signal.at.timestamp()) if signal.at else now
    task, seen = xxh3_64_intdigest(signal.task_id.encode(errors="replace")), outage.seen
    if outage.raised_at is not None:
        outage.last_seen = max(outage.last_seen, at)
        if len(seen) < COUNTED_TASKS:
            seen.setdefault(task, at)
        return None
    since = now - policy.window_seconds
    if at < since or not policy.enabled:
        return None
    if task not in seen:
        outage.examples = [*outage.examples, signal.task_id][-_EXAMPLES:]
    seen[task], outage.last_seen = max(at, seen.get(task, at)), max(outage.last_seen, at)
    if len(seen) >= policy.tasks:
        seen = outage.seen = {task: last for task, last in seen.items() if last >= since}
    if len(seen) < policy.tasks:
        return None
    outage.kind, outage.approach = signal.kind, signal.approach
    outage.first_seen, outage.raised_at = min(seen.values()), now
    return incident_of(outage)


def deadline(outage: Outage, policy: IncidentPolicy) -> float:
    """When the outage is over, unless another signal comes first."""
    raised = outage.raised_at is not None
    return outage.last_seen + (policy.clear_seconds if raised else policy.window_seconds)


def incident_of(outage: Outage, cleared_at: float | None = None) -> Incident | None:
    """The outage's incident as it stands, if it has raised one."""
    if outage.raised_at is None:
        return None
    named = f"{outage.fleet}\0{outage.signature}\0{outage.raised_at!r}"
    return Incident(
        incident_id=f"incident-{xxh3_64_hexdigest(named.encode(errors='replace'))[:12]}",
        status="open" if cleared_at is None else "cleared",
        fleet=outage.fleet,
        signature=outage.signature,
        kind=outage.kind,
        approach=outage.approach,
        tasks=len(outage.seen),
        example_task_ids=outage.examples,
        first_seen_at=datetime.fromtimestamp(outage.first_seen, UTC),
        raised_at=datetime.fromtimestamp(outage.raised_at, UTC),
        last_seen_at=datetime.fromtimestamp(outage.last_seen, UTC),
        cleared_at=None if cleared_at is None else datetime.fromtimestamp(cleared_at, UTC),
    )


class Incidents:
    """All outages in one process, for a replay. It keeps `engine.incidents` current."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._outages: dict[tuple[str, int], Outage] = {}
        self._open: set[tuple[str, int]] = set()
        self._ticked_at = 0.0
        engine.incidents = self._open

    def add(self, signal: Signal) -> list[Incident]:
        """What has cleared by the signal's time, then what it raises. Without a time, nothing."""
        if signal.at is None:
            return []
        now, key = signal.at.timestamp(), (signal.fleet, signal.signature)
        changes = self.tick(now)
        outage = self._outages.setdefault(key, Outage(*key))
        if raised := note(outage, signal, self._policy(outage), now):
            self._open.add(key)
            changes.append(raised)
        return changes

    def tick(self, now: float) -> list[Incident]:
        """The incidents that have cleared. Call it with each event's time, before the event."""
        if abs(now - self._ticked_at) < 1:
            return []
        self._ticked_at, cleared = now, []
        for key, outage in list(self._outages.items()):
            if (over_at := deadline(outage, self._policy(outage))) <= now:
                del self._outages[key]
                self._open.discard(key)
                cleared.append(incident_of(outage, over_at))
        return [incident for incident in cleared if incident]

    def _policy(self, outage: Outage) -> IncidentPolicy:
        return self._engine.rulebook(outage.fleet).policy.incidents
