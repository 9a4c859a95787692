"""What a rule is shown."""

from typing import Literal

from msgspec import Struct

from inner_speech.engine.state.workspace import Constraint, Workspace
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.engine.state.workspace.traces import Sign
from inner_speech.engine.state.workspace.window import Call, Window
from inner_speech.facts.interpretation import Facts
from inner_speech.protocol import Event


class Standing(Struct, gc=False):
    """Where one agent of a task stands. It is all that the gate needs."""

    workspace: Workspace
    agent: str
    window: Window


class View(Standing, gc=False):
    """One event, and the workspace after it was observed. Rules read this and write nothing."""

    event: Event
    stamp: float | None
    """The event's time in epoch seconds, if it has one."""
    facts: Facts
    call: Call | None = None
    """For an action that was an attempt at something: the last of `window.calls`."""
    dropped: (
        Literal["agent", "item", "constraint", "message", "output", "condition", "mark"] | None
    ) = None
    """What was let go of to make room for this event, or was not wholly read."""
    new_goal: bool = False
    """The event replaces the task's goal with another."""
    left_phase: str | None = None
    """For a phase that differs from the one before: the name of that one, which may be empty."""
    sign: Sign | None = None

    def constraints(self) -> list[Constraint]:
        """Those that bind this agent."""
        return [each for each in self.workspace.constraints if each.agent in ("", self.agent)]

    def last_cue(self, rule: str) -> CueState | None:
        """The latest cue that this rule gave this agent."""
        for cue in reversed(self.workspace.cues):
            if cue.rule == rule and cue.agent == self.agent:
                return cue
        return None
