"""The phrases of every language that is read, as patterns by what they say."""

import tomllib
from pathlib import Path
from typing import Final

from inner_speech.facts.patterns import Patterns

_LANGUAGES: Final = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text("utf-8"))
_MARKS: Final = (
    ("\u2019", "'"),
    ("\u3002", ". "),
    ("\uff01", "! "),
    ("\uff1f", "? "),
    ("\uff0c", ", "),
    ("\u2026", "..."),
)
# A full stop inside a word, as in a file's name, ends no sentence.
_TO_THE_END: Final = r"([^.!?\n]|\.\w)*[.!:\s]*\z"


def pattern(kind: str, but: str = "") -> str:
    """In every language `but` one."""
    tables = (table for language, table in _LANGUAGES.items() if language != but)
    return "|".join(line for table in tables for line in table.get(kind, "").splitlines() if line)


def in_last_sentence(kind: str) -> str:
    return f"({pattern(kind)}){_TO_THE_END}"


def finder(*kinds: str) -> Patterns:
    """It takes text that is `plain`."""
    return Patterns({kind: pattern(kind) for kind in kinds})


def plain(text: str) -> str:
    """With ASCII's punctuation, and in lower case where the patterns would not see to that."""
    if text.isascii():
        return text
    for mark, ascii_mark in _MARKS:
        text = text.replace(mark, ascii_mark)
    return text.lower()
