"""The notes on Kafka: reading them, and erasing those that an order covers.

Kafka can drop only the start of a partition. So what is to stay is first written again at its end,
and only then is all that was read dropped. If that is cut short, some notes are there twice.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.structs import ConsumerRecord

from inner_speech import wire
from inner_speech.bus import Connection, Topic
from inner_speech.bus.admin import admin_client, topic_configs
from inner_speech.bus.clients import STEP_SECONDS, producer_for
from inner_speech.bus.cluster import Cluster
from inner_speech.bus.errors import Denied
from inner_speech.bus.reader import read_all
from inner_speech.bus.records.orders import order_in
from inner_speech.protocol import BadRecord
from inner_speech.protocol.forgetting import Orders
from inner_speech.protocol.reflections import Note

DECODERS: Final[dict[Topic, Callable[[bytes | None], Note]]] = {
    Topic.REFLECTIONS: wire.decode_reflection,
    Topic.MEMORIES: wire.decode_memory_candidate,
}


async def read_notes(
    connection: Connection, topic: Topic, is_wanted: Callable[[Note], bool]
) -> list[Note]:
    """Those that are wanted, and that no order to forget covers. Raises `BusError`."""
    found, orders = await _read(connection, topic, is_wanted)
    notes = {note.identity: note for _, note in found}
    return [note for note in notes.values() if not orders.cover_note(note)]


async def erase(connection: Connection, topic: Topic) -> None:
    """Every note that any order covers. Raises `BusError`."""
    found, orders = await _read(connection, topic, lambda _: True)
    if not (partitions := {number for number, note in found if orders.cover_note(note)}):
        return
    name = connection.name(topic)
    async with admin_client(connection) as admin:
        # Before anything is written twice.
        if not (await Cluster(admin, connection).layout()).topics[topic].allows("Delete"):
            raise Denied(f"deleting from a topic ({name})", "operator")
        for number in sorted(partitions):
            end = await _write_again(connection, topic, number, orders)
            await admin.delete_records({TopicPartition(name, number): RecordsToDelete(end)})


async def _read(
    connection: Connection, topic: Topic, is_wanted: Callable[[Note], bool]
) -> tuple[list[tuple[int, Note]], Orders]:
    """Each note with its partition."""
    found, orders = [], Orders()
    async for record in read_all(connection, topic):
        with suppress(BadRecord):
            if order := order_in(record.headers):
                orders.add(order)
            elif is_wanted(note := DECODERS[topic](record.value)):
                found.append((record.partition, note))
    return found, orders


async def _write_again(connection: Connection, topic: Topic, number: int, orders: Orders) -> int:
    """Returns the offset before which the partition has nothing left to keep."""
    config = (await topic_configs(connection, [topic])).get(topic, {})
    kept_ms = int(config.get("retention.ms", -1))
    # Or each erasure would give the oldest notes a new segment to live on in.
    oldest = time.time() * 1000 - kept_ms if kept_ms >= 0 else 0
    records = [record async for record in read_all(connection, topic, [number])]
    name = connection.name(topic)
    async with producer_for(connection, "forget") as producer:
        sends = []
        for r in records:
            if r.timestamp >= oldest and not _is_covered(topic, r, orders):
                sending = producer.send(name, r.value, r.key, number, r.timestamp, list(r.headers))
                async with asyncio.timeout(STEP_SECONDS):
                    sends.append(await sending)
        async with asyncio.timeout(STEP_SECONDS):
            await asyncio.gather(*sends)
    return int(records[-1].offset) + 1 if records else 0


def _is_covered(topic: Topic, record: ConsumerRecord, orders: Orders) -> bool:
    with suppress(BadRecord):
        return orders.cover_note(DECODERS[topic](record.value))
    return False
