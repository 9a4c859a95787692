"""The Python client and the adapters, from their signatures and docstrings."""

import inspect
import re
from types import FunctionType
from typing import Any

from docs.generator.pages import table


def _parameters(function: Any) -> list[inspect.Parameter]:
    given = inspect.signature(function).parameters.values()
    return [one.replace(annotation=one.empty) for one in given if one.name != "self"]


def arguments(function: Any) -> str:
    """From the `Args:` of its docstring, which must explain them all."""
    listed = (inspect.getdoc(function) or "").partition("Args:")[2]
    meanings = dict(re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", listed, re.MULTILINE))
    rows = (
        (
            f"`{one.name}`",
            "" if one.default is None else f"`{one.default!r}`",
            meanings[one.name][0].upper() + meanings[one.name][1:],
        )
        for one in _parameters(function)
    )
    return table(("Argument", "Default", "Meaning"), rows)


def methods(owner: type) -> str:
    def spelling(name: str, member: Any) -> str:
        if isinstance(member, property):
            return name
        return f"{name}{inspect.Signature(_parameters(member))}"

    rows = (
        (f"`{spelling(name, member)}`", member.__doc__.partition("\n\n")[0])
        for name, member in vars(owner).items()
        if name[0] != "_" and isinstance(member, property | FunctionType) and member.__doc__
    )
    return table(("Method", "Meaning"), rows)
