"""How much of a command is held to a task's constraints. Each reads it anew, so they share."""

from collections.abc import Iterable, Sequence
from typing import Final

from inner_speech.shell import ShellStep

WORDS: Final = 65_536
_LEAST_WORDS: Final = 64
_CHARACTERS_OF_ONE: Final = 200


def judged(steps: Sequence[ShellStep], constraints: Iterable[str]) -> Sequence[int]:
    """The places of the steps that are. Those in the middle of too many are not."""
    if not steps:
        return ()
    # One that lists many files costs as much as several.
    load = sum([1 + len(text) // _CHARACTERS_OF_ONE for text in constraints])
    left, count = max(WORDS // load, _LEAST_WORDS), len(steps)
    if sum([len(step.argv) for step in steps]) <= left:
        return range(count)
    places = []
    for at in sorted(range(count), key=lambda at: min(at, count - 1 - at)):
        if (words := len(steps[at].argv)) <= left:
            places.append(at)
            left -= words
    return sorted(places)
