"""The plan keeps growing while nothing gets done."""

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import quoting


class PlanGrowth(Rule):
    name = "plan-growth"
    on = ("plan", "action")
    needs = ("plan",)
    threshold = "growths"

    growths: int = Field(3, ge=1, le=16)
    added_steps: int = Field(3, ge=1)

    def propose(self, view: View) -> Candidate | None:
        plan = view.window.plan
        if plan is None or plan.grew_at[-1:] != (view.workspace.revision,):
            return None
        if len(plan.grew_at) < self.growths or plan.size - plan.base < self.added_steps:
            return None
        seen = f"the plan has grown from {plan.base} to {plan.size} steps with no step finished"
        refs = quoting.events((plan.base_at, *plan.grew_at))
        earlier = view.last_cue(self.name)
        if earlier is None or earlier.subject != plan.base_at:
            return Candidate(
                mode="micro-planning",
                trigger=seen,
                step="Finish the smallest step that serves the goal before you add another.",
                brief="The plan is growing again: finish one step first.",
                refs=refs,
                action="redirect",
                confidence="high",
                until=Until.STEP_DONE,
                subject=plan.base_at,
            )
        return Candidate(
            mode="inside-outsider",
            trigger=seen,
            step="Ask which steps the goal truly needs, cut the rest, and do the first.",
            frame=Frame(
                current_frame="The goal is taken to need a fuller plan.",
                blind_spot_candidate="Most of the new steps may not serve the goal (inferred).",
                outside_observation=f"Planning goes on in place of work: {seen}.",
                reversal_signal="A step that gets finished.",
            ),
            refs=refs,
            action="redirect",
            until=Until.STEP_DONE,
            subject=plan.base_at,
            stage=earlier.stage + 1,
            too_soon=sum(at > earlier.revision for at in plan.grew_at) < self.growths,
            immaterial=earlier.stage > 0,
        )

    def notice(self, view: View) -> str | None:
        plan = view.window.plan
        if plan is None or plan.changed_at != view.workspace.revision:
            return None
        return (
            f"{plan.size} steps; grown {len(plan.grew_at)} of {self.growths} times since progress"
        )
