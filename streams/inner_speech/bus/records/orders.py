"""An order to forget, as a Kafka record: no value, and the order as JSON in a header.

So it can travel in topics that exist already, where other readers see Kafka's usual sign of a
deletion.
"""

from collections.abc import Iterable
from typing import Final

import msgspec

from inner_speech.bus.records.state import Versioned
from inner_speech.protocol import BadRecord, limits
from inner_speech.protocol.forgetting import Order
from inner_speech.wire.own_records import DAMAGE

ORDER_HEADER: Final = "inner-speech-forget"
_FORMAT: Final = 1
_BYTES: Final = 32 * limits.ID_CHARACTERS
"""Three ids, with every character escaped."""


def order_header(order: Order) -> tuple[str, bytes]:
    return ORDER_HEADER, msgspec.json.encode({"format": _FORMAT} | msgspec.to_builtins(order))


def order_in(headers: Iterable[tuple[str, bytes | None]]) -> Order | None:
    """The order in a record's headers, if there is one. Raises `BadRecord`."""
    for name, value in headers:
        if name == ORDER_HEADER:
            return _decode(value or b"")
    return None


def _decode(value: bytes) -> Order:
    if len(value) > _BYTES:
        raise BadRecord("too-large", f"the header {ORDER_HEADER} passes {_BYTES:,} bytes")
    try:
        if (found := msgspec.json.decode(value, type=Versioned).format) == _FORMAT:
            return msgspec.json.decode(value, type=Order)
    except DAMAGE as error:
        raise BadRecord("invalid-field", f"the header {ORDER_HEADER}: {error}") from None
    raise BadRecord(
        "unknown-schema", f"the order has format {found}, and this release reads {_FORMAT}"
    )
