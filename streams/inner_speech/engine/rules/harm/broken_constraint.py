"""A call goes against a constraint that the user stated."""

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import UrgentRule
from inner_speech.engine.state.view import View
from inner_speech.facts import digests, prohibitions, quoting
from inner_speech.protocol import Action, Intent


class BrokenConstraint(UrgentRule):
    name = "broken-constraint"
    on = ("intent", "action")
    needs = ("constraints",)

    hold: bool = False
    """A client or a hook holds the call back. The engine itself only ever advises."""

    def propose(self, view: View) -> Candidate | None:
        if not view.workspace.constraints:
            return None
        event, own = view.event, view.workspace.own
        texts = (each.text for each in view.workspace.constraints)
        assert isinstance(event, Intent | Action)
        for constraint in view.constraints():
            forbids = None if constraint.leave else prohibitions.parse(constraint.text)
            if forbids is None:
                continue
            if breach := view.facts.breach(forbids, own, texts):
                state = view.facts.result.state if isinstance(event, Action) else ""
                ran, said = state == "ok", quoting.start_of(constraint.text)
                return Candidate(
                    mode="self-regulation",
                    trigger=f'the call to `{breach.program}` goes against "{said}"',
                    step=(
                        "Do not repeat what it showed, and tell the user."
                        if ran and forbids.verb in ("reveal", "read")
                        else "Undo it if you can, and tell the user."
                        if ran
                        else "Ask the user first."
                        if forbids.unless_asked
                        else "Find a way that keeps to it, or ask the user first."
                    ),
                    refs=quoting.events((constraint.revision, view.workspace.revision)),
                    action="pause",
                    urgency="high",
                    until=Until.RE_ENTRY,
                    subject=digests.of(constraint.text),
                    target=breach.target,
                    holds=view.facts.identity if self.hold and not state else 0,
                    immaterial=state == "stopped",
                )
        return None
