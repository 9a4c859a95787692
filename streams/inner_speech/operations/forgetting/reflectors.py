"""Giving an order to forget to the reflectors, and hearing back from them."""

import time
from typing import NamedTuple

from msgspec.structs import replace

from inner_speech.bus import Connection, Reader, Topic
from inner_speech.bus.records.marks import mark_in
from inner_speech.operations import lookups
from inner_speech.operations.forgetting.notes import read_notes
from inner_speech.operations.forgetting.tasks import give
from inner_speech.protocol.forgetting import Order
from inner_speech.service.clock import KafkaClock

_NOTES = (Topic.REFLECTIONS, Topic.MEMORIES)


class Withdrawn(NamedTuple):
    notes: int
    running: bool
    """If no reflector is, the next obeys the order as it starts."""
    waiting: set[int]
    """The partitions that had not confirmed when time ran out."""


async def order_reflectors(
    connection: Connection, order: Order, seconds: float, clock: KafkaClock
) -> Withdrawn:
    """Raises `BusError`."""
    counts = await lookups.existing(connection, *_NOTES, Topic.REFLECTOR_STATE)
    running = await lookups.has_members(connection, f"{connection.prefix}.reflectors")
    notes = await _count(connection, order)
    async with Reader(connection, Topic.REFLECTOR_STATE) as states:
        offsets = await _give(connection, order, counts)
        deadline = time.monotonic() + seconds
        while running and offsets and time.monotonic() < deadline:
            for record in await states.poll(0.1):
                mark = mark_in(record.value)
                reached = mark.offsets.get(Topic.MEMORIES, 0) if mark else 0
                if reached > offsets.get(record.partition, reached):
                    del offsets[record.partition]
    # A reflection may have ended after the order was given, and before its reflector read that.
    if running and await _count(connection, order):
        await _give(connection, replace(order, at=clock.now()), counts)
    return Withdrawn(notes, running, set(offsets) if running else set())


async def _give(connection: Connection, order: Order, counts: dict[Topic, int]) -> dict[int, int]:
    """A task's notes lie with its agents, so in any partition. Returns the offsets in memories."""
    await give(connection, order, Topic.REFLECTIONS, range(counts[Topic.REFLECTIONS]))
    given = await give(connection, order, Topic.MEMORIES, range(counts[Topic.MEMORIES]))
    return {each.partition: each.offset for each in given}


async def _count(connection: Connection, order: Order) -> int:
    found = [await read_notes(connection, t, order.is_about) for t in _NOTES]
    return sum(map(len, found))
