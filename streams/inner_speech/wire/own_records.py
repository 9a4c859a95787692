"""Reading the small records that only our processes write, where a damaged one is passed over."""

from typing import Final, TypeVar

import msgspec

T = TypeVar("T")

DAMAGE: Final = (msgspec.DecodeError, ValueError, RecursionError)
"""What msgspec raises for bad input. It recurses even through a field that it skips."""


def json_or_none(value: bytes | None, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(value or b"", type=kind)
    except DAMAGE:
        return None


def packed_or_none(value: bytes | None, kind: type[T], form: bytes) -> T | None:
    """MessagePack, behind the byte of that format."""
    try:
        return msgspec.msgpack.decode(value[1:], type=kind) if value and value[:1] == form else None
    except DAMAGE:
        return None
