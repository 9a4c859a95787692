"""Outcomes meet their cues, whichever comes first (§9, §16)."""

from typing import Final

from msgspec.structs import replace

from inner_speech.engine.cues import lifecycle, verdicts
from inner_speech.engine.cues.wording import time_of
from inner_speech.engine.decision import Decision
from inner_speech.engine.state.parking import park, parked
from inner_speech.engine.state.workspace import Workspace
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.facts import quoting
from inner_speech.protocol import CueDelivered, CueOutcome, CueStatus, Outcome
from inner_speech.protocol.policy import LifecyclePolicy
from inner_speech.redaction import scrub

_TEXT_CHARACTERS: Final = 1_000
_REFS_KEPT: Final = 16
_REPEATED: Final = Decision(ignored="repeated-outcome")


def join(
    workspace: Workspace, outcome: Outcome, received: float | None, policy: LifecyclePolicy
) -> Decision:
    outcome = _bounded(outcome, received)
    for cue in workspace.cues:
        if cue.cue_id == outcome.cue_id and lifecycle.was_sent(cue):
            return _apply(workspace, cue, outcome, policy)
    return Decision(orphaned=park(workspace, outcome))


def unpark(workspace: Workspace, cue: CueState, policy: LifecyclePolicy) -> Decision:
    """Applies the outcomes that were waiting for this cue."""
    waiting = list(zip(workspace.parked, parked(workspace), strict=True))
    workspace.parked = tuple(stored for stored, other in waiting if other.cue_id != cue.cue_id)
    mine = (outcome for _, outcome in waiting if outcome.cue_id == cue.cue_id)
    decision = sum((_apply(workspace, cue, outcome, policy) for outcome in mine), Decision())
    return replace(decision, ignored=None)


def _bounded(outcome: Outcome, received: float | None) -> Outcome:
    """The outcome with its free text made short and free of secrets, as it will be kept."""
    if isinstance(outcome, CueStatus) and outcome.review_condition:
        condition = quoting.excerpt(outcome.review_condition)
        return outcome.model_copy(update={"review_condition": condition})
    if isinstance(outcome, CueOutcome):
        kept = {
            "action_taken": _short(outcome.action_taken),
            "outcome": _short(outcome.outcome),
            "evidence_refs": (outcome.evidence_refs or [])[:_REFS_KEPT],
            "observed_at": outcome.observed_at or time_of(received),
        }
        return outcome.model_copy(update=kept)
    return outcome


def _short(text: str | None) -> str | None:
    return text and scrub(text)[:_TEXT_CHARACTERS]


def _apply(
    workspace: Workspace, cue: CueState, outcome: Outcome, policy: LifecyclePolicy
) -> Decision:
    if isinstance(outcome, CueDelivered):
        if cue.delivered:
            return _REPEATED
        cue.delivered = True
        return Decision(delivered=(lifecycle.record_of(cue),))
    if isinstance(outcome, CueStatus):
        return _answer(workspace, cue, outcome, policy)
    # One verdict a cue keeps helpfulness honest. Only "unknown" can be improved upon.
    if cue.verdict not in ("", "unknown") or cue.verdict == outcome.verdict:
        return _REPEATED
    cue.verdict = outcome.verdict
    return Decision(feedback=(verdicts.reported(workspace, cue, outcome),))


def _answer(
    workspace: Workspace, cue: CueState, answer: CueStatus, policy: LifecyclePolicy
) -> Decision:
    if answer.status == (cue.answer or "proposed"):
        return _REPEATED
    # The answer counts for the cooldown even if a timer has already ended the cue.
    if answer.status in lifecycle.TRANSITIONS[cue.answer or "proposed"]:
        cue.answer = answer.status
        cue.answered_at, cue.answered_time = workspace.revision, workspace.time
        cue.accepted = cue.accepted or answer.status in ("accepted", "satisfied")
        cue.review_condition, cue.reviewed = answer.review_condition or "", False
        lasts = policy.deferred_seconds if answer.status == "deferred" else policy.expire_seconds
        cue.deadline = workspace.touched + lasts
    changes = lifecycle.move(cue, answer.status, "the agent's answer")
    return Decision(changes=changes) if changes else Decision(ignored="late-status")
