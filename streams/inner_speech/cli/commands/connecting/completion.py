"""`inner-speech completion`"""

from enum import StrEnum
from typing import Annotated

import typer

from inner_speech.cli.app import COMPLETION_VARIABLE, PROGRAM


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"
    POWERSHELL = "powershell"


def command(shell: Annotated[Shell, typer.Argument(help="Your shell.")]) -> None:
    """Print the script that makes Tab complete commands, options, topics and causes.

    Example, in `~/.bashrc`: `eval "$(inner-speech completion bash)"`

    In `~/.zshrc`, after `compinit`: `eval "$(inner-speech completion zsh)"`

    In `~/.config/fish/config.fish`: `inner-speech completion fish | source`
    """
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    print(get_completion_script(prog_name=PROGRAM, complete_var=COMPLETION_VARIABLE, shell=shell))
