"""Which step of a command failed. Where the output does not tell, none is named."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Final

from msgspec.structs import replace

from inner_speech import lazy_regex
from inner_speech.facts.output.errors import AUTHORS, Error
from inner_speech.facts.output.parts import Part
from inner_speech.facts.output.reports import Report

# `ls: cannot access`, or the shell's own `bash: line 1: jq: command not found`.
_SPEAKER: Final = lazy_regex.compile(
    r"^(?:\S{0,40}sh(?:: line \d{1,6}|: \d{1,6}|:\d{1,6})?: (?:command not found: )?)?"
    r"(?:\S{0,200}/)?([\w.+-]{1,40})(?::|$)",
    re.MULTILINE,
)
# How npm and its kin announce a script.
_BANNER: Final = lazy_regex.compile(r"^> \S{1,200}@\S{0,60} (\S{1,60})", re.MULTILINE)
_MAKES_TARGET: Final = lazy_regex.compile(r"\*\*\* \[(?:[^\]\n]{0,200}: )?([\w.-]{1,60})\]")
_UNREADABLE: Final = lazy_regex.compile(
    r".{0,40}sh: -c: line \d{1,6}: (?:syntax error|unexpected EOF)"
)
_PACKAGE_MANAGERS: Final = ("npm", "pnpm")
_INSTALLS: Final = (" install", " ci", " restore", " add", " sync", " update", " get", " mod")
_END_CHARACTERS: Final = 2_000


def speaker(parts: Sequence[Part], text: str) -> Part | None:
    """The step that the last line to name one names."""
    for name in reversed(_SPEAKER.findall(text[-_END_CHARACTERS:])):
        if named := [part for part in parts if part.program == name]:
            return _one_of(named)
    return None


def was_not_read(output: str) -> bool:
    """Whether the shell could not parse the command, which is then no program's fault."""
    return ": -c: line " in output[:60] and _UNREADABLE.match(output) is not None


def failed_part(
    parts: Sequence[Part], output: str, error: Error, report: Report | None
) -> Part | None:
    if was_not_read(output):
        return None
    if len(parts) == 1:
        return parts[0]
    if report and report.failed:
        tests = [part for part in parts if part.check == "tests"]
        return _one_of(tests or [part for part in parts if part.role == "work"])
    said = error.text or output[-_END_CHARACTERS:].rstrip().rpartition("\n")[2]
    # A name that several steps share, such as `make`, does not say which.
    if (named := speaker(parts, said)) and (named.role != "work" or named in parts):
        return named
    work = [part for part in parts if part.role == "work"]
    if report:  # The tests passed, so the failure came after them.
        last = max((at for at, part in enumerate(work) if part.check == "tests"), default=-1)
        work = work[last + 1 :] or work
    if error.name == "dependencies":
        work = [part for part in work if part.label.endswith(_INSTALLS)] or work
    if len({part.program for part in work}) > 1:
        work = _authors(work, output) or work
    if len({part.label for part in work}) > 1 and len({part.program for part in work}) == 1:
        work = _of_one_program(work, output) or work
    return _one_of(work)


def _one_of(parts: Sequence[Part]) -> Part | None:
    """The step, if they are one, or else their program, if they have that in common."""
    if len({part.label for part in parts}) == 1:
        return parts[-1]
    if len({part.program for part in parts}) == 1:
        return replace(parts[-1], label=parts[-1].program, check="")
    return None


def _authors(work: list[Part], output: str) -> list[Part]:
    globs = " ".join(AUTHORS.found(output[-_END_CHARACTERS:])).split()
    return [p for p in work if any(fnmatchcase(p.program.lower(), glob) for glob in globs)]


def _of_one_program(work: list[Part], output: str) -> list[Part]:
    if work[0].program not in _PACKAGE_MANAGERS:
        targets = _MAKES_TARGET.findall(output[-_END_CHARACTERS:])
        return [part for part in work if part.label.rpartition(" ")[2] in targets[-1:]]
    scripts = _BANNER.findall(output)
    for script in reversed(scripts):
        if announced := [part for part in work if part.label.endswith(f" {script}")]:
            return announced
    # No script has begun, so the package manager's own work failed.
    if not scripts and not any(part.hidden for part in work):
        return [part for part in work if not part.check and " run" not in part.label]
    return []
