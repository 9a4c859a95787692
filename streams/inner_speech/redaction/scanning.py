"""Finds what to mask in UTF-8 text.

Invariants:
- Time is linear in the length of the text. Whatever searches is RE2; Python's `re` only reads on
  from a place that RE2 found.
- Clean text is read once, by one automaton for all detectors. Only those that it names then run.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import re2  # type: ignore[import-untyped]

from inner_speech.redaction import tails

Span = tuple[int, int]

_FREE_MATCHES: Final = 64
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
            while match.end() == end < len(data):
                end += end - position
                match = self.compiled.search(data, position, end)
            count += 1
            position = max(match.end(), position + 1)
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


class Scanner:
    def __init__(self, detectors: Sequence[Detector], unicode: bool = False) -> None:
        self._detectors = detectors
        options = _options(unicode)
        if not unicode:
            options.max_mem = _AUTOMATON_BYTES
        self._set = re2.Set.SearchSet(options)
        for detector in detectors:
            self._set.Add((detector.hint or detector.pattern).encode())
        # RE2 answers "no match" when it runs out of memory. This one always matches.
        self._set.Add(b"^")
        try:
            self._set.Compile()
        except re2.error:
            raise ValueError("RE2 ran out of memory") from None
        self._clean = [len(detectors)]

    def find(self, data: bytes) -> list[Span]:
        hits = self._set.Match(data)
        if hits == self._clean:
            return []
        count = len(self._detectors)
        named = [self._detectors[number] for number in hits or range(count) if number < count]
        return [
            (start, tails.end(data, end) if detector.has_tail else end)
            for detector in named
            for start, end in detector.find(data)
        ]
