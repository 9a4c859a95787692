"""Options that several commands share."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech import os_errors
from inner_speech.cli.errors import CommandError

if TYPE_CHECKING:
    from inner_speech.engine import Engine

DEFAULT_BROKER = "127.0.0.1:9092"
DEFAULT_PREFIX = "inner-speech"

Broker = Annotated[
    str,
    typer.Option(
        envvar="INNER_SPEECH_BROKER",
        metavar="HOST:PORT",
        help="Kafka's address, or several with commas between.",
    ),
]
Prefix = Annotated[
    str, typer.Option(envvar="INNER_SPEECH_PREFIX", help="What every topic's name starts with.")
]
PolicyFile = Annotated[
    Path | None,
    typer.Option(
        "--policy",
        envvar="INNER_SPEECH_POLICY",
        metavar="FILE",
        help="A policy file. `inner-speech policy defaults` prints one to start from.",
    ),
]
Local = Annotated[
    bool, typer.Option("--local", help="Use the record that `gateway --local` keeps.")
]
Data = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="With `--local`, the folder that holds the record. By default `INNER_SPEECH_DATA`, "
        "or `$XDG_STATE_HOME/inner-speech`, or `~/.local/state/inner-speech`.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def was_typed(context: typer.Context, option: str) -> bool:
    source = context.get_parameter_source(option)
    return source is not None and source.name == "COMMANDLINE"


def check_local(context: typer.Context, *not_with: str) -> None:
    """Refuses `--data` without `--local`, and `--local` with any of those options."""
    if not context.params["local"]:
        if context.params["data"]:
            raise CommandError("--data names the folder of the local record; add --local", 2)
        return
    for option in not_with:
        if was_typed(context, option):
            raise CommandError(f"give either --local or --{option}, not both", 2)


def checked_id(name: str | None) -> str | None:
    from inner_speech.protocol.limits import ID_CHARACTERS

    if name is not None and not 0 < len(name) <= ID_CHARACTERS:
        raise typer.BadParameter(f"give 1 to {ID_CHARACTERS} characters")
    if name is not None and name.encode(errors="replace").decode() != name:
        raise typer.BadParameter("give text in UTF-8")
    return name


Fleet = Annotated[
    str,
    typer.Option(
        envvar="INNER_SPEECH_FLEET", metavar="NAME", callback=checked_id, help="Its fleet."
    ),
]


def engine_for(policy: Path | None) -> "Engine":
    """An engine under the policy in that file, or under the default policy."""
    from inner_speech.engine import Engine, parse_policy

    return Engine() if policy is None else Engine(parse_policy(policy_text(policy)))


@cache
def _read_once(pipe: Path) -> bytes:
    return pipe.read_bytes()


def policy_text(policy: Path) -> str:
    """The valid policy in that file, as plain text however the file was saved."""
    from inner_speech.engine import PolicyError, parse_policy
    from inner_speech.engine.policy_file import text_of

    try:
        text = text_of(policy.read_bytes() if policy.is_file() else _read_once(policy))
        parse_policy(text)
        return text
    except OSError as error:
        raise CommandError(f"cannot read the policy {policy}: {os_errors.explain(error)}") from None
    except PolicyError as error:
        from inner_speech.cli.views.display import safe

        raise CommandError(safe(f"{policy}: {error}")) from None
