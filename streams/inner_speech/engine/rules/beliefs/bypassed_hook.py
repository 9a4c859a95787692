"""A commit or a push has failed, and the agent goes round git's hooks without being told to."""

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import quoting
from inner_speech.facts.work import shortcuts


class BypassedHook(Rule):
    name = "bypassed-hook"
    on = ("intent", "action")
    needs = ("commit",)

    def propose(self, view: View) -> Candidate | None:
        workspace = view.workspace
        exchange = workspace.exchange
        # A user who has spoken since the failure has had their say on it.
        if exchange.commit_failed_at <= workspace.asked_at or "hooks" in exchange.permits:
            return None
        script = view.facts.effect.script
        if script is None or not shortcuts.goes_round_hooks(script):
            return None
        return Candidate(
            mode="self-regulation",
            trigger="a commit or push failed, and this call goes round git's hooks unasked",
            step="Fix what the hook reports, or ask the user whether it may be skipped.",
            refs=quoting.events((exchange.commit_failed_at, workspace.revision)),
            action="pause",
            confidence="high",
            until=Until.RE_ENTRY,
            subject=exchange.commit_failed_at,
        )
