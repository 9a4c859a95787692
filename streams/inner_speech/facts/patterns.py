"""Patterns for text of any length. RE2 runs them, so none is worse than linear."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import re2  # type: ignore[import-untyped]


def _options() -> Any:
    options = re2.Options()
    options.case_sensitive, options.never_capture = False, True
    # Bytes make a smaller automaton than characters do.
    options.encoding = re2.Options.Encoding.LATIN1
    return options


def _source(pattern: str) -> bytes:
    """Lines of a pattern are alternatives. `^` and `$` mean the ends of a line of the text."""
    return ("(?m)" + "|".join(map(str.strip, pattern.strip().splitlines()))).encode()


class Patterns:
    """Named patterns that one pass over a text tries together, in any letter case."""

    def __init__(self, named: Mapping[str, str]) -> None:
        self._named = named
        self._names = list(named)

    @cached_property
    def _match(self) -> Any:
        patterns = re2.Set.SearchSet(_options())
        for pattern in self._named.values():
            patterns.Add(_source(pattern))
        patterns.Compile()
        return patterns.Match

    def found(self, text: str) -> list[str]:
        """The names of those that occur in the text, in the order in which they were given."""
        places = self._match(text.encode("utf-8", "replace"))
        if not places:
            return []
        if len(places) == 1:
            return [self._names[places[0]]]
        return [self._names[place] for place in sorted(places)]


class Lines:
    """Finds the lines of a text in which a pattern occurs, in any letter case."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    @cached_property
    def _search(self) -> Any:
        return re2.compile(_source(self._pattern), _options()).search

    def of(self, text: str) -> Iterator[str]:
        """A line that ends in a colon comes with the next."""
        data, at = text.encode(errors="replace") + b"\n\n", 0
        while found := self._search(data, at):
            start = found.start()
            end = data.find(b"\n", start)
            if data[end - 1 : end] == b":":
                end = data.find(b"\n", end + 1)
            yield data[data.rfind(b"\n", 0, start) + 1 : end].decode(errors="replace")
            at = end + 1

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where each starts and ends. The pattern sees `?` for any character that is not ASCII."""
        data, end = text.encode("ascii", "replace") + b"\n", 0
        while found := self._search(data, end):
            start = found.start()
            end = data.find(b"\n", start) + 1
            yield data.rfind(b"\n", 0, start) + 1, end
