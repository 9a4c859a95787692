"""The one module that knows the CEL library.

Invariants:
- An evaluation that ends in an error, as for a missing field, has no value. The library gives such
  an error as a string, which is truthy.
- The library is given only values that it takes whole.

The library is imported where it is used: with protobuf it is slow, and few policies need it.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Final, Literal, NamedTuple

Variables = tuple[tuple[str, str], ...]
"""Each name with the signature of its type, such as `list<string>`."""

_DEPTH: Final = 32
_COMPLAINT: Final = re.compile(r"<input>:(\d+):(\d+): (?:Syntax error: )?(.*)")


class CostLimit(Exception):
    """An expression went round its loops more than 10,000 times."""


class CelError(Exception):
    """The library's complaint about an expression, and the text from that place on."""

    def __init__(self, complaint: str, rest: str) -> None:
        self.complaint, self.rest = complaint, rest


class Node(NamedTuple):
    """A part of an expression as it was written. A method's target is its first part."""

    kind: Literal["constant", "name", "field", "has", "call", "list", "map", "exists", "loop"]
    name: str = ""
    """Of the variable, the field, the function or the loop's variable."""
    parts: tuple["Node", ...] = ()
    value: str | bool | None = None
    """Of a constant, if it is text or a truth value."""


class Program:
    """A compiled expression. Raises `CelError`."""

    def __init__(self, text: str, variables: Variables) -> None:
        from cel_expr_python import cel

        environment = _environment(variables)
        try:
            self._compiled = environment.compile(text)
        except RuntimeError as error:
            if not (found := _COMPLAINT.search(str(error))):
                raise CelError("it is nested too deeply", text) from None
            rest = "\n".join(text.split("\n")[int(found[1]) - 1 :])[max(0, int(found[2]) - 1) :]
            raise CelError(found[3], rest) from None
        self._error = cel.Type.ERROR
        self.type = self._compiled.return_type().name().lower()
        packed = environment.compile(text, disable_check=True).serialize()
        self.tree = _node(_fields(_fields(packed)[2][0])[2][0])

    def value(self, data: Mapping[str, Any]) -> Any:
        """None if it has none. `data` must be `fit`. Raises `CostLimit`."""
        try:
            found = self._compiled.eval(data=data)
        except RuntimeError as error:
            if "budget" in str(error):
                raise CostLimit from None
            raise
        return None if found.type() == self._error else found.plain_value()


def fit(value: Any, depth: int = _DEPTH) -> Any:
    """A JSON value as the library can take it. One misfit would spoil all that is around it."""
    if isinstance(value, str):
        # It cuts text at a NUL, and raises at half of a surrogate pair.
        text = value.replace("\0", "?")
        return text if text.isascii() else text.encode(errors="replace").decode()
    if value is None or isinstance(value, bool | float):
        return value
    if isinstance(value, int):
        return value if abs(value) < 2**63 else float(max(-(10**308), min(value, 10**308)))
    if depth and isinstance(value, dict):
        return {fit(str(key)): fit(inner, depth - 1) for key, inner in value.items()}
    if depth and isinstance(value, list | tuple):
        return [fit(inner, depth - 1) for inner in value]
    return None


@lru_cache(maxsize=16)
def _environment(variables: Variables) -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_strings

    types = {
        "dyn": cel.Type.DYN,
        "bool": cel.Type.BOOL,
        "int": cel.Type.INT,
        "string": cel.Type.STRING,
        "list<string>": cel.Type.List(cel.Type.STRING),
        "list<map>": cel.Type.List(cel.Type.Map(cel.Type.STRING, cel.Type.DYN)),
    }
    return cel.NewEnv(
        variables={name: types[signature] for name, signature in variables},
        extensions=[ext_strings.ExtStrings()],
    )


def _fields(message: bytes) -> dict[int, list[Any]]:
    """By number, since the library ships no classes for the messages of CEL's syntax.proto."""
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    found: dict[int, list[Any]] = {}
    fields: Any = UnknownFieldSet(Empty.FromString(message))
    for field in fields:
        found.setdefault(field.field_number, []).append(field.data)
    return found


def _node(expression: bytes) -> Node:
    kind, [body] = max(_fields(expression).items())
    own = _fields(body)

    def nodes(*numbers: int) -> tuple[Node, ...]:
        return tuple(_node(each) for number in numbers for each in own.get(number, ()))

    if kind == 3:
        value = own[6][0].decode() if 6 in own else bool(own[2][0]) if 2 in own else None
        return Node("constant", value=value)
    if kind == 4:
        return Node("name", own[1][0].decode())
    if kind == 5:
        return Node("has" if 3 in own else "field", own[2][0].decode(), nodes(1))
    if kind == 6:
        return Node("call", own[2][0].decode(), nodes(1, 3))
    if kind == 7:
        return Node("list", parts=nodes(1))
    if kind == 8:
        entries = map(_fields, own.get(2, ()))
        return Node("map", parts=tuple(_node(e[n][0]) for e in entries for n in (3, 4) if n in e))
    over, start, step = nodes(2, 4, 6)
    if start.value is False and step.name == "_||_":
        return Node("exists", own[1][0].decode(), (over, step.parts[1]))
    return Node("loop", own[1][0].decode(), (over, step))
