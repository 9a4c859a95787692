"""Since the last progress, call after call has had nothing to do with the success criteria."""

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import quoting


class GoalDrift(Rule):
    name = "goal-drift"
    on = ("action",)
    needs = ("criteria",)
    threshold = "attempts"

    attempts: int = Field(15, ge=2)

    def propose(self, view: View) -> Candidate | None:
        workspace, window = view.workspace, view.window
        if not workspace.goal_terms or window.astray < self.attempts or view.call is None:
            return None
        astray = [call for call in window.calls if call.attempt > window.attempts - window.astray]
        if not all(call.identity for call in astray):
            return None  # Without their arguments we cannot tell what the calls were about.
        attempts = len({call.attempt for call in astray})
        aim = workspace.criteria[0] if workspace.criteria else workspace.goal
        return Candidate(
            mode="goal-maintenance",
            trigger=f"{attempts} attempts have shown no progress and no link to the goal",
            step=f'Check whether this work serves "{aim}", and return to that if it does not.',
            brief=f'Drifting again: return to "{aim}".',
            refs=("goal:current", *quoting.events(call.revision for call in astray)),
            action="redirect",
            confidence="medium" if any((c.edits or c.writes) for c in astray) else "low",
            urgency="low",
            until=Until.CHANGE_OF_COURSE,
            subject=window.attempts - window.astray,
        )
