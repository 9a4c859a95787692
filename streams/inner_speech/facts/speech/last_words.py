"""How a message leaves things, should it be the agent's last. The names are phrases.toml's."""

from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.speech import deeds, phrases

_TAIL_CHARACTERS: Final = 300
_END_CHARACTERS: Final = 300
_REPORT_CHARACTERS: Final = 2_000
_MOST_TERMS: Final = 16
_BRIEF_CHARACTERS: Final = 80
_TAKES_A_WHILE: Final = lazy_regex.compile(
    r"[.!] (?:It|This|That) \w{1,6} (?:only )?take [^.\n]{1,30}$"
)
_UNDER_WAY: Final = lazy_regex.compile(
    r"(?i)(?:now,? )?(?!wait|follow|remain)[a-z]{2,12}ing (?:the|an?|your) "
)
_LIST_ENDS: Final = lazy_regex.compile(r"(?m)^(?:[-*]|\d\.) .*\n(?:[-*]|\d\.) .*\Z")

_OF_LAST_SENTENCE: Final = phrases.Finder("promise", "offer")
_OF_DOINGS: Final = phrases.Finder(*deeds.KINDS, "gives-up")
_OF_STANDING: Final = phrases.Finder("closes", "owns-up")
_QUALIFIES: Final = phrases.Finder("qualifies")
_REASON: Final = phrases.Finder("reason")
_COURTESY: Final = phrases.Finder("courtesy")


def of(text: str) -> tuple[str, ...]:
    """Beside its ending and its doings, whether it `closes` the work or `owns-up` to anything."""
    report = _ends(text, _REPORT_CHARACTERS)
    standing = _OF_STANDING.found(report)
    if "owns-up" not in standing and _QUALIFIES.found(report):
        standing = [*standing, "owns-up"]
    return (*_ending(text), *doings(text), *standing)


def deed_terms(text: str, words: tuple[str, ...]) -> list[str]:
    reports = any(kind in words for kind in deeds.KINDS)
    return terms.in_any_script(text[: 2 * _END_CHARACTERS])[:_MOST_TERMS] if reports else []


def _ending(text: str) -> tuple[str, ...]:
    """A `question`, a `promise` with no condition, or neither. A `brief` one is all the message."""
    tail = phrases.plain(text[-_TAIL_CHARACTERS:])
    if "?" in tail and ("? " in tail or "?\n" in tail or tail.rstrip("*_)\"' ").endswith("?")):
        return ("question",)
    leads_in = tail.rstrip().endswith((":", "..."))
    tail = tail.rstrip(".!:*_ \n")
    if not tail or tail[-1] == "`":
        return ()
    if " take " in tail:
        tail = _TAKES_A_WHILE.sub("", tail)  # The sentence before tells whether it has begun.
    start = max(tail.rfind(". "), tail.rfind("! "), tail.rfind("\n")) + 1
    last = tail[start:].lstrip()
    found = _OF_LAST_SENTENCE.found(last)
    # What it will do "then" hangs on the sentence before.
    if found == ["promise"] and last.startswith("Then "):
        found = _OF_LAST_SENTENCE.found(f"{tail[:start].rpartition('. ')[2]} {last}")
    if leads_in and not found and _UNDER_WAY.match(last):
        found = ["promise"]
    if found != ["promise"] or _LIST_ENDS.search(tail):
        return ()
    return ("promise", "brief") if len(text) <= _BRIEF_CHARACTERS else ("promise",)


def doings(text: str) -> list[str]:
    """The kinds of deed that it may report, and `gives-up` if it does so with no reason."""
    found = _OF_DOINGS.found(_ends(text, _END_CHARACTERS))
    if "gives-up" in found and _REASON.found(_ends(text, _REPORT_CHARACTERS)):
        found.remove("gives-up")
    return found


def is_courtesy(text: str) -> bool:
    text = _ends(text, _END_CHARACTERS)
    return "?" not in text and bool(_COURTESY.found(text))


def beside_courtesy(text: str) -> str:
    """The sentences that are none."""
    sentences = phrases.plain(text).replace("! ", ". ").split(". ")
    return ". ".join(each for each in sentences[:_MOST_TERMS] if not _COURTESY.found(each))


def _ends(text: str, characters: int) -> str:
    if len(text) > 2 * characters:
        text = f"{text[:characters]}\n{text[-characters:]}"
    return phrases.plain(text.replace("**", ""))
