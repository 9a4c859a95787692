"""What became of a cue: the task's course, the feedback, and the trial (§14 to §16).

The course is read from the task's events alone, in the same way for a cue that was sent and for
one that was withheld. That is what makes the two arms of a holdout comparable.
"""

from datetime import datetime
from typing import Any, Final, Literal, cast

from inner_speech.engine.candidate import Until
from inner_speech.engine.cues import lifecycle
from inner_speech.engine.cues.wording import time_of
from inner_speech.engine.decision import Decision, Recovery
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Spent, Workspace
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.protocol import CueOutcome, Feedback, MemoryVerdict, Trial
from inner_speech.protocol.policy import LifecyclePolicy

_OBSERVED: Final = {
    Until.APPROACH_SUCCEEDS.value: ("The failure cleared.", "The failure went on."),
    Until.OBSERVATION.value: ("The claim was checked.", "No check followed."),
    Until.ITEM_SETTLED.value: ("The item was checked.", "The item was left unchecked."),
    Until.STEP_DONE.value: ("A step got done.", "No step got done."),
    Until.CHANGE_OF_COURSE.value: ("The pattern ended.", "The pattern went on."),
    Until.CALL_RUNS.value: ("The call was not made.", "The call was made."),
}


def note_course(view: View, policy: LifecyclePolicy) -> None:
    """Settles the course of each cue whose condition was met, or whose time to act has passed."""
    finished = view.workspace.finished
    for cue in view.workspace.cues:
        if cue.course or cue.until not in _OBSERVED:
            continue
        attempts = view.window.attempts - cue.attempt if cue.agent == view.agent else 0
        if cue.until == Until.CALL_RUNS:
            if cue.met_at or finished or attempts >= lifecycle.RE_ENTRY_ATTEMPTS:
                cue.course = "went-on" if cue.met_at else "recovered"
        elif cue.met_at:
            cue.course = "recovered"
        elif finished or attempts >= policy.expire_attempts:
            cue.course = _unmet(cue, view.workspace)


def _unmet(cue: CueState, workspace: Workspace) -> str:
    window = workspace.windows.get(cue.agent)
    if window is None or window.attempts == cue.attempt:
        return "unclear"
    if cue.until not in (Until.APPROACH_SUCCEEDS, Until.CHANGE_OF_COURSE):
        return "went-on"
    # To drop the failing call and succeed another way is to follow the advice.
    well = bool(window.calls) and not window.calls[-1].failure
    return "recovered" if well and not cue.recurred else "went-on"


def infer(workspace: Workspace, now: float | None) -> Decision | None:
    """The recovery of each delivered or withheld cue whose course has just become known.

    A delivered one also gets a feedback record. Nothing that a task does can show that a cue
    misled it, so that is never inferred.
    """
    feedback, recoveries = [], []
    for cue in workspace.cues:
        if cue.inferred or cue.course not in ("recovered", "went-on"):
            continue
        if not (cue.delivered or cue.withheld):
            continue
        cue.inferred = True
        # If the rule had to speak again first, the trouble outlasted this cue.
        recovered = cue.course == "recovered" and not any(
            (later.rule, later.agent, later.stage) == (cue.rule, cue.agent, cue.stage + 1)
            and cue.revision < later.revision < (cue.met_at or workspace.revision)
            for later in workspace.cues
        )
        # Unheard cues are followed by more, which would weigh on the baseline alone.
        if not cue.stage:
            arm: Any = cue.withheld or "delivered"
            recoveries.append(Recovery(cue.rule, arm, recovered))
        if cue.delivered:
            verdict = {
                "verdict": "helpful" if recovered else "neutral",
                "verdict_source": "inferred",
                "outcome": _OBSERVED[cue.until][not recovered],
                "evidence_refs": [f"event:{cue.met_at}"] if cue.met_at else [],
                "observed_at": time_of(now or None),
            }
            feedback.append(_feedback(workspace, cue, verdict))
    return (
        Decision(feedback=tuple(feedback), recoveries=tuple(recoveries))
        if feedback or recoveries
        else None
    )


def reported(workspace: Workspace, cue: CueState, outcome: CueOutcome) -> Feedback:
    said = outcome.model_dump(exclude={"task_id", "fleet", "verdict_scheme"}, exclude_none=True)
    return _feedback(workspace, cue, said)


def audited(workspace: Workspace, cue: CueState) -> Feedback:
    """For a cue that would otherwise be forgotten, as nothing came of it (§15)."""
    kept = {
        "verdict": "unknown",
        "verdict_source": "audit",
        "observed_at": _last_heard(workspace),
    }
    return _feedback(workspace, cue, kept)


def _feedback(workspace: Workspace, cue: CueState, verdict: dict[str, Any]) -> Feedback:
    record = lifecycle.record_of(cue)
    memories = [
        MemoryVerdict(ref=ref, verdict=_memory(workspace, ref, verdict))
        for ref in record.source_refs
        if ref.startswith("memory:")
    ]
    joined = {"delivered": cue.delivered, "evidence_refs": [], "memories": memories}
    return Feedback.model_validate(record.model_dump() | joined | verdict)


def _memory(
    workspace: Workspace, ref: str, verdict: dict[str, Any]
) -> Literal["helped", "misled", "unknown"]:
    entry = (workspace.items or {}).get(ref)
    if entry is not None and entry.status in ("confirmed", "disproven"):
        return "helped" if entry.status == "confirmed" else "misled"
    if "verdict_source" in verdict:
        return "unknown"
    # The cue doubted the memory, so the agent's verdict on the one is the reverse on the other.
    said = verdict["verdict"]
    return "misled" if said == "helpful" else "helped" if said == "misleading" else "unknown"


def trials(workspace: Workspace) -> tuple[Trial, ...]:
    """The task's place in each trial that it has entered, as things stand."""
    return tuple(_trial(workspace, cue) for cue in workspace.cues if cue.holdout)


def retrials(workspace: Workspace) -> tuple[Trial, ...]:
    """Those that an earlier end of the task has given already. Call it once for each end."""
    again = tuple(_trial(workspace, cue) for cue in workspace.cues if cue.tried)
    for cue in workspace.cues:
        cue.tried = bool(cue.holdout)
    return again


def _trial(workspace: Workspace, cue: CueState) -> Trial:
    record = lifecycle.record_of(cue)
    course, spent = cue.course or _unmet(cue, workspace), workspace.spent or Spent()
    return Trial(
        cue_id=cue.cue_id,
        task_id=record.task_id,
        fleet=record.fleet,
        rule=cue.rule,
        arm="withheld" if cue.withheld else "cued",
        holdout=cue.holdout,
        policy_version=record.policy_version,
        # The cue that began the trial may have been replaced unheard by one that was then heard.
        delivered=any(each.delivered for each in workspace.cues if each.rule == cue.rule),
        recovered=course == "recovered" if cue.until in _OBSERVED else None,
        outcome=cast(Any, workspace.outcome or "unknown"),
        finished=workspace.finished,
        steps=workspace.calls - cue.calls,
        model=spent.model or None,
        release=spent.release or None,
        tokens=spent.tokens or None,
        seconds=spent.seconds or None,
        observed_at=_last_heard(workspace),
    )


def _last_heard(workspace: Workspace) -> datetime | None:
    """None in a replay, which has no wall clock."""
    return time_of(workspace.touched or None)
