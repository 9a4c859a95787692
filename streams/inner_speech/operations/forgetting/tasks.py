"""Giving an order to forget to the workers, and hearing back from them.

Invariants:
- The order is given only once the workers have applied all that agents had sent before. It comes
  by another topic, so it could otherwise overtake events that would then bring the task back.
- Only a receipt counts as done. It is committed together with the state.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final

from aiokafka.structs import ConsumerRecord, RecordMetadata

from inner_speech.bus.admin import admin_client
from inner_speech.bus.clients import STEP_SECONDS, producer_for
from inner_speech.bus.cluster import END, Cluster, Place
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import BusError
from inner_speech.bus.partitioning import key_of, partition_of
from inner_speech.bus.reader import Reader
from inner_speech.bus.records.orders import order_header
from inner_speech.bus.records.receipts import decode_receipt
from inner_speech.bus.topics import Topic
from inner_speech.operations import lookups
from inner_speech.protocol import BadRecord
from inner_speech.protocol.forgetting import Forgotten, Order
from inner_speech.service.clock import KafkaClock

_PAUSE_SECONDS: Final = 0.1
_STAGES: Final = ((Topic.EVENTS, Topic.OUTCOMES), (Topic.FORWARDED,))
"""What the first two forward is there only once they have been applied."""


@dataclass
class OrderAnswers:
    """What the workers made of an order."""

    given_at: float = 0
    """By Kafka's clock, which times all that an order covers."""
    clock: KafkaClock = field(default_factory=KafkaClock)
    done: list[Forgotten] = field(default_factory=list)
    waiting: set[int] = field(default_factory=set)
    """The partitions that had not finished when time ran out."""


async def await_workers(connection: Connection, seconds: float) -> None:
    """Returns once they have applied all that has been sent so far. Raises `BusError`."""
    await lookups.existing(connection, *_STAGES[0], *_STAGES[1])
    if not await lookups.has_members(connection, connection.group):
        raise BusError(
            "no worker is running, and only a task's worker can forget it, so nothing was "
            "forgotten; start one with `inner-speech worker`, and run this again"
        )
    deadline = time.monotonic() + seconds
    async with admin_client(connection) as admin:
        cluster = Cluster(admin, connection)
        for stage in _STAGES:
            ends = await _ends(cluster, stage)
            while True:
                at = await cluster.group_offsets(connection.group, ends)
                behind = sum(max(0, end - at.get(place, 0)) for place, end in ends.items())
                if not behind:
                    break
                if time.monotonic() > deadline:
                    raise BusError(
                        f"the workers have yet to apply {behind:,} earlier record(s), which could "
                        "bring it back, so nothing was forgotten; see `inner-speech doctor`, or "
                        "give a longer --wait"
                    )
                await asyncio.sleep(_PAUSE_SECONDS)


async def _ends(cluster: Cluster, topics: tuple[Topic, ...]) -> dict[Place, int]:
    layout = await cluster.layout()
    leaders = layout.leaders(topics)
    if len(leaders) < sum(len(layout.topics[topic].partitions) for topic in topics):
        raise BusError("a partition has no leader, so nothing was forgotten; try again shortly")
    return await cluster.offsets(leaders, END, committed=True)


async def order_workers(connection: Connection, order: Order, seconds: float) -> OrderAnswers:
    """Waits up to `seconds` for each answer. Raises `BusError`."""
    count = (await lookups.existing(connection, Topic.CANDIDATES))[Topic.CANDIDATES]
    owners = {partition_of(key_of(order.task_id), count)} if order.task_id else set(range(count))
    answers = OrderAnswers(waiting=set(owners))
    async with Reader(connection, Topic.RECEIPTS) as receipts:
        while owners or answers.waiting:
            if owners:
                given = await give(connection, order, Topic.CANDIDATES, owners)
                last = max(given, key=lambda each: each.timestamp)
                answers.given_at = last.timestamp / 1000
                answers.clock.acknowledged(last.timestamp, last.timestamp_type)
                deadline = time.monotonic() + seconds
            elif time.monotonic() > deadline:
                break
            done = _forgotten(order, await receipts.poll(_PAUSE_SECONDS))
            answers.done += done
            answers.waiting -= {each.partition for each in done if not each.more}
            owners = {each.partition for each in done if each.more}
    return answers


async def give(
    connection: Connection, order: Order, topic: Topic, partitions: Iterable[int]
) -> list[RecordMetadata]:
    """Raises `BusError`."""
    name, key, headers = connection.name(topic), order.order_id.encode(), [order_header(order)]
    async with producer_for(connection, "forget") as producer, asyncio.timeout(STEP_SECONDS):
        sends = [await producer.send(name, None, key, n, headers=headers) for n in partitions]
        return await asyncio.gather(*sends)


def _forgotten(order: Order, records: list[ConsumerRecord]) -> list[Forgotten]:
    token, found = order.order_id.encode(), []
    for record in records:
        with suppress(BadRecord):
            if token in (record.value or b"") and (done := decode_receipt(record.value).forgotten):
                found.append(done)
    return found
