"""What the commands that read and change the published policy share."""

from collections.abc import Callable, Coroutine, Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any, Final, TypeVar

import typer

from inner_speech.cli import on_kafka
from inner_speech.cli.errors import CommandError
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.bus import Connection
    from inner_speech.operations.policy.governance import Entry, Ledger
    from inner_speech.protocol import PolicyVersion
    from inner_speech.protocol.policy_versions import Origin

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


def name_of(author: str | None) -> str:
    import getpass

    try:
        return author or getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def read(broker: str, prefix: str, *, proposals: bool = False) -> "Ledger":
    from inner_speech.operations.policy.governance import read_ledger

    return _on_kafka(broker, prefix, lambda on: read_ledger(on, proposals=proposals))


def write(
    broker: str, prefix: str, decide: Callable[["Ledger"], "Entry"], *, proposals: bool = False
) -> "Entry":
    from inner_speech.operations.policy import governance

    return _on_kafka(broker, prefix, lambda on: governance.write(on, decide, proposals=proposals))


def _on_kafka(broker: str, prefix: str, act: Callable[["Connection"], Coroutine[Any, Any, T]]) -> T:
    from inner_speech.protocol import PolicyError

    try:
        return on_kafka.run(broker, prefix, act)
    except PolicyError as error:
        raise CommandError(display.safe(error)) from None


def version_in(ledger: "Ledger", number: int) -> "PolicyVersion":
    if found := ledger.version(number):
        return found
    if number <= ledger.number:
        raise CommandError(f"this release cannot read version {number}; use a later one")
    raise CommandError(f"there is no version {number}; the latest is {ledger.number}")


def latest_text(ledger: "Ledger") -> str:
    """The latest version, which must be valid here for an edit to start from it."""
    from inner_speech.engine import PolicyError, parse_policy

    text = version_in(ledger, ledger.number).text
    try:
        parse_policy(text)
    except PolicyError as error:
        raise PolicyError(
            f"version {ledger.number} is invalid here ({error}); use the release and rules that "
            "the workers have, or go back with `inner-speech policy rollback`"
        ) from None
    return text


def next_version(
    ledger: "Ledger", text: str, origin: "Origin", author: str | None, reason: str
) -> "Entry":
    """The first version brings version 0 with it, so that there is always a way back."""
    from inner_speech.operations.policy.governance import Entry
    from inner_speech.protocol import PolicyVersion

    version = PolicyVersion(
        version=ledger.number + 1,
        parent=ledger.number,
        origin=origin,
        author=name_of(author),
        reason=reason,
        published_at=datetime.now(UTC),
        text=text,
    )
    return Entry([version] if ledger.history.latest >= 0 else [ledger.start, version])


def changes(before: "PolicyVersion | None", after: "PolicyVersion") -> list[str]:
    from inner_speech.operations.policy.edits import differences
    from inner_speech.protocol import PolicyError

    if before is None:
        return ["(its parent cannot be read)"]
    try:
        return [str(each) for each in differences(before.text, after.text)]
    except PolicyError as error:
        return [f"(cannot be compared here: {error})"]


say = display.say


def say_all(lines: Iterable[object], *, stderr: bool = False, limit: int | None = _LISTED) -> None:
    listed = list(lines)
    for line in listed[:limit]:
        say(f"  {line}", stderr=stderr)
    if limit and len(listed) > limit:
        say(f"  and {len(listed) - limit:,} more", stderr=stderr)


def say_published(ledger: "Ledger", entry: "Entry") -> None:
    version = entry.versions[-1]
    say(f"Published version {version.version}. Workers follow it within seconds.", "bold")
    say_all(changes(ledger.version(version.parent or 0), version) or ["no setting has changed"])
    if len(entry.versions) > 1:
        start = entry.versions[0]
        say(f"Version 0, which it follows, is {start.reason}, from {start.author}.", "dim")
    say(f"To undo it: inner-speech policy rollback {version.parent}", "dim")


def when(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC" if time else "at an unknown time"
