"""Receipts: the engine's answer to one event, even when that answer is silence.

An event asks for one with the Kafka header `RECEIPT_HEADER`, whose value is a token of the
sender's choice. The receipt is in the task's partition of the receipts topic.
"""

from typing import Final

import msgspec

from inner_speech import wire
from inner_speech.protocol import BadRecord, Cue
from inner_speech.protocol.forgetting import Forgotten
from inner_speech.wire.own_records import DAMAGE

RECEIPT_HEADER: Final = "inner-speech-receipt"
TOKEN_BYTES: Final = 256
_FORMAT: Final = b"\x01"


class Receipt(msgspec.Struct, frozen=True, omit_defaults=True):
    """A MessagePack map, so a field can be added without a new format. Its cues are in Avro."""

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


def _cue_in(_: type, stored: object) -> Cue:
    if not isinstance(stored, bytes):
        raise TypeError("a cue must be bytes")
    return wire.decode_cue(stored)


_decode = msgspec.msgpack.Decoder(Receipt, dec_hook=_cue_in).decode


def encode_receipt(receipt: Receipt) -> bytes:
    return _FORMAT + msgspec.msgpack.encode(receipt, enc_hook=wire.to_avro)


def decode_receipt(value: bytes | None) -> Receipt:
    """Raises `BadRecord` for anything but a receipt."""
    if not value or value[:1] != _FORMAT:
        raise BadRecord("unknown-schema", "not a receipt in a format that this release reads")
    try:
        return _decode(value[1:])
    except DAMAGE as error:
        if isinstance(error.__cause__, BadRecord):
            raise error.__cause__ from None
        raise BadRecord("invalid-field", f"not a receipt: {error}") from None
