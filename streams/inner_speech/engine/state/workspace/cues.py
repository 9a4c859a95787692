"""The cues that a task has had, and the troubles that its rules are watching."""

from typing import Literal

from msgspec import Struct

from inner_speech.protocol.cues import Status


class CueState(Struct, array_like=True, gc=False):
    """A cue that passed the gate, kept for its cooldown and for the outcome join.

    Timers change `status` alone, and no rule or gate reads it. So the cues of a task do not depend
    on when its timers fired.
    """

    cue_id: str
    rule: str
    agent: str
    subject: int
    stage: int
    revision: int
    time: float
    attempt: int
    until: str
    watch: tuple[str, ...]
    deadline: float
    record: bytes
    status: Literal[Status, "held", "unsent"] = "proposed"
    """A status of §9, or `held` while the observer is asked, or `unsent` if nobody saw it."""
    met_at: int = 0
    """When its named condition was met."""
    answer: str = ""
    """The agent's last answer, even one that came too late to change the status."""
    answered_at: int = 0
    answered_time: float = 0.0
    accepted: bool = False
    review_condition: str = ""
    reviewed: bool = False
    delivered: bool = False
    verdict: str = ""
    """As reported."""
    withheld: str = ""
    holdout: float = 0.0
    """The percentage held out, on the cue with which the task entered the rule's trial."""
    calls: int = 0
    recurred: int = 0
    """The agent's last attempt at which the rule saw the same trouble again."""
    course: str = ""
    """What the task did next, once that is known: `recovered`, `went-on` or `unclear`."""
    inferred: bool = False
    tried: bool = False
    """The task has ended once since this cue entered it in a trial."""
    target: int = 0
    """As its candidate's. 0 is the same as any."""
    free: bool = False
    """It was a first warning, which no budget pays for."""
    holds: int = 0
    """The identity of the call that it held back, until that has run."""
    advice: str = ""
    """A model's: `asked` for, asked for in `shadow`, or `given`."""


class Trouble(Struct, array_like=True, gc=False):
    """What a rule saw one agent do to no avail, until that ends."""

    rule: str
    agent: str
    began_at: int
    time: float
    stamp: float | None
    calls: int
    tokens: int
    """These five are the task's, when the rule first saw it. The rest are of the last time."""
    trigger: str = ""
    silence: str = ""
    until: str = ""
    watch: tuple[str, ...] = ()
    attempt: int = 0
    patience: int = 0
    """It is over after this many attempts without it."""
    heard_time: float = 0.0
