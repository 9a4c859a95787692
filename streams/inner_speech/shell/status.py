"""What a step is called, which is a script's main work, and whose exit status is lost."""

import re
from collections.abc import Sequence

from inner_speech.shell.programs import MAKERS, PROGRAMS, make_targets
from inner_speech.shell.script import ShellStep
from inner_speech.shell.subcommands import SUBCOMMAND_PROGRAMS, subcommand

# A name that is not in our tables is shown only if it does not look like a pasted token.
_SHOWN = re.compile(r"(?!.*(?:[A-Za-z0-9]{16}|\d{4}))[A-Za-z][A-Za-z0-9._:+-]{0,27}").fullmatch
_TYPING = ("cat", "echo", "printf", "tee")  # how a file is written out, which hardly fails
_SERVICES = (
    "curl",
    "wget",
    "http",
    "xh",
    "aws",
    "gcloud",
    "az",
    "gsutil",
    "psql",
    "mysql",
    "sqlite3",
)
_ALIASES = {"[": "test", "[[": "test", ":": "true", ".": "source"}


def label(step: ShellStep) -> str:
    """Safe to show; may be empty."""
    name = step.name
    if step.secret:
        return ""
    if step.written:
        return step.written
    if name in SUBCOMMAND_PROGRAMS:
        words = subcommand(step)
    elif name in MAKERS:
        words = targets if len(targets := make_targets(step)) == 1 else []
    else:
        return _ALIASES.get(name, name) if name in PROGRAMS or _SHOWN(name) else ""
    return " ".join([name, *filter(_SHOWN, words)])


def is_filter(step: ShellStep) -> bool:
    """Whether it only shows or reshapes text that is on this machine."""
    if step.name in _TYPING:
        return True
    known = step.traits.reads and step.name in PROGRAMS and step.name not in _SERVICES
    return known and step.name not in SUBCOMMAND_PROGRAMS and "--version" not in step.argv


def main_work(steps: Sequence[ShellStep]) -> ShellStep:
    """The last check, or else the last step that does more than look, or else the first to look."""
    best, rank = steps[0], 0
    for step in steps:
        traits = step.traits
        if traits.tests or traits.builds or traits.lints:
            worth = 5 if traits.tests else 4
        elif traits.trivial or step.then == "$":
            continue
        elif not traits.reads:
            worth = 2 if traits.edits else 3
        else:
            worth = 1 if not rank and not traits.waits else -1
        if worth >= rank:
            best, rank = step, worth
    return best


def lost(steps: Sequence[ShellStep]) -> list[bool]:
    """For each step, whether the script could exit with 0 though the step failed."""
    if len(steps) == 1:
        return [steps[0].then in ("$", "&", "|")]
    errexit = pipefail = False
    for step in steps[:-1]:
        if step.name == "set":
            pipefail |= "pipefail" in step.argv
            errexit |= any(word[:1] == "-" and "e" in word for word in step.argv)
    found: list[bool] = []
    after: ShellStep | None = None
    dropped = False
    for step in reversed(steps):
        then = step.then
        if then == "$":
            found.append(True)
            continue
        # `make || exit 1` passes the failure on, and so does `make; exit $?`.
        passes_on = after and after.name in ("exit", "false") and after.argv[1:] != ("0",)
        if (
            then == "&"
            or (after and then == "||" and not passes_on)
            or (after and then == ";" and not (errexit or passes_on))
        ):
            dropped = True
        elif passes_on:
            dropped = False
        found.append(dropped or (then == "|" and not pipefail))
        after = step
    return found[::-1]
