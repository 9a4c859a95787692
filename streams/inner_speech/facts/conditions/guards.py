"""What an event must have for a condition to be true, read from the condition's own text.

Even a miss costs the library microseconds, so a `Sieve` rules out most conditions without it. A
guard may let through what is not true. It never stops what is.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, Final, NamedTuple

import re2  # type: ignore[import-untyped]

from inner_speech.facts.conditions.cel import Node

Path = tuple[str | None, ...]
"""A variable, and the keys beneath it. None stands for each entry of a list."""
Bound = Mapping[str, Path | None]
"""The variables in scope, with where each one's values come from, if that is known."""

_WAYS: Final = 32
_AROUND: Final = {"contains": "{}", "startsWith": r"\A{}", "endsWith": r"{}\z"}
_STRICT: Final = ("_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "@in", "matches", *_AROUND)
_CONVERSIONS: Final = ("size", "int", "double", "string", "lowerAscii", "upperAscii", "trim")
_SET_BYTES: Final = 64 << 20


class Need(NamedTuple):
    """One of `values` at the path, or text there that fits `pattern`, or else anything there."""

    path: Path
    values: tuple[str | bool, ...] = ()
    pattern: str | None = None


Guard = list[tuple[Need, ...]]
"""The ways in which a condition can be true. Each has all of its needs."""
_OPEN: Final[Guard] = [()]


def path_of(node: Node, bound: Bound) -> Path | None:
    if node.kind == "name":
        return bound.get(node.name)
    if node.kind == "call" and node.name == "_[_]" and type(key := node.parts[1].value) is str:
        name = key
    elif node.kind in ("field", "has"):
        name, owner = node.name, node.parts[0]
        if owner.kind == "name" and owner.name not in bound:
            return bound.get(f"{owner.name}.{name}")
    else:
        return None
    above = path_of(node.parts[0], bound)
    return above and (*above, name)


def within(loop: Node, bound: Bound) -> Bound:
    over = path_of(loop.parts[0], bound)
    return {**bound, loop.name: over and (*over, None)}


def guard_of(node: Node, bound: Bound) -> Guard:
    if node.kind == "exists":
        return guard_of(node.parts[1], within(node, bound))
    if path := path_of(node, bound):
        return [(Need(path, () if node.kind == "has" else (True,)),)]
    if node.kind != "call":
        return _OPEN
    if node.name in ("_&&_", "_||_"):
        one, other = (guard_of(part, bound) for part in node.parts)
        if node.name == "_||_":
            return _OPEN if () in one or () in other else one + other
        if len(one) * len(other) > _WAYS:
            return max(one, other, key=len)
        return [first + second for first, second in product(one, other)]
    if node.name == "!_":
        path = path_of(node.parts[0], bound) if node.parts[0].kind != "has" else None
        return [(Need(path, (False,)),)] if path else _OPEN
    if node.name not in _STRICT:
        return _OPEN
    if need := _need(node, bound):
        return [(need,)]
    paths = (path_of(_unconverted(part), bound) for part in node.parts)
    return [tuple(Need(path) for path in paths if path)]


def _unconverted(node: Node) -> Node:
    while node.kind == "call" and node.name in _CONVERSIONS:
        node = node.parts[0]
    # `has` has a value even where its field has none.
    return Node("constant") if node.kind == "has" else node


def _need(call: Node, bound: Bound) -> Need | None:
    subject, other = call.parts
    if "has" in (subject.kind, other.kind):
        return None
    if subject.value is not None and call.name in ("_==_", "@in"):
        path = path_of(other, bound)
        return (
            Need((*path, None) if call.name == "@in" else path, (subject.value,)) if path else None
        )
    folded = subject.kind == "call" and subject.name in ("lowerAscii", "upperAscii")
    if not (path := path_of(subject.parts[0] if folded else subject, bound)):
        return None
    if call.name in _AROUND and type(other.value) is str:
        literal = _AROUND[call.name].format(re2.escape(other.value))
        return Need(path, pattern="(?i)" * folded + literal)
    if folded:
        return None
    if call.name == "matches" and type(other.value) is str:
        return Need(path, pattern=other.value)
    options = other.parts if (call.name, other.kind) == ("@in", "list") else ()
    constants = [each.value for each in ((other,) if call.name == "_==_" else options)]
    values = tuple(value for value in constants if value is not None)
    return Need(path, values) if values and len(values) == len(constants) else None


def options() -> Any:
    chosen = re2.Options()
    chosen.log_errors, chosen.never_capture, chosen.max_mem = False, True, _SET_BYTES
    return chosen


class _Test:
    """All that the ways ask of one path. A way is a bit."""

    def __init__(self, path: Path, needs: list[tuple[int, Need]]) -> None:
        self.variable, self._keys = str(path[0]), path[1:]
        self.ways = self._present = 0
        self._equal: dict[Any, int] = {}
        patterns: dict[str, int] = {}
        for way, need in needs:
            self.ways |= way
            for value in need.values:
                self._equal[value] = self._equal.get(value, 0) | way
            if need.pattern is not None:
                patterns[need.pattern] = patterns.get(need.pattern, 0) | way
            elif not need.values:
                self._present |= way
        self._fitting, self._match = list(patterns.values()), None
        if patterns:
            together = re2.Set.SearchSet(options())
            try:
                for pattern in patterns:
                    together.Add(pattern)
                together.Compile()
                self._match = together.Match
            except re2.error:  # They are too large for one automaton, so each gets its turn.
                self._present |= sum(self._fitting)

    def met(self, whole: Any) -> int:
        values = [whole]
        for key in self._keys:
            if key is None:
                values = [inner for each in values if type(each) in _MANY for inner in each]
            else:
                values = [each[key] for each in values if type(each) is dict and key in each]
        if not values:
            return 0
        met, equal, match = self._present, self._equal, self._match
        for value in values:
            if type(value) is str:
                if equal:
                    met |= equal.get(value, 0)
                if match and (places := match(value.encode(errors="replace"))):
                    for place in places:
                        met |= self._fitting[place]
            elif type(value) is bool:
                met |= equal.get(value, 0)
        return met


_MANY: Final = (list, tuple, dict)


class Sieve:
    """Finds, among many guards, those that an event gets past.

    `order` lists the variables from the cheapest to the dearest. The first is the one whose tests
    are remembered, such as the tool. A variable is fetched only if a way that asks is still open.
    """

    def __init__(self, guards: Sequence[Guard], order: Sequence[str]) -> None:
        self._owners: list[int] = []
        asked: dict[tuple[Path, int], list[tuple[int, Need]]] = {}
        for number, guard in enumerate(guards):
            for needs in guard:
                way, paths = 1 << len(self._owners), [need.path for need in needs]
                self._owners.append(number)
                for place, need in enumerate(needs):
                    turn = paths[:place].count(need.path)
                    asked.setdefault((need.path, turn), []).append((way, need))
        self._first = order[0]
        self._tests = [
            _Test(path, asked[path, turn])
            for path, turn in sorted(asked, key=lambda key: (order.index(str(key[0][0])), key[1]))
        ]
        self._plan = lru_cache(maxsize=4_096)(self._plan_for)

    def _plan_for(self, first: str) -> tuple[int, list[_Test]]:
        ways = (1 << len(self._owners)) - 1
        for test in self._tests:
            if test.variable == self._first:
                ways &= ~test.ways | test.met(first)
        return ways, [t for t in self._tests if t.variable != self._first and t.ways & ways]

    def passed(self, first: str, fetch: Callable[[str], Any]) -> list[int]:
        """The guards' places, in order."""
        ways, tests = self._plan(first)
        for test in tests:
            if asking := ways & test.ways:
                ways ^= asking & ~test.met(fetch(test.variable))
                if not ways:
                    return []
        found: list[int] = []
        while ways:
            lowest = ways & -ways
            ways ^= lowest
            if (owner := self._owners[lowest.bit_length() - 1]) not in found[-1:]:
                found.append(owner)
        return found
