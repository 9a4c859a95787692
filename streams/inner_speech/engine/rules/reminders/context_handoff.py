"""The agent's context was passed on, and the goal or a boundary may not have come with it."""

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import quoting, terms
from inner_speech.protocol import Handoff

_RECALLED = 2


class ContextHandoff(Rule):
    name = "context-handoff"
    on = ("handoff",)

    kept_from: float = Field(0.5, gt=0, le=1)

    def propose(self, view: View) -> Candidate | None:
        event, workspace = view.event, view.workspace
        assert isinstance(event, Handoff)
        if not workspace.goal:
            return None
        summary = event.summary or ""
        lost = [c for c in view.constraints() if not self._kept(c.text, summary)][:_RECALLED]
        # A user who has spoken much later may have set a goal that the first one says nothing of.
        current = workspace.asked_at <= workspace.goal_at + 1
        # A summary tells the goal in its own words, where it would quote a constraint.
        goal_lost = current and not self._kept(workspace.goal, summary, share=0.5)
        # Of a long goal only the opening is kept, which may be a preamble that no summary needs.
        goal_lost &= not (summary and workspace.goal.endswith("…"))
        what = "a constraint" if lost else "the goal"
        parts = [f'the goal is "{workspace.goal}"'] if current or not lost else []
        parts += [f'"{quoting.start_of(each.text)}" still applies' for each in lost]
        return Candidate(
            mode="orientation",
            trigger=f"the context was handed off, and {what} may not have come with it",
            step=f"Hold your next step against this: {quoting.listed(parts)}.",
            refs=(
                "goal:current",
                *quoting.events((*(c.revision for c in lost), workspace.revision)),
            ),
            action="continue",
            until=Until.RE_ENTRY,
            subject=workspace.revision,
            already_visible=not lost and not goal_lost,
        )

    def _kept(self, anchor: str, summary: str, share: float = 1) -> bool:
        return bool(summary) and terms.coverage(anchor, summary) >= share * self.kept_from
