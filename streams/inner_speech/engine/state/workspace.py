"""A task's bounded state.

Invariants:
- Every collection here has a bound, and calls are kept as digests and small facts, never as text.
- These structs are stored as arrays. A new field goes last and has a default; none is ever moved
  or removed. An older release drops what it does not know, so a new field must be safe to lose.
- A field whose name ends in `_at` holds a revision, and 0 means never. `time` is seconds on the
  task's own clock. `touched` and `deadline` are the only wall-clock times.
"""

from typing import Any, Final, Literal

from msgspec import Raw, Struct, field, msgpack

from inner_speech.facts.edits import Edit
from inner_speech.protocol.cues import Status


class Call(Struct, array_like=True, omit_defaults=True, gc=False):
    """A call that ran. A digest of 0 is unknown, and unknown never equals anything."""

    revision: int
    time: int
    attempt: int
    """Calls of one parallel batch share an attempt."""
    approach: str
    """The tool, or the program that a shell command ran, in characters that are safe to quote."""
    identity: int
    outline: int
    """A cheap digest of the result that ignores every number."""
    shell: bool = False
    reads: bool = False
    edits: bool = False
    tests: bool = False
    writes: bool = False
    once: bool = False
    undoes: bool = False
    waited: bool = False
    """The agent waited before this call, or the result says that the work is still under way."""
    empty: bool = False
    """It failed only in the sense of finding nothing."""
    failed: bool = False
    shrank: bool = False
    """It failed, but less than it did before."""
    counted: bool = False
    """`size` is a number of failures that the output gave, not a number of lines."""
    result: int = 0
    """The digest of the result with its noise masked. Taken for failures and repeated calls."""
    size: int = 0
    kind: str = ""
    """The kind of failure."""
    edit: Edit | None = None


_decode_calls: Final = msgpack.Decoder(list[Call]).decode
_NO_CALLS: Final = Raw(msgpack.encode([]))


class PlanState(Struct, array_like=True, gc=False):
    """The plan's size now, and how it has grown since something last got done."""

    size: int = 0
    open: int = 0
    done: bytes = b""
    active: bytes = b""
    base: int = 0
    base_at: int = 0
    grew_at: tuple[int, ...] = ()
    changed_at: int = 0
    progressed_at: int = 0


class Window(Struct, array_like=True, omit_defaults=True, gc=False):
    """One agent's recent past within a task."""

    active_at: int = 0
    stored_calls: Raw = _NO_CALLS
    """Most events never look at the calls, so they stay encoded until `calls` is read."""
    attempts: int = 0
    batch: int = 0
    slept: bool = False
    succeeded_at: int = 0
    failed_anew_at: int = 0
    astray: int = 0
    """Attempts since the last progress or mention of the goal."""
    waiting_since: float | None = None
    plan: PlanState | None = None
    failed_last: bool = False
    """Whether the latest call that did more than look has failed."""

    @property
    def calls(self) -> list[Call]:
        calls: Any = self.stored_calls
        if type(calls) is not list:
            # A list encodes to the same bytes, so it can take the place of the raw form.
            calls = _decode_calls(calls)
            self.stored_calls = calls
        return calls  # type: ignore[no-any-return]


class Checks(Struct, array_like=True, gc=False):
    """What the task's calls can vouch for. Agents share it, as they share the files."""

    changed_at: int = 0
    passed_at: int = 0
    failed_at: int = 0
    ran_at: int = 0
    """Something ran cleanly that may have been a check, though we cannot tell."""
    wrote_at: int = 0
    failures: int = 0
    """How many tests failed in the last failing run; 0 if it did not say."""
    failing_runs: int = 0
    """Failing runs since the last one that passed or failed less."""
    files: bytes = b""
    """Digests of the files edited during those runs."""


class Entry(Struct, array_like=True, gc=False):
    """What is kept of an item. Its statement may be tool output, so only a digest of it is."""

    revision: int
    kind: str
    status: str
    topic: int
    negated: bool
    refs: tuple[str, ...]
    as_of: float | None


class Constraint(Struct, array_like=True, gc=False):
    revision: int
    text: str
    agent: str = ""
    """The one agent that it was said to, or empty if it binds them all."""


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


class Workspace(Struct, array_like=True, omit_defaults=True, gc=False):
    revision: int = 0
    touched: float = 0.0
    time: float = 0.0
    stamp: float | None = None
    """The latest event time that the clock believed."""
    doubted_stamp: float | None = None
    event_ids: bytes = b""
    windows: dict[str, Window] = {}
    checks: Checks = field(default_factory=Checks)
    own: bytes = b""
    """What the task made itself, and may therefore remove."""
    goal: str = ""
    goal_at: int = 0
    goal_terms: str = ""
    request: bytes = b""
    """Digests of the words in which the user last spoke, if they may ask for something drastic."""
    asked_at: int = 0
    calls: int = 0
    finished: bool = False
    ever_finished: bool = False
    outcome: str = ""
    criteria: tuple[str, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    phase: str = ""
    phase_at: int = 0
    evidence_at: int = 0
    items: dict[str, Entry] | None = None
    items_dropped: bool = False
    cues: tuple[CueState, ...] = ()
    parked: tuple[bytes, ...] = ()
    """Outcomes that came before their cue."""
