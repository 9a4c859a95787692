"""What every question is asked of.

A source blocks, and serves one question: open a new one for the next, with `with`. Only `progress`
and `interrupt` may be called from another thread.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Literal, Self

from msgspec import Struct

from inner_speech.engine import Engine, Workspace
from inner_speech.protocol import Cue, CueOutcome, Event, Offer, Outcome
from inner_speech.protocol.forgetting import Order
from inner_speech.redaction import Redactor

Kind = Literal["kafka", "local", "files"]
Task = tuple[str, str]
"""A fleet and a task's id."""
Outages = Mapping[tuple[str, int], Sequence[tuple[float, float]]]
"""From when to when each fleet had an incident with each signature."""


class Unanswerable(Exception):
    """One line for the person who asked: the cause, then the remedy."""


class Unknown(Unanswerable):
    """The source has no such task or cue."""


class NothingRead(Unanswerable):
    """All the input was refused, so even an empty answer would mislead."""


class Filter(Struct, frozen=True):
    """A time is an event's `at`, or else its arrival. The period has its start and not its end."""

    fleet: str | None = None
    rule: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def has(self, fleet: str, rule: str | None = None) -> bool:
        return self.fleet in (None, fleet) and (rule is None or self.rule in (None, rule))

    def overlaps(self, start: float | None, end: float | None = None) -> bool:
        """What has no time lies in no period."""
        if start is None:
            return not (self.since or self.until)
        return not (
            (self.since and max(start, end or start) < self.since.timestamp())
            or (self.until and start >= self.until.timestamp())
        )


class Arrival(Struct, gc=False):
    """An input of the engine, with what it takes to apply it again with the same result."""

    task: Task
    record: Event | Outcome | Offer | Order
    """An order that names an agent stands in for one of that agent's events."""
    received: float | None
    engine: Engine
    """That of the policy which was in force."""
    doubtful: bool = False
    """If it is the first of its task, earlier ones may have left retention."""
    pending: bool = False
    """The workers may not have applied it yet."""
    revision: int = 0
    state: bytes = b""
    """These two are the task's before it, where the source keeps them."""

    @property
    def may_be_cut(self) -> bool:
        """Whether its task's start may be missing, if this is the first that is left of it."""
        opens = getattr(self.record, "type", "") == "task_started"
        return self.revision > 0 or (self.doubtful and not opens)

    @property
    def time(self) -> float | None:
        at = getattr(self.record, "at", None)
        return at.timestamp() if isinstance(at, datetime) else self.received


class Source(ABC):
    kind: Kind

    def __init__(self, redactor: Redactor) -> None:
        self.redactor = redactor
        """Every answer's text has passed through it, since no producer need have used one."""
        self.notes: list[str] = []
        """What limits the answer. Show them with it."""
        self._interrupted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        pass

    def interrupt(self) -> None:
        """The question under way soon raises `Unanswerable`."""
        self._interrupted = True

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def masked(self, text: str) -> str:
        return str(self.redactor.mask(text))

    def _go_on(self) -> None:
        if self._interrupted:
            raise Unanswerable("the question was interrupted")

    @abstractmethod
    def progress(self) -> tuple[int, int]:
        """How much of the present scan is done, and its whole, in units of the source's own."""

    @abstractmethod
    def arrivals(
        self, task_id: str | None = None, since: float | None = None
    ) -> Iterator[list[Arrival]]:
        """In blocks, each task's in order. The arguments only say what may be left out."""

    @abstractmethod
    def judge(self, verdict: CueOutcome) -> None:
        """Returns once it is stored."""

    def outages(self) -> Outages:
        return {}

    def is_trimmed(self) -> bool:
        """Whether it may have cues whose events have left retention."""
        return False


class Pipeline(Source):
    """A source that also keeps what the engine decided, so that it need not be worked out anew."""

    @abstractmethod
    def stuck(self) -> Iterable[tuple[Task, Workspace]]:
        """The live tasks that are."""

    @abstractmethod
    def workspace(self, task: Task) -> Workspace:
        """An empty one, unless the task is live."""

    @abstractmethod
    def cues(self, task_id: str | None = None) -> Iterator[Cue]:
        """Sent and withheld, and each change of status after its cue."""

    @abstractmethod
    def delegated(self) -> Iterator[tuple[Task, str, int]]:
        """The id and revision of each cue that was held for the observer, whatever came of it."""

    @abstractmethod
    def outcomes(self, task_id: str | None = None) -> Iterator[Outcome]:
        """Also those that came too late for the engine, or were about a withheld cue."""

    @abstractmethod
    def engine_of(self, version: int) -> Engine:
        """That of a version of the policy."""
