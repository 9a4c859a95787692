"""Gathers the commands. Each lives in its own module, which is imported only when needed."""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.main import get_command

PROGRAM = "inner-speech"
COMPLETION_VARIABLE = "_INNER_SPEECH_COMPLETE"
"""Set by the shell, when it asks for completions."""

_HELP = ["-h", "--help"]
_GROUPS = {
    "Try": {"trying": "demo replay explain evaluate rehearse checklist kafka simulate"},
    "Connect": {"connecting": "connect gateway hooks mcp publish whisper completion"},
    "Watch": {
        "asking": "console stuck troubles review judge export",
        "watching": "report doctor tail inspect notes dead-letters",
    },
    "Tune": {"tuning": "policy tools rollout proposals", "asking": "backtest"},
    "Run": {"running": "worker reflect topics forget unpack", "watching": "probe"},
}
COMMANDS = {
    name: (group, package)
    for group, packages in _GROUPS.items()
    for package, names in packages.items()
    for name in names.split()
}
"""Each with its heading in the help and its package in `commands`. Its module has `command`: a
function, or a `typer.Typer` if it has subcommands."""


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
        context_settings={"help_option_names": _HELP},
    )
    if os.environ.get(COMPLETION_VARIABLE):
        from typer.completion import get_completion_inspect_parameters

        get_completion_inspect_parameters()  # Registers the shells, and adds no options.
    for name in names:
        group, package = COMMANDS[name]
        module = import_module(f"inner_speech.cli.commands.{package}.{name.replace('-', '_')}")
        if isinstance(module.command, typer.Typer):
            app.add_typer(module.command, name=name, rich_help_panel=group)
        else:
            app.command(name, rich_help_panel=group)(module.command)
    return app


def _tidied(command: Any) -> Any:
    """Typer would show each flag as taking a `<bool>`, and bracket `[FILE]...` once more."""
    context = command.context_class(command, help_option_names=_HELP)
    for parameter in command.get_params(context):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
        elif parameter.param_type_name == "argument" and parameter.metavar:
            parameter.metavar = parameter.metavar.strip("[].")
    for child in getattr(command, "commands", {}).values():
        _tidied(child)
    return command


def run(arguments: list[str]) -> NoReturn:
    # Loading one command only keeps `replay` and the hooks quick to start.
    names = (arguments[0],) if arguments and arguments[0] in COMMANDS else COMMANDS
    try:
        command = _tidied(get_command(build(names)))
        status = command(arguments, prog_name=PROGRAM, standalone_mode=False)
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
