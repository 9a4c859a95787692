"""What the worker writes for its own use, in the state and forwarded topics.

A partition of the state topic holds each live task under the key `["fleet","task_id"]`, and one
checkpoint. A key of any other shape is a later release's, and is left alone. The pools topic is
laid out alike, under the keys of `pool_key`.
"""

from typing import Final

import msgspec

from inner_speech.engine.state.codec import NewerState, UnreadableState
from inner_speech.protocol import Feedback, Signal
from inner_speech.wire.own_records import DAMAGE, json_or_none

CHECKPOINT_KEY: Final = b"checkpoint"

OUTAGE: Final = "signature "

_FORMAT: Final = 1

task_key: Final = msgspec.json.Encoder().encode
"""The state key of a `(fleet, task_id)`."""


def task_of(key: bytes | None) -> tuple[str, str] | None:
    """The fleet and task id in a state key, or None if it is not a task's."""
    return json_or_none(key, tuple[str, str])


def pool_key(item: Signal | Feedback) -> bytes:
    """The key of the pool that it belongs to."""
    subject = f"{OUTAGE}{item.signature}" if isinstance(item, Signal) else f"rule {item.rule}"
    return task_key((item.fleet, subject))


class Checkpoint(msgspec.Struct, frozen=True, kw_only=True):
    """Where the partition's tasks stand in its inputs. It is JSON, so fields can be added."""

    format: int = _FORMAT
    partitions: int
    """How many there were. With another count, tasks would belong elsewhere."""
    offsets: dict[str, int]
    """For each input, by its name without the prefix, the next offset to apply."""
    taken_at: float = msgspec.field(name="cut_at")
    topic_ids: dict[str, int] = {}
    """Which topic of that name each offset is in, as a cursor has it."""


class Versioned(msgspec.Struct):
    format: int


def dump_checkpoint(checkpoint: Checkpoint) -> bytes:
    return msgspec.json.encode(checkpoint)


def load_checkpoint(value: bytes) -> Checkpoint:
    try:
        if (found := msgspec.json.decode(value, type=Versioned).format) > _FORMAT:
            raise NewerState(f"the checkpoint has format {found}, and this release reads {_FORMAT}")
        return msgspec.json.decode(value, type=Checkpoint)
    except DAMAGE as error:
        raise UnreadableState(f"the checkpoint is damaged: {error}") from None
