"""The effort already spent is given as the reason to go on."""

from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import quoting, remarks


class SunkCost(Rule):
    name = "sunk-cost"
    on = ("message", "claim")
    needs = ("remark",)

    def propose(self, view: View) -> Candidate | None:
        event = view.event
        if event.type != "claim" and (event.type != "message" or event.role != "assistant"):
            return None
        if "spent" not in view.facts.topics or not remarks.pleads_sunk_cost(view.facts.prose):
            return None
        return Candidate(
            mode="inside-outsider",
            trigger="the effort already spent is given as the reason to go on",
            sides=("too much has gone into this to change", "that effort is gone either way"),
            step="Compare only the work still ahead on this path and on the best other one.",
            frame=Frame(
                current_frame="Past effort is taken as a reason to keep the approach.",
                blind_spot_candidate="Another path may be shorter from here (inferred).",
                outside_observation="The reason given is about cost so far, not about evidence.",
                reversal_signal="Evidence that this path is the shortest from here.",
            ),
            refs=quoting.events((view.workspace.revision,)),
            action="pause",
            until=Until.RE_ENTRY,
        )
