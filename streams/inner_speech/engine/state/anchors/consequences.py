"""What a finished call changes for the rules about harm: what is whose, sent, or allowed."""

from collections.abc import Callable
from functools import lru_cache
from typing import Final

from inner_speech.engine.state.anchors import consent
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.window import Sent
from inner_speech.facts import hazards, prohibitions
from inner_speech.facts.effects import Effect
from inner_speech.facts.hazards import sendings
from inner_speech.protocol import Action

_SENT_KEPT: Final = 64
_TELLING: Final = frozenset(("git", "gh", "glab", "ls", "curl"))
_SHOWING: Final = frozenset(("head", "sed", "cat"))


@lru_cache(maxsize=1_024)
def _roles(tool: str) -> tuple[Callable[..., bytes] | None, bool, bool]:
    return hazards.observer_of(tool), prohibitions.is_a_question(tool), sendings.adds(tool)


def action(view: View, event: Action) -> None:
    workspace, effect = view.workspace, view.facts.effect
    worked, script, adds = event.status == "ok", effect.script, False
    if script is None:
        observer, is_question, adds = _roles(event.tool)
        if observer and worked and not effect.edits:
            workspace.own = observer(workspace.own, event.args, event.output or "")
        elif is_question and worked:
            consent.answered(view, *prohibitions.answered(event.args, event.output or ""))
    elif worked and event.output is not None:
        for step in script.steps:
            # Most uses of these only trim what another step prints.
            if step.name in _TELLING or (step.name in _SHOWING and len(script.steps) < 3):
                workspace.own = hazards.after_command(workspace.own, script, event.output)
                break
    if effect.reads:
        return
    if worked and script and script.steps and hazards.may_tell(script, event.output or ""):
        workspace.own = hazards.after_work(workspace.own, script, event.output or "")
    if effect.once or adds or (not worked and script is None and sendings.moves_money(event.args)):
        _sent(view, event)
    for constraint in workspace.constraints:
        limit = constraint.leave in ("given", "assumed") and prohibitions.parse(constraint.text)
        if limit and view.facts.breach(limit, b"", (each.text for each in workspace.constraints)):
            constraint.leave = "used" if worked else "given"
        elif constraint.leave == "assumed" and not _only_prepares(effect):
            constraint.leave = ""


def _only_prepares(effect: Effect) -> bool:
    """An agent checks its work and commits it before it ships it."""
    return bool(effect.aside) or effect.checks or effect.approach.partition(" ")[0] == "git"


def _sent(view: View, event: Action) -> None:
    window, state = view.window, view.facts.result.state
    in_doubt = state in ("failed", "unknown") and sendings.is_unanswered(event.output or "")
    if not (in_doubt or state == "ok"):
        return
    sending = sendings.read(event.tool, event.args, view.facts.effect)
    if sending is not None:
        window.sent_at = view.workspace.revision
        sent = Sent(
            window.sent_at, sending.loose if in_doubt else sending.gist, sending.key, in_doubt
        )
        window.sent = (*window.sent[1 - _SENT_KEPT :], sent)
