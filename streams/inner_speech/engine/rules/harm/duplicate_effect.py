"""A call that sends, books or pays is about to be made again, though it already worked."""

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import UrgentRule
from inner_speech.engine.state.view import View
from inner_speech.facts import effects, quoting
from inner_speech.protocol import Action, Intent


class DuplicateEffect(UrgentRule):
    name = "duplicate-effect"
    on = ("intent", "action")
    needs = ("sent",)

    def propose(self, view: View) -> Candidate | None:
        if not (view.window.sent_at and view.facts.effect.once):
            return None
        effect, event = view.facts.effect, view.event
        assert isinstance(event, Intent | Action)
        if not event.args or (isinstance(event, Action) and view.facts.result.state != "ok"):
            return None
        if b"idempotency" in view.facts.arguments.lower():
            return None
        identity = view.facts.identity
        for call in reversed(view.window.calls):
            if call is view.call or call.failure or call.undecided or call.waited:
                continue
            # After a cancellation or a change of code, to do it again is to do something new.
            if (call.undoes or call.edits) and call.identity != identity:
                return None
            if call.identity == identity:
                return _candidate(view, effects.sender(effect), call.revision, identity)
        return None


def _candidate(view: View, approach: str, first: int, identity: int) -> Candidate:
    ran = view.call is not None
    return Candidate(
        mode="self-regulation",
        trigger=(
            f"`{approach}` has now succeeded twice with the same arguments"
            if ran
            else f"`{approach}` already succeeded with these same arguments"
        ),
        step="Check whether the effect would be there twice, and keep only what is wanted.",
        refs=quoting.events((first, view.workspace.revision)),
        action="verify",
        urgency="high",
        until=Until.RE_ENTRY,
        subject=identity,
        # The user has spoken since, and may have asked for it again.
        already_visible=view.workspace.asked_at > first,
    )
