"""What the user has allowed: by asking for it, or by saying yes to a question."""

from typing import Final

from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Workspace
from inner_speech.facts import digests, hazards, prohibitions

QUESTION_CHARACTERS: Final = 400
_ASKED: Final = digests.pack("?")
"""Opens the record of a question, which may have no word worth keeping."""
_FEW_LIMITS: Final = 2
"""Among more, "go ahead and use it" is about none in particular."""


def lift(workspace: Workspace, text: str) -> None:
    # The first message often only repeats the goal.
    workspace.constraints = tuple(
        kept
        for kept in workspace.constraints
        if not prohibitions.lifts(text, kept.text, later=workspace.revision > kept.revision + 1)
    )
    _waive(workspace, text)


def _waive(workspace: Workspace, text: str) -> None:
    """Words that may or may not end a limit give leave, which lasts until it is used."""
    earlier = [kept for kept in workspace.constraints if workspace.revision > kept.revision + 1]
    fresh = [kept for kept in earlier if kept.revision >= workspace.asked_at - 1]
    are_few = len(earlier) <= _FEW_LIMITS
    for kept in earlier:
        is_at_issue = digests.has(workspace.question, kept.text) or (
            len(fresh) <= _FEW_LIMITS and kept in fresh
        )
        if prohibitions.relents(text, kept.text, is_one_of_few=are_few, is_at_issue=is_at_issue):
            kept.leave = "given"
        elif kept.leave != "given":
            kept.leave = "assumed" if prohibitions.may_relent(text, kept.text) else ""


def asked(workspace: Workspace, question: str) -> None:
    """Keeps what a yes would allow: what the question offers, and the limits that it is about."""
    about = [
        kept.text for kept in workspace.constraints if prohibitions.raises(question, kept.text)
    ]
    gloss = prohibitions.gloss(question)
    workspace.offered = hazards.offered_in(question, gloss, is_pending=bool(workspace.request))
    workspace.question = _ASKED + digests.pack(about) if about or workspace.offered else b""


def note(workspace: Workspace, text: str, chosen: bool = False) -> None:
    """Notes what the user's words allow. A `chosen` option that is itself drastic is a yes."""
    question, offered = workspace.question, workspace.offered
    # To ask about an offer is to leave it open.
    stands = offered if text.rstrip().endswith("?") else b""
    workspace.question, workspace.offered = _ASKED * bool(stands), stands
    gloss = prohibitions.gloss(text)
    agreed = bool(question) and prohibitions.is_yes(text)
    if question:
        refused = prohibitions.is_no(text)
        agreed |= chosen and not refused and bool(hazards.request_in(text, gloss))
        agrees = False if refused else agreed or None
        request = hazards.after_answer(workspace.request, offered, text, gloss, agrees)
    else:
        request = hazards.request_in(text, gloss)
        if workspace.request and not request and prohibitions.is_yes(text):
            request = workspace.request  # "Go ahead" withdraws nothing.
    workspace.request = request
    if any(cue.holds for cue in workspace.cues) and prohibitions.is_no(text):
        for cue in workspace.cues:
            cue.holds = 0  # The call that was held must not go ahead at its next try.
    for kept in workspace.constraints:
        if (agreed and digests.has(question, kept.text)) or prohibitions.asks_for(text, kept.text):
            kept.leave = "given"
        elif kept.leave == "used":
            kept.leave = ""


def answered(view: View, question: str, answer: str) -> None:
    """The user has answered through a tool for asking."""
    workspace = view.workspace
    asked(workspace, question[-QUESTION_CHARACTERS:])
    lift(workspace, answer)
    note(workspace, answer, chosen=True)
    if prohibitions.is_yes(answer):
        view.window.sent, view.window.sent_at = (), 0
