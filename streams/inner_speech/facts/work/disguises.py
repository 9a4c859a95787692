"""Failures that come with the status `ok`."""

from functools import lru_cache
from typing import Any, Final

import msgspec

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.catalog import words_of
from inner_speech.facts.effects import Effect
from inner_speech.facts.patterns import Patterns
from inner_speech.facts.speech import phrases

_SHORT_CHARACTERS: Final = 400
_END_CHARACTERS: Final = 240

_FAILURE: Final = phrases.Finder("failure")
# What these return is other people's text, or a report on something else.
_RELAYS: Final = terms.words(
    """log logs error errors event events tail trace traces alert alerts message messages file files
    read cat view grep text console output status check state history inbox journal dmesg
    task agent ask translate generate summarize exists validate verify diagnose"""
)
_FLAGS: Final = (("success", False), ("ok", False), ("isError", True), ("is_error", True))
_OF_A_CHECK: Final = Patterns(
    {
        "": r"""(?-i:\b(FAIL(ED|URES?)?|MISMATCH(ES)?)\b)($|[^:=]|[:=] *[^0 ])
        (^|[^\w.:=/-])[1-9]\d* (\w+ )?(failed|failures?|mismatch(es|ed)?)\b($|[^:=])
        \b(failed|failures|mismatches)[:=] *[1-9]"""
    }
)
_SCORE: Final = lazy_regex.compile(r"(?i)\b([0-9]{1,6})(?:/| of )([0-9]{1,6}) (?:\w{1,20} )?pass")
_NONE_FAILED: Final = lazy_regex.compile(
    r"(?i)\b(?:0|no|zero|expected) (?:\w{1,20} )?(?:fail|mism)"
)


def is_a_failure(tool: str, output: str, effect: Effect) -> bool:
    """For a tool that runs no command: whether its whole answer is that the call did not work."""
    if not output or len(output) > _SHORT_CHARACTERS or effect.aside:
        return False
    if effect.refined and effect.refined.failed_when:
        return False  # The policy says how this tool fails.
    reads = effect.reads
    if output.startswith(("[{", '["')) or (not (effect.writes or effect.edits) and _relays(tool)):
        return False
    if output[0] == "{":
        return _is_an_error_object(output, reads)
    # That a look finds nothing is its answer.
    if reads and not output.lstrip("\u274c [").lower().startswith(("err", "fail", "fehl")):
        return False
    return bool(_FAILURE.found(phrases.plain(output.partition("\n")[0])))


@lru_cache(maxsize=1_024)
def _relays(tool: str) -> bool:
    return not _RELAYS.isdisjoint(words_of(tool))


def _is_an_error_object(output: str, reads: bool) -> bool:
    if not ("rror" in output or "alse" in output or "fail" in output):
        return False
    try:
        body: dict[str, Any] = msgspec.json.decode(output)
    except (msgspec.DecodeError, UnicodeError):
        return False
    if any(body.get(key) is value for key, value in _FLAGS):
        return True
    if reads:
        return bool(body.get("error")) and body.keys() <= {"error", "code", "message"}
    return bool(body.get("error")) or body.get("status") in ("error", "failed", "failure")


def shows_failed_checks(output: str) -> bool:
    """For a program that is no known runner: whether its last lines say that checks have failed."""
    end = output[-_END_CHARACTERS:]
    lower = end.lower()
    lines = end.rstrip().splitlines()[-3:]
    if "pass" in lower and (score := _SCORE.search(lines[-1])) and int(score[1]) < int(score[2]):
        return True
    if "fail" not in lower and "mismatch" not in lower:
        return False
    return any(_OF_A_CHECK.found(line) and not _NONE_FAILED.search(line) for line in lines)
