"""What the commands that read and change the published policy share."""

from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Final, TypeVar

import typer

from inner_speech.cli import on_kafka
from inner_speech.cli.errors import CommandError
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.bus import Connection
    from inner_speech.operations.answers import PolicyAnswers
    from inner_speech.operations.policy.changes import PolicyChange
    from inner_speech.operations.policy.governance import Ledger

T = TypeVar("T")

NOTE_CHARACTERS: Final = 2_000
_LISTED: Final = 40


def checked_note(text: str | None) -> str | None:
    if text is None:
        return None
    if not text.strip() or len(text) > NOTE_CHARACTERS:
        raise typer.BadParameter(f"give some text, of at most {NOTE_CHARACTERS:,} characters")
    return text.strip().encode(errors="backslashreplace").decode()


Reason = Annotated[
    str, typer.Option(metavar="TEXT", callback=checked_note, help="Why. It is kept for ever.")
]
Author = Annotated[
    str | None,
    typer.Option(
        envvar="INNER_SPEECH_AUTHOR",
        metavar="NAME",
        callback=checked_note,
        help="Who is deciding; by default your login name.",
    ),
]


@contextmanager
def explained() -> Iterator[None]:
    from inner_speech.operations.policy.changes import PolicyConflict
    from inner_speech.protocol import PolicyError

    try:
        yield
    except PolicyError as error:
        if isinstance(error, PolicyConflict):
            say(error.details[0], stderr=True)
            say_all(error.details[1:], stderr=True, limit=None)
        raise CommandError(display.safe(error)) from None


def run(broker: str, prefix: str, act: Callable[["Connection"], Coroutine[Any, Any, T]]) -> T:
    with explained():
        return on_kafka.run(broker, prefix, act)


def read(broker: str, prefix: str, *, proposals: bool = False) -> "Ledger":
    from inner_speech.operations.policy.governance import read_ledger

    return run(broker, prefix, lambda on: read_ledger(on, proposals=proposals))


def change(
    broker: str, prefix: str, act: Callable[["Connection"], Coroutine[Any, Any, "PolicyChange"]]
) -> "PolicyChange":
    """Makes it, and says what came of it."""
    from inner_speech.operations.policy.changes import NotInForce

    try:
        made = run(broker, prefix, act)
    except NotInForce as error:
        _say_published(error.change)
        raise CommandError(display.safe(error)) from None
    _say_published(made)
    say_answers(made.answers, broker, prefix)
    for refusal in made.answers.refusals():
        display.warn(f"the order holds everywhere, although {refusal}")
    return made


say = display.say


def say_all(lines: Iterable[object], *, stderr: bool = False, limit: int | None = _LISTED) -> None:
    listed = list(lines)
    for line in listed[:limit]:
        say(f"  {line}", stderr=stderr)
    if limit and len(listed) > limit:
        say(f"  and {len(listed) - limit:,} more", stderr=stderr)


def say_answers(answers: "PolicyAnswers", broker: str, prefix: str) -> None:
    if not answers.workers:
        # A switch that is thrown under a mistyped prefix, or on another Kafka, stops nothing.
        say(f"No worker is running with the prefix {prefix} at {broker}.", "bold")
        say("Each reads the policy as it starts. If some do run, check --prefix and --broker.")
    elif following := len(answers.following):
        say(f"Accepted by {following:,} of {display.counted(answers.workers, 'running worker')}.")


def _say_published(made: "PolicyChange") -> None:
    from inner_speech.operations.policy.changes import changes_in
    from inner_speech.operations.policy.rollbacks import stopped_short

    if not made.entry.versions:
        say(f"That is version {made.ledger.number} already, so nothing was published.")
        return
    *start, version = made.entry.versions
    if version.proposal_id:
        say(f"Approved {version.proposal_id}.")
    say(f"Published version {version.version}.", "bold")
    say_all(changes_in(made.ledger, version) or ["no setting has changed"])
    if stopped_short(version):
        say("What was set to off or shadow since then stays so. To lift that, roll back again.")
    for zero in start:
        say(f"Version 0, which it follows, is {zero.reason}, from {zero.author}.", "dim")
    say(f"To undo it: inner-speech policy rollback {version.parent}", "dim")


def when(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC" if time else "at an unknown time"
