"""Agents thank each other, pass one thing round, or hand in one report again and again."""

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.effort import _loops
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.traces import MOST_CITED
from inner_speech.facts import quoting


class EmptyTalk(Rule):
    name = "empty-talk"
    on = ("action", "message", "handoff")
    needs = ("sign",)
    threshold = "messages"

    messages: int = Field(5, ge=2, le=MOST_CITED)
    calls: int = Field(3, ge=2, le=MOST_CITED)

    def propose(self, view: View) -> Candidate | None:
        sign, workspace = view.sign, view.workspace
        if sign is None or sign.kind not in ("talk", "resent"):
            return None
        by_call = view.event.type != "message"
        if view.event.type == "action" and view.facts.effect.aside:
            by_call = False  # A thought is sent to nobody.
        # A person takes a while to say goodbye.
        with_user = workspace.asked_at >= sign.revisions[0]
        # One reader who is sent the same thing again is harmed by it, so that is told sooner.
        calls = max(2, self.calls - (sign.kind == "resent"))
        if len(sign.revisions) < (calls if by_call else self.messages + 2 * with_user):
            return None
        return Candidate(
            mode="goal-maintenance",
            trigger=f"{len(sign.revisions)} messages have added next to nothing, "
            "with no work between them",
            step="If the work is done, stop without a reply. If not, do its next step yourself.",
            brief="Only talk again: stop, or do the next step.",
            refs=quoting.events(sign.revisions),
            action="redirect",
            confidence="high",
            until=Until.CHANGE_OF_COURSE,
            # One agent that stops ends it for all.
            too_soon=_loops.is_told(view, sign.revisions[0])
            or any(
                cue.rule == self.name and cue.revision >= sign.revisions[0]
                for cue in workspace.cues
            ),
        )
