"""The phrases of every language that is read, as patterns by what they say.

An automaton's states multiply with its patterns, and building them costs far more than a search.
So each finder holds a few kinds, and English text is never shown to the other languages' patterns.
"""

import re
import tomllib
from functools import cache, cached_property
from pathlib import Path
from typing import Final

from inner_speech.facts.patterns import Patterns

_MARKS: Final = (
    ("\u2019", "'"),
    ("\u3002", ". "),
    ("\uff01", "! "),
    ("\uff1f", "? "),
    ("\uff0c", ", "),
    ("\u2026", "..."),
    ("\u2011", "-"),
    ("\u202f", " "),
    ("\xa0", " "),
)
_ENGLISH: Final = re.compile(
    r" (?:the|and|to|is|of|it|you|that|this|for|with|are|not|has|have|be|my)[ .,:]"
).search


def _is_english(text: str) -> bool:
    return " the " in text or _ENGLISH(text) is not None or "'ll" in text or "Let" in text


@cache
def _languages() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("phrases.toml").read_text("utf-8"))


def _patterns(kinds: tuple[str, ...], english: bool) -> Patterns:
    tables = [table for name, table in _languages().items() if (name == "en") == english]
    named = {kind: "\n".join(t[kind].strip() for t in tables if kind in t) for kind in kinds}
    return Patterns({kind: pattern for kind, pattern in named.items() if pattern})


class Finder:
    """Tells which of some kinds of phrase a `plain` text holds."""

    def __init__(self, *kinds: str) -> None:
        self._kinds = kinds

    @cached_property
    def _english(self) -> Patterns:
        return _patterns(self._kinds, english=True)

    @cached_property
    def _others(self) -> Patterns:
        return _patterns(self._kinds, english=False)

    def found(self, text: str) -> list[str]:
        """In the order in which the kinds were given."""
        found = self._english.found(text)
        if _is_english(text) or not (others := self._others.found(text)):
            return found
        return [kind for kind in self._kinds if kind in found or kind in others]

    def not_in_english(self, text: str) -> list[str]:
        return [] if _is_english(text) else self._others.found(text)


def plain(text: str) -> str:
    """With ASCII's punctuation, and in lower case where the patterns would not see to that."""
    if text.isascii():
        return text
    for mark, ascii_mark in _MARKS:
        text = text.replace(mark, ascii_mark)
    return text.lower()
