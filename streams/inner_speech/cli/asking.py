"""What the commands share that put a question to Kafka, the local record or files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final, TypeVar

import typer

from inner_speech.analysis.times import read_time
from inner_speech.cli.errors import CommandError
from inner_speech.cli.inputs import Inputs, LocalInputs, inputs_of
from inner_speech.cli.options import check_local, checked_id, engine_for, was_typed
from inner_speech.cli.views import display, masking
from inner_speech.cli.views.progress import Bar

if TYPE_CHECKING:
    from inner_speech.analysis.questions.source import Source

T = TypeVar("T")
Progress = Callable[[], AbstractContextManager[None]]

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE]...",
        show_default=False,
        help="Runs, as for `replay`. With none, and without `--local`, Kafka is read.",
    ),
]
FilesPolicy = Annotated[
    Path | None,
    typer.Option(
        "--policy", envvar="INNER_SPEECH_POLICY", metavar="FILE", help="The policy for files."
    ),
]
OnlyFleet = Annotated[
    str | None,
    typer.Option("--fleet", metavar="NAME", callback=checked_id, help="Only this fleet."),
]
OnlyRule = Annotated[
    str | None, typer.Option("--rule", metavar="NAME", callback=checked_id, help="Only this rule.")
]
Since = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="From `2026-03-01T09:00` (UTC), or `30m`, `7d` ago."),
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time.")]
Limit = Annotated[
    int | None,
    typer.Option(
        min=1, max=10**9, metavar="N", help="The most to show; in a table, 20 unless set."
    ),
]
LISTED: Final = 20


def period(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    start, end = _time("--since", since), _time("--until", until)
    if start and end and start >= end:
        raise CommandError("--since must be earlier than --until", 2)
    return start, end


def _time(option: str, text: str | None) -> datetime | None:
    try:
        return None if text is None else read_time(text)
    except ValueError as error:
        raise CommandError(f"{option} {error}", 2) from None


class Asking:
    """The source and the filter that a command's parameters name."""

    source: "Source"
    progress: Progress

    def __init__(self, context: typer.Context) -> None:
        from inner_speech.analysis.questions.source import Filter

        given = context.params
        times = period(given.get("since"), given.get("until"))
        self.only: Filter = Filter(given.get("fleet"), given.get("rule"), *times)
        check_local(context, "broker", "prefix")
        if given.get("files") and was_typed(context, "broker"):
            raise CommandError("give either files or --broker, not both", 2)
        self.inputs: Inputs | None = None
        if given.get("files") or given["local"]:
            data = given["data"] and Path(given["data"])
            self.inputs = inputs_of(context, list(given.get("files") or ()), data)
            self.source = _from_disk(self.inputs, given.get("policy"))
            self.progress = self.inputs.progress
        else:
            self.source = kafka_source(given["broker"], given["prefix"])
            self.progress = progress_of(self.source)


def progress_of(source: "Source") -> Progress:
    return Bar(source.progress, "million records").shown


def gathered(answers: Iterable[T], progress: Progress) -> Iterator[T]:
    """The bar is shown until the first, after which the work is done and the output begins."""
    rest = iter(answers)
    with progress():
        first = list(islice(rest, 1))
    return chain(first, rest)


@contextmanager
def asking(context: typer.Context, *, any_policy: bool = False) -> Iterator[Asking]:
    """Afterwards it says what limits the answer, and exits with 1 if any input was refused."""
    if not (any_policy or context.params.get("files")) and was_typed(context, "policy"):
        raise CommandError("--policy is for files; give some too, or leave it out", 2)
    asked = Asking(context)
    with answered(asked.source):
        yield asked
    if asked.inputs:
        asked.inputs.finish()


@contextmanager
def answered(source: "Source") -> Iterator[None]:
    from inner_speech.analysis.questions.source import NothingRead, Unanswerable

    try:
        with source:
            yield
    except NothingRead:
        raise typer.Exit(1) from None  # Each problem has been told.
    except Unanswerable as error:
        raise CommandError(display.safe(error)) from None
    for note in source.notes:
        display.warn(note)


def kafka_source(broker: str, prefix: str) -> "Source":
    from inner_speech.bus import BusError, Connection
    from inner_speech.operations.questions.kafka import KafkaSource

    try:
        return KafkaSource(Connection.load(broker=broker, prefix=prefix), masking.redactor())
    except BusError as error:
        raise CommandError(str(error)) from None


def _from_disk(inputs: Inputs, policy: str | None) -> "Source":
    from inner_speech.analysis.questions.files import FileSource
    from inner_speech.record.source import RecordSource

    def tell(problem: object) -> None:
        inputs.problems += 1
        with inputs.aside():
            display.warn(problem)

    if isinstance(inputs, LocalInputs):
        return RecordSource(inputs.record, masking.redactor(), tell)
    engine = engine_for(Path(policy) if policy else None)
    return FileSource(inputs.reading, engine, masking.redactor(), tell)
