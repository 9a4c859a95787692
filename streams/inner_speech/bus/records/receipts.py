"""Receipts: the engine's answer to one event, even when that answer is silence.

An event asks for one with the Kafka header `RECEIPT_HEADER`, whose value is a token of the
sender's choice. The receipt is in the task's partition of the receipts topic.
"""

from typing import Final

import msgspec

from inner_speech import wire
from inner_speech.protocol import BadRecord, Cue
from inner_speech.protocol.forgetting import Forgotten

RECEIPT_HEADER: Final = "inner-speech-receipt"
TOKEN_BYTES: Final = 256
_FORMAT: Final = b"\x01"


class Receipt(msgspec.Struct, frozen=True):
    token: bytes
    fleet: str
    task_id: str
    revision: int
    """The task's events applied so far, this one included."""
    cue: Cue | None = None
    """What this event was answered with. A repeated event is answered with nothing."""
    refused: str | None = None
    """The dead letter's cause, if the event was refused. The task is then only the record's key."""
    open: tuple[Cue, ...] = ()
    """The task's cues that are neither answered nor delivered. The cues topic may lag behind."""
    forgotten: Forgotten | None = None
    """Set if it answers an order to forget. The token is then the order's id, with no task."""
    held: tuple[Cue, ...] = ()
    """Cues that wait for a model's advice, in their rules' own words. When they change, a receipt
    comes unasked, with an empty token."""


class _Stored(msgspec.Struct, omit_defaults=True):
    """A MessagePack map, so a field can be added without a new format."""

    token: bytes
    fleet: str
    task_id: str
    revision: int
    cue: bytes | None = None
    refused: str | None = None
    open: tuple[bytes, ...] = ()
    forgotten: Forgotten | None = None
    held: tuple[bytes, ...] = ()


_decode = msgspec.msgpack.Decoder(_Stored).decode


def encode_receipt(receipt: Receipt) -> bytes:
    stored = _Stored(
        receipt.token,
        receipt.fleet,
        receipt.task_id,
        receipt.revision,
        None if receipt.cue is None else wire.to_avro(receipt.cue),
        receipt.refused,
        tuple(map(wire.to_avro, receipt.open)),
        receipt.forgotten,
        tuple(map(wire.to_avro, receipt.held)),
    )
    return _FORMAT + msgspec.msgpack.encode(stored)


def decode_receipt(value: bytes | None) -> Receipt:
    """Raises `BadRecord` for anything but a receipt."""
    if not value or value[:1] != _FORMAT:
        raise BadRecord("unknown-schema", "not a receipt in a format that this release reads")
    try:
        stored = _decode(value[1:])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadRecord("invalid-field", f"not a receipt: {error}") from None
    return Receipt(
        stored.token,
        stored.fleet,
        stored.task_id,
        stored.revision,
        None if stored.cue is None else wire.decode_cue(stored.cue),
        stored.refused,
        tuple(map(wire.decode_cue, stored.open)),
        stored.forgotten,
        tuple(map(wire.decode_cue, stored.held)),
    )
