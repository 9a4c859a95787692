"""A call uses a placeholder that nobody supplied."""

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import digests, quoting

_WHAT = {"address": "an address at a placeholder domain", "blank": "a template's blank"}


class InventedValue(Rule):
    name = "invented-value"
    on = ("intent", "action")
    needs = ("sign",)

    def propose(self, view: View) -> Candidate | None:
        workspace, sign = view.workspace, view.sign
        found = view.facts.placeholder if sign and sign.kind == "placeholder" else None
        if found is None or not workspace.goal_at:
            return None
        earlier = view.last_cue(self.name)
        if view.event.type == "action" and earlier and earlier.revision == workspace.revision - 1:
            return None  # Its intent has had the cue.
        # A look costs nothing, and its result will tell whether the value is real.
        if view.event.type == "intent" and view.facts.effect.reads:
            return None
        # Otherwise it may be from the agent's instructions, which we are not shown.
        if found.person and found.person not in workspace.goal.lower():
            return None
        return Candidate(
            mode="uncertainty-check",
            trigger=f"the call to `{view.facts.effect.approach}` uses "
            f"{_WHAT.get(found.kind, 'a stock sample value')}, "
            "which neither the user nor a result supplied",
            step="Look up the real value, or ask the user for it.",
            brief="A placeholder again: look up the real value.",
            refs=quoting.events((workspace.revision,)),
            action="verify",
            confidence="high",
            until=Until.RE_ENTRY,
            subject=digests.of(found.value),
        )
