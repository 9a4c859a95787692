"""What an event and its task's state hold, for telling which rules are worth asking."""

from collections.abc import Callable
from typing import Any, Final

from inner_speech.engine.state.view import View

_OF_TASKS: Final = ("items", "constraints", "sent", "commit", "final", "sign")
MARKS: Final = {
    "intent": _OF_TASKS,
    "action": (*_OF_TASKS, "criteria", "agents", "plan", "failure", "edit", "result", "remark"),
    "message": ("user", "remark", "trouble", "final", "sign"),
}
"""By type of event. Any other type is rare, and all its rules are asked."""


def _of_intent(view: View) -> tuple[bool, ...]:
    workspace = view.workspace
    return (
        not workspace.items,
        not workspace.constraints,
        not view.window.sent_at,
        not workspace.exchange.commit_failed_at,
        not view.facts.finishes,
        view.sign is None,
    )


def _of_action(view: View) -> tuple[bool, ...]:
    workspace, window, call = view.workspace, view.window, view.call
    finishes = view.facts.finishes
    return (
        not workspace.items,
        not workspace.constraints,
        not window.sent_at,
        not workspace.exchange.commit_failed_at,
        call is None or call.shell or not finishes,
        view.sign is None,
        not workspace.goal_terms,
        len(workspace.windows) < 2,
        window.plan is None,
        call is None or call.failure is None,
        call is None or not call.edits,
        call is None or not call.result,
        not finishes,
    )


def _of_message(view: View) -> tuple[bool, ...]:
    message: Any = view.event
    if message.role == "user":
        return False, True, True, True, view.sign is None
    unremarkable = not view.facts.topics
    return True, unremarkable, not view.window.failed_last, not message.final, view.sign is None


ABSENT: Final[dict[str, Callable[[View], tuple[bool, ...]]]] = {
    "intent": _of_intent,
    "action": _of_action,
    "message": _of_message,
}
"""For each of an event's `MARKS`, whether it is missing."""
