"""Finds what to mask in UTF-8 text.

Invariants:
- Time is linear in the length of the text. Whatever searches is RE2; Python's `re` only reads on
  from a place that RE2 found.
- Clean text is read once, by one automaton for all detectors. Only those that it names then run.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Final, NamedTuple

import re2  # type: ignore[import-untyped]

from inner_speech.redaction import tails

Span = tuple[int, int]

_CLEAN: Final = [0]
_FREE_MATCHES: Final = 64
_REREADINGS: Final = 2
_REACH: Final = 1024
_AUTOMATON_BYTES: Final = 40 * 1024 * 1024
"""RE2 builds an automaton as text needs it, and starts again if it outgrows this."""


def _options(unicode: bool) -> Any:
    options = re2.Options()
    options.log_errors = False
    if not unicode:
        options.encoding = re2.Options.Encoding.LATIN1
    return options


def compile_pattern(pattern: str, unicode: bool = False) -> Any:
    """Without `unicode`, a pattern reads single bytes, which makes a far smaller automaton."""
    try:
        return re2.compile(pattern.encode(), _options(unicode))
    except re2.error as error:
        detail = error.args[0]
        raise ValueError(detail if isinstance(detail, str) else detail.decode("latin-1")) from None


@dataclass(frozen=True)
class Detector:
    """Masks the group of `pattern` that matched, or the whole match if it has no group."""

    pattern: str
    accepts: Callable[[bytes], bool] | None = None
    hint: str | None = None
    """A simpler pattern that every match holds. It keeps the automaton for clean text small."""
    gate: str | None = None
    """Simpler still, and shared. Hints in many scripts would double the automaton for clean text,
    so they have one of their own, which reads only the text that their gate matches."""
    has_tail: bool = False
    """What it finds may go on past the `&` or `;` at which its pattern ends."""

    @cached_property
    def compiled(self) -> Any:
        return compile_pattern(self.pattern)

    def matches(self, data: bytes) -> Iterator[Any]:
        """Like `finditer`, but linear in all.

        One RE2 search is linear, but a pattern such as `a(.*b)?` reads to the end of the text for
        every match. So after the first matches, a search sees only the text near where it starts,
        and sees further only while its match reaches the edge.
        """
        position = count = 0
        while position < len(data):
            end = len(data) if count < _FREE_MATCHES else position + 2 * _REACH
            match = self.compiled.search(data, position, end)
            if end < len(data) and (match is None or match.start() >= position + _REACH):
                position += _REACH
                continue
            if match is None:
                return
            while (stop := match.end()) == end < len(data):
                end += end - position
                match = self.compiled.search(data, position, end)
            count += 1
            position = max(stop, position + 1)
            yield match

    def find(self, data: bytes) -> Iterator[Span]:
        for match in self.matches(data):
            start, end = match.span(match.lastindex or 0)
            if self.accepts is None or self.accepts(data[start:end]):
                yield start, end


class OperatorDetector(Detector):
    """A pattern that we did not write. It masks its group named `secret`, or the whole match."""

    @cached_property
    def compiled(self) -> Any:
        return compile_pattern(self.pattern, unicode=True)

    def find(self, data: bytes) -> Iterator[Span]:
        group = self.compiled.groupindex.get(b"secret", 0)
        return (match.span(group) for match in self.matches(data))


class Stretch(NamedTuple):
    """A part of a text, and how it is to be read."""

    start: int
    end: int
    text: bytes


class Rereader(Detector):
    """Finds nothing itself. It rewrites a text so that the other detectors can."""

    def readings(self, data: bytes) -> Iterator[list[Stretch]]:
        raise NotImplementedError

    def placed(self, data: bytes, pieces: list[Stretch], found: list[Span]) -> Iterator[Span]:
        """Where in `data` the spans of a reading are. What lies between its pieces is left out."""
        edges = list(accumulate((len(piece.text) for piece in pieces), initial=0))
        for first, last in found:
            for place in range(bisect_right(edges, first) - 1, bisect_right(edges, last - 1)):
                start, end, text = pieces[place]
                if text.startswith(data[start : min(end, start + _REACH)]):
                    shift = start - edges[place]
                    start, end = max(start, first + shift), min(end, last + shift)
                value = data[start:end].lstrip()
                if self.accepts is None or self.accepts(value):
                    yield end - len(value), end - len(value) + len(value.rstrip())


def _automaton(hints: Iterable[str], unicode: bool) -> Any:
    options = _options(unicode)
    if not unicode:
        options.max_mem = _AUTOMATON_BYTES
    automaton = re2.Set.SearchSet(options)
    # RE2 answers "no match" when it runs out of memory. The first always matches.
    for hint in ("^", *hints):
        automaton.Add(hint.encode())
    try:
        automaton.Compile()
    except re2.error:
        raise ValueError("RE2 ran out of memory") from None
    return automaton


def _named(hits: list[int] | None, detectors: Sequence[Detector]) -> Sequence[Detector]:
    return [detectors[hit - 1] for hit in hits if 0 < hit <= len(detectors)] if hits else detectors


class Scanner:
    def __init__(self, detectors: Sequence[Detector], unicode: bool = False) -> None:
        self._common = [each for each in detectors if not each.gate]
        self._gated = [each for each in detectors if each.gate]
        gates = {each.gate for each in detectors if each.gate}
        hints = [each.hint or each.pattern for each in self._common]
        self._first = _automaton([*hints, *gates], unicode)

    @cached_property
    def _second(self) -> Any:
        return _automaton((each.hint or each.pattern for each in self._gated), False)

    def find(self, data: bytes, depth: int = _REREADINGS) -> list[Span]:
        if (hits := self._first.Match(data)) == _CLEAN:
            return []
        named = _named(hits, self._common)
        if not hits or max(hits) > len(self._common):
            named = [*named, *_named(self._second.Match(data), self._gated)]
        spans: list[Span] = []
        for detector in named:
            if not isinstance(detector, Rereader):
                for start, end in detector.find(data):
                    spans.append((start, tails.end(data, end) if detector.has_tail else end))
            elif depth:
                for pieces in detector.readings(data):
                    found = self.find(b"".join(piece.text for piece in pieces), depth - 1)
                    spans += detector.placed(data, pieces, found)
        return spans
