"""One agent's recent calls and plan, and calls that go on in the background."""

from typing import Any, Final

from msgspec import Raw, Struct, msgpack

from inner_speech.engine.state.workspace.traces import Circling
from inner_speech.facts.edits import Edit
from inner_speech.facts.output.parts import Part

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

    def is_settled_by(self, call: Call) -> bool:
        """To send it again is right after a look, or else a cancellation or a change of code."""
        settles = not call.once if self.in_doubt else call.undoes or call.edits
        return settles and call.revision > self.revision and not call.failure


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
