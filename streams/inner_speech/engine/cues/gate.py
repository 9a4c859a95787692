"""The gates, in order (§10.2, §10.3). The first that withholds a candidate gives the reason."""

from collections.abc import Callable
from typing import Final

from inner_speech.engine.candidate import Candidate
from inner_speech.engine.cues import budget
from inner_speech.engine.state.view import Standing
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.protocol import Silence
from inner_speech.protocol.policy import GatePolicy

Gate = Callable[[str, Candidate, Standing, GatePolicy], Silence | None]

_ANSWERS: Final = {
    "rejected": Silence.RECENTLY_REJECTED,
    "deferred": Silence.DEFERRED,
    "satisfied": Silence.COOLDOWN,
}


def _needless(
    rule: str, candidate: Candidate, view: Standing, policy: GatePolicy
) -> Silence | None:
    if candidate.low_risk:
        return Silence.LOW_RISK
    if candidate.already_visible:
        return Silence.REPEATS_INSTRUCTIONS
    return Silence.NO_MATERIAL_CHANGE if candidate.immaterial else None


def _incident(
    rule: str, candidate: Candidate, view: Standing, policy: GatePolicy
) -> Silence | None:
    return Silence.INCIDENT if candidate.in_incident and candidate.urgency != "high" else None


def _waiting(rule: str, candidate: Candidate, view: Standing, policy: GatePolicy) -> Silence | None:
    if candidate.waiting:
        return Silence.WAITING
    since = view.window.waiting_since
    if since is None or candidate.urgency == "high":
        return None
    return Silence.WAITING if view.workspace.time - since < policy.waiting_seconds else None


def _cooldown(
    rule: str, candidate: Candidate, view: Standing, policy: GatePolicy
) -> Silence | None:
    if budget.is_a_hold(candidate, view):
        return None
    workspace = view.workspace
    for cue in reversed(workspace.cues):
        if cue.rule != rule or cue.agent != view.agent:
            continue
        same = budget.is_about_the_same(cue, candidate)
        if not same and (candidate.urgency == "high" or candidate.asked_for):
            continue  # Each irreversible call, and each request, is a matter of its own.
        if not _released(cue, candidate, view):
            lasted = workspace.time - cue.time >= policy.cooldown_seconds
            cooled = lasted or workspace.revision - cue.revision >= policy.cooldown_events
            if cue.answer in _ANSWERS and (same or not cooled):
                return _ANSWERS[cue.answer]
            # To say the very same thing again takes time, not just more events.
            if not candidate.stage and not (lasted if same else cooled):
                return Silence.COOLDOWN
        if same:
            break
    return Silence.COOLDOWN if candidate.too_soon else None


def _released(cue: CueState, candidate: Candidate, view: Standing) -> bool:
    """The four releases of §10.3. A new goal is a new phase, and so is a request, if unanswered."""
    if cue.reviewed or view.workspace.goal_at > cue.revision:
        return True
    workspace, since = view.workspace, max(cue.revision, cue.answered_at)
    if cue.answer == "deferred" and cue.review_condition:
        return False  # The agent named its moment, and it has not come.
    if workspace.asked_at > since and cue.answer not in _ANSWERS and candidate.urgency == "medium":
        return True
    # More of the trouble that was cued is no material failure.
    failed = not candidate.stage and view.window.failed_anew_at > since
    return failed or workspace.evidence_at > since or workspace.phase_at > since


def _cost(rule: str, candidate: Candidate, view: Standing, policy: GatePolicy) -> Silence | None:
    """A minor point is not worth a second interruption."""
    if candidate.urgency != "low":
        return None
    recent = view.workspace.revision - policy.spacing_events
    cues = (c for c in view.workspace.cues if c.withheld != "shadow" and c.rule != budget.MONOLOGUE)
    crowded = any(cue.agent == view.agent and cue.revision >= recent for cue in cues)
    return Silence.NOT_WORTH_THE_COST if crowded else None


def _budget(rule: str, candidate: Candidate, view: Standing, policy: GatePolicy) -> Silence | None:
    return Silence.BUDGET if budget.is_spent(rule, candidate, view, policy) else None


GATES: Final[tuple[Gate, ...]] = (_needless, _incident, _waiting, _cooldown, _cost, _budget)


def withhold(rule: str, candidate: Candidate, view: Standing, policy: GatePolicy) -> Silence | None:
    for gate in GATES:
        if (reason := gate(rule, candidate, view, policy)) is not None:
            return reason
    return None
