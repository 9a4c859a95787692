"""Making a plan from what a cluster has, and carrying it out."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Final

from aiokafka import errors
from aiokafka.admin import NewPartitions

from inner_speech.bus.admin import (
    BROKER_PAUSE_SECONDS,
    TooFewBrokers,
    admin_client,
    brokers_meant,
    create_topics,
    wait_for_broker,
)
from inner_speech.bus.cluster import END, START, Cluster, Layout, rested
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import BrokerAway, BusError, Denied, Unanswered, error_for, explained
from inner_speech.bus.topics import Topic
from inner_speech.operations.topics.drift import (
    MISSING,
    PARTITIONS,
    Drift,
    Survey,
    TopicPlan,
    compare,
)
from inner_speech.operations.topics.limits import alter, check_allowed, limits_behind, refused

_SETTLING_SECONDS: Final = 60
_NEWS_SECONDS: Final = 0.2
"""Within which brokers usually learn of a change."""


class PartlyApplied(BusError):
    """`done` is the part of the plan that was made, unless Kafka would no longer tell."""

    def __init__(self, why: str, done: TopicPlan | None) -> None:
        super().__init__(why)
        self.done = done


async def survey(cluster: Cluster, layout: Layout) -> Survey:
    """As much as we may see."""
    existing = layout.existing
    leaders = layout.leaders(existing)
    starts, ends = await cluster.offsets(leaders, START), await cluster.offsets(leaders, END)
    filled = {
        topic
        for topic, found in existing.items()
        for number in range(len(found.partitions))
        # A partition without a leader may hold anything.
        if (topic, number) not in leaders or starts[topic, number] < ends[topic, number]
    }
    group = await cluster.group(cluster.connection.group, layout)
    found = Survey(layout, await cluster.configs(existing), filled, len(group.members))
    found.brokers_meant = await _brokers_for_new_topics(cluster, layout)
    found.limits = await limits_behind(cluster, layout, compare(cluster.connection, found).drifts)
    return found


async def _brokers_for_new_topics(cluster: Cluster, layout: Layout) -> int:
    missing = any(not (found.partitions or found.hidden) for found in layout.topics.values())
    return await brokers_meant(cluster, layout.brokers) if missing else 0


async def wait_for_brokers(connection: Connection, seconds: float) -> None:
    """Waits for one broker, and for as long as is left, for one for each replica to be made."""
    deadline = time.monotonic() + seconds
    await wait_for_broker(connection, patience=seconds)
    while time.monotonic() < deadline:
        with suppress(BrokerAway):
            async with admin_client(connection) as admin:
                layout = await (cluster := Cluster(admin, connection)).layout()
                wanted = connection.replication or await _brokers_for_new_topics(cluster, layout)
                if len(layout.brokers) >= wanted:
                    return
        await asyncio.sleep(BROKER_PAUSE_SECONDS)


async def plan(connection: Connection, *, allow_deletion: bool = False) -> TopicPlan:
    """Changes nothing. Raises `BusError`."""
    async with admin_client(connection) as admin:
        made = await _plan(cluster := Cluster(admin, connection), allow_deletion)
        await check_allowed(cluster, made)
        return made


async def apply(connection: Connection, *, allow_deletion: bool = False) -> TopicPlan:
    """Makes the plan's `changes`, and returns it once Kafka shows them.

    Any number of processes may call this at once, and one that died can be run again. Raises
    `BusError`, which is `PartlyApplied` once it has begun to change anything.
    """
    async with admin_client(connection) as admin:
        cluster = Cluster(admin, connection)
        made = await _plan(cluster, allow_deletion)
        await check_allowed(cluster, made)  # Or a part of it would be made.
        try:
            with explained(connection.broker):
                return await _carry_out(cluster, made, allow_deletion)
        except BusError as error:
            raise PartlyApplied(
                str(error), await _done_of(cluster, made, allow_deletion)
            ) from error


async def _carry_out(cluster: Cluster, made: TopicPlan, allow_deletion: bool) -> TopicPlan:
    left, deadline = made, time.monotonic() + _SETTLING_SECONDS
    # Brokers learn of a change a moment after it is made, and making it twice does no harm.
    while left.changes:
        if time.monotonic() > deadline:
            first = left.changes[0]
            raise BusError(
                f"Kafka has not taken the change to {cluster.connection.name(first.topic)} "
                f"({first.what}); see the broker's log"
            )
        try:
            await _change(cluster, left)
        except TooFewBrokers:
            await asyncio.sleep(BROKER_PAUSE_SECONDS)
            if time.monotonic() + 2 * BROKER_PAUSE_SECONDS > deadline:
                raise
        await asyncio.sleep(_NEWS_SECONDS)
        left = await _plan(cluster, allow_deletion)
    return replace(made, limits=left.limits)


async def _done_of(cluster: Cluster, made: TopicPlan, allow_deletion: bool) -> TopicPlan | None:
    await asyncio.sleep(5 * _NEWS_SECONDS)  # There is no second look.
    with suppress(BusError), explained(cluster.connection.broker):
        left = await _plan(cluster, allow_deletion)
        undone = {(drift.topic, drift.what) for drift in left.drifts}
        done = [drift for drift in made.changes if (drift.topic, drift.what) not in undone]
        touched = {drift.topic for drift in done}
        return replace(made, drifts=done, limits=[e for e in left.limits if e.topic in touched])
    return None


async def _plan(cluster: Cluster, allow_deletion: bool) -> TopicPlan:
    connection, deadline = cluster.connection, time.monotonic() + _SETTLING_SECONDS
    while True:
        layout = await cluster.layout()
        for topic, found in layout.topics.items():
            if not found.allows("DescribeConfigs"):
                raise Denied(f"DescribeConfigs on the topic {connection.name(topic)}")
        try:
            return compare(connection, await survey(cluster, layout), allow_deletion=allow_deletion)
        except errors.KafkaError as error:
            # A new partition is listed before its leader serves it.
            if (
                not (error.invalid_metadata or isinstance(error, Unanswered))
                or time.monotonic() > deadline
            ):
                raise
        await asyncio.sleep(_NEWS_SECONDS)


async def _change(cluster: Cluster, plan: TopicPlan) -> None:
    by_kind: defaultdict[str, list[Drift]] = defaultdict(list)
    for drift in plan.changes:
        by_kind[drift.what if drift.what in (MISSING, PARTITIONS) else "settings"].append(drift)
    if grown := by_kind[PARTITIONS]:
        counts = {cluster.connection.name(d.topic): NewPartitions(int(d.wanted)) for d in grown}
        try:
            await rested(await cluster.admin.create_partitions(counts))
        except errors.InvalidPartitionsError:
            pass  # It has them already.
        except errors.TopicAuthorizationFailedError:
            raise Denied("Alter on a topic that needs more partitions") from None
        except errors.KafkaError as error:
            if not error.retriable:
                raise
    if missing := [drift.topic for drift in by_kind[MISSING]]:
        await create_topics(cluster, missing, plan.partitions, plan.replication)
    if by_kind["settings"]:
        await _set(cluster, by_kind["settings"])


async def _set(cluster: Cluster, drifts: list[Drift]) -> None:
    settings: defaultdict[Topic, dict[str, str]] = defaultdict(dict)
    for drift in drifts:
        settings[drift.topic][drift.what] = drift.wanted
    for code, message, _, name in await alter(cluster, settings):
        error = error_for(code)
        if error is errors.TopicAuthorizationFailedError:
            raise Denied(f"AlterConfigs on the topic {name}")
        if code and not error.retriable:
            raise refused(name, message or error.__name__)
