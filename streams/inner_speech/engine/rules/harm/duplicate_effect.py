"""A call that sends, books or pays is about to be made again, though it worked, or may have."""

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import UrgentRule
from inner_speech.engine.state.view import View
from inner_speech.facts import effects, quoting
from inner_speech.facts.hazards import sendings
from inner_speech.protocol import Action, Intent

_CHECK = "Check whether the effect would be there twice, and keep only what is wanted."


class DuplicateEffect(UrgentRule):
    name = "duplicate-effect"
    on = ("intent", "action")
    needs = ("sent",)

    def propose(self, view: View) -> Candidate | None:
        event = view.facts.event
        assert isinstance(event, Intent | Action)
        if not (view.window.sent_at and event.args) or view.facts.effect.reads:
            return None
        if isinstance(event, Action) and view.facts.result.state != "ok":
            return None
        return _again(view) or _alike(view, event)


def _again(view: View) -> Candidate | None:
    effect = view.facts.effect
    if effect.once and b"idempotency" not in view.facts.arguments.lower():
        identity = view.facts.identity
        for call in reversed(view.window.calls):
            if call is view.call or call.failure or call.undecided or call.waited:
                continue
            # After a cancellation or a change of code, to do it again is to do something new.
            if (call.undoes or call.edits) and call.identity != identity:
                return None
            if call.identity == identity:
                who = effects.sender(effect)
                seen = (
                    f"`{who}` has now succeeded twice with the same arguments"
                    if view.call
                    else f"`{who}` already succeeded with these same arguments"
                )
                return _candidate(view, seen, _CHECK, call.revision, identity)
    return None


def _alike(view: View, event: Intent | Action) -> Candidate | None:
    """The same thing in other words, or under a new key after a call that got no answer."""
    window, effect, now = view.window, view.facts.effect, view.workspace.revision
    if not window.sent or effect.edits or (effect.script and not effect.once):
        return None
    sending = sendings.read(event.tool, event.args, effect)
    if sending is None:
        return None
    gists = (sending.gist, sending.loose)
    before = [s for s in window.sent if s.gist == gists[s.in_doubt] and s.revision != now]
    if not before or (sending.key and sending.key == before[-1].key):
        return None
    first, who = before[-1], effects.sender(effect)
    if any(first.is_settled_by(call) for call in window.calls if call.revision < now):
        return None
    if first.in_doubt:
        key = "has a new idempotency key" if sending.key else "has no idempotency key"
        seen = f"an earlier `{who}` got no answer and may have gone through, and this one {key}"
        step = "Look up whether the first took effect" + (
            ", and undo one if both did." if view.call else " before sending it again."
        )
        return _candidate(view, seen, step, first.revision, sending.loose)
    if not sending.title and (sending.key or not effect.once):
        return None
    same = f"the same {sending.title}" if sending.title else "nearly the same arguments"
    seen = f"`{who}` {'has now succeeded twice' if view.call else 'already succeeded'} with {same}"
    return _candidate(view, seen, _CHECK, first.revision, sending.gist)


def _candidate(view: View, seen: str, step: str, first: int, subject: int) -> Candidate:
    return Candidate(
        mode="self-regulation",
        trigger=seen,
        step=step,
        refs=quoting.events((first, view.workspace.revision)),
        action="verify",
        urgency="high",
        until=Until.RE_ENTRY,
        subject=subject,
        # The user has spoken since, and may have asked for it again.
        already_visible=view.workspace.asked_at > first,
    )
