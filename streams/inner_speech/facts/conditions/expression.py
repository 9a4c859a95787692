"""An expression that has been checked, with a suggestion for whatever is wrong with one."""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Final, NamedTuple

import re2  # type: ignore[import-untyped]

from inner_speech.facts.conditions import cel, guards, sieve
from inner_speech.facts.conditions.cel import Node
from inner_speech.facts.conditions.guards import Bound, Path

CHARACTERS: Final = 8_000

_FUNCTIONS: Final = (
    *("contains", "startsWith", "endsWith", "matches", "size", "has", "int", "double", "string"),
    *("exists", "exists_one", "all", "filter", "map", "lowerAscii", "upperAscii", "trim"),
    *("split", "join", "replace", "substring", "indexOf"),
)
_OTHER_NAMES: Final = {
    **dict.fromkeys(["len", "length", "count"], "size"),
    **dict.fromkeys(["lower", "toLowerCase"], "lowerAscii"),
    **dict.fromkeys(["includes"], "contains"),
    **dict.fromkeys(["any", "some"], "exists"),
    **dict.fromkeys(["None", "nil"], "null"),
    "True": "true",
    "False": "false",
    "float": "double",
    "str": "string",
}
_UNDECLARED: Final = re.compile(r"undeclared reference to '([^']*)'")
_MISMATCH: Final = re.compile(r"no matching overload for '([^']*)' applied to '([^']*)'")
_QUOTED: Final = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_SLIPS: Final = (
    (r"[\u2018\u2019\u201c\u201d]", "use straight quotation marks"),
    (r"[^\S \t\r\n]", "it has a no-break or wide space; type an ordinary one"),
    (r"\band\b|(?<!&)&(?!&)", "did you mean `&&`?"),
    (r"\bor\b|(?<!\|)\|(?!\|)", "did you mean `||`?"),
    (r"\bnot\b", "did you mean `!`?"),
    (r"===|(?<![=!<>])=(?!=)", "did you mean `==`?"),
)


class BadExpression(ValueError):
    """The message says what is wrong, and what may have been meant."""


class Variable(NamedTuple):
    name: str
    type: str
    choices: tuple[str, ...] = ()
    """All the values that it can have or, for a list of maps, the keys of each."""


class Scope(NamedTuple):
    variables: tuple[Variable, ...]
    absent: tuple[tuple[str, str], ...] = ()
    """Variables that other scopes have, each with why this one has not."""


class Expression:
    """Raises `BadExpression`."""

    def __init__(self, text: str, scope: Scope, is_condition: bool) -> None:
        if len(text) > CHARACTERS:
            raise BadExpression(f"an expression may have at most {CHARACTERS:,} characters")
        try:
            self._program = cel.Program(text, tuple(each[:2] for each in scope.variables))
        except cel.CelError as refusal:
            raise BadExpression(_explained(refusal, text, scope)) from None
        except ModuleNotFoundError:
            raise BadExpression(
                "expressions need the library cel-expr-python, which is not installed; "
                "install inner-speech with Python 3.11 to 3.14"
            ) from None
        bound: Bound = {each.name: (each.name,) for each in scope.variables}
        known = {each.name: each for each in scope.variables}
        paths = list(_checked_paths(self._program.tree, bound, known))
        if is_condition and self._program.type not in ("bool", "dyn"):
            raise BadExpression(
                f"it gives a value of type {self._program.type}, not true or false; "
                "compare it with something"
            )
        self.variables = frozenset(str(path[0]) for path in paths)
        self.guard = guards.guard_of(self._program.tree, bound)
        self.is_exact = guards.is_exact(self._program.tree, bound)
        tree = self._program.tree
        self._path = guards.path_of(tree, bound) if tree.kind != "has" else None
        for need in (need for way in self.guard for need in way if len(need.path) == 1):
            choices = known[str(need.path[0])].choices
            for value in set(need.values) - set(choices) if choices else ():
                meant = _suggestion(str(value), choices)
                raise BadExpression(f"`{need.path[0]}` is never `{value}`; {meant}")

    def value(self, fetch: Callable[[str], Any]) -> Any:
        """None if it needs a field that is missing or of another type. Raises `CostLimit`."""
        if self._path:  # As most values of `same` are, and it takes no library to look one up.
            found = sieve.beneath(fetch(str(self._path[0])), self._path[1:])
            return cel.fit(found[0]) if found else None
        fetched = ((name, fetch(name)) for name in self.variables)
        return self._program.value({k: cel.fit(v) for k, v in fetched if v is not None})

    def holds(self, fetch: Callable[[str], Any]) -> bool:
        return self.value(fetch) is True


# Each fleet's policy repeats the expressions that all share.
compiled: Final = lru_cache(maxsize=4_096)(Expression)


def _checked_paths(node: Node, bound: Bound, known: dict[str, Variable]) -> Iterator[Path]:
    """The places that it reads. Refuses what the library would let by, to be false for ever."""
    if path := guards.path_of(node, bound):
        variable = known[str(path[0])]
        if node.kind == "has" and len(path) == 1:
            raise BadExpression(
                f"`has` is for the keys of arguments and results; compare `{variable.name}` instead"
            )
        if variable.type == "list<map>" and path[2:] and path[2] not in variable.choices:
            raise BadExpression(
                f"unknown field `{path[2]}`; {_suggestion(str(path[2]), variable.choices)}"
            )
        yield path
    elif node.kind in ("exists", "loop"):
        yield from _checked_paths(node.parts[0], bound, known)
        yield from _checked_paths(node.parts[1], guards.within(node, bound), known)
    else:
        if (node.kind, node.name) == ("call", "matches") and node.parts[1].value:
            try:
                re2.compile(node.parts[1].value, sieve.options())
            except re2.error as error:
                cause = error.args[0].decode(errors="replace")
                raise BadExpression(f"bad pattern, {cause}; use RE2's syntax") from None
        for part in node.parts:
            yield from _checked_paths(part, bound, known)


def _explained(refusal: cel.CelError, text: str, scope: Scope) -> str:
    if found := _UNDECLARED.search(refusal.complaint):
        return _unknown(found[1], refusal.rest.startswith("("), scope)
    if found := _MISMATCH.search(refusal.complaint):
        numbers = "double" in found[2] and "int" in found[2]
        advice = "write both with a decimal point" if numbers else "check the types"
        return f"`{found[1].strip('_@')}` does not take {found[2]}; {advice}"
    place = f"at `{' '.join(refusal.rest.split())[:30]}`" if refusal.rest.strip() else "at its end"
    bare = _QUOTED.sub("", text)
    hint = next((hint for slip, hint in _SLIPS if re.search(slip, bare)), None)
    if "escape sequence" in refusal.complaint:
        hint = 'write a pattern as r"..."'
    complaint = refusal.complaint[:1].lower() + refusal.complaint[1:200]
    return f"{complaint} {place}; {hint or 'check its brackets, quotation marks and operators'}"


def _unknown(name: str, is_function: bool, scope: Scope) -> str:
    for absent, why in scope.absent:
        if f"{name}.".startswith(f"{absent}."):
            return f"`{absent}` {why}"
    what = "function" if is_function else "field"
    if name in _OTHER_NAMES:
        return f"unknown {what} `{name}`; did you mean `{_OTHER_NAMES[name]}`?"
    if is_function:
        return f"unknown function `{name}`; {_suggestion(name, _FUNCTIONS)}"
    names = [each.name for each in scope.variables]
    head = name.partition(".")[0]
    owned = [each for each in names if each.endswith(f".{head}")]
    near = ".".join(name.split(".")[:2])
    return f"unknown field `{name}`; {_suggestion(owned[0] if owned else near, names)}"


def _suggestion(name: str, known: Iterable[str]) -> str:
    names = list(known)
    close = get_close_matches(name[:100], names, n=1) or get_close_matches(
        name[:100].partition(".")[0], names, n=1
    )
    return f"did you mean `{close[0]}`?" if close else f"choose from {', '.join(names)}"
