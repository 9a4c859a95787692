"""One partition of a reflector: the tasks whose events lie in it, and the agents that hash to it.

Invariants:
- An event goes from its task's partition, redacted and cut down, to its agent's, by `histories`.
- What has changed is stored now and then, and a mark after it. The next owner reads on from the
  mark, and a record that it reads a second time changes nothing.
- It never works through a long backlog: it skips ahead, and knows from then on that it has.
- Only what happened since this process began, and is still fresh, wakes the monologue.
- After an order to forget it stores at once, and the mark's offset in `memories` confirms that.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from aiokafka import TopicPartition
from aiokafka.structs import ConsumerRecord

from inner_speech import wire
from inner_speech.bus import Connection, Topic, key_of, partition_of
from inner_speech.bus.clients import consumer_for
from inner_speech.bus.partitioning import RECEIVED_HEADER
from inner_speech.bus.records.inputs import DECODERS
from inner_speech.bus.records.marks import Mark, names_in
from inner_speech.bus.records.orders import order_in
from inner_speech.bus.registry import READ, Registry
from inner_speech.protocol import BadRecord, Event, Outcome
from inner_speech.redaction import Redactor
from inner_speech.reflection import forgetting
from inner_speech.reflection.agents import Agents, Happening, deliveries, happenings
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.kafka import stored
from inner_speech.reflection.kafka.sender import Sender
from inner_speech.reflection.kafka.stored import StoredAgent, StoredTask
from inner_speech.reflection.metrics import Metrics
from inner_speech.reflection.producers import Producers
from inner_speech.reflection.tasks import TaskHistories, TaskKey
from inner_speech.reflection.trouble import contained, log

FOLLOWED: Final = (
    Topic.EVENTS,
    Topic.FORWARDED,
    Topic.OUTCOMES,
    Topic.HISTORIES,
    Topic.REQUESTS,
    Topic.MEMORIES,
)
"""The last is followed only for orders to forget."""
RESTORED: Final = (Topic.REFLECTOR_STATE, Topic.REFLECTIONS, Topic.MEMORIES)

MOST_BEHIND: Final = 50_000
"""Records of one topic that are read to catch up, or to restore."""
_STORE_SECONDS: Final = 30
_STATE_SECONDS: Final = 86_400
"""How long the state topic keeps a task that does not change."""
_BATCH: Final = 200


@dataclass
class ReflectorShared:
    """What the partitions of one reflector share."""

    connection: Connection
    partitions: int
    sender: Sender
    producers: Producers
    redactor: Redactor
    metrics: Metrics
    began: float


class ReflectorPartition:
    def __init__(self, number: int, shared: ReflectorShared) -> None:
        self.tasks, self.agents = TaskHistories(), Agents()
        self.ready = False
        self._number, self._shared = number, shared
        self._registry = Registry.of(shared.connection)
        self._offsets: dict[str, int] = {}
        self._changed_tasks: set[TaskKey] = set()
        self._changed_agents: set[AgentKey] = set()
        self._stored_offsets: dict[str, int] = {}
        self._forgot = False
        """The topic still holds something that an order covers."""

    async def run(self) -> None:
        async with consumer_for(self._shared.connection, "reflector") as self._consumer:
            await self._restore()
            await self._follow()

    async def store(self) -> None:
        if not self.ready or (self._offsets == self._stored_offsets and not self._forgot):
            return
        sender, offsets = self._shared.sender, dict(self._offsets)
        mark = Mark(offsets, self.tasks.blind_until)
        # First what the events became: once a task is stored, they are not sent on again.
        await sender.flush()
        for key in self._changed_tasks:
            if task := self.tasks.held.get(key):
                await self._keep(("task", *key), StoredTask(key, task))
            else:
                await self._keep(("task", *key), None)
        for name in self._changed_agents:
            if agent := self.agents.held.get(name):
                await self._keep(("agent", *name.names), StoredAgent(name, agent))
            else:
                await self._keep(("agent", *name.names), None)
        await self._keep(("mark",), mark)
        await sender.flush()
        self._changed_tasks, self._changed_agents, self._stored_offsets = set(), set(), offsets
        self._forgot = False

    async def _keep(self, names: tuple[str, ...], state: stored.State | None) -> None:
        key, value = stored.key_of(*names), None if state is None else stored.dump(state)
        await self._shared.sender.send(Topic.REFLECTOR_STATE, self._number, key, value)

    def _place(self, topic: Topic) -> TopicPartition:
        return TopicPartition(self._shared.connection.name(topic), self._number)

    async def _restore(self) -> None:
        tasks, agents, now = self.tasks, self.agents, time.time()
        async for record in self._read_back(Topic.REFLECTOR_STATE):
            match stored.load_state(record.value) if record.value else names_in(record.key):
                case ["task", fleet, task_id]:
                    tasks.held.pop((fleet, task_id), None)
                case ["agent", fleet, agent_id, *within] if len(within) <= 2:
                    agents.held.pop(AgentKey(fleet, agent_id, *within), None)
                case StoredTask(key, task):
                    tasks.held[key] = task
                case StoredAgent(name, agent):
                    agents.held[name] = agent
                case Mark(offsets, blind_until):
                    self._offsets = offsets
                    tasks.lose_sight(max(blind_until, now - _STATE_SECONDS))
        for topic in (Topic.REFLECTIONS, Topic.MEMORIES):
            decode = (
                wire.decode_memory_candidate if topic is Topic.MEMORIES else wire.decode_reflection
            )
            async for record in self._read_back(topic):
                with suppress(BadRecord):
                    if record.value:
                        agents.remember(decode(record.value))
                    elif order := order_in(record.headers):
                        agents.orders.add(order)
                if topic is Topic.MEMORIES:
                    self._offsets[topic.value] = record.offset + 1
        if agents.orders:
            self._forget()
        agents.rouse(self._shared.began)

    def _forget(self) -> None:
        orders = self.agents.orders
        self._changed_tasks |= forgetting.from_tasks(orders, self.tasks)
        self._changed_agents |= forgetting.from_agents(orders, self.agents)
        self._shared.producers.requests.drop_snapshots()
        self._forgot = True

    async def _read_back(self, topic: Topic) -> AsyncIterator[ConsumerRecord]:
        consumer, place = self._consumer, self._place(topic)
        consumer.assign([place])
        start, end = await self._bounds(place)
        if topic is Topic.REFLECTOR_STATE and end - MOST_BEHIND > start:
            self.tasks.lose_sight(time.time())
        consumer.seek(place, max(start, end - MOST_BEHIND))
        while await consumer.position(place) < end:
            for record in (await consumer.getmany(timeout_ms=200)).get(place, ()):
                yield record

    async def _bounds(self, place: TopicPartition) -> tuple[int, int]:
        start = (await self._consumer.beginning_offsets([place]))[place]
        return start, (await self._consumer.end_offsets([place]))[place]

    async def _follow(self) -> None:
        consumer, places = self._consumer, {self._place(topic): topic for topic in FOLLOWED}
        consumer.assign(list(places))
        for place, topic in places.items():
            start, end = await self._bounds(place)
            wanted = self._offsets.get(topic, 0)
            self._seek(topic, wanted, min(max(start, end - MOST_BEHIND, wanted), end))
        self.ready, stored_at = True, time.monotonic()
        while True:
            fetched = await consumer.getmany(timeout_ms=1_000, max_records=_BATCH)
            for place, records in fetched.items():
                topic = places[place]
                await self._apply(topic, records)
                self._offsets[topic.value] = reached = records[-1].offset + 1
                if (end := consumer.highwater(place) or 0) - reached > 2 * MOST_BEHIND:
                    log.warning("fell behind, and skipped ahead; start more reflectors")
                    self._seek(topic, reached, end - _BATCH)
            if self._forgot or time.monotonic() - stored_at > _STORE_SECONDS:
                await self.store()
                stored_at = time.monotonic()
            await asyncio.sleep(0)

    def _seek(self, topic: Topic, wanted: int, offset: int) -> None:
        if offset != wanted and topic in (Topic.EVENTS, Topic.FORWARDED):
            self.tasks.lose_sight(time.time())
        self._consumer.seek(self._place(topic), offset)

    async def _apply(self, topic: Topic, records: Sequence[ConsumerRecord]) -> None:
        if topic is Topic.MEMORIES:
            self._obey(records)
            return
        values = [record.value for record in records]
        if self._registry and topic in READ:
            values = await self._registry.plain(values, topic)
        for record, value in zip(records, values, strict=True):
            passed_on = []
            with contained():
                if topic is Topic.REQUESTS:
                    self._shared.producers.requests.ask(wire.decode_request(value), self.tasks)
                elif topic is Topic.HISTORIES:
                    self._happened(stored.load(value, Happening))
                else:
                    passed_on = self._input(topic, record, value)
            for happening in passed_on:
                key = self._shared.producers.monologue.key_of(happening)
                await self._shared.sender.to_agent(Topic.HISTORIES, key, stored.dump(happening))

    def _obey(self, records: Sequence[ConsumerRecord]) -> None:
        given = False
        for record in records:
            with contained():
                if order := order_in(record.headers):
                    self.agents.orders.add(order)
                    given = True
        if given:
            self._forget()

    def _input(self, topic: Topic, record: ConsumerRecord, value: bytes | None) -> list[Happening]:
        shared, forwarded, given = self._shared, topic is Topic.FORWARDED, DECODERS[topic](value)
        now, stamp = time.time(), record.timestamp / 1000
        if forwarded and (first := dict(record.headers).get(RECEIVED_HEADER) or b"").isdigit():
            stamp = float(first) / 1000
        received, orders = stamp if 0 < stamp < now else now, self.agents.orders
        if isinstance(given, Outcome):
            is_followed = shared.producers.monologue.follows(given.task)
            return list(deliveries(given, self.tasks, received)) if is_followed else []
        event: Event = given
        if known := self.tasks.held.get(event.task):
            if record.offset <= known.offsets.get(topic, -1):
                return []
        elif partition_of(key_of(event.task_id), shared.partitions) != self._number:
            return []  # The worker forwards it to its task's partition, where we meet it again.
        if orders and orders.cover(*event.task, event.agent_id, received):
            self.tasks.lose_sight(received)
            return []
        limits = shared.producers.in_force.policy_for(event.task[0]).workspace
        task, entry = self.tasks.note(
            shared.redactor.apply(event), received, limits, in_order=not forwarded
        )
        task.offsets[topic.value] = record.offset
        self._changed_tasks.add(event.task)
        shared.metrics.events.inc()
        if entry and shared.producers.monologue.follows(event.task):
            return list(happenings(event.task[0], task, entry))
        return []

    def _happened(self, happening: Happening | None) -> None:
        orders = self.agents.orders
        if happening and not forgetting.covers_entry(orders, happening.fleet, happening.entry):
            is_fresh = happening.entry.received >= self._shared.began
            key = self._shared.producers.monologue.take(self.agents, happening, is_fresh)
            if key in self.agents.held:
                self._changed_agents.add(key)
