"""What a call's output says about how it went."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Final

import re2  # type: ignore[import-untyped]

from inner_speech.protocol.policy import FailureKind

_END_CHARACTERS: Final = 600
_REPORT_CHARACTERS: Final = 16_000
# What `wc` or `grep -c` prints at the end of a pipe that has failed.
_COUNT_CHARACTERS: Final = 8
_COMPLAINT: Final = re.compile(
    r"no such|not found|cannot|can't|invalid|unknown|unrecognized|missing|denied|error|must"
    r"|not specified|is a directory|not a directory"
)
_SHELLS: Final = ("bash", "sh", "zsh")

# The first kind with a matching phrase wins. Throttling comes first as some services answer 403.
_KINDS: Final[tuple[tuple[FailureKind, tuple[str, ...]], ...]] = (
    (
        "throttled",
        (
            *("rate limit", "ratelimit", "rate_limit", "too many requests", "throttl"),
            *("try again later", "retry after", "retry-after", "overloaded", "slow down"),
            *("quota exceeded", "resource_exhausted", "http 429", "status 429"),
        ),
    ),
    (
        "unavailable",
        (
            *("unavailable", "bad gateway", "gateway time", "server error", "outage"),
            *("upstream ", "http 5", "status 5", "status code 5", "error code: 5", "is down"),
        ),
    ),
    (
        "denied",
        (
            *("permission denied", "access denied", "accessdenied", "forbidden", "unauthorized"),
            *("authentication failed", "not authorized", "not permitted", "invalid credentials"),
        ),
    ),
    (
        "unreachable",
        (
            *("connection refused", "connection reset", "timed out", "unreachable"),
            *("could not resolve", "could not connect", "econnrefused", "etimedout"),
        ),
    ),
    (
        "malformed",
        (
            *("syntax error", "syntaxerror", "invalid option", "unrecognized", "usage:"),
            *("unknown option", "unknown command", "invalid argument", "validation error"),
        ),
    ),
    ("failing", ("assertionerror", "assertion failed", " failed, ", "failed (", "--- fail")),
    (
        "missing",
        (
            *("not found", "no such", "does not exist", "no module named", "cannot find"),
            *("no rule to make", "not available", "unknown host"),
        ),
    ),
)
_COUNT: Final = re.compile(
    r"(?<![\w.:])(\d{1,6})(?: of \d{1,6})? (?:(?:tests?|specs?|checks?|previous|type|lint) )?"
    r"(?:failed|failing|failures?|errors?|problems?|issues?|violations?|offenses?"
    r"|conflicts?|remaining|left)\b(?![:=] ?\d)"
    r"|\b(?<!expected )(?:failures|errors|failed|fail)(?:[:=] ?| )(\d{1,6})(?![\d.:]\d)\b"
)
_COUNT_WORDS: Final = (
    "fail",
    "error",
    "problem",
    "issue",
    "violation",
    "offense",
    "conflict",
    "remaining",
    "left",
)
_LEADING_COUNT: Final = re.compile(r"\W{0,4}(?:[Ff]ound )?(\d{1,6}) (?!pass)[a-z]{3}")
_FAILED_RUN: Final = re.compile(r"^(?:FAILED|FAIL|--- FAIL)\b|BUILD FAIL|result: FAILED", re.M)
_EXCEPTION: Final = re.compile(r"^[\w.]{1,120}(?:Error|Exception)\w{0,20}: \S[^\n]{8,300}", re.M)
# The lines in which pytest, unittest, go and cargo name a test that failed.
_FAILED_TEST: Final = re.compile(
    r"\n(FAILED [^\s(][^\n]{0,300}|(?:FAIL|ERROR): \w{1,200} \([\w.]{1,300}\)|--- FAIL: \S{1,200}"
    r"|test \S{1,300} \.\.\. FAILED)"
)
_UNDER_WAY: Final = re.compile(
    r"\b(?:running|pending|queued|in[ _-]progress|processing|provisioning|starting|building"
    r"|waiting|not (?:yet )?ready|containercreating|deploying)\b"
)


@cache
def _kinds() -> re2.Set:
    """One pass over the text finds every phrase, where a search for each would take sixty."""
    options = re2.Options()
    options.case_sensitive = False
    options.encoding = re2.Options.Encoding.LATIN1
    phrases = re2.Set.SearchSet(options)
    for _, each in _KINDS:
        phrases.Add("|".join(map(re2.escape, each)).encode())
    phrases.Compile()
    return phrases


def kind(output: str) -> FailureKind:
    if len(output) > 2 * _END_CHARACTERS:
        output = f"{output[:_END_CHARACTERS]}\n{output[-_END_CHARACTERS:]}"
    found = _kinds().Match(output.encode(errors="replace"))
    return _KINDS[min(found)][0] if found else "other"


def failure_count(output: str) -> int | None:
    """How many things failed, by the output's own last summary line."""
    end = output[-_END_CHARACTERS:].lower()
    words = [word for word in _COUNT_WORDS if word in end]
    for line in reversed(end.splitlines()) if words else ():
        if any(map(line.__contains__, words)) and (found := _COUNT.findall(line)):
            return sum(int(first or second) for first, second in found)
    return None


def leading_count(output: str) -> int | None:
    """The number in a summary such as "3 files would change", whose words we do not know."""
    found = _LEADING_COUNT.match(output[-_END_CHARACTERS:].rstrip().rpartition("\n")[2])
    return int(found[1]) if found else None


def shows_failed_tests(output: str) -> bool:
    """For a test run whose exit status was lost, as in a pipe to `tail`."""
    count = failure_count(output)
    if count is not None:
        return count > 0
    end = output[-_END_CHARACTERS:]
    return "FAIL" in end and _FAILED_RUN.search(end) is not None


def shows_only_an_error(output: str, commands: Iterable[tuple[str, ...]]) -> bool:
    """For a command that reports success: whether it printed complaints, and next to nothing else.

    A pipe hides the status of all but its last command, and so does `find -exec`.
    """
    if len(output) > _END_CHARACTERS or ": " not in output:
        return False
    speakers = {*_SHELLS, *[argv[0] for argv in commands if argv]}
    complained, other = False, 0
    for line in output.splitlines():
        speaker = line.partition(": ")[0].rpartition("/")[2]
        if speaker in speakers:
            complained = complained or _COMPLAINT.search(line.lower()) is not None
        elif output.startswith("Error") and line == output.rstrip():
            return True
        elif "--help" not in line:
            other += len(line)
            if other > _COUNT_CHARACTERS:
                return False
    return complained


def ends_in_a_traceback(output: str) -> bool:
    return _exception(output) is not None


def gist(output: str) -> str:
    """The part of a failure that stays the same while the code around it is edited."""
    if failed := _FAILED_TEST.findall(output[-_REPORT_CHARACTERS:]):
        return "\n".join(sorted(failed))
    return _exception(output) or output


def _exception(output: str) -> str | None:
    end = output[-_END_CHARACTERS:]
    last = end.rstrip().rpartition("\n")[2]
    return last if _EXCEPTION.match(last) and ('File "' in end or "Traceback" in output) else None


def is_under_way(output: str) -> bool:
    """Whether a short result says that some work has not finished yet."""
    return len(output) <= _END_CHARACTERS and _UNDER_WAY.search(output.lower()) is not None
