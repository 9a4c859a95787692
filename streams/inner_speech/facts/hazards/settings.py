"""The operator's part of the policy, and how its patterns match."""

import shlex
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from inner_speech.facts.hazards.kinds import KINDS
from inner_speech.shell import ShellStep
from inner_speech.shell.argv import split
from inner_speech.shell.limits import MAX_PATH


def _command(pattern: str) -> str:
    try:
        words = words_of(pattern)
    except ValueError:
        raise ValueError("a quote is not closed in this command pattern") from None
    if not words[0] or words[0].startswith("-"):
        raise ValueError("a command pattern starts with a program's name, as in 'make deploy'")
    return pattern


def _kind(kind: str) -> str:
    if kind not in KINDS:
        close = get_close_matches(kind, KINDS, 1)
        remedy = f"did you mean {close[0]!r}?" if close else f"the kinds are {', '.join(KINDS)}"
        raise ValueError(f"unknown kind of hazard; {remedy}")
    return kind


_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
_Globs = Annotated[tuple[_Text, ...], Field(max_length=256)]
_Commands = Annotated[tuple[Annotated[_Text, AfterValidator(_command)], ...], Field(max_length=256)]


class HazardSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    irreversible_tools: _Globs = ()
    """Globs for tools whose every call is irreversible, such as "refund_*"."""
    irreversible_commands: _Commands = ()
    """Command patterns to treat as irreversible, such as "make deploy"."""
    allowed_commands: _Commands = ()
    """Command patterns that are routine here. They win over everything else."""
    scratch_paths: _Globs = ()
    """Globs for folders whose contents may be deleted freely."""
    ignored_kinds: tuple[Annotated[_Text, AfterValidator(_kind)], ...] = ()
    """Kinds of hazard that are never reported."""


@lru_cache(maxsize=1024)
def words_of(pattern: str) -> tuple[str, ...]:
    return tuple(shlex.split(pattern))


def glob(text: str, pattern: str) -> bool:
    # fnmatch never backtracks over a star, so this is linear in the text.
    return fnmatchcase(text[:MAX_PATH], pattern)


def matches(pattern: str, step: ShellStep) -> bool:
    """Whether the step runs the pattern's program, with its operands in order and its options."""
    program, *words = words_of(pattern)
    if glob(step.name, program.rpartition("/")[2]):
        arguments = step.argv[1:]
    elif step.runs and glob(step.runs.rpartition("/")[2], program.rpartition("/")[2]):
        arguments = step.argv[2:]  # run through its interpreter
    else:
        return False
    rest = iter(arguments)
    return all(
        has_option(arguments, word) if word[:1] == "-" else any(glob(a, word) for a in rest)
        for word in words
    )


def has_option(arguments: tuple[str, ...], option: str) -> bool:
    if any(glob(argument, option) for argument in arguments):
        return True
    name, equals, value = option.partition("=")
    options, _ = split(arguments, (name,) if equals else (), start=0)
    if equals:
        return any(glob(given, value) for given in options.get(name, ()))
    return name in options or (len(name) > 1 and all(f"-{c}" in options for c in name[1:]))
