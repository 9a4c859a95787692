"""Tries many guards on an event at once, for about the cost of one."""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import lru_cache
from typing import Any, Final, NamedTuple

import re2  # type: ignore[import-untyped]

from inner_speech.facts.conditions.guards import Guard, Need, Path

_SET_BYTES: Final = 64 << 20
_MANY: Final = (list, tuple, dict)


def options() -> Any:
    chosen = re2.Options()
    chosen.log_errors, chosen.never_capture, chosen.max_mem = False, True, _SET_BYTES
    return chosen


Reader = Callable[[Any], Any]
"""Gives what an event has at one path: a list of values, or one that is text or a truth value."""


def beneath(whole: Any, keys: Path) -> list[Any]:
    values = [whole]
    for key in keys:
        if key is None:
            values = [each for many in values if type(many) in _MANY for each in many]
        else:
            values = [each[key] for each in values if type(each) is dict and key in each]
    return values


class _Test(NamedTuple):
    """All that the ways ask of one path. A way is a bit, and these numbers are sets of them."""

    asking: int
    others: int
    read: Reader
    present: int
    """Those that any value meets, with the others."""
    equal: dict[Any, int]
    match: Callable[[bytes], list[int] | None] | None
    fitting: list[int]


def _test(read: Reader, needs: list[tuple[int, Need]], every: int) -> _Test:
    asking = present = 0
    equal: dict[Any, int] = {}
    patterns: dict[str, int] = {}
    for way, need in needs:
        asking |= way
        for value in need.values:
            equal[value] = equal.get(value, 0) | way
        if need.pattern is not None:
            patterns[need.pattern] = patterns.get(need.pattern, 0) | way
        elif not need.values:
            present |= way
    match, others = None, every ^ asking
    if patterns:
        together = re2.Set.SearchSet(options())
        try:
            for pattern in patterns:
                together.Add(pattern)
            together.Compile()
            match = together.Match
        except re2.error:  # They are too large for one automaton, so the library tries each.
            present |= sum(patterns.values())
    return _Test(asking, others, read, present | others, equal, match, list(patterns.values()))


def _left(ways: int, tests: Iterable[tuple[Any, ...]], event: Any) -> int:
    """Those of the ways that pass the tests. This runs for every event, so it calls little."""
    for asking, others, read, met, equal, match, fitting in tests:
        if ways & asking:
            found = read(event)
            if found is True or found is False:
                met |= equal.get(found, 0)
            elif not found and found != "":
                met = others
            else:
                for value in (found,) if type(found) is str else found:
                    if type(value) is str:
                        if equal and value in equal:
                            met |= equal[value]
                        if match and (places := match(value.encode("utf-8", "replace"))):
                            for place in places:
                                met |= fitting[place]
                    elif type(value) is bool:
                        met |= equal.get(value, 0)
            if not (ways := ways & met):
                break
    return ways


class Sieve:
    """Finds, among many guards, those that an event gets past.

    `order` lists the variables from the cheapest to the dearest, and one is read only while a way
    that asks about it is open. What follows from the first, such as the tool, is remembered.
    Those in `late` are left for `passed`, so that `ways` can be asked ahead of time.
    """

    def __init__(
        self,
        guards: Sequence[Guard],
        order: Sequence[str],
        late: Sequence[str],
        reader: Callable[[Path], Reader],
    ) -> None:
        self._owners: list[int] = []
        asked: dict[tuple[Path, int], list[tuple[int, Need]]] = {}
        for number, guard in enumerate(guards):
            for needs in guard:
                way, paths = 1 << len(self._owners), [need.path for need in needs]
                self._owners.append(number)
                for place, need in enumerate(needs):
                    turn = paths[:place].count(need.path)
                    asked.setdefault((need.path, turn), []).append((way, need))
        self._every = (1 << len(self._owners)) - 1
        self._first: list[_Test] = []
        self._next: list[_Test] = []
        self._late: list[_Test] = []
        for path, turn in sorted(asked, key=lambda key: (order.index(str(key[0][0])), key[1])):
            if path == (order[0],):
                self._first.append(_test(str, asked[path, turn], self._every))
            else:
                tests = self._late if path[0] in late else self._next
                tests.append(_test(reader(path), asked[path, turn], self._every))
        self._plan = lru_cache(maxsize=4_096)(self._plan_for)

    def _plan_for(self, first: str) -> tuple[int, list[tuple[Any, ...]]]:
        ways = _left(self._every, self._first, first)
        # Plain tuples unpack faster.
        return ways, [tuple(test) for test in self._next if test.asking & ways]

    def ways(self, first: str, event: Any) -> int:
        """0 if no guard is passed."""
        ways, tests = self._plan(first)
        return _left(ways, tests, event) if tests else ways

    def ways_of(self, places: Container[int]) -> int:
        return sum(1 << way for way, owner in enumerate(self._owners) if owner in places)

    def passed(self, ways: int, event: Any) -> list[int]:
        """The guards' places, in order."""
        ways = _left(ways, self._late, event)
        found: list[int] = []
        while ways:
            lowest = ways & -ways
            ways ^= lowest
            if (owner := self._owners[lowest.bit_length() - 1]) not in found[-1:]:
                found.append(owner)
        return found
