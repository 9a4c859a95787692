"""The reflector's own topics, as bytes: a format byte, then MessagePack."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from inner_speech.bus import Topic
from inner_speech.bus.records.marks import FORMAT, Mark
from inner_speech.reflection.agents import AgentHistory, Happening
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.models.budgets import Charge
from inner_speech.reflection.tasks import TaskHistory, TaskKey
from inner_speech.wire.own_records import packed_or_none

T = TypeVar("T")


class StoredTask(Struct, array_like=True, tag="task"):
    key: TaskKey
    task: TaskHistory


class StoredAgent(Struct, array_like=True, tag="agent"):
    key: AgentKey
    agent: AgentHistory


State = StoredTask | StoredAgent | Mark


def dump(value: Struct) -> bytes:
    return FORMAT + msgspec.msgpack.encode(value)


def load(value: bytes | None, kind: type[T]) -> T | None:
    """None for what this release cannot read. All of it is safe to lose."""
    return packed_or_none(value, kind, FORMAT)


def load_state(value: bytes | None) -> State | None:
    return load(value, State)  # type: ignore[arg-type]


def describe(topic: Topic, value: bytes | None) -> dict[str, Any] | None:
    """A record of one of these topics, for a reader."""
    found: Struct | None = None
    if topic is Topic.REFLECTOR_STATE:
        found = load_state(value)
    elif topic is Topic.HISTORIES:
        found = load(value, Happening)
    elif topic is Topic.SPENDING:
        found = load(value, Charge)
    return None if found is None else {"type": type(found).__name__} | _named(found)


def _named(value: Any) -> Any:
    if isinstance(value, Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {name: _named(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_named(each) for each in value]
    return value.hex() if isinstance(value, bytes) else value


def key_of(*names: str) -> bytes:
    return msgspec.json.encode(names)


def home_of(agent: AgentKey, partitions: int) -> int:
    """The partition of an agent's history, state and notes."""
    return xxh3_64_intdigest(key_of(*agent.whole.names)) % partitions
