"""Events, outcomes, cues and feedback: names and types from the models, words from fields.toml."""

import tomllib
from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from docs.generator.pages import codes, table

_MEANINGS = tomllib.loads(Path(__file__).with_name("fields.toml").read_text(encoding="utf-8"))
_PLAIN = {
    str: "text",
    int: "integer",
    float: "number",
    bool: "boolean",
    datetime: "time",
    Any: "any JSON",
}


def _kind(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _kind(parts[0])
    if origin in (Union, UnionType):
        return " or ".join(_kind(part) for part in parts if part is not NoneType)
    if origin is Literal:
        return codes(parts)
    if origin is list:
        return f"list of {_kind(parts[0])}"
    if annotation in _PLAIN:
        return _PLAIN[annotation]
    return "{" + "; ".join(_brief(annotation)) + "}"


def _name(name: str, model: type[BaseModel]) -> str:
    return f"`{name}?`" if model.model_fields[name].default is None else f"`{name}`"


def _brief(model: type[BaseModel], but: Collection[str] = ()) -> list[str]:
    kinds = {name: _kind(field.annotation) for name, field in model.model_fields.items()}
    return [
        _name(name, model) + ("" if kind == "text" else f" ({kind})")
        for name, kind in kinds.items()
        if name not in but
    ]


def kinds(union: Any, base: type[BaseModel]) -> str:
    """A row for each type of the union, without the fields that all of them have."""
    rows = (
        (
            f"`{model.model_fields['type'].default}`",
            ", ".join(_brief(model, but={"type", *base.model_fields})),
            model.__doc__,
        )
        for model in get_args(union)
    )
    return table(("`type`", "Fields", "Meaning"), rows)


def fields(model: type[BaseModel]) -> str:
    meanings = _MEANINGS[model.__name__]
    if odd := meanings.keys() ^ model.model_fields.keys():
        raise ValueError(f"fields.toml and {model.__name__} differ in {sorted(odd)}; mend the file")
    rows = (
        (_name(name, model), _kind(field.annotation), meanings[name])
        for name, field in model.model_fields.items()
    )
    return table(("Field", "Holds", "Meaning"), rows)
