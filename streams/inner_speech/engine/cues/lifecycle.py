"""A cue's status (§9), and what ends it."""

from typing import Final, cast

from inner_speech.engine.candidate import Until
from inner_speech.engine.cues import budget, review
from inner_speech.engine.state.items import CLOSED
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Workspace
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.engine.state.workspace.window import Call
from inner_speech.protocol import Cue
from inner_speech.protocol.cues import Status
from inner_speech.protocol.policy import GatePolicy, LifecyclePolicy

TRANSITIONS: Final[dict[str, tuple[Status, ...]]] = {
    "proposed": ("accepted", "rejected", "deferred", "satisfied", "expired"),
    "deferred": ("accepted", "rejected", "satisfied", "expired"),
    "accepted": ("rejected", "satisfied", "expired"),
    "rejected": (),
    "satisfied": (),
    "expired": (),
}

_OPEN: Final = frozenset(status for status, onward in TRANSITIONS.items() if onward)
TIMED: Final = _OPEN | {"held"}
"""The statuses in which a cue has a deadline."""
RE_ENTRY_ATTEMPTS: Final = 3
CUES_KEPT: Final = 128


def was_sent(cue: CueState) -> bool:
    return cue.status not in ("held", "unsent")


def is_unheard(cue: CueState) -> bool:
    """Whether it is a whisper that waits for its agent's next turn."""
    is_open = cue.rule == budget.MONOLOGUE and cue.status == "proposed"
    return is_open and not (cue.delivered or cue.verdict)


def record_of(cue: CueState, reason: str | None = None) -> Cue:
    """The cue as it now stands."""
    record = Cue.model_validate_json(cue.record)
    if was_sent(cue):
        record.status, record.status_reason = cast(Status, cue.status), reason
    record.review_condition = cue.review_condition or None
    return record


def move(cue: CueState, status: Status, reason: str) -> tuple[Cue, ...]:
    """Changes the status if the table allows it, and returns the record of the change, if any."""
    if status not in TRANSITIONS.get(cue.status, ()):
        return ()
    cue.status = status
    return (record_of(cue, reason),)


def keep(workspace: Workspace, cue: CueState, policy: GatePolicy) -> tuple[Cue, ...]:
    """Adds a cue to the task. Returns the end of an open one, if that had to make room."""
    budget.count(workspace, policy)
    changes: tuple[Cue, ...] = ()
    if len(workspace.cues) >= CUES_KEPT:
        # By age and not by status, which timers change. One that began a trial stays.
        oldest = next((old for old in workspace.cues if not old.holdout), workspace.cues[0])
        changes = move(oldest, "expired", "newer cues took its place")
        workspace.cues = tuple(old for old in workspace.cues if old is not oldest)
    workspace.cues += (cue,)
    return changes


def supersede(workspace: Workspace, new: CueState) -> tuple[Cue, ...]:
    """Ends what still waits about the same trouble, which would be delivered after its sequel."""
    same = (new.rule, new.agent, new.subject, "proposed")
    return tuple(
        change
        for cue in workspace.cues
        if (cue.rule, cue.agent, cue.subject, cue.status) == same
        and cue.stage < new.stage
        and not cue.delivered
        for change in move(cue, "expired", "a newer cue took its place")
    )


def follow(view: View, policy: LifecyclePolicy) -> tuple[Cue, ...]:
    """Brings the task's cues up to date with an event."""
    workspace = view.workspace
    changes: tuple[Cue, ...] = ()
    for cue in workspace.cues:
        if not cue.met_at and _is_met(cue, view):
            cue.met_at = workspace.revision
        if cue.holds and cue.agent == view.agent and _has_run(view.call, cue.holds):
            cue.holds = 0
        if cue.review_condition and not cue.reviewed:
            cue.reviewed = review.is_due(cue, view)
        if cue.status == "held" and _ending(cue, view, policy):
            cue.status = "unsent"  # The task has moved on, so neither cue is of any use.
        elif cue.status in _OPEN and (ending := _ending(cue, view, policy)):
            changes += move(cue, *ending)
    return changes


def _has_run(call: Call | None, identity: int) -> bool:
    refused = call is None or (call.failure is not None and call.failure.error == "refused")
    return call is not None and not refused and call.identity == identity


def _ending(cue: CueState, view: View, policy: LifecyclePolicy) -> tuple[Status, str] | None:
    workspace = view.workspace
    outrun = (
        cue.agent == view.agent and view.window.attempts - cue.attempt >= policy.expire_attempts
    )
    if is_unheard(cue) and not outrun:
        return None
    if cue.met_at and cue.status != "deferred":
        return "satisfied" if cue.status == "accepted" else "expired", cue.until
    if view.new_goal:
        return "expired", "the task has a new goal"
    if workspace.finished:
        return "expired", "the task finished"
    if cue.status == "deferred":
        if cue.reviewed:
            return "expired", "its review condition was met"
        timed_out = workspace.time - cue.answered_time >= policy.deferred_seconds
    elif outrun:
        return "expired", "the task moved on"
    else:
        lasted = workspace.time - max(cue.time, cue.answered_time)
        timed_out = lasted >= policy.expire_seconds and cue.rule != budget.MONOLOGUE
    return ("expired", "its time ran out") if timed_out else None


def _is_met(cue: CueState, view: View) -> bool:
    workspace, call = view.workspace, view.call
    if cue.until == Until.ITEM_SETTLED:
        entries = [(workspace.items or {}).get(key) for key in cue.watch]
        return any(
            entry and entry.revision > cue.revision and entry.status in ("confirmed", *CLOSED)
            for entry in entries
        )
    if cue.until == Until.OBSERVATION and workspace.evidence_at > cue.revision:
        return True
    if cue.agent != view.agent:
        return False
    if cue.until == Until.STEP_DONE:
        return view.window.plan is not None and view.window.plan.progressed_at > cue.revision
    if call is None:
        return False
    if cue.until == Until.APPROACH_SUCCEEDS:
        worked = not (call.failure or call.undecided)
        return worked and (call.approach in cue.watch or str(call.identity) in cue.watch)
    if cue.until == Until.CALL_RUNS:
        # A safer call to the same tool is not the call that was warned of.
        unknown = not call.identity or len(cue.watch) == 1
        return call.approach in cue.watch if unknown else str(call.identity) in cue.watch
    if cue.until == Until.OBSERVATION:
        return bool(call.tests or call.writes)
    since = max(cue.attempt, cue.recurred) if cue.until == Until.CHANGE_OF_COURSE else cue.attempt
    return call.attempt - since >= RE_ENTRY_ATTEMPTS


def expire(workspace: Workspace, reason: str, now: float = float("inf")) -> tuple[Cue, ...]:
    """Expires the open cues whose deadline on the wall clock has come."""
    due = (cue for cue in workspace.cues if cue.deadline <= now)
    return tuple(change for cue in due for change in move(cue, "expired", reason))
