"""One loop may fit several rules, and is worth one cue."""

from typing import Final

from inner_speech.engine.state.view import View

_OF_LOOPS: Final = ("duplicate-effect", "edit-undo", "unchanged-loop", "nothing-new", "empty-talk")


def is_told(view: View, since: int, but: str = "") -> bool:
    """Whether the agent has been told of a loop since that event, by any rule `but` one."""
    return any(
        cue.revision >= since and cue.agent == view.agent and cue.withheld != "shadow"
        for cue in view.workspace.cues
        if cue.rule in _OF_LOOPS and cue.rule != but
    )
