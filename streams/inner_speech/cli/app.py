"""Gathers the commands. Each lives in its own module, which is imported only when needed."""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, NoReturn

import typer

PROGRAM = "inner-speech"
COMPLETION_VARIABLE = "_INNER_SPEECH_COMPLETE"
"""Set by the shell, when it asks for completions."""

# A command's module has `command`: a function, or a `typer.Typer` if it has subcommands.
COMMANDS = {
    "demo": "trying",
    "connect": "connecting",
    "replay": "trying",
    "explain": "trying",
    "evaluate": "trying",
    "rehearse": "trying",
    "policy": "tuning",
    "tools": "tuning",
    "rollout": "tuning",
    "proposals": "tuning",
    "checklist": "trying",
    "kafka": "trying",
    "topics": "running",
    "doctor": "watching",
    "worker": "running",
    "publish": "connecting",
    "tail": "watching",
    "report": "watching",
    "stuck": "asking",
    "troubles": "asking",
    "backtest": "asking",
    "review": "asking",
    "judge": "asking",
    "export": "asking",
    "gateway": "connecting",
    "hooks": "connecting",
    "mcp": "connecting",
    "reflect": "running",
    "whisper": "connecting",
    "notes": "watching",
    "inspect": "watching",
    "dead-letters": "watching",
    "forget": "running",
    "simulate": "trying",
    "probe": "watching",
    "unpack": "running",
    "completion": "connecting",
}
"""Each with its package in `commands`."""


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"inner-speech {version('inner-speech')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Short, sourced, advisory cues for fleets of AI agents. Start with `inner-speech demo`."""


def build(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    if os.environ.get(COMPLETION_VARIABLE):
        from typer.completion import get_completion_inspect_parameters

        get_completion_inspect_parameters()  # Registers the shells, and adds no options.
    for name in names:
        command = import_module(
            f"inner_speech.cli.commands.{COMMANDS[name]}.{name.replace('-', '_')}"
        ).command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def run(arguments: list[str]) -> NoReturn:
    # Loading one command only keeps `replay` and the hooks quick to start.
    names = (arguments[0],) if arguments and arguments[0] in COMMANDS else COMMANDS
    try:
        status = build(names)(arguments, prog_name=PROGRAM, standalone_mode=False)
        _flush()
    except BrokenPipeError:
        status = 0  # The reader has left, as `head` does.
    except Exception as error:
        from inner_speech.cli import failures

        status = failures.tell(error)
    try:
        _flush()
    except OSError:
        # It has been told. Keep the exit's own flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status or 0)


def _flush() -> None:
    if sys.stdout:
        sys.stdout.flush()
