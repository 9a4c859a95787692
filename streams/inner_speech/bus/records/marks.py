"""How far a reflector has read. Whoever gives it an order to forget takes that as its receipt."""

from typing import Final

from msgspec import Struct

from inner_speech.wire.own_records import json_or_none, packed_or_none

FORMAT: Final = b"\x01"
"""The first byte of each record of the reflectors' own topics. MessagePack follows."""


class Mark(Struct, array_like=True, tag="mark"):
    """How far a partition had been read when all before this record was stored."""

    offsets: dict[str, int]
    blind_until: float


def mark_in(value: bytes | None) -> Mark | None:
    return packed_or_none(value, Mark, FORMAT)


def names_in(key: bytes | None) -> list[str]:
    """A stored key's kind and ids, or nothing for a key of another shape."""
    return json_or_none(key, list[str]) or []
