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

from inner_speech.engine.state.house import HouseMemory
from inner_speech.engine.state.traces import Circling, Exchange
from inner_speech.facts.edits import Edit
from inner_speech.facts.parts import Part
from inner_speech.facts.results import Verdict
from inner_speech.protocol.cues import Status

Lead = int | float | None
"""Seconds by which a clock is ahead of the task's stamps. None until it has been heard."""


class Failure(Struct, array_like=True, gc=False):
    error: str
    """Its class."""
    size: int
    """How many things were wrong; 0 if the output did not say."""
    started_at: int
    """The call that failed, which is an earlier event if a poll brought the news."""
    edited_at: int
    """The agent's last edit before it."""
    check: str = ""
    scope: int = 0
    """The digest of what was checked, or of the file that was to be edited."""
    tests: int = 0
    """The digest of the names of the tests that failed."""
    shrank: bool = False
    """Less was wrong than the time before."""
    vague: bool = False
    """The output did not say what the error was."""
    unnamed: bool = False
    """Nor which step failed, so the call's `approach` must not be blamed."""
    inquired: bool = False
    """It only asked what the machine has."""
    of_format_1: bool = False


class Call(Struct, array_like=True, gc=False):
    """A call that ran. A digest of 0 is unknown, and unknown never equals anything."""

    revision: int
    time: int
    attempt: int
    """Calls that ran side by side share an attempt."""
    approach: str
    """The tool, or the program that did a command's work or failed, in characters safe to quote."""
    identity: int
    shell: bool = False
    reads: bool = False
    edits: bool = False
    tests: bool = False
    writes: bool = False
    once: bool = False
    undoes: bool = False
    waited: bool = False
    """The agent waited before this call, or the result says that the work is still under way."""
    undecided: bool = False
    """It neither worked nor failed: it found nothing, was stopped, or has yet to tell."""
    outline: int = 0
    """A cheap digest of the result that ignores every number."""
    result: int = 0
    """The digest of the result with its noise masked. Taken for failures and repeated calls."""
    edit: Edit | None = None
    failure: Failure | None = None


class Job(Struct, array_like=True, gc=False):
    """A call that goes on in the background."""

    agent: str
    call: Call
    steps: tuple[Part, ...]
    key: int
    """The digest of its id, once that is known."""
    log: int
    """The digest of the name of the file that it prints to."""
    edited_at: int
    in_doubt: bool = False
    """It was started beside others, and which id is whose is a guess."""
    ended: bool = False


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


class Sent(Struct, array_like=True, gc=False):
    """A call that sent, paid or created something, or may have."""

    revision: int
    gist: int
    """Equal for calls that would have the same effect, however they are worded."""
    key: int
    """The digest of its idempotency key, or 0."""
    in_doubt: bool
    """No answer came, so it may have gone through or not."""


class Window(Struct, array_like=True, gc=False):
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
    edited_at: int = 0
    sent_at: int = 0
    """The last call whose effect must not happen twice."""
    unresolved: tuple[Call, ...] = ()
    """Commands and checks that failed and have not worked since. They outlast the window."""
    announced: int = 0
    """Intents whose results have yet to come."""
    overlapping: bool = False
    """A result has come since the last intent, so the next is of a call that began before it."""
    result_at: int | float = 0
    """When the latest result came, by its event's own stamp."""
    lead: Lead = 0
    sent: tuple[Sent, ...] = ()
    circling: Circling | None = None

    @property
    def calls(self) -> list[Call]:
        calls: Any = self.stored_calls
        if type(calls) is not list:
            # A list encodes to the same bytes, so it can take the place of the raw form.
            calls = _decode_calls(calls)
            self.stored_calls = calls
        return calls  # type: ignore[no-any-return]


class Run(Struct, array_like=True, gc=False):
    """The latest run of one check over one scope."""

    check: str
    approach: str
    breadth: str
    scope: bytes
    verdict: Verdict
    started_at: int
    ended_at: int
    passes: int = 0
    hollow: Literal["", "empty", "thinned"] = ""
    """It passed with no test run, or without the tests that had failed."""
    failures: int = 0


class Change(Struct, array_like=True, gc=False):
    path: int
    revision: int


class Checks(Struct, array_like=True, gc=False):
    """What the task's calls can vouch for. Agents share it, as they share the files."""

    changed_at: int = 0
    passed_at: int = 0
    failed_at: int = 0
    """These two are of tests, whichever."""
    ran_at: int = 0
    """A program ran cleanly that may have been the agent's own check."""
    runs: tuple[Run, ...] = ()
    changes: tuple[Change, ...] = ()
    """The edits since something began to fail."""
    thinned_at: int = 0
    """While tests were failing, an edit told their runner to pass over some."""
    doubted_at: int = 0
    """A program that is no known runner said that checks failed, and none has run clean since."""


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
    leave: Literal["", "given", "used"] = ""
    """For one that holds unless the user asks. Leave ends once it is used and the user speaks."""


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


class Spent(Struct, array_like=True, gc=False):
    """Only of a task whose events say any of this."""

    model: str = ""
    release: str = ""
    tokens: int = 0
    seconds: float = 0.0


class Workspace(Struct, array_like=True, gc=False):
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
    jobs: tuple[Job, ...] = ()
    period_began: float = 0.0
    period_cues: int = 0
    """The cues since then, for the ceiling."""
    kafka_lead: Lead = 0
    """Of the clock that times the events which have no `at`."""
    question: bytes = b""
    """Digests of the words of a question to the user that has yet to be answered."""
    troubles: tuple[Trouble, ...] = ()
    spent: Spent | None = None
    house: HouseMemory | None = None
    exchange: Exchange = field(default_factory=Exchange)
