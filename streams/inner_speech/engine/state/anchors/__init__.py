"""What the task is for, what bounds it, and what it may do all the same."""

from inner_speech.engine.state.anchors.consequences import action
from inner_speech.engine.state.anchors.goal import (
    message,
    phase,
    task_finished,
    task_started,
    waiting,
)

__all__ = ["action", "message", "phase", "task_finished", "task_started", "waiting"]
