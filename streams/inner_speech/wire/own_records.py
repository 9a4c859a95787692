"""Reading the small records that only our processes write, where a damaged one is passed over."""

from collections.abc import Callable
from functools import cache
from typing import Any, Final, TypeVar

import msgspec

T = TypeVar("T")

DAMAGE: Final = (msgspec.DecodeError, ValueError, RecursionError)
"""What msgspec raises for bad input. It recurses even through a field that it skips."""

# A restore reads every task's key, and to build a decoder costs more than to use it.
_decoder_of: Final[Callable[[Any], msgspec.json.Decoder[Any]]] = cache(msgspec.json.Decoder)


def json_or_none(value: bytes | None, kind: type[T]) -> T | None:
    try:
        found: T = _decoder_of(kind).decode(value or b"")
    except DAMAGE:
        return None
    return found


def packed_or_none(value: bytes | None, kind: type[T], form: bytes) -> T | None:
    """MessagePack, behind the byte of that format."""
    try:
        return msgspec.msgpack.decode(value[1:], type=kind) if value and value[:1] == form else None
    except DAMAGE:
        return None
