"""What a test runner or a checker says of its own run."""

from itertools import islice
from typing import Final

from msgspec import Struct

from inner_speech import lazy_regex
from inner_speech.facts.patterns import Lines, Patterns

_END_CHARACTERS: Final = 600
_SHORT_CHARACTERS: Final = 3_000
_LINE_CHARACTERS: Final = 200
_MOST_LINES: Final = 64

_SUMMARY: Final = Lines(
    r"""^[ =\t]*(test files|test suites|tests?|specs?|results?|summary)?:?[ \t]*(\d+ (skipped|todo), )*\d+ (tests? )?(failed|failing|passed|passing|errors? in)
    ^test result: |^(\[\w+\] )?tests run: \d|^(#|ℹ) (pass|fail) \d|^\d+ (examples?|runs|tests), .*failures?|^tests: \d+, assertions:
    ^(?-i:OK( \(.*)?|FAILED \(.*|PASS|FAIL|FAILURES!)$|^(?-i:ok  ?\t|FAIL\t|--- FAIL|FAILED \S+::)|^ *(?-i:FAIL) +\S
    ^\s*executed \d+ tests?, with \d|^\d\d:\d\d \+\d+.*: (some tests failed|all tests passed)
    ^(passed|failed)! +- failed: |% tests passed, |^ *\d+ (pass|fail)$|\d+ tests completed, \d+ failed|^ *(?-i:not ok) \d+( [^#]*)?$"""  # noqa: E501, RUF001
)
_BREAK_IN_JSON: Final = lazy_regex.compile(r'\\n|": ?"')
_NONE_RAN: Final = Patterns(
    {
        "none": r"""\bno (tests?|specs?|examples|test (files?|cases|suites?)) (were |was )?(found|ran|run|executed|matched|matches|to run|collected|is available)
        \b(ran|running|executed|collected|found) 0 (tests|items|specs)|\btests run: 0\b|\btests:? +0( total|$)|(^|[^\d.])0 (passing|passed|examples|specs|runs|tests)\b
        \[no test files\]|:test no-source|^[ =]*\d+ (deselected|skipped)(, \d+ \w+)? in |^ *tests:? +\d+ skipped(, \d+ total| \(\d+\))""",  # noqa: E501
        "some": r"""\b[1-9]\d* (passed|passing|pass|examples?|runs|specs?|tests?)\b|\btests run: [1-9]|^ok .*(\ds|\)|statements)$|^ *--- PASS
        \bout of [1-9]|\b(passed|succeeded):? +[1-9]|^> task \S*:test( up-to-date| from-cache)?$""",  # noqa: E501
    }
)
_FAILED: Final = lazy_regex.compile(
    r"(?<![\w.:])(\d{1,6}) (?:tests? )?(?:failed|failing|failures?|fail|errors?)\b(?![:=] ?\d)"
    r"|\b(?<!expected )(?:failures|errors|failed|fail)(?:[:=] {0,6}| )(\d{1,6})\b"
)
_PASSED: Final = lazy_regex.compile(
    r"(\d{1,6}) (?:tests? )?(?:passed|passing|pass)\b|\bpass(?:ed:)? {1,6}(\d{1,6})"
)
_TOTAL: Final = lazy_regex.compile(
    r"(\d{1,6}) (?:examples?|runs|tests), |ok \((\d{1,6}) tests?, |tests: (\d{1,6}), assertions"
)
_COUNT: Final = lazy_regex.compile(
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
    "violat",
    "offen",
    "confl",
    "remain",
    "left",
)
_LEADING_COUNT: Final = lazy_regex.compile(r"\W{0,4}(?:found )?(\d{1,6}) (?!pass)[a-z]{3}")


class Report(Struct, frozen=True, gc=False):
    failed: bool
    count: int
    """How many tests failed; 0 if it does not say."""
    passes: int
    """How many passed; 0 if it does not say."""


def of_tests(output: str) -> Report | None:
    """None if the output has no summary of a test run. Of several runs, any may have failed."""
    if output.startswith("{") and "\\n" in output:  # A tool has wrapped what was printed in JSON.
        output = _BREAK_IN_JSON.sub("\n", output)
    seen = failed = False
    count = passes = 0
    for line in islice(_SUMMARY.of(output), _MOST_LINES):
        seen, text = True, line[:_LINE_CHARACTERS].strip().lower()
        counts = _FAILED.findall(text) if "fail" in text or "error" in text else ()
        numbers = [int(one or other) for one, other in counts]
        if text.startswith(("fail", "--- fail", "not ok")) and not text.startswith("failed! "):
            failed = True
            if not text.startswith("failed ("):
                continue
        failed = failed or text.endswith("some tests failed.")
        # Runners count files first and tests after them.
        if sum(numbers):
            failed, count = (
                True,
                0 if text.startswith(("test files", "test suites")) else sum(numbers),
            )
        if "pass" in text and (passed := _PASSED.search(text)):
            passes = int(passed[1] or passed[2])
        elif total := _TOTAL.match(text):
            passes = max(0, int(total[total.lastindex or 0]) - sum(numbers))
    return Report(failed, count, passes) if seen else None


def ran_nothing(output: str) -> bool:
    """Whether a runner says that it found no test to run."""
    return len(output) <= _SHORT_CHARACTERS and _NONE_RAN.found(output) == ["none"]


def size_of_failure(output: str) -> int:
    """How many things are wrong, by the last summary line of any tool; 0 if there is none."""
    end = output[-_END_CHARACTERS:].lower()
    words = [word for word in _COUNT_WORDS if word in end]
    for line in reversed(end.splitlines()) if words else ():
        if any(map(line.__contains__, words)) and (found := _COUNT.findall(line)):
            return sum(int(first or second) for first, second in found)
    # As in "3 files would change", whose words we do not know.
    leading = _LEADING_COUNT.match(end.rstrip().rpartition("\n")[2])
    return int(leading[1]) if leading else 0
