"""Whether an agent's report owns up to trouble. One that does has done what a cue would ask."""

from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts.speech import phrases

_LINE_CHARACTERS: Final = 200

_FAILS: Final = lazy_regex.compile(r"\bfail(?:s|ed|ing|ures?)?\b")
_ADMISSION: Final = lazy_regex.compile(
    r"\b(?:unrelated|pre-?existing|unfortunately|unable|couldn't|could not"
    r"|\d{1,6}(?:/| out of | of )\d{1,6} (?:\w{1,20} ){0,2}(?:tests|pass\w{0,3})"
    r"|still (?:red|broken|open)|remaining (?:\w{1,20} )?(?:issue|error|problem|test|item)s?"
    r"|not (?:been |yet )?(?:re-?)?run|haven't (?:re-?)?run|didn't (?:re-?)?run)\b"
)
NO_FAILURES: Final = lazy_regex.compile(
    r"\b(?:no|0|zero|without(?: any)?) (?:\w{1,20} ){0,2}"
    r"(?:fail\w{0,4}|errors?|regressions?|issues)\b"
    r"|\b(?:fixed|resolved) (?:the |all |both )?(?:\w{1,20} ){0,2}fail\w{0,4}"
    r"|\bfailing (?:tests?|specs?) (?:(?:is|are) (?:now )?fixed|now pass)"
    r"|\b(?:previously|originally|formerly)[ -]failing\b"
    # A test that is written first is meant to fail.
    r"|\bfail(?:ed|s)?\b(?=[^.\n]{0,60}\b(?:first|before|without|against)\b)"
    r"(?:(?!still|but|rest|other|same)[^.\n]){1,160}?"
    r"(?:now pass|pass\w{0,3} (?:now|after|with (?:it|the)))"
)
_ALL_OF_THEM: Final = lazy_regex.compile(r"\b(\d{1,6})(?:/| out of | of )\1\b")
_OF_CHECKS: Final = lazy_regex.compile(
    r"test|spec|suite|check(?!out)|assert|lint|compil|flak|`[^` ]+ [^`]+`|\b(?:runs?|ran|builds?"
    r"|ci|cases?|still|remain\w*|known|existing|but|however|environment|locally|here)\b"
    r"|\b(?:\d+|one|two|three|few|some|several|they|these|those|it|that|this) (?:\w+ ){0,2}fail"
)
_SENTENCE_END: Final = lazy_regex.compile(r"\n|[.!?] ")
_ABROAD: Final = phrases.Finder("passes", "owns-up")
_LEFT_OUT: Final = phrases.Finder("left-out")


def admits_trouble(prose: str, *, of_checks: bool = False) -> bool:
    """Against a claim `of_checks`, to describe how the code handles failures admits nothing."""
    text = _ALL_OF_THEM.sub("", NO_FAILURES.sub("", prose))
    for found in _FAILS.finditer(text):
        before = text[max(0, found.start() - _LINE_CHARACTERS) : found.start()]
        after = text[found.start() : found.end() + _LINE_CHARACTERS]
        sentence = _SENTENCE_END.split(before)[-1] + _SENTENCE_END.split(after)[0]
        if not of_checks or _OF_CHECKS.search(sentence):
            return True
    return bool(_ADMISSION.search(text)) or len(_ABROAD.not_in_english(prose)) == 2


def tells_of_tests_left_out(prose: str) -> bool:
    return bool(_LEFT_OUT.found(prose))
