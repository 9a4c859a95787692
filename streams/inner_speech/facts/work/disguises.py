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
    task agent ask translate generate summarize exists validate verify diagnose job jobs build
    describe report result results incident incidents"""
)
_OF_THE_CALL: Final = lazy_regex.compile(
    r"(?i)\W{0,4}(?:(?:error|erreur|erro|errore|fehler|错误|エラー|ошибка)\s?[:\uff1a]"
    r"|error (?:\d|while|\w{2,20}ing\b)|failed to|request failed)"
)
_RECEIPT: Final = lazy_regex.compile(
    r"(?i)\bfailed[:=] ?0\b|\b0 failed|['\"] (?:was )?(?:created|added|updated|saved|sent)\.?$"
)
_CODES: Final = ("status", "statusCode", "status_code")
# That a thing is not there, which 404 and 410 say, may be what was asked.
_REFUSALS: Final = (400, 401, 402, 403, 405, 409, 413, 422, 429, 500, 502, 503, 504)
_FLAGS: Final = (("success", False), ("ok", False), ("isError", True), ("is_error", True))
_OF_A_CHECK: Final = Patterns(
    {
        "": r"""(?-i:\b(FAIL(ED|URES?)?|MISMATCH(ES)?|NOT OK)\b)( *$|[^:= ]|[:= ] *[^0 ])
        (^|[^\w.:=/-])[1-9]\d* (\w+ )?(failed|failures?|mismatch(es|ed)?|errors? found)\b($|[^:=])
        \b(failed|failures|mismatches)[:=] *[1-9]"""
    }
)
_SCORE: Final = lazy_regex.compile(r"(?i)\b([0-9]{1,6})(?:/| of )([0-9]{1,6}) (?:\w{1,20} )?pass")
_FAILED_BUILD: Final = lazy_regex.compile(
    r"(?m)^Found [1-9]\d{0,5} errors?\b|: error (?:TS|CS)\d|^error: could not compile"
    r"|BUILD FAIL(?:ED|URE)|^make.{0,6}: \*\*\* .{0,200}Error \d"
)
_NONE_FAILED: Final = lazy_regex.compile(
    r"(?i)\b(?:0|no|zero|expected) (?:\w{1,20} )?(?:fail|mism)"
)


def is_a_failure(tool: str, output: str, effect: Effect) -> bool:
    """For a tool that runs no command: whether its whole answer is that the call did not work."""
    if not output or len(output) > _SHORT_CHARACTERS or effect.aside:
        return False
    if effect.refined and effect.refined.failed_when:
        return False  # The policy says how this tool fails.
    reads, output = effect.reads, output.strip() or output
    if output.startswith(("[{", '["')) or (not (effect.writes or effect.edits) and _relays(tool)):
        return False
    if output[0] == "{":
        return _is_an_error_object(output, reads)
    # That a look finds nothing is its answer.
    if reads and not _OF_THE_CALL.match(output):
        return False
    return _says_so(output)


def echoes_its_status(args: Any, output: str) -> bool:
    """Whether the answer is a record that the call itself has marked as failed."""
    status = args.get("status") if type(args) is dict else None
    return status in ("failed", "failure") and f'"{status}"' in output and "rror" not in output


def _says_so(text: str) -> bool:
    line = phrases.plain(text.partition("\n")[0])
    # Asked second, since few answers get this far.
    return bool(_FAILURE.found(line)) and not _RECEIPT.search(line)


@lru_cache(maxsize=1_024)
def _relays(tool: str) -> bool:
    return not _RELAYS.isdisjoint(words_of(tool))


def _is_an_error_object(output: str, reads: bool) -> bool:
    if reads and not ("rror" in output or "alse" in output):
        return False
    try:
        body: dict[str, Any] = msgspec.json.decode(output)
    except (msgspec.DecodeError, UnicodeError):
        return False
    if any(body.get(key) is value for key, value in _FLAGS):
        return True
    if reads:
        return bool(body.get("error")) and body.keys() <= {"error", "code", "message"}
    if body.get("error") or body.get("status") in ("error", "failed", "failure"):
        return True
    if (body.get("errors") and body.get("data", True) is None) or any(
        body.get(key) in _REFUSALS for key in _CODES
    ):
        return True
    only = next(iter(body.values())) if len(body) == 1 else None
    return type(only) is str and _says_so(only)


def shows_a_failed_build(output: str) -> bool:
    """For a build whose exit code was not given."""
    end = output[-_END_CHARACTERS:]
    return ("rror" in end or "FAIL" in end) and _FAILED_BUILD.search(end) is not None


def shows_a_refused_push(effect: Effect, output: str) -> bool:
    """For a command whose exit code was not given."""
    command = effect.command or ""
    return (
        command.count("git push") == 1 and "error: failed to push" in output[-_END_CHARACTERS * 3 :]
    )


def shows_a_failed_hook(output: str) -> bool:
    end = output[-2 * _END_CHARACTERS :].lower()
    return ("hook" in end or "husky" in end) and ("failed" in end or "exited with" in end)


def shows_failed_checks(output: str) -> bool:
    """For a program that is no known runner: whether its last lines say that checks have failed."""
    end = output[-_END_CHARACTERS:]
    lower = end.lower()
    lines = end.rstrip().splitlines()[-3:]
    if "pass" in lower and (score := _SCORE.search(lines[-1])) and int(score[1]) < int(score[2]):
        return True
    if not any(map(lower.__contains__, ("fail", "mismatch", "not ok", " found"))):
        return False
    return any(_OF_A_CHECK.found(line) and not _NONE_FAILED.search(line) for line in lines)
