"""One line of the record: an ordinary event or outcome, with one more field, `kept`.

The record itself is never changed, not even by a time, since a cue's id is made from its event.
"""

from collections.abc import Iterator
from typing import Annotated, Final, NamedTuple

import msgspec
from msgspec import Meta, Struct

from inner_speech import wire
from inner_speech.engine.state import codec
from inner_speech.protocol import BadRecord, Event, Outcome
from inner_speech.record.folder import name_of
from inner_speech.wire.own_records import DAMAGE

FORMAT: Final = 1

_FIELD: Final = b',"kept":'
_START: Final = b'{"task_id":'


class Kept(Struct, omit_defaults=True):
    """What it takes to apply the record again with the same result."""

    format: int
    received: Annotated[float, Meta(gt=0, lt=1e11)]
    """By the wall clock, in seconds since 1970."""
    revision: Annotated[int, Meta(ge=0, lt=2**53)]
    """The task's, before this record. With it, a lost entry changes no later cue's id."""
    policy: Annotated[str, Meta(pattern="^[0-9a-f]{0,32}$")] = ""
    """The digest of the policy in force, unless that was the default."""
    cue: str = ""
    """The id of the cue that the event drew."""
    state: bytes = b""
    """The task's workspace before this record, where the entries before it may not be at hand."""


class _Versioned(Struct):
    format: int


class RecordEntry(NamedTuple):
    record: Event | Outcome
    kept: Kept


class Damage(NamedTuple):
    line: int
    cause: str


def line_of(record_as_json: bytes, kept: Kept) -> bytes:
    return b"".join((record_as_json[:-1], _FIELD, msgspec.json.encode(kept), b"}\n"))


def read(data: bytes, task_name: str) -> Iterator[RecordEntry | Damage]:
    """The lines of a file in the folder of that name."""
    for number, line in enumerate(data.split(b"\n"), 1):
        if not (line := line.strip()):
            continue
        found = _parse(line, task_name)
        if isinstance(found, RecordEntry):
            if found.kept.state and not _is_state(found.kept.state):
                found.kept.state = b""
                yield Damage(number, "the entry's copy of the task's state cannot be read")
            yield found
            continue
        yield Damage(number, found)
        # Damage that took a line's end has joined the next entry to it.
        start = line.rfind(_FIELD, 0, max(0, line.rfind(_FIELD)))
        for _ in range(8):
            if (start := line.find(_START, max(1, start + 1))) < 0:
                break
            if isinstance(found := _parse(line[start:], task_name), RecordEntry):
                yield found
                break


def _is_state(stored: bytes) -> bool:
    try:
        codec.load(stored, thorough=True)
    except (codec.UnreadableState, codec.NewerState):
        return False
    return True


def _parse(line: bytes, task_name: str) -> RecordEntry | str:
    """The entry, or what is wrong with it."""
    record, _, rest = line.rpartition(_FIELD)
    try:
        if (version := msgspec.json.decode(rest[:-1], type=_Versioned).format) != FORMAT:
            return f"the entry is in format {version}, and this release reads format {FORMAT}"
        entry = RecordEntry(
            wire.decode_input(record + b"}"), msgspec.json.decode(rest[:-1], type=Kept)
        )
    except BadRecord as bad:  # It is a `ValueError`, so it comes first.
        return f"the entry is damaged: {bad.reason}"
    except DAMAGE:
        return "the entry is damaged or cut short"
    return entry if name_of(entry.record.task) == task_name else "the entry is another task's"
