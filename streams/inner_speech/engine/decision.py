"""What one step of the engine returns."""

from typing import Final, Literal

from msgspec import Struct
from msgspec.structs import astuple

from inner_speech.protocol import Cue, Feedback, Outcome, Request, Signal, Silence, Trial

Ignored = Literal["repeated-event", "repeated-outcome", "late-status", "late-offer", "moved-on"]

Dropped = Literal[
    "agent", "item", "constraint", "message", "output", "command", "condition", "mark"
]
LEFT_OUT: Final[dict[str, str]] = {
    "agent": "an agent's recent calls were forgotten",
    "item": "an item was forgotten",
    "constraint": "a constraint was forgotten",
    "message": "the middle of a message was not read",
    "output": "the middle of a check's output was not read, and its ends gave no result",
    "command": "a part of a command was not judged",
    "condition": "a tool's `failed_when` was skipped",
    "mark": "something was not remembered for a house rule",
}


class Finding(Struct, frozen=True):
    """What one rule saw in an event, and why it was withheld, if it was."""

    rule: str
    trigger: str
    withheld: Silence | None


class Recovery(Struct, frozen=True):
    """Whether a cue's trouble cleared. It is no verdict, since tasks also recover unaided."""

    rule: str
    arm: Literal["delivered", "holdout", "shadow"]
    recovered: bool


class Decision(Struct, frozen=True):
    """Everything that follows from one event, outcome or tick. The caller sends and counts it.

    An applied event has either a `cue` or a `silence`. An offer or a tick may have a cue too.
    Send `cue` before `changes`, which may already hold an answer to it.
    """

    cue: Cue | None = None
    silence: Silence | None = None
    changes: tuple[Cue, ...] = ()
    """Cues, each with its new status."""
    feedback: tuple[Feedback, ...] = ()
    delivered: tuple[Cue, ...] = ()
    """Cues whose delivery has just become known. Each is here at most once."""
    findings: tuple[Finding, ...] = ()
    failed_rules: tuple[tuple[str, str], ...] = ()
    """The name of each rule that raised and was skipped, with the type of its exception."""
    ignored: Ignored | None = None
    finished: Literal["cued", "never-cued"] | None = None
    """Set the first time that the task finishes."""
    orphaned: tuple[Outcome, ...] = ()
    """Outcomes given up on, because the task never had their cue."""
    withheld: tuple[Cue, ...] = ()
    """What would have been said, but for a holdout or a shadow."""
    trials: tuple[Trial, ...] = ()
    signal: Signal | None = None
    request: Request | None = None
    dropped: tuple[Dropped, ...] = ()
    """What was let go of, or not wholly read, to stay within the limits."""
    evict: bool = False
    """From a tick: forget the task."""
    retrials: tuple[Trial, ...] = ()
    """Those of `trials` that replace an earlier one, because the task resumed."""
    recoveries: tuple[Recovery, ...] = ()
    """Of delivered and withheld cues alike, once for each trouble, when its course is known."""
    modelled: tuple[tuple[str, str, int], ...] = ()
    """For the report's lines on models: a producer, what is counted, and how many."""

    @property
    def orphans(self) -> int:
        return len(self.orphaned)

    def __add__(self, other: "Decision") -> "Decision":
        """All that follows from both. Where each has a single value, the other's stands."""
        if self is NOTHING:
            return other
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Decision(*[a + b if type(a) is tuple else b or a for a, b in pairs])


NOTHING: Final = Decision()
QUIET: Final = Decision(silence=Silence.NO_TRIGGER)
"""The answer to most events. It is always this object."""
