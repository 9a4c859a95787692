"""What an event must have for a condition to be true, read from the condition's own text.

Even a miss costs the library microseconds, so a `Sieve` rules out most conditions without it. A
guard may let through what is not true. It never stops what is.
"""

from collections.abc import Mapping
from itertools import product
from typing import Final, NamedTuple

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


def is_exact(node: Node, bound: Bound) -> bool:
    """Whether the guard is all that the condition says, as when it only names tools and states."""
    if node.kind == "call" and node.name in ("_&&_", "_||_"):
        one, other = (guard_of(part, bound) for part in node.parts)
        return len(one) * len(other) <= _WAYS and all(is_exact(p, bound) for p in node.parts)
    guard = guard_of(node, bound) if node.kind != "exists" else _OPEN
    return len(guard[0]) == 1 and bool(guard[0][0].values)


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
