"""What the user has allowed: by asking for it, or by saying yes to a question."""

from typing import Final

from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Workspace
from inner_speech.facts import digests, hazards, prohibitions, terms

QUESTION_CHARACTERS: Final = 400
_REQUEST_BYTES: Final = 320
_ASKED: Final = digests.pack("?")
"""Opens the record of a question, which may have no word worth keeping."""


def lift(workspace: Workspace, text: str) -> None:
    # The first message often only repeats the goal.
    workspace.constraints = tuple(
        kept
        for kept in workspace.constraints
        if not prohibitions.lifts(text, kept.text, later=workspace.revision > kept.revision + 1)
    )


def asked(workspace: Workspace, question: str) -> None:
    """Keeps what a yes would allow: the question's words, and the limits that it is about."""
    about = [
        kept.text for kept in workspace.constraints if prohibitions.raises(question, kept.text)
    ]
    words = f"{question} {prohibitions.gloss(question)}"
    drastic = terms.of(words) if hazards.is_drastic(words) else []
    kept = workspace.request or about or drastic
    workspace.question = _ASKED + digests.pack([*about, *drastic]) if kept else b""


def note(workspace: Workspace, text: str, chosen: bool = False) -> None:
    """Notes what the user's words allow. A `chosen` option that is itself drastic is a yes."""
    question, workspace.question = workspace.question, b""
    request = hazards.request_in(text, prohibitions.gloss(text))
    agreed = bool(question) and prohibitions.is_yes(text)
    if question and not prohibitions.is_no(text):
        # To answer a question is not to withdraw the request that led to it.
        agreed |= chosen and bool(request)
        request = (workspace.request + request + question * agreed)[-_REQUEST_BYTES:]
    workspace.request = request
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
