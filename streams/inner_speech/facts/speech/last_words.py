"""How a message leaves things, should it be the agent's last. The names are phrases.toml's."""

from itertools import filterfalse
from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import digests, terms
from inner_speech.facts.speech import deeds, phrases

_TAIL_CHARACTERS: Final = 300
_END_CHARACTERS: Final = 300
_REPORT_CHARACTERS: Final = 8_000
_MOST_TERMS: Final = 16
_BRIEF_CHARACTERS: Final = 80
_TAKES_A_WHILE: Final = lazy_regex.compile(
    r"(?i)[.!] (?:it|this|that) \w{1,6} (?:only )?take [^.\n]{1,30}$"
)
_UNDER_WAY: Final = lazy_regex.compile(
    r"(?i)(?:now,? )?(?!wait|follow|remain)[a-z]{2,12}ing (?:the|an?|your) "
)
_MARKS: Final = lazy_regex.compile(r"\A[\s*•\u2600-\u27bf\ufe0f\U0001f300-\U0001faff-]+")
"""A bullet or a picture, before a sentence."""
_ENTRY: Final = lazy_regex.compile(r"(?:[-*]|\d\.) ")

_OF_LAST_SENTENCE: Final = phrases.Finder("promise", "offer")
_PROMISE: Final = ["promise"]
_DEEDS: Final = frozenset(deeds.KINDS)
_DOINGS: Final = _DEEDS | {"gives-up"}
_OF_MESSAGES: Final = phrases.Finder(
    *deeds.KINDS, "gives-up", "closes", "weighs", "owns-up", "qualifies"
)
_REASON: Final = phrases.Finder("reason")
_COURTESY: Final = phrases.Finder("courtesy")


def of(text: str) -> tuple[str, ...]:
    """Beside its ending and its doings, whether it `closes` the work or `owns-up` to anything."""
    found = _at_its_ends(text)
    if len(text) > 2 * _END_CHARACTERS:
        further = _OF_MESSAGES.found(_ends(text, _REPORT_CHARACTERS))
        found = [*filter(_DOINGS.__contains__, found), *filterfalse(_DOINGS.__contains__, further)]
    if "qualifies" in found:  # It comes last, and counts as owning up.
        found[-1:] = () if "owns-up" in found else ("owns-up",)
    return _ending(text) + tuple(found)


def deed_terms(text: str, words: tuple[str, ...]) -> bytes:
    """Packed, and none unless its `words` report a deed."""
    if _DEEDS.isdisjoint(words):
        return b""
    return digests.pack(terms.in_any_script(text[: 2 * _END_CHARACTERS])[:_MOST_TERMS])


def _ending(text: str) -> tuple[str, ...]:
    """A `question`, a `promise` with no condition, or neither. A `brief` one is all the message."""
    end = phrases.plain(text[-_TAIL_CHARACTERS:].replace("**", "").replace("\r", ""))
    if "?" in end and ("? " in end or "?\n" in end or end.rstrip("*_)\"' ").endswith("?")):
        return ("question",)
    tail = end.rstrip(".!:*_ \n")
    if not tail or tail[-1] == "`":
        return ()
    if " take " in tail:
        tail = _TAKES_A_WHILE.sub("", tail)  # The sentence before tells whether it has begun.
    start = max(tail.rfind(". "), tail.rfind("! "), tail.rfind("\n")) + 1
    last = _MARKS.sub("", tail[start:])
    found = _OF_LAST_SENTENCE.found(last)
    # What it will do "then" hangs on the sentence before.
    if found == _PROMISE and last.startswith(("Then ", "then ")):
        before = tail[:start].rstrip().rpartition("\n")[2].rpartition(". ")[2]
        found = _OF_LAST_SENTENCE.found(f"{_MARKS.sub('', before)} {last}")
    if not found and end.rstrip().endswith((":", "...")) and _UNDER_WAY.match(last):
        found = _PROMISE
    if found != _PROMISE or _ends_in_a_list(tail):
        return ()
    return ("promise", "brief") if len(text) <= _BRIEF_CHARACTERS else ("promise",)


def _ends_in_a_list(text: str) -> bool:
    return "\n" in text and all(map(_ENTRY.match, text.rsplit("\n", 2)[-2:]))


def doings(text: str) -> list[str]:
    """The kinds of deed that it may report, and `gives-up` if it does so with no reason."""
    return [kind for kind in _at_its_ends(text) if kind in _DOINGS]


def _at_its_ends(text: str) -> list[str]:
    found = _OF_MESSAGES.found(_ends(text, _END_CHARACTERS))
    if "gives-up" in found and _REASON.found(_ends(text, _REPORT_CHARACTERS)):
        found.remove("gives-up")
    return found


def is_courtesy(text: str) -> bool:
    text = _ends(text, _END_CHARACTERS)
    return "?" not in text and bool(_COURTESY.found(text))


def beside_courtesy(text: str) -> str:
    """The sentences that are none."""
    sentences = phrases.plain(text).replace("! ", ". ").replace("\n", ". ").split(". ")
    return ". ".join(each for each in sentences[:_MOST_TERMS] if not _COURTESY.found(each))


def _ends(text: str, characters: int) -> str:
    text = terms.ends_of(text, characters)
    return phrases.plain(text.replace("**", "") if "*" in text else text)
