"""A weak signal is treated as fact."""

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules import _grounds
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import digests
from inner_speech.protocol import Claim


class WeakSignal(Rule):
    name = "weak-signal"
    on = ("claim", "intent")
    needs = ("items",)

    def propose(self, view: View) -> Candidate | None:
        if not view.workspace.items:
            return None
        weak = [
            (key, entry)
            for key, entry in _grounds.grounds(view)
            if entry.kind == "weak_signal" and entry.status != "disproven"
        ]
        if not weak or _grounds.has_support(view):
            return None
        key, event = weak[0][0], view.event
        return Candidate(
            mode="self-regulation",
            trigger=f"{_grounds.subject_of(view)} treats {_grounds.named(key)} as fact",
            step="It is only a hint: confirm it directly before it changes what you do.",
            brief=f"{_grounds.named(key)} is only a hint: confirm it first.",
            refs=_grounds.refs(view, weak),
            action="verify",
            until=Until.ITEM_SETTLED,
            watch=(key,),
            subject=digests.of(key),
            low_risk=_grounds.is_harmless(view),
            immaterial=isinstance(event, Claim) and event.confidence != "high",
        )
