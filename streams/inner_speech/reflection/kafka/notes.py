"""The notes on Kafka, for a reader."""

from collections.abc import Callable
from contextlib import suppress

from inner_speech.bus import Connection, Topic
from inner_speech.bus.reader import read_all
from inner_speech.bus.records.orders import order_in
from inner_speech.protocol import BadRecord
from inner_speech.protocol.forgetting import Orders
from inner_speech.protocol.reflections import Note
from inner_speech.reflection.forgetting import covers_note
from inner_speech.reflection.notebook import KINDS


async def read_notes(
    connection: Connection, topic: Topic, is_wanted: Callable[[Note], bool]
) -> list[Note]:
    """Those that are wanted, and that no order to forget covers. Raises `BusError`."""
    notes: list[Note] = []
    orders = Orders()
    async for record in read_all(connection, topic):
        with suppress(BadRecord):
            if order := order_in(record.headers):
                orders.add(order)
            elif is_wanted(note := KINDS[topic].decode(record.value)):
                notes.append(note)
    return [note for note in notes if not covers_note(orders, note)]
