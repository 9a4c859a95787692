"""Which task an input is about, and what it looks like, for much less than it costs to decode."""

from collections.abc import Iterable
from typing import Final

import msgspec

from inner_speech.wire import schemas

_HEADER: Final = schemas.HEADER_BYTES
_SINGLE_OBJECT: Final = schemas.MARKER[0]
_ABSENT: Final = msgspec.Raw()
_OPENING: Final = 16
"""Of a call's arguments. It reaches the first letters of a shell command."""
_SHAPE_BYTES: Final = 96
_TIME_BYTES: Final = 8
_CALLS: Final = ("intent", "action")


class _Surface(msgspec.Struct, gc=False):
    task_id: str
    type: msgspec.Raw = _ABSENT
    role: msgspec.Raw = _ABSENT
    tool: msgspec.Raw = _ABSENT
    status: msgspec.Raw = _ABSENT
    args: msgspec.Raw = _ABSENT


_decode: Final = msgspec.json.Decoder(_Surface).decode


def task_ids_in(values: Iterable[bytes]) -> list[bytes | None]:
    """The id that decoding would give, if it gave a record. None where that is not plain to see."""
    return peek(values)[0]


def peek(values: Iterable[bytes]) -> tuple[list[bytes | None], list[bytes]]:
    """The values' task ids, as `task_ids_in` gives them, and their shapes.

    Inputs of one shape take much the same path through the engine: they share a type, a role or a
    tool, a status, and the opening of their arguments. A shape is a guess, and decides no result.
    """
    ids: list[bytes | None] = []
    shapes = []
    known = schemas.by_header()
    for value in values:
        task_id, shape = None, b""
        try:
            if value[0] == _SINGLE_OBJECT:
                start, end = _text(value, _HEADER)  # Every input's schema begins with the id.
                task_id, shape = value[start:end], value[:_HEADER]
                if (record := known[shape].record) in _CALLS or record == "message":
                    shape += _own_fields(value, end, record in _CALLS)
            else:
                seen = _decode(value)
                task_id, opening = seen.task_id.encode(), bytes(seen.args)[:_OPENING]
                shape = b"".join((seen.type, seen.role, seen.tool, seen.status, opening))
        except (msgspec.DecodeError, ValueError, LookupError, RecursionError):
            pass
        ids.append(task_id)
        shapes.append(shape[:_SHAPE_BYTES])
    return ids, shapes


def _own_fields(value: bytes, at: int, is_call: bool) -> bytes:
    """An Avro message's role; or a call's tool, the size of its status, and its opening."""
    at = _text(value, at + 1)[1] if value[at] else at + 1  # fleet
    at = _text(value, at + 1)[1] if value[at] else at + 1  # event_id
    at = _text(value, at + 1)[1] if value[at] else at + 1  # agent_id
    at += 1 + _TIME_BYTES if value[at] else 1
    end = at + 1 + (value[at] >> 1)
    if not (is_call and value[end]):
        return value[at:end]
    start, stop = _text(value, end + 1)
    return value[at:end] + value[stop : stop + 1] + value[start:stop][:_OPENING]


def _text(value: bytes, at: int) -> tuple[int, int]:
    """Where an Avro string starts and ends, if its length takes one or two bytes."""
    if (low := value[at]) < 0x80:
        return at + 1, at + 1 + (low >> 1)
    if (high := value[at + 1]) < 0x80:
        return at + 2, at + 2 + (high << 6 | (low & 0x7F) >> 1)
    raise ValueError
