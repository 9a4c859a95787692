"""The first stage of a step: the event updates the workspace, which the rules then read."""

from collections.abc import Callable
from typing import Any, Final

from inner_speech.engine.state import anchors, calls, items, plans
from inner_speech.engine.state.tracking import exchange
from inner_speech.engine.state.view import View
from inner_speech.protocol.policy import WorkspacePolicy

REDUCERS: Final[dict[str, Callable[[View, Any, WorkspacePolicy], None]]] = {
    "task_started": exchange.task_started,
    "message": exchange.message,
    "intent": calls.intent,
    "action": calls.action,
    "plan": plans.plan,
    "item": items.item,
    "phase": anchors.phase,
    "handoff": exchange.handoff,
    "waiting": anchors.waiting,
    "task_finished": anchors.task_finished,
}
