"""How far a reflector has read. Whoever gives it an order to forget takes that as its receipt."""

from typing import Final

import msgspec
from msgspec import Struct

FORMAT: Final = b"\x01"
"""The first byte of each record of the reflectors' own topics. MessagePack follows."""


class Mark(Struct, array_like=True, tag="mark"):
    """How far a partition had been read when all before this record was stored."""

    offsets: dict[str, int]
    blind_until: float


def mark_in(value: bytes | None) -> Mark | None:
    if not value or value[:1] != FORMAT:
        return None
    try:
        return msgspec.msgpack.decode(value[1:], type=Mark)
    except (msgspec.DecodeError, ValueError):
        return None


def names_in(key: bytes | None) -> list[str]:
    """A stored key's kind and ids, or nothing for a key of another shape."""
    try:
        return msgspec.json.decode(key or b"", type=list[str])
    except (msgspec.DecodeError, ValueError):
        return []
