"""`inner-speech policy publish|show|history|rollback`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from inner_speech.cli.commands.tuning import governing
from inner_speech.cli.commands.tuning.governing import Author, Reason, say, say_all
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    AsJson,
    Broker,
    Prefix,
    policy_text,
)
from inner_speech.cli.views import display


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
    would undo a roll-out or an approved proposal. The exit status is 1 unless every running worker
    takes it.

    Example: `inner-speech policy publish policy.toml --reason "Allow deploys to staging"`
    """
    from inner_speech.operations.policy import changes

    text = policy_text(file)
    governing.change(broker, prefix, lambda on: changes.publish(on, text, reason, author, parent))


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
    from inner_speech.operations.policy.changes import version_in

    ledger = governing.read(broker, prefix)
    with governing.explained():
        found = version_in(ledger, ledger.number if version is None else version)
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
    from inner_speech.operations.policy.changes import changes_in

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
            say_all(changes_in(ledger, version))
    if not ledger.version(ledger.number):
        display.warn(f"this release cannot read the latest version, {ledger.number}")


def rollback(
    version: Annotated[
        int | None,
        typer.Argument(min=0, metavar="VERSION", help="By default, one further back each time."),
    ] = None,
    reason: Reason = "no reason given",
    author: Author = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Publish an earlier version again, as the next one. History is never rewritten.

    Version 0 is what the workers ran on before anything was published.

    Example: `inner-speech policy rollback --reason "Real loops were missed"`
    """
    from inner_speech.operations.policy import changes

    governing.change(broker, prefix, lambda on: changes.roll_back(on, reason, author, version))
