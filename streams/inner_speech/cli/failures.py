"""Whatever stops a command, as one line with its cause and a remedy. Imported only then."""

import os
import traceback
from pathlib import PurePath
from typing import Final

import typer

from inner_speech import os_errors
from inner_speech.cli.errors import CommandError
from inner_speech.cli.views import display

TRACE_VARIABLE: Final = "INNER_SPEECH_TRACEBACK"

_TO_TRACE: Final = f"run it again with {TRACE_VARIABLE}=1"


def tell(error: BaseException) -> int:
    """Says it on standard error, and returns the exit status."""
    if os.environ.get(TRACE_VARIABLE, "0") not in ("", "0"):
        error.__suppress_context__ = False  # What a `CommandError` was made from.
        traceback.print_exception(error)
    if type(error).__name__ == "NoArgsIsHelpError":
        return 2  # The help has been printed.
    line, status = _explain(error)
    display.warn(line)
    return status


def _explain(error: BaseException) -> tuple[str, int]:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, CommandError):
        return _one_line(str(error)), error.status
    if isinstance(error, typer.TyperException):
        return _usage(error), error.exit_code
    if isinstance(error, typer.Abort):
        return "the input ended before an answer came; run it on a terminal", 1
    if isinstance(error, ModuleNotFoundError):
        return f"the module {error.name} is missing; install inner-speech again", 1
    if isinstance(error, MemoryError):
        return "there is not enough memory; give it more, or a smaller input", 1
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        return where + os_errors.explain(error, f"to see where, {_TO_TRACE}"), 1
    if isinstance(error, UnicodeEncodeError):
        if error.encoding == "utf-8":
            return "an argument, a variable or a file's name is not UTF-8; give it in UTF-8", 1
        return f"some text cannot be written in {error.encoding}; set PYTHONIOENCODING=utf-8", 1
    # The exception's own text is left out: it may quote a record, and so a secret.
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {PurePath(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return f"an unexpected {type(error).__name__}{place}; {_TO_TRACE}, and report the trace", 1


def _usage(error: typer.TyperException) -> str:
    message = _one_line(error.format_message()).replace("Value error, ", "").rstrip(".?")
    message = message.replace(". Did you mean", ", but there is")
    context = getattr(error, "ctx", None)
    command = context.command_path if context else "inner-speech"
    return f"{message[:1].lower()}{message[1:]}; see `{command} --help`"


def _one_line(text: str) -> str:
    return " ".join(line.strip() for line in text.split("\n"))
