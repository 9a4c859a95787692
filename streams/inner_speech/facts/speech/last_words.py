"""How a message leaves things, should it be the agent's last. The names are phrases.toml's."""

from typing import Final

from inner_speech.facts import terms
from inner_speech.facts.speech import deeds, phrases

_TAIL_CHARACTERS: Final = 300
_END_CHARACTERS: Final = 300
_REPORT_CHARACTERS: Final = 2_000
_MOST_TERMS: Final = 16

_OF_LAST_SENTENCE: Final = phrases.Finder("promise", "offer")
_OF_DOINGS: Final = phrases.Finder(*deeds.KINDS, "gives-up")
_OF_STANDING: Final = phrases.Finder("closes", "owns-up")
_REASON: Final = phrases.Finder("reason")
_COURTESY: Final = phrases.Finder("courtesy")


def of(text: str) -> tuple[str, ...]:
    """Beside its ending and its doings, whether it `closes` the work or `owns-up` to anything."""
    standing = _OF_STANDING.found(_ends(text, _REPORT_CHARACTERS))
    return (*_ending(text), *doings(text), *standing)


def deed_terms(text: str, words: tuple[str, ...]) -> list[str]:
    reports = any(kind in words for kind in deeds.KINDS)
    return terms.in_any_script(text[: 2 * _END_CHARACTERS])[:_MOST_TERMS] if reports else []


def _ending(text: str) -> tuple[str, ...]:
    """A `question`, a `promise` with no condition, or neither."""
    tail = phrases.plain(text[-_TAIL_CHARACTERS:])
    if "?" in tail and ("? " in tail or "?\n" in tail or tail.rstrip("*_)\"' ").endswith("?")):
        return ("question",)
    tail = tail.rstrip(".!:*_ \n")
    if not tail or tail[-1] == "`":
        return ()
    start = max(tail.rfind(". "), tail.rfind("! "), tail.rfind("\n")) + 1
    return ("promise",) if _OF_LAST_SENTENCE.found(tail[start:].lstrip()) == ["promise"] else ()


def doings(text: str) -> list[str]:
    """The kinds of deed that it may report, and `gives-up` if it does so with no reason."""
    found = _OF_DOINGS.found(_ends(text, _END_CHARACTERS))
    if "gives-up" in found and _REASON.found(_ends(text, _REPORT_CHARACTERS)):
        found.remove("gives-up")
    return found


def is_courtesy(text: str) -> bool:
    text = _ends(text, _END_CHARACTERS)
    return "?" not in text and bool(_COURTESY.found(text))


def _ends(text: str, characters: int) -> str:
    if len(text) > 2 * characters:
        text = f"{text[:characters]}\n{text[-characters:]}"
    return phrases.plain(text.replace("**", ""))
