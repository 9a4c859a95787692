"""Mends what producers really send. Only a record that has failed validation comes here.

Mending never changes a value that is valid as it stands, so a field reads the same whether or not
another field of its record needed mending.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Final, Literal, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from inner_speech import lazy_regex
from inner_speech.protocol import Cue, DeadLetter, Feedback, limits
from inner_speech.protocol.base import Record
from inner_speech.wire import json_text

Mender = Callable[[Any], Any]

_SEPARATORS: Final = lazy_regex.compile(r"[\s_-]+")
_NUMBER: Final = lazy_regex.compile(r"[0-9]{1,20}(?:\.[0-9]{1,20})?(?:[eE]\+?[0-9]{1,2})?")
_WHOLE: Final = lazy_regex.compile(r"([+-]?[0-9]{1,10})(?:\.0{1,9})?")
_SPACED_ZONE: Final = lazy_regex.compile(r" (?:([+-][0-9:]{4,5})(?: [A-Z]{3,5})?|UTC|GMT|Z)$")
_LEAP_SECOND: Final = lazy_regex.compile(r"(?<=[0-9]{2}:[0-9]{2}):60")


def spelling(word: object, choices: Iterable[str]) -> str | None:
    """The choice that `word` spells, whatever its letter case and separators."""
    if not isinstance(word, str) or len(word) > 64:
        return None
    bare = _SEPARATORS.sub("", word).lower()
    return next((choice for choice in choices if _SEPARATORS.sub("", choice) == bare), None)


def mend(model: type[Record], fields: Any) -> Any:
    """The known fields of `model`, mended where they can be. The rest is left to be refused."""
    if not isinstance(fields, dict):
        return fields
    mended = {}
    for name, required, mender in _menders(model):
        if name in fields:
            value = fields[name]
            if value is not None and mender is not None:
                value = mender(value)
            if value is not None:
                mended[name] = value
            elif required:
                mended[name] = fields[name]
    return mended


def bare_type(annotation: Any) -> Any:
    """`annotation` without its constraints and its `| None`."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return bare_type(next(arg for arg in get_args(annotation) if arg is not NoneType))
    return annotation


@cache
def _menders(model: type[Record]) -> list[tuple[str, bool, Mender | None]]:
    if model in (Cue, Feedback, DeadLetter):  # We wrote these, and their lists have no limit.
        return [(name, field.is_required(), None) for name, field in model.model_fields.items()]
    return [
        (name, field.is_required(), _BY_NAME.get(name) or _mender(field.annotation))
        for name, field in model.model_fields.items()
    ]


def _mender(annotation: Any) -> Mender | None:
    kind = bare_type(annotation)
    if get_origin(kind) is Literal:
        return partial(_choice, get_args(kind))
    if get_origin(kind) is list:
        return partial(_list, _mender(get_args(kind)[0]))
    if kind is datetime:
        return _time
    if isinstance(kind, type) and issubclass(kind, Record):
        return partial(mend, kind)
    return None


def _choice(choices: tuple[str, ...], value: Any) -> Any:
    return None if value == "" else spelling(value, choices) or value


def _list(entry: Mender | None, value: Any) -> Any:
    if isinstance(value, list):
        # One entry too many is enough to be refused, and spares copying the rest.
        entries = value[: max(limits.LIST_ENTRIES, limits.PLAN_STEPS) + 1]
        return entries if entry is None else [entry(inner) for inner in entries]
    if entry is None and isinstance(value, str):
        return [value] if value else None
    return value


def _output(value: Any) -> Any:
    return json_text.write(value).decode() if isinstance(value, dict | list | bool) else value


def _exit_code(value: Any) -> Any:
    """As a shell or a spreadsheet writes one."""
    text = str(value).strip() if isinstance(value, str | float) else "?"
    return int(whole[1]) if (whole := _WHOLE.fullmatch(text)) else value if text else None


def _if_shaped(shape: Any, value: Any) -> Any:
    """A producer may have a field of its own by this name, which is ignored as unknown ones are."""
    return value if isinstance(value, shape) and not isinstance(value, bool) else None


_BY_NAME: Final[dict[str, Mender]] = {
    "output": _output,
    "exit_code": _exit_code,
    **dict.fromkeys(("model", "release", "user_id"), partial(_if_shaped, str | int | float)),
    **dict.fromkeys(("usage", "annotations"), partial(_if_shaped, dict)),
}


def _time(value: Any) -> Any:
    text = str(value).strip() if isinstance(value, str | int | float) else None
    if text is None or len(text) > 64 or _is_time(value):
        return value
    if not _NUMBER.fullmatch(text):
        text = _SPACED_ZONE.sub(lambda zone: zone[1] or "Z", text)
        return _LEAP_SECOND.sub(":59", text) or None
    # pydantic reads seconds and milliseconds itself. Size tells the finer units apart.
    number = Decimal(text)
    if number < 10**14:
        return float(number)
    microseconds = int(number) if number < 10**17 else int(number) // 1000
    try:
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds)
    except OverflowError:
        return value


@cache
def _times() -> TypeAdapter[datetime]:
    return TypeAdapter(datetime)


def _is_time(value: object) -> bool:
    try:
        _times().validate_python(value)
    except ValidationError:
        return False
    return True
