"""Reads a command that comes as a list of words, as the line that a shell would have been given."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction.detectors import commands, pairs
from inner_speech.redaction.detectors.assignments import Assignments
from inner_speech.redaction.scanning import Detector, Scanner, Span

_QUOTED: Final = r"""(?:"[^"\n]*"|'[^'\n]*')"""


@cache
def _scanner() -> Scanner:
    return Scanner((Assignments(), *pairs.DETECTORS, *commands.DETECTORS))


def secrets_in(words: Sequence[bytes]) -> dict[int, int]:
    """The place of each word that only its neighbours give away, and where its secret starts."""
    heads = [b"".join(word.split(maxsplit=1)[:1]) for word in words]
    starts = list(accumulate((len(head) + 1 for head in heads), initial=0))
    found = {}
    for start, _ in sorted(_scanner().find(b" ".join(heads)), reverse=True):
        place = bisect_right(starts, start) - 1
        found[place] = start - starts[place]
    return {place: start for place, start in found.items() if not _scanner().find(heads[place])}


class Written(Detector):
    """Such a list in code, JSON or YAML."""

    _WORDS: Final = lazy_regex.compile(
        rb"""(?:[\[,]\s*+|- ++)(?:"([^"\n]*+)"|'([^'\n]*+)')|- ++([^\r\n]++)"""
    )

    def find(self, data: bytes) -> Iterator[Span]:
        for command in self.matches(data):
            found = self._WORDS.finditer(data, *command.span())
            spans = [word.span(word.lastindex or 0) for word in found]
            for place, start in secrets_in([data[slice(*span)] for span in spans]).items():
                yield spans[place][0] + start, spans[place][1]


DETECTOR: Final = Written(
    rf"\[\s*{_QUOTED}(?:,\s*(?:{_QUOTED}|[\w.]+))+|(?m:^ *- +[^\n]+(?:\n *- +[^\n]+)+)",
    hint=r"""(?:["'],\s*["']|\[["']|- ["']?)--?[A-Za-z]""",
)
