"""What a run knows between two answers of its model, and how a checkpoint keeps that."""

from dataclasses import dataclass, field
from typing import Any, Final, Literal
from uuid import uuid4

import msgspec

from inner_speech.protocol import Cue

KEY: Final = "inner_speech"
"""Our name in a framework's state and metadata."""


@dataclass
class CallBatch:
    """The calls of one answer, and the cues for the request that follows them."""

    id: str = field(default_factory=lambda: uuid4().hex[:16])
    begun: dict[str, bool] = field(default_factory=dict)
    """Whether each is still under way, by the digest of the whole call: an id may be shared."""
    held: set[str] = field(default_factory=set)
    """The digests of tool and arguments."""
    passes: set[str] = field(default_factory=set)
    """Those that its holds have granted."""
    reported: set[str | None] = field(default_factory=set)
    cues: list[Cue] = field(default_factory=list)
    asked: int = 0
    """How many of the cues have been in a request."""
    delivered: int = 0
    began: dict[str, float] = field(default_factory=dict)
    """When each call that is under way in this process did, by the monotonic clock."""


class Memo(msgspec.Struct, omit_defaults=True, kw_only=True):
    """A stored format: add fields with defaults, or raise `format`."""

    format: Literal[1]
    at: float
    task: str | None = None
    agent: str | None = None
    """Of a sub-agent."""
    batch: str | None = None
    under_way: list[str] = []
    held: list[str] = []
    reported: list[str | None] = []
    passes: list[str] = []
    cues: list[dict[str, Any]] = []
    open: dict[str, Any] | None = None
    """The engine's current cue, which is lost with the client `origin` if the engine is in it."""
    origin: str | None = None
    extended: bool = False
    finishing: bool = False
    summary: str | None = None
    model: str | None = None
    uncounted: dict[str, int | float] | None = None
    """The cost of an answer that has given no event yet."""

    def stored(self) -> dict[str, Any]:
        stored: dict[str, Any] = msgspec.to_builtins(self)
        return stored


def read(stored: object) -> Memo:
    return msgspec.convert(stored, Memo)


def stored_cue(cue: Cue) -> dict[str, Any]:
    return cue.model_dump(mode="json", exclude_defaults=True)
