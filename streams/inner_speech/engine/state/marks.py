"""What a task's state holds, for telling which rules are worth asking."""

from typing import Final

from inner_speech.engine.state.view import View

MARKS: Final = (
    "items",
    "constraints",
    "criteria",
    "agents",
    "plan",
    "sent",
    "failure",
    "edit",
    "result",
)
"""The last three are of the call that the event reports."""


def absent(view: View) -> tuple[bool, ...]:
    """For each of `MARKS`, whether it is missing."""
    workspace, window, call = view.workspace, view.window, view.call
    return (
        not workspace.items,
        not workspace.constraints,
        not workspace.goal_terms,
        len(workspace.windows) < 2,
        window.plan is None,
        not window.sent_at,
        call is None or call.failure is None,
        call is None or not call.edits,
        call is None or not call.result,
    )
