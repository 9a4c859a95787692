"""What a holdout is judged by."""

from typing import Literal

from inner_speech.protocol.base import Record, Time


class Trial(Record):
    """How one task went after a rule with a holdout first had something to say in it.

    A task that resumes gives a later record with the same `cue_id`, which replaces the earlier.
    """

    cue_id: str
    task_id: str
    fleet: str
    rule: str
    arm: Literal["cued", "withheld"]
    """As assigned, whether or not the cue was ever delivered."""
    holdout: float
    """The percentage of tasks that were being withheld at the time."""
    policy_version: int = 0
    delivered: bool
    recovered: bool | None = None
    """Whether the trouble cleared in time. Absent for a rule whose cue has nothing to clear."""
    outcome: Literal["success", "failure", "unknown"]
    finished: bool
    """False for a task that went idle instead."""
    steps: int
    """The calls that the task made afterwards."""
    observed_at: Time | None = None
    model: str | None = None
    release: str | None = None
    tokens: int | None = None
    seconds: float | None = None
    """These two are of the whole task. All four are absent unless its events said."""
