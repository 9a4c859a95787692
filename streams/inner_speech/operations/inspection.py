"""One task's committed state, as facts for an operator. It reads as any consumer would.

Whether a rule is held back is asked of the gate itself, as if the task's next event came now.
"""

import math
from contextlib import suppress
from typing import Any, Final, NamedTuple

from inner_speech.bus import Connection, Topic, key_of, partition_of
from inner_speech.bus.control.policies import read_history
from inner_speech.bus.control.starting_policy import read_announced
from inner_speech.bus.reader import read_all
from inner_speech.bus.records.state import task_of
from inner_speech.engine import Engine, PolicyError, parse_policy
from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.cues import budget, gate, lifecycle, offers
from inner_speech.engine.state.view import Standing
from inner_speech.engine.state.workspace import Workspace
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.engine.state.workspace.window import Window
from inner_speech.facts.output.errors import CLASSES
from inner_speech.operations import lookups
from inner_speech.protocol import Silence
from inner_speech.protocol.policy import GatePolicy

Facts = dict[str, Any]

_DAY: Final = 86_400


class EngineInForce(NamedTuple):
    engine: Engine
    source: str


async def read_states(connection: Connection, task_id: str) -> tuple[int, dict[str, bytes]]:
    """The task's partition, and its stored state in each fleet that has one. Raises `BusError`."""
    count = (await lookups.existing(connection, Topic.STATE))[Topic.STATE]
    number, states = partition_of(key_of(task_id), count), {}
    async for record in read_all(connection, Topic.STATE, [number]):
        if (task := task_of(record.key)) and task[1] == task_id:
            states[task[0]] = record.value
    return number, {fleet: state for fleet, state in states.items() if state is not None}


async def read_policy(connection: Connection) -> EngineInForce:
    """As a worker would choose it: the latest valid version, or else what it started with."""
    versions = (await read_history(connection)).versions
    texts = [(n, versions[n].text, f"version {n}") for n in reversed(versions) if n]
    if (start := await read_announced(connection)) and start.text:
        texts.append((0, start.text, "the workers' policy file"))
    doubt = ""
    for number, text, source in texts:
        with suppress(PolicyError):
            return EngineInForce(Engine(parse_policy(text), number), source + doubt)
        doubt = doubt or f", since {source} is not valid here"
    return EngineInForce(Engine(), f"the defaults{doubt}")


def facts_of(workspace: Workspace, fleet: str, engine: Engine, now: float) -> Facts:
    """It moves the workspace's clock on to `now`, so give it a copy of its own."""
    policy, events = engine.rulebook(fleet).policy, workspace.revision
    limits, stamp = engine.policy.workspace, workspace.stamp
    # The events' own times count, unless they are those of a recording.
    last = stamp if stamp and abs(workspace.touched - stamp) < _DAY else workspace.touched
    workspace.time += max(0, now - last)
    workspace.revision += 1
    kept = limits.join_seconds if workspace.finished or not events else limits.idle_seconds
    gated = (cue for cue in workspace.cues if cue.rule not in (budget.MONOLOGUE, offers.ADVICE))
    latest = {(cue.agent, cue.rule): cue for cue in gated}
    cooldowns = (_cooldown(workspace, cue, policy.gate) for cue in latest.values())
    whispers, spent = (budget.spent(workspace, r, policy.gate) for r in (budget.MONOLOGUE, ""))
    return {
        "events": events,
        "calls": workspace.calls,
        "finished": workspace.finished,
        "outcome": workspace.outcome or None,
        "idle_seconds": _left(now - workspace.touched),
        "evicted_in_seconds": _left(workspace.touched + kept - now),
        "goal": workspace.goal or None,
        "criteria": list(workspace.criteria),
        "constraints": [
            {"text": c.text, "agent_id": c.agent or None} for c in workspace.constraints
        ],
        "phase": workspace.phase or None,
        "items": {ref: entry.status for ref, entry in (workspace.items or {}).items()},
        "checks": {
            "changed_at": workspace.checks.changed_at or None,
            "passed_at": workspace.checks.passed_at or None,
            "failed_at": workspace.checks.failed_at or None,
        },
        "windows": [_window(workspace, *each, policy.gate) for each in workspace.windows.items()],
        "cues": [_cue(cue, now) for cue in workspace.cues],
        "cooldowns": [each for each in cooldowns if each],
        "budget": {
            "spent": spent,
            "whispers": whispers,
            "allowed": policy.gate.budget,
            "urgent_reserve": policy.gate.urgent_reserve,
        },
        "outcomes_waiting": len(workspace.parked),
    }


def _window(workspace: Workspace, agent: str, window: Window, policy: GatePolicy) -> Facts:
    since, plan = window.waiting_since, window.plan
    quiet = 0 if since is None else _left(since + policy.waiting_seconds - workspace.time)
    return {
        "agent_id": agent or None,
        "last_event": window.active_at,
        "attempts": window.attempts,
        "waiting_seconds_left": quiet,
        "plan": {"steps": plan.size, "open": plan.open} if plan else None,
        "calls": [
            {
                "event": call.revision,
                "approach": call.approach,
                "failed": call.failure is not None,
                "kind": CLASSES[call.failure.error].kind if call.failure else None,
            }
            for call in window.calls
        ],
    }


def _cue(cue: CueState, now: float) -> Facts:
    timed = cue.status in lifecycle.TIMED
    return {
        "cue_id": cue.cue_id,
        "rule": cue.rule,
        "agent_id": cue.agent or None,
        "event": cue.revision,
        "cue": lifecycle.record_of(cue).cue,
        "status": cue.status,
        "open": timed,
        "withheld": cue.withheld or None,
        "delivered": cue.delivered,
        "verdict": cue.verdict or None,
        "expires_after": cue.until,
        "expires_in_seconds": _left(cue.deadline - now) if timed else None,
    }


def _cooldown(workspace: Workspace, cue: CueState, policy: GatePolicy) -> Facts | None:
    same, other = (_held(workspace, cue, s, policy) for s in (cue.subject, -1))
    if not (same or other):
        return None
    return {
        "rule": cue.rule,
        "agent_id": cue.agent or None,
        "event": cue.revision,
        "same_matter": same,
        "other_matters": other,
        "seconds_left": _left(cue.time + policy.cooldown_seconds - workspace.time),
        "events_left": _left(cue.revision + policy.cooldown_events - workspace.revision),
        "review_condition": cue.review_condition or None,
    }


def _held(workspace: Workspace, cue: CueState, subject: int, policy: GatePolicy) -> Silence | None:
    """The cooldown's answer to an ordinary candidate of the cue's rule, with no other gate."""
    candidate = Candidate(
        mode="continuity",
        trigger="",
        step="",
        refs=(),
        action="continue",
        until=Until.RE_ENTRY,
        subject=subject,
        target=cue.target,
    )
    standing = Standing(workspace, cue.agent, workspace.windows.get(cue.agent) or Window())
    lenient = policy.model_copy(update={"budget": len(workspace.cues) + 1, "waiting_seconds": 0})
    return gate.withhold(cue.rule, candidate, standing, lenient)


def _left(amount: float) -> int:
    return max(0, math.ceil(amount))
