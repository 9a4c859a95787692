"""Validates a table of the policy, with errors that name the key and suggest the one meant."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Final, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from inner_speech.protocol import PolicyError

Model = TypeVar("Model", bound=BaseModel)

_QUOTED: Final = re.compile(r"'([^']*)'")


def validate(model: type[Model], table: dict[str, Any], *path: str) -> Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            place = [str(part) for part in problem["loc"]]
            if problem["type"] == "extra_forbidden":
                cause = unknown("key", place[-1], _keys_at(model, place[:-1]))
            elif problem["type"] == "literal_error" and isinstance(problem["input"], str):
                cause = unknown("value", problem["input"], _QUOTED.findall(problem["msg"]))
            else:
                cause = problem["msg"].removeprefix("Value error, ")
                cause = cause[:1].lower() + cause[1:]
            problems.append(f"{key_path(*path, *place)}: {cause}")
        raise PolicyError("; ".join(problems[:10])) from None


def key_path(*parts: str) -> str:
    return ".".join(part if part.isprintable() else ascii(part) for part in parts)


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    names = list(known)
    if close := get_close_matches(name[:100].lower(), names, n=1):
        return f"unknown {what}; did you mean `{close[0]}`?"
    return f"unknown {what}; choose from {', '.join(names)}"


def _keys_at(model: type[BaseModel], place: list[str]) -> list[str]:
    for part in place:
        field = model.model_fields.get(part)
        # A table of tables has its entries' model as its last argument.
        kind = (get_args(field.annotation) or [field.annotation])[-1] if field else None
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            model = kind
    return list(model.model_fields)
