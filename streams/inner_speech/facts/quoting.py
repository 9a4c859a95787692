"""How other people's text gets into a cue, which is on its way into a prompt.

Only names, the user's own anchors and single words that the agent wrote first are ever quoted:
short, on one line, and without secrets. Tool output and the statements of items never are.

Text is scrubbed before it is cut, since a part of a secret no longer looks like one.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from inner_speech.redaction import scrub

# The most that OpenAI allows for a function. MCP tools come close, with their server's name first.
_NAME_CHARACTERS: Final = 64
_NAME_START: Final = 23
_EXCERPT_CHARACTERS: Final = 160
_READ_CHARACTERS: Final = 600
CITED_EVENTS: Final = 48

_UNSAFE_IN_NAME: Final = re.compile(r"[^\w.:/-]+")


def name(text: str) -> str:
    """A tool's, an item's or a phase's name, cut down to what cannot be read as a sentence."""
    words = _UNSAFE_IN_NAME.sub(" ", scrub(text)[:_READ_CHARACTERS]).split()
    found = " ".join(words[:3])
    if len(found) > _NAME_CHARACTERS:
        # The end tells one tool of a server from another, and the mark says that it is not whole.
        return f"{found[:_NAME_START]}…{found[_NAME_START + 1 - _NAME_CHARACTERS :]}"
    return found or "unnamed"


@lru_cache(maxsize=4_096)
def program(label: str) -> str:
    """A shell step's label, or nothing if it holds a secret."""
    return label if scrub(label) == label else ""


def excerpt(text: str) -> str:
    """The start of an anchor, fit to stand between quotation marks."""
    return start_of(scrub(text))


def start_of(scrubbed: str, most: int = _EXCERPT_CHARACTERS) -> str:
    """`excerpt`, for text that was scrubbed as a whole, or for a part of that."""
    line = " ".join(scrubbed[: max(_READ_CHARACTERS, 2 * most)].split())
    if len(line) > most:
        line = line[:most].rsplit(" ", 1)[0] + "…"
    if not line.isprintable():
        line = "".join(filter(str.isprintable, line))
    return line.replace('"', "'").replace("`", "'").replace("<", "\u2039").replace(">", "\u203a")


def events(revisions: Iterable[int]) -> tuple[str, ...]:
    """Refs to these events, oldest first."""
    distinct = sorted(set(revisions) - {0})
    return tuple(f"event:{revision}" for revision in distinct[-CITED_EVENTS:])


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def listed(parts: Iterable[str]) -> str:
    *rest, last = parts
    return f"{', '.join(rest)} and {last}" if rest else last
