"""How many cues a task may have. No budget withholds the first warning about a distinct call."""

from typing import Final

from inner_speech.engine.candidate import Candidate
from inner_speech.engine.state.view import Standing
from inner_speech.engine.state.workspace import Workspace
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.protocol.policy import GatePolicy

MONOLOGUE: Final = "monologue"
"""The rule that whispers go under."""


def is_about_the_same(cue: CueState, candidate: Candidate) -> bool:
    return cue.subject == candidate.subject and cue.target in (0, candidate.target)


def is_a_hold(candidate: Candidate, view: Standing) -> bool:
    """A hold stops a call once. The same agent's next try goes ahead."""
    return bool(candidate.holds) and not any(
        cue.holds == candidate.holds and cue.agent == view.agent for cue in view.workspace.cues
    )


def is_first_warning(rule: str, candidate: Candidate, view: Standing) -> bool:
    return candidate.urgency == "high" and not any(
        cue.rule == rule and cue.agent == view.agent and is_about_the_same(cue, candidate)
        for cue in view.workspace.cues
    )


def spent(workspace: Workspace, rule: str, policy: GatePolicy) -> int:
    """Of the rule's budget, since the user last spoke and within the time that refills it."""
    since = workspace.time - policy.budget_seconds
    # Neither whispers nor another rule's shadow may use up what the live rules have to spend.
    return sum(
        cue.rule == rule or (MONOLOGUE not in (rule, cue.rule) and cue.withheld != "shadow")
        for cue in workspace.cues
        if cue.revision >= workspace.asked_at and cue.time > since and not cue.free
    )


def is_spent(rule: str, candidate: Candidate, view: Standing, policy: GatePolicy) -> bool:
    if is_a_hold(candidate, view):
        return False
    workspace = view.workspace
    flooding = workspace.time - workspace.period_began < policy.budget_seconds
    if flooding and workspace.period_cues >= policy.ceiling:
        return True
    if is_first_warning(rule, candidate, view):
        return False
    allowed = policy.budget + (policy.urgent_reserve if candidate.urgency == "high" else 0)
    return spent(workspace, rule, policy) >= allowed


def count(workspace: Workspace, policy: GatePolicy) -> None:
    """Counts a cue towards the ceiling."""
    if (
        not workspace.period_cues
        or workspace.time - workspace.period_began >= policy.budget_seconds
    ):
        workspace.period_began, workspace.period_cues = workspace.time, 0
    workspace.period_cues += 1
