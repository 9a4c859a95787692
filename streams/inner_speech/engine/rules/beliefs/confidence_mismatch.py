"""A confident claim, or a call, rests on nothing, on inference alone, or on what was disproven."""

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules import _grounds
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import claims, digests, terms
from inner_speech.facts.catalog import words_of
from inner_speech.protocol import Claim
from inner_speech.protocol.base import Confidence

_RANK = {"low": 0, "medium": 1, "high": 2}


class ConfidenceMismatch(Rule):
    name = "confidence-mismatch"
    on = ("claim", "intent")
    needs = ("items",)

    confident_from: Confidence = "high"

    def propose(self, view: View) -> Candidate | None:
        event = view.event
        if event.type == "intent" and not event.depends_on:
            return None
        rank = _RANK[event.confidence] if isinstance(event, Claim) else _RANK["high"]
        grounds = _grounds.grounds(view)
        if (disproven := [g for g in grounds if g[1].status == "disproven"]) and rank:
            step = "Drop it, and work out what the remaining evidence supports."
            return _on_items(view, disproven, "which has been disproven", step)
        if rank < _RANK[self.confident_from] or _grounds.has_support(view):
            return None
        # Memories and weak signals have rules of their own.
        if guesses := [g for g in grounds if g[1].kind not in ("memory", "weak_signal")]:
            step = "Make one observation that could prove it wrong before you rely on it."
            return _on_items(view, guesses, "which has not been observed", step)
        if grounds or not isinstance(event, Claim):
            return None
        return Candidate(
            mode="uncertainty-check",
            trigger=f"a claim is made with {event.confidence} confidence and no evidence",
            step="Make one observation that could prove it wrong, or state it as a guess.",
            brief="Sure without evidence again: check first.",
            refs=_grounds.refs(view, []),
            action="verify",
            until=Until.OBSERVATION,
            subject=digests.of(" ".join(terms.of(event.text))),
            immaterial=_calls_bear_out(view),
        )


def _on_items(view: View, found: list[_grounds.Ground], which: str, step: str) -> Candidate:
    key, entry = found[0]
    disproven = entry.status == "disproven"
    return Candidate(
        mode="uncertainty-check",
        trigger=f"{_grounds.subject_of(view)} rests on {_grounds.named(key)}, {which}",
        step=step,
        brief=f"Resting on {_grounds.named(key)}, {which}: check first.",
        refs=_grounds.refs(view, found),
        action="redirect" if disproven else "verify",
        confidence="high",
        until=Until.OBSERVATION,
        subject=digests.of(key),
        low_risk=not disproven and _grounds.is_harmless(view),
    )


def _calls_bear_out(view: View) -> bool:
    """A passing run is evidence that tests pass, and a write that worked is evidence of itself."""
    text, checks = view.facts.prose, view.workspace.checks
    passing = checks.passed_at > max(checks.changed_at, checks.failed_at)
    if passing and (view.facts.claims or view.facts.claims_to_be_done):
        return True
    said = set(terms.of(text))
    written = [c for c in view.window.calls if (c.writes or c.edits) and not c.failure]
    if not written or not claims.of_writes(text):
        return False
    return written[-1] is view.window.calls[-1] or any(
        not said.isdisjoint(map(terms.stem, words_of(call.approach))) for call in written
    )
