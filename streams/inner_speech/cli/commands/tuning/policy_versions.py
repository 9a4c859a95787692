"""`inner-speech policy publish|show|history|rollback`"""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech.cli.commands.tuning import governing
from inner_speech.cli.commands.tuning.governing import Author, Reason, say, say_all
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    AsJson,
    Broker,
    Prefix,
    policy_text,
)
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.operations.policy.governance import Entry, Ledger


def publish(
    file: Annotated[Path, typer.Argument(metavar="POLICY", help="A whole policy file.")],
    reason: Reason,
    author: Author = None,
    parent: Annotated[
        int | None,
        typer.Option(min=0, metavar="VERSION", help="Publish only if this is the latest version."),
    ] = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Make a file the policy of every worker, with no restart.

    It is refused if someone else publishes first. Without `--parent`, it is also refused if it
    would undo a roll-out or an approved proposal.

    Example: `inner-speech policy publish policy.toml --reason "Allow deploys to staging"`
    """
    from inner_speech.operations.policy.governance import Entry

    text, seen = policy_text(file), []

    def decide(ledger: "Ledger") -> "Entry":
        seen.append(ledger)
        expected = seen[0].number if parent is None else parent
        if ledger.number != expected:
            raise CommandError(
                f"the latest version is {ledger.number}, not {expected}, so nothing was published; "
                "start again from `inner-speech policy show`"
            )
        if ledger.number and (latest := ledger.version(ledger.number)) and latest.text == text:
            return Entry()
        if parent is None:
            _refuse_to_undo(ledger, text)
        return governing.next_version(ledger, text, "publish", author, reason)

    _finish(governing.write(broker, prefix, decide), seen[-1])


def _refuse_to_undo(ledger: "Ledger", text: str) -> None:
    """A file from before a kill switch was thrown must not quietly throw it back."""
    from inner_speech.operations.policy.edits import differences
    from inner_speech.protocol import PolicyError

    files = (v for v in reversed(ledger.history.versions.values()) if v.origin == "publish")
    last_file, latest = next(files, ledger.start), ledger.version(ledger.number)
    undone = []
    with suppress(PolicyError):  # An invalid version is not in force, so there is nothing to undo.
        if latest:
            since = {each.key for each in differences(last_file.text, latest.text)}
            undone = [each for each in differences(latest.text, text) if each.key in since]
    if undone:
        say(f"Since version {last_file.version}, these were set by other means:", stderr=True)
        say_all(undone, stderr=True)
        raise CommandError(
            "the file would undo the settings above; start from `inner-speech policy show`, "
            f"or add --parent {ledger.number} if that is meant"
        )


def show(
    version: Annotated[
        int | None, typer.Argument(min=0, metavar="VERSION", help="By default, the latest.")
    ] = None,
    as_json: AsJson = False,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Print a published version as a file, to read or to edit.

    Example: `inner-speech policy show > policy.toml`
    """
    from inner_speech import wire

    ledger = governing.read(broker, prefix)
    found = governing.version_in(ledger, ledger.number if version is None else version)
    if as_json:
        display.print_json(wire.to_json(found))
        return
    state = f"version {found.version}" if ledger.number else "nothing is published"
    display.warn(f"{state}: {found.reason} ({found.author}, {governing.when(found.published_at)})")
    text = found.text
    if sys.stdout.isatty():
        text = "\n".join(display.safe(line.expandtabs()) for line in text.split("\n"))
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def history(
    as_json: AsJson = False, broker: Broker = DEFAULT_BROKER, prefix: Prefix = DEFAULT_PREFIX
) -> None:
    """List every version, oldest first: who published it, why, and what it changed.

    Example: `inner-speech policy history`
    """
    from inner_speech import wire

    ledger = governing.read(broker, prefix)
    if not (ledger.number or as_json):
        say("Nothing is published, so each worker runs on its --policy file or the defaults.")
    for version in ledger.history.versions.values():
        if as_json:
            display.print_json(wire.to_json(version))
            continue
        origin = version.proposal_id or version.origin
        published = f"{governing.when(version.published_at)}  {version.author}"
        say(f"version {version.version}  {published}  {origin}", "bold")
        say(f"  {version.reason}", "dim")
        if version.parent is not None:
            say_all(governing.changes(ledger.version(version.parent), version))
    if not ledger.version(ledger.number):
        display.warn(f"this release cannot read the latest version, {ledger.number}")


def rollback(
    version: Annotated[
        int | None,
        typer.Argument(min=0, metavar="VERSION", help="By default, the one before the latest."),
    ] = None,
    reason: Reason = "no reason given",
    author: Author = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Publish an earlier version again, as the next one. History is never rewritten.

    Version 0 is what the workers ran on before anything was published.

    Example: `inner-speech policy rollback 4 --reason "Real loops were missed"`
    """
    from inner_speech.engine import parse_policy
    from inner_speech.operations.policy.governance import Entry

    seen = []

    def decide(ledger: "Ledger") -> "Entry":
        seen.append(ledger)
        if not ledger.number:
            raise CommandError("nothing is published, so there is nothing to roll back")
        if ledger.number != seen[0].number:
            raise CommandError(
                f"version {ledger.number} has just been published, so nothing was rolled back; "
                "see `inner-speech policy history`"
            )
        earlier = (number for number in ledger.history.versions if number < ledger.number)
        number = max(earlier, default=0) if version is None else version
        text = governing.version_in(ledger, number).text
        if (latest := ledger.version(ledger.number)) and latest.text == text:
            return Entry()
        parse_policy(text)
        why = f"back to version {number}: {reason}"
        return governing.next_version(ledger, text, "rollback", author, why)

    _finish(governing.write(broker, prefix, decide), seen[-1])


def _finish(entry: "Entry", ledger: "Ledger") -> None:
    if entry.versions:
        governing.say_published(ledger, entry)
    else:
        say(f"That is version {ledger.number} already, so nothing was published.")
