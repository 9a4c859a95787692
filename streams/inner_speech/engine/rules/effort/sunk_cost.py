"""The effort already spent is given as the reason to go on."""

from typing import Final

from inner_speech import lazy_regex
from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import quoting

_SPENT: Final = lazy_regex.compile(
    r"\b(?:i|we)(?:'ve| have|'m| am|'re| are)? (?:already )?"
    r"(?:(?:spent|invested|sunk|put(?: in)?) (?:\w+ ){0,3}(?:time|effort|work|hours?|days?|much)"
    r"|(?:come|gone|gotten) (?:too|this|so) far|too (?:far in|invested|deep))\b"
)
_GO_ON: Final = lazy_regex.compile(
    r"\b(?:stick(?:ing)? with|keep (?:going|at|pushing)|push(?:ing)? (?:on|through|ahead)"
    r"|(?:continue|carry on|press on)\b|stay(?:ing)? (?:with|the course)|see (?:it|this) through"
    r"|(?:to|can't|cannot|won't|not) (?:going to )?"
    r"(?:stop|switch|give up|abandon|turn back|start over|change|back out|throw))"
)
_LETS_GO: Final = lazy_regex.compile(
    r"\b(?:instead|different approach|sunk cost|another approach)\b"
)


class SunkCost(Rule):
    name = "sunk-cost"
    on = ("message", "claim")

    def propose(self, view: View) -> Candidate | None:
        event = view.event
        if event.type != "claim" and (event.type != "message" or event.role != "assistant"):
            return None
        text = view.facts.prose
        if not (_SPENT.search(text) and _GO_ON.search(text)) or _LETS_GO.search(text):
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
