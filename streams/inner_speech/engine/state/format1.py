"""Opens a workspace of format 1, whose calls held what they did as bits."""

from typing import Any, Final

from msgspec import Raw, msgpack

from inner_speech.engine.state.workspace import Call, Workspace
from inner_speech.facts.edits import Edit

_BITS: Final = "failed waited shrank empty reads edits writes once tests undoes shell counted"


def load(stored: bytes) -> Workspace:
    workspace = msgpack.decode(stored, type=Workspace)
    for window in workspace.windows.values():
        calls = msgpack.decode(window.stored_calls, type=list[list[Any]])
        window.stored_calls = Raw(msgpack.encode([_call(*fields) for fields in calls]))
    return workspace


def _call(
    revision: int,
    time: int,
    attempt: int,
    approach: str,
    flags: int,
    identity: int,
    outline: int,
    result: int = 0,
    size: int = 0,
    kind: str = "",
    edit: list[int] | None = None,
) -> Call:
    call = Call(revision, time, attempt, approach, identity, outline)
    call.result, call.size, call.kind, call.edit = (
        result,
        size,
        kind,
        (edit and Edit(*edit)) or None,
    )
    for bit, name in enumerate(_BITS.split()):
        setattr(call, name, bool(flags >> bit & 1))
    return call
