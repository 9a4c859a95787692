"""What an order to forget covers stays in Kafka until retention ends. No answer may show it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Final

from inner_speech.bus import BusError, Connection, Topic
from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import END, Cluster
from inner_speech.bus.reader import read_all
from inner_speech.bus.records.orders import order_in
from inner_speech.protocol import DEFAULT_FLEET, BadRecord, Cue, Feedback, Incident, Request
from inner_speech.protocol.base import TaskRecord
from inner_speech.protocol.events import BaseEvent
from inner_speech.protocol.forgetting import Order, Orders

OfTask = TaskRecord | Cue | Feedback | Request | Order

HOLDING: Final = (Topic.MEMORIES, Topic.ORDERS)
"""In their first partition. An order that is older than the topic `orders` is only in the other."""


async def read_orders(connection: Connection, topics: Iterable[Topic] = HOLDING) -> Orders:
    """All that still stand. Raises `BusError`."""
    orders = Orders()
    for topic in topics:
        async for record in read_all(connection, topic, [0]):
            with suppress(BadRecord):
                if order := order_in(record.headers):
                    orders.add(order)
    return orders


async def orders_given(connection: Connection) -> int:
    """A count that grows with each, for whoever keeps an answer. 0 if Kafka does not say."""
    with suppress(BusError):
        async with admin_client(connection) as admin:
            cluster = Cluster(admin, connection)
            leaders = (await cluster.layout([Topic.ORDERS])).leaders([Topic.ORDERS])
            return sum((await cluster.offsets(leaders, END)).values())
    return 0


class Hidden:
    """Each `time` is when the record reached Kafka."""

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._cues: set[tuple[str, str, str]] = set()

    def __bool__(self) -> bool:
        return bool(self._orders)

    def covers(self, record: object, time: float) -> bool:
        """Ask first of cues: a change of status comes later, and an outcome names no agent."""
        if not (self._orders and isinstance(record, OfTask)):
            return False
        task = record.fleet or DEFAULT_FLEET, record.task_id
        cue = (*task, getattr(record, "cue_id", ""))
        covered = self._orders.cover(*task, getattr(record, "agent_id", None), time)
        if isinstance(record, Cue):
            if covered:
                self._cues.add(cue)
            elif record.status == "proposed":  # The same events, sent again, give the same id.
                self._cues.discard(cue)
        return covered or cue in self._cues

    def stand_in(self, covered: OfTask, time: float) -> Order | None:
        """For an agent's event in a task that stays, whose other events keep their numbers."""
        if not isinstance(covered, BaseEvent) or self._orders.cover(*covered.task, None, time):
            return None
        return Order(order_id="", fleet=covered.task[0], agent_id=covered.agent_id or "", at=time)

    def taken_from(self, incident: Incident) -> Incident:
        fleet, raised = incident.fleet, incident.raised_at.timestamp()
        left = [
            task_id
            for task_id in incident.example_task_ids
            if not self._orders.cover(fleet, task_id, None, raised)
        ]
        return incident.model_copy(update={"example_task_ids": left})
