"""Forgetting a task or an agent, everywhere on Kafka: state, histories and notes."""

import re
import time
from collections.abc import Collection
from contextlib import suppress
from uuid import uuid4

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from inner_speech.bus import BusError, Connection, Topic, key_of, partition_of
from inner_speech.bus.reader import read_all
from inner_speech.bus.records.inputs import DECODERS
from inner_speech.bus.records.marks import names_in
from inner_speech.bus.records.state import task_of
from inner_speech.engine.state.codec import NewerState, UnreadableState, load
from inner_speech.operations import inspection, lookups
from inner_speech.operations.forgetting import notes, reflectors, retention, tasks
from inner_speech.protocol import DEFAULT_FLEET, BadRecord
from inner_speech.protocol.forgetting import Order
from inner_speech.record.folder import Folder
from inner_speech.record.reading import fleets_of


class WhichFleet(ValueError):
    """No fleet was named and several have that id, or the wrong one was."""


class Erased(Struct):
    order: Order
    tasks_removed: int
    tasks_shared: int
    cues_expired: int
    partitions_waiting: list[int]
    """Those whose worker had not answered when time ran out."""
    notes_withdrawn: int
    reflectors_running: bool
    reflector_partitions_waiting: list[int]
    retention_from: str
    """`kafka`, or `defaults` if Kafka did not give every topic's settings."""
    kept_until: dict[Topic, float | None]
    """When each topic will have lost the records already written, if time alone removes them."""

    @property
    def confirmed(self) -> bool:
        return not (self.partitions_waiting or self.reflector_partitions_waiting)


def new_order(task_id: str = "", agent_id: str = "", fleet: str | None = None) -> Order:
    """Raises `ValueError` unless it names either a task or an agent."""
    whom = {"fleet": fleet or DEFAULT_FLEET, "task_id": task_id, "agent_id": agent_id}
    return Order(order_id=uuid4().hex, at=time.time(), **whom)


def in_its_fleet(order: Order, fleets: Collection[str]) -> Order:
    """For an order that came with no fleet, given those that hold something of that id."""
    if len(fleets) > 1:
        raise WhichFleet(
            f"{len(fleets):,} fleets have {order.whom} ({', '.join(sorted(fleets)[:10])}), so "
            "nothing was forgotten; name one with --fleet"
        )
    return replace(order, fleet=next(iter(fleets), order.fleet))


def forget_locally(record: Folder, task_id: str, fleet: str | None = None) -> tuple[Order, bool]:
    """The order, and whether the local record had the task. Raises `WhichFleet`."""
    order = new_order(task_id, fleet=fleet)
    if not fleet:
        order = in_its_fleet(order, fleets_of(record, task_id))
    return order, record.forget((order.fleet, task_id))


async def forget(
    connection: Connection,
    *,
    task_id: str = "",
    agent_id: str = "",
    fleet: str | None = None,
    seconds: float = 60,
) -> Erased:
    """With no `fleet`, in the one that has it. Raises `BusError` or `WhichFleet`.

    `seconds` is the longest wait for each confirmation.
    """
    order = new_order(task_id, agent_id, fleet)
    await tasks.await_workers(connection, seconds)
    await lookups.existing(connection, Topic.ORDERS)
    fleets = await _fleets(connection, order)
    if fleet is None:
        order = in_its_fleet(order, fleets or await _fleets_of_events(connection, order))
    elif fleets and fleet not in fleets and fleet not in await _fleets_of_events(connection, order):
        raise WhichFleet(
            f"fleet {fleet} has no {order.whom}, so nothing was forgotten; it is in "
            f"{', '.join(sorted(fleets)[:10])}, which you can name with --fleet"
        )
    stays, are_actual = await retention.longest_stays(connection)
    try:
        answers = await tasks.order_workers(connection, order, seconds)
        order = replace(order, at=answers.given_at)
        await tasks.give(connection, order, Topic.ORDERS, [0])
        withdrawn = await reflectors.order_reflectors(connection, order, seconds, answers.clock)
        for topic in notes.DECODERS:
            await notes.erase(connection, topic)
    except BusError as error:
        raise BusError(f"{error}; the order may be partly done, so run this again") from None
    start = answers.clock.now() + retention.CHECK_SECONDS
    return Erased(
        order,
        tasks_removed=sum(each.tasks for each in answers.done),
        tasks_shared=sum(each.parts for each in answers.done),
        cues_expired=sum(each.cues for each in answers.done),
        partitions_waiting=sorted(answers.waiting),
        notes_withdrawn=withdrawn.notes,
        reflectors_running=withdrawn.running,
        reflector_partitions_waiting=sorted(withdrawn.waiting),
        retention_from="kafka" if are_actual else "defaults",
        kept_until={
            topic: None if stay is None else start + stay
            for topic, stay in sorted(stays.items(), key=lambda pair: pair[1] or float("inf"))
        },
    )


async def _fleets(connection: Connection, order: Order) -> set[str]:
    """Those in which workers, reflectors or notes have anything of the order's id."""
    if order.task_id:
        fleets = set((await inspection.read_states(connection, order.task_id))[1])
    else:
        fleets = await _fleets_of_agent(connection, order.agent_id)
    for topic in notes.DECODERS:
        fleets |= {n.fleet for n in await notes.read_notes(connection, topic, order.names_note)}
    wanted = ["task", order.task_id] if order.task_id else ["agent", order.agent_id]
    held = {
        tuple(names): record.value is not None
        async for record in read_all(connection, Topic.REFLECTOR_STATE)
        if (names := names_in(record.key))[0:3:2] == wanted
    }
    return fleets | {names[1] for names, is_held in held.items() if is_held}


async def _fleets_of_events(connection: Connection, order: Order) -> set[str]:
    """For what has been evicted. A reflector that is behind would still read its events."""
    name, fleets = order.task_id or order.agent_id, set()
    # Most are ruled out by their bytes, unless JSON may have escaped the id.
    spelled = name.encode() if re.fullmatch(r"[\w.:@ -]+", name, re.ASCII) else b""
    for topic in Topic.EVENTS, Topic.FORWARDED:
        count = (await lookups.existing(connection, topic))[topic]
        numbers = [partition_of(key_of(name), count)] if order.task_id else None
        async for record in read_all(connection, topic, numbers):
            if spelled in (record.value or b""):
                with suppress(BadRecord):
                    item = DECODERS[topic](record.value)
                    if order.names(item.task_id, getattr(item, "agent_id", None)):
                        fleets.add(item.task[0])
    return fleets


async def _fleets_of_agent(connection: Connection, agent_id: str) -> set[str]:
    # Most tasks are ruled out by their bytes, without being decoded.
    name, states = msgspec.msgpack.encode(agent_id), {}
    async for record in read_all(connection, Topic.STATE):
        if name in (record.value or b""):
            states[record.key] = record.value
        else:
            states.pop(record.key, None)
    fleets = set()
    for key, state in states.items():
        with suppress(NewerState, UnreadableState):
            if (task := task_of(key)) and task[0] not in fleets and agent_id in load(state).windows:
                fleets.add(task[0])
    return fleets
