"""How a call went, step by step, from its status, its exit code and its output."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Final, Literal

from msgspec import Struct
from msgspec.structs import replace

from inner_speech import lazy_regex
from inner_speech.facts.output import blame, errors, reports
from inner_speech.facts.output.errors import Error
from inner_speech.facts.output.parts import Part
from inner_speech.facts.output.reports import Report

Verdict = Literal["passed", "failed", "unknown"]

_END_CHARACTERS: Final = 600
# What `wc` or `grep -c` prints at the end of a pipe that has failed.
_COUNT_CHARACTERS: Final = 8
_COMPLAINT: Final = lazy_regex.compile(
    r"no such|not found|cannot|can't|invalid|unknown|unrecognized|missing|denied|error|must"
    r"|not specified|is a directory|not a directory"
)
_SHELLS: Final = ("bash", "sh", "zsh")
_BROKEN_PIPE: Final = 141
_INTERRUPTED: Final = (130, -2)


class Result(Struct, frozen=True, gc=False):
    state: Literal["ok", "failed", "answered", "running", "stopped", "unknown"]
    """`answered` is a non-zero exit that means no match, a difference, or not yet. A call that was
    cancelled or interrupted is `stopped`."""
    error: Error | None = None
    part: Part | None = None
    """The step that failed, if that can be told."""
    size: int = 0
    """How many things are wrong, by the output's own summary; 0 if it has none."""
    checks: tuple[tuple[Part, Verdict], ...] = ()
    """The checks that ran."""
    report: Report | None = None


OK: Final = Result("ok")
RUNNING: Final = Result("running")
STOPPED: Final = Result("stopped")
UNKNOWN: Final = Result("unknown")


def refused(name: str) -> Result:
    return Result("failed", Error("refused", 1, ""), Part(name, "work"))


def of_tool(status: str, output: str, name: str) -> Result:
    """For a call that runs neither a command nor tests."""
    if status != "error":
        return OK if status == "ok" else UNKNOWN
    return (_recall if len(output) <= errors.REMEMBERED_CHARACTERS else _failure_of_tool)(
        output, name
    )


def declared(parts: Sequence[Part], output: str, name: str) -> Result:
    """For a call or a job that has failed by the policy's word, whatever else its output says."""
    found = of_tool("error", output, name)
    checks: list[tuple[Part, Verdict]] = [(part, "failed") for part in parts if part.check]
    return replace(found, part=parts[0] if len(parts) == 1 else found.part, checks=tuple(checks))


def _failure_of_tool(text: str, name: str) -> Result:
    error = errors.read(text, reports.of_tests(text), None, is_command=False)
    return Result("failed", error, Part(name, "work"), reports.size_of_failure(text))


_recall: Final = lru_cache(maxsize=256)(_failure_of_tool)


def of_parts(parts: Sequence[Part], status: str, code: int | None, output: str) -> Result:
    if code in _INTERRUPTED:
        return STOPPED
    if code == _BROKEN_PIPE:
        status = "unknown"
    checks = [part for part in parts if part.check]
    if status == "ok" and checks and not any(part.hidden for part in checks):
        passed = reports.of_tests(output[-_END_CHARACTERS:])
        # A pipe after a group hides the status of all its steps, which the steps do not show.
        if not (passed and passed.failed and (code is None or any(part.hidden for part in parts))):
            return Result("ok", checks=tuple([(part, "passed") for part in checks]), report=passed)

    crashed = shows_a_crash(output)
    may_test = bool(checks) or (not crashed and any(part.role == "work" for part in parts))
    report = reports.of_tests(output) if may_test else None
    error = errors.read(output, report, code, is_command=True)
    if status == "error":
        failed = not _is_an_answer(parts, code, output, error, report)
    else:
        tested = any(part.check == "tests" for part in checks)
        failed = report.failed if report and tested else bool(checks) and error.certain
        if status == "unknown" and report is None and any(part.role == "work" for part in parts):
            # With no status to go by, an error that has the last word is taken for the end.
            last = output.rstrip().rpartition("\n")[2][:100]
            failed = failed or (error.certain and last in error.text)
        failed = failed or crashed or shows_only_complaints(output, parts)
    part = blame.failed_part(parts, output, error, report) if failed else None
    verdicts = _verdicts(parts, status, failed, part, report, bool(error.text)) if checks else ()
    if failed:
        size = error.count or (0 if crashed else reports.size_of_failure(output))
        return Result("failed", error, part, size, verdicts, report)
    if status == "error":
        return Result("answered", checks=verdicts, report=report)
    known = status == "ok" or report is not None
    return Result("ok" if known else "unknown", checks=verdicts, report=report)


def _is_an_answer(
    parts: Sequence[Part], code: int | None, output: str, error: Error, report: Report | None
) -> bool:
    """Whether the exit status may well be that of a step which only looked, and found nothing."""
    if report and report.failed:
        return False
    deciding = [part.role for part in parts if not part.hidden]
    if "work" in deciding:
        may_be = "probe" in deciding and not error.text and code in (None, 1)
    elif any(part.role == "work" for part in parts):
        may_be = not (error.certain or shows_a_crash(output))
    else:
        # What a search or a comparison prints is other people's text, errors and all.
        may_be = "probe" in deciding or not (error.text or len(parts) == 1)
    if not may_be or error.name == "too-slow" or blame.was_not_read(output):
        return False
    said = error.text or output[-_END_CHARACTERS:]
    return not (_COMPLAINT.search(said.lower()) and blame.speaker(parts, said))


def _verdicts(
    parts: Sequence[Part],
    status: str,
    failed: bool,
    culprit: Part | None,
    report: Report | None,
    complains: bool,
) -> tuple[tuple[Part, Verdict], ...]:
    found: list[tuple[Part, Verdict]] = []
    reached = True
    for part in parts:
        if part is culprit:
            # A run may fail on its coverage or its types, though every test has passed.
            spotless = part.check == "tests" and report and report.passes and not report.failed
            found += [(part, "unknown" if spotless else "failed")] if part.check else []
            reached = part.hidden  # Whatever follows in a chain never ran.
        elif part.check and reached:
            ahead = culprit in parts and not part.hidden
            if part.check == "tests" and report:
                passed = not report.failed
            elif failed:
                passed = ahead and any(other is culprit for other in parts[parts.index(part) :])
            else:
                # A compiler or a linter that says nothing has nothing to say.
                passed = status == "ok" and (
                    not part.hidden or not (part.check == "tests" or complains)
                )
            found.append((part, "passed" if passed else "unknown"))
    return tuple(found)


def shows_a_crash(output: str) -> bool:
    end = output[-_END_CHARACTERS:].rstrip()
    return (
        end.rpartition("\n")[2].startswith("Node.js v") or errors.exception_in(output) is not None
    )


def shows_only_complaints(output: str, parts: Sequence[Part]) -> bool:
    """For a command that reports success: whether it printed complaints, and next to nothing else.

    A pipe hides the status of all but its last command, and so does `find -exec`.
    """
    if len(output) > _END_CHARACTERS or ": " not in output:
        return False
    speakers = {*_SHELLS, *[part.program for part in parts]}
    complained, other, output = False, 0, output.strip()
    for line in output.splitlines():
        speaker = line.partition(": ")[0].rpartition("/")[2]
        if speaker in speakers:
            complained = complained or _COMPLAINT.search(line.lower()) is not None
        elif output.startswith("Error") and line == output:
            return True
        elif "--help" not in line:
            other += len(line)
            if other > _COUNT_CHARACTERS:
                return False
    return complained


def may_hide_a_failure(output: str, reads_only: bool) -> bool:
    """For a command that runs no check and reports success: whether to read on."""
    short = len(output) <= _END_CHARACTERS and ": " in output
    if short and _COMPLAINT.search(output.lstrip().partition("\n")[0].lower()):
        return True
    return not reads_only and shows_a_crash(output)
