"""A workspace as stored bytes: one byte for the format, then MessagePack."""

from typing import Final

import msgspec

from inner_speech.engine.state import format1
from inner_speech.engine.state.parking import parked
from inner_speech.engine.state.workspace import Workspace
from inner_speech.protocol import Cue

FORMAT: Final = 2
# Later formats count up to here. A larger first byte is damage, which must not stop a worker.
LAST_FORMAT: Final = 31
_HEADER: Final = bytes([FORMAT])

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Workspace).decode


class UnreadableState(ValueError):
    """The bytes are no workspace of any release."""


class NewerState(Exception):
    """A later release wrote this workspace. It must not be overwritten."""


def dump(workspace: Workspace) -> bytes:
    workspace.exchange.let_go_of_text(workspace.revision)
    return _HEADER + _encode(workspace)


def load(stored: bytes, thorough: bool = False) -> Workspace:
    """With `thorough`, the records kept inside are read now too, and not only when needed."""
    if not stored:
        raise UnreadableState("the state is empty")
    if not 1 <= stored[0] <= FORMAT:
        if FORMAT < stored[0] <= LAST_FORMAT:
            raise NewerState(
                f"the state is in format {stored[0]}, and this release reads up to format {FORMAT}"
            )
        raise UnreadableState(f"the state starts with byte {stored[0]}, which is no format")
    try:
        workspace = _decode(stored[1:]) if stored[0] == FORMAT else format1.load(stored[1:])
        if thorough:
            for cue in workspace.cues:
                Cue.model_validate_json(cue.record)
            parked(workspace)
            for window in workspace.windows.values():
                _ = window.calls
    except (ValueError, TypeError, LookupError, RecursionError, msgspec.DecodeError) as error:
        cause = str(error) if isinstance(error, msgspec.DecodeError) else type(error).__name__
        raise UnreadableState(f"the state is damaged: {cause}") from None
    return workspace
