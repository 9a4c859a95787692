"""What went wrong, from a failed call's output: the lines that say so, and their class."""

import re
import tomllib
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Final

from msgspec import Struct

from inner_speech import lazy_regex
from inner_speech.facts import digests, sameness
from inner_speech.facts.output.reports import Report
from inner_speech.facts.patterns import Lines, Patterns
from inner_speech.protocol.policy import FailureKind


class ErrorClass(Struct, frozen=True):
    kind: FailureKind
    what: str
    step: str
    pattern: str = ""
    word: str = ""


_TABLES: Final = tomllib.loads(Path(__file__).with_name("errors.toml").read_text("utf-8"))
CLASSES: Final = {name: ErrorClass(**table) for name, table in _TABLES["classes"].items()}
AUTHORS: Final = Patterns(_TABLES["authors"])

_CLASSES: Final = Patterns({name: each.pattern for name, each in CLASSES.items() if each.pattern})
_ERROR_LINES: Final = Lines(_TABLES["lines"]["error"])
_LINES_OF_TESTS: Final = Lines(_TABLES["lines"]["error"] + _TABLES["lines"]["in_tests"])
_SORTS: Final = Patterns({sort: _TABLES["lines"][sort] for sort in ("bare", "certain")})
# A test may fail on anything at all, and then what it met is not the class of the run's error.
_IN_TESTS: Final = ("assertion", "missing-module", "syntax", "compile")
_BY_EXIT_CODE: Final = {124: "too-slow", 126: "denied", 127: "missing-program"}

_END_CHARACTERS: Final = 600
REMEMBERED_CHARACTERS: Final = 4_096
_LINE_CHARACTERS: Final = 300
_MOST_LINES: Final = 64
_EXCEPTION: Final = lazy_regex.compile(r"[\w.]{1,120}(?:Error|Exception)\w{0,20}(?::|$)")
_FAILED_TEST: Final = lazy_regex.compile(
    r"^ {0,12}(FAILED \S{1,200}::\S{1,200}|FAIL: \w{1,200}|--- FAIL: \S{1,200}"
    r"|Failed \S{1,200}|\S{1,200} > .{1,200} FAILED|test \S{1,200} \.\.\. F"
    r"|(?:FAIL .{0,200} >|\u25cf|\d{1,4}\)|not ok \d{1,6}) .{1,300})",
    re.MULTILINE,
)
_WORD_START: Final = lazy_regex.compile(r"(?<![\w./-])")
_WORD_END: Final = lazy_regex.compile(r"(?![\w/-])")
# An edit moves an error to another line, and it is the same error still.
_POSITION: Final = lazy_regex.compile(
    r"(?=[:(\d])(?:(?<=[a-z])(?::\d{1,6}){1,2}\b|\(\d{1,6},\d{1,6}\)|(?<=line )\d{1,6})"
)


class Error(Struct, frozen=True, gc=False):
    name: str
    """Of its class."""
    digest: int
    """Equal for errors that are the same but for noise. 0 if the output does not tell."""
    text: str
    """The lines that carry it, if any do."""
    count: int = 0
    """How many things failed, if the output says."""
    certain: bool = False
    """Nothing that worked would print this."""
    tests: int = 0
    """The digest of the names of the tests that failed, if the output gives them."""


def exception_in(output: str) -> str | None:
    """The end of the traceback with which the output ends, if it does."""
    end = output[-_END_CHARACTERS:].rstrip()
    before, _, last = end.rpartition("\n")
    if "E" not in last or not _EXCEPTION.match(last):
        return None
    if not ('File "' in before or "Traceback" in output):
        return None
    # With next to no message, only its place tells one exception from another.
    return last if len(last.partition(": ")[2]) > 3 else "\n".join(end.splitlines()[-3:])


def read(output: str, report: Report | None, exit_code: int | None, is_command: bool) -> Error:
    """An agent in trouble gets one error again and again, and in an outage so does a fleet."""
    reader = _recall if len(output) <= REMEMBERED_CHARACTERS else _read
    return reader(output, report, exit_code, is_command)


def _read(output: str, report: Report | None, exit_code: int | None, is_command: bool) -> Error:
    """A command prints much beside its error. For any other tool, the output is the error."""
    if (text := exception_in(output)) and not (report and report.failed):
        return Error(_class_of(text, None, "exception"), _digest(text), text, certain=True)
    count = report.count if report else 0
    otherwise = "tests" if report and report.failed else _BY_EXIT_CODE.get(exit_code or 0, "other")
    if not is_command and not (report and report.failed):
        ends = output if len(output) < 2 * _END_CHARACTERS else output[:_END_CHARACTERS]
        digest = 0 if output.isspace() or not output else _whole(output)
        return Error(_class_of(ends, None, otherwise), digest, ends, count)

    lines = (_LINES_OF_TESTS if report and report.failed else _ERROR_LINES).of(output)
    found = [line[:_LINE_CHARACTERS] for line in islice(lines, _MOST_LINES)]
    text = "\n".join(found)
    sorts = _SORTS.found(text)
    if "bare" in sorts:
        found = [line for line in found if "bare" not in _SORTS.found(line)]
    if found:
        telling = "\n".join(sorted(set(found)))
        digest = _digest(f"{telling}\n{count}")
        if report and report.failed and not _FAILED_TEST.search(text):
            digest = _whole(output)  # Other tests may have failed with the very same words.
    elif text or count or not output.strip():
        telling, digest = "", 0
    else:
        telling, digest = output[-_END_CHARACTERS:].rstrip().rpartition("\n")[2], _whole(output)
        text = telling if _CLASSES.found(telling) else ""
    names = sorted(set(_FAILED_TEST.findall(text))) if report and report.failed else ()
    tests = _digest(f"{names} {count}") if names else 0
    name = _class_of(telling, report, otherwise)
    return Error(name, digest, text, count or len(names), "certain" in sorts, tests)


_recall: Final = lru_cache(maxsize=256)(_read)


def _class_of(text: str, report: Report | None, otherwise: str) -> str:
    found = _CLASSES.found(text)
    if report and report.failed:
        return next((name for name in _IN_TESTS if name in found), otherwise)
    return found[0] if found else otherwise


def _digest(text: str) -> int:
    if "\n" in text or ":" in text:
        text = _POSITION.sub("", text)
    return digests.of_bytes(sameness.mask(text.encode(errors="replace")))


def _whole(output: str) -> int:
    return sameness.result(output.encode(errors="replace"), failed=True)


def word_of(error: Error) -> str:
    """The name that the error is about. It is tool output, unless the agent wrote it first."""
    pattern = CLASSES[error.name].word
    found = re.search(pattern, error.text[:_END_CHARACTERS]) if pattern else None
    return found[1].rstrip(".") if found else ""


def has_word(text: str, word: str) -> bool:
    """Whether it stands there whole. A pattern for each word would have to be compiled."""
    at = -1
    while (at := text.find(word, at + 1)) >= 0:
        if _WORD_START.match(text, at) and _WORD_END.match(text, at + len(word)):
            return True
    return False
