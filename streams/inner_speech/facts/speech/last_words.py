"""How a message leaves things, should it be the agent's last. The names are phrases.toml's.

Most messages are not, and announce the call that follows. So each reading is a step of its own.
"""

from typing import Final

from inner_speech.facts.speech import deeds, phrases

_TAIL_CHARACTERS: Final = 300
_END_CHARACTERS: Final = 300
_REPORT_CHARACTERS: Final = 2_000

_OF_LAST_SENTENCE: Final = phrases.Finder("promise", "offer")
_OF_DOINGS: Final = phrases.Finder(*deeds.KINDS, "gives-up")
_OF_STANDING: Final = phrases.Finder("closes", "owns-up")
_REASON: Final = phrases.Finder("reason")
_COURTESY: Final = phrases.Finder("courtesy")


def ending(text: str) -> tuple[str, ...]:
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


def standing(text: str) -> list[str]:
    """Whether it `closes` the work, and whether it `owns-up` to anything."""
    return _OF_STANDING.found(_ends(text, _REPORT_CHARACTERS))


def is_courtesy(text: str) -> bool:
    text = _ends(text, _END_CHARACTERS)
    return "?" not in text and bool(_COURTESY.found(text))


def _ends(text: str, characters: int) -> str:
    if len(text) > 2 * characters:
        text = f"{text[:characters]}\n{text[-characters:]}"
    return phrases.plain(text.replace("**", ""))
