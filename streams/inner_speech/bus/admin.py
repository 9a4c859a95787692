"""Waiting for a broker, and creating the topics."""

import logging
import time
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from functools import partial

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from inner_speech.backoff import Backoff, retry
from inner_speech.bus.allowances import Allowances, Limited, may_yield
from inner_speech.bus.clients import apart
from inner_speech.bus.cluster import Cluster, rested
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import (
    LIMITS,
    BrokerAway,
    BusError,
    Denied,
    NotAdmitted,
    error_for,
    explained,
)
from inner_speech.bus.internals import advertised_to, refresh
from inner_speech.bus.sign_in import check_sign_in
from inner_speech.bus.topics import Stage, Topic, configs_with, declaration

_REQUEST_SECONDS = 10
_CREATION_SECONDS = 60
_REPLICAS = 3
BROKER_PAUSE_SECONDS = 0.5

_log = logging.getLogger(__name__)
_lent: ContextVar[AIOKafkaAdminClient | None] = ContextVar("lent", default=None)
_Answers = dict[Topic, tuple[int, str | None]]
"""Kafka's code and message for each topic."""


class _NotYet(BusError):
    """Asking again may help."""


class TooFewBrokers(_NotYet):
    """The cluster seems to be starting."""


class _Undecided(Exception):
    """A trial said nothing of the settings, as when another process has made the topic since."""


@asynccontextmanager
async def admin_client(
    connection: Connection, seconds: float = _REQUEST_SECONDS, *, lend: bool = False
) -> AsyncIterator[AIOKafkaAdminClient]:
    """Raises `BusError`: `NotAdmitted` if a broker turns us away, and else `BrokerAway`.

    With `lend`, all within the block get this one, so they must mean its cluster and end with it.
    """
    admin = (borrowed := _lent.get()) or AIOKafkaAdminClient(
        **connection.client_options("admin"), request_timeout_ms=int(seconds * 1000)
    )
    began = time.monotonic()
    _lent.set(admin if lend else borrowed)
    try:
        with explained(connection.broker):
            await (refresh(admin) if borrowed else admin.start())
            yield admin
    except BrokerAway as away:
        advertised, given = advertised_to(admin), connection.broker.split(",")
        if time.monotonic() - began < seconds * len(advertised or given):  # Not all were silent.
            await check_sign_in(connection, advertised)
        if advertised and not set(advertised) & set(given):
            raise BrokerAway(
                ",".join(advertised),
                f"{connection.broker} sent us there, so start it, or check advertised.listeners",
            ) from away
        raise
    finally:
        _lent.set(borrowed)
        if not borrowed:
            await apart(admin.close())


async def wait_for_broker(connection: Connection, *, patience: float) -> None:
    """Raises `BrokerAway` if none answers in `patience` seconds, and `NotAdmitted` at once."""

    async def ask() -> None:
        async with admin_client(connection) as admin:
            if not (await admin.describe_cluster())["brokers"]:
                raise BrokerAway(connection.broker)

    await retry(ask, BrokerAway, patience=patience)


async def ensure_topics(
    connection: Connection, needed: Collection[Topic] = tuple(Topic)
) -> dict[Topic, int]:
    """The partition count of each needed topic. If one is missing, creates all that are.

    Any number of processes may call this at once. Call it before opening a producer or a reader:
    a broker may otherwise create the topic itself, with its own defaults.
    """

    async def attempt() -> dict[Topic, int]:
        counts, replicas = await _existing(cluster)
        if not (awaited := [connection.name(topic) for topic in needed if topic not in counts]):
            return {topic: counts[topic] for topic in needed}
        nodes = [each["node_id"] for each in (await admin.describe_cluster())["brokers"]]
        brokers = max(len(nodes), await brokers_meant(cluster, nodes))
        # If an agent came first and the broker made its topic, ours must match that one.
        common = common_count(counts) or connection.partitions or declaration().partitions
        missing = [topic for topic in Topic if topic not in counts]
        replication = replication_for(connection, brokers, replicas)
        for limit in await create_topics(cluster, missing, common, replication, needed):
            _log.warning("Kafka limits %s: %s", connection.name(limit.topic), limit)
        raise _NotYet(f"Kafka has not created {', '.join(awaited)}; see the broker's log")

    async with admin_client(connection) as admin:
        cluster, backoff = Cluster(admin, connection), Backoff(0.05, BROKER_PAUSE_SECONDS)
        return await retry(attempt, _NotYet, backoff=backoff, patience=_CREATION_SECONDS)


async def topic_configs(
    connection: Connection, wanted: Collection[Topic] = tuple(Topic)
) -> dict[Topic, dict[str, str]]:
    """Kafka's settings for each of our topics, leaving out those that we may not describe."""
    async with admin_client(connection) as admin:
        return await Cluster(admin, connection).configs(wanted)


async def group_offsets(connection: Connection, stage: Stage, number: int) -> dict[Topic, int]:
    """The offsets that Kafka holds for the stage's group in that partition of each input."""
    group, places = connection.group_of(stage), [(topic, number) for topic in stage.inputs]
    async with admin_client(connection) as admin:
        found = await Cluster(admin, connection).group_offsets(group, places)
    return {topic: offset for (topic, _), offset in found.items()}


def common_count(counts: Mapping[Topic, int]) -> int | None:
    """The partition count that existing topics have set for the rest."""
    return next((counts[t] for t in (Topic.STATE, *declaration().inputs) if t in counts), None)


async def brokers_meant(cluster: Cluster, nodes: Collection[int]) -> int:
    """Some may still be starting. Kafka is asked only where the answer could add a replica."""
    if cluster.connection.replication or not 0 < len(nodes) < _REPLICAS:
        return 0
    return min(_REPLICAS, await cluster.fewest_brokers(min(nodes), if_starting=_REPLICAS))


def replication_for(connection: Connection, brokers: int, existing: int) -> int:
    """`existing` is the most replicas that a topic of ours has: some brokers may be away now."""
    return connection.replication or min(_REPLICAS, max(brokers, existing, 1))


def durability(replication: int) -> dict[str, str]:
    return {"min.insync.replicas": str(max(1, replication - 1))}


async def create_topics(
    cluster: Cluster,
    missing: Iterable[Topic],
    partitions: int,
    replication: int,
    needed: Iterable[Topic] = tuple(Topic),
) -> list[Limited]:
    """With the nearest settings that Kafka allows. Raises `BusError` if it refuses one `needed`."""
    connection, own_partitions = cluster.connection, declaration().own_partitions
    configs = configs_with(connection.topic_overrides)
    topics = {connection.name(topic): topic for topic in missing}

    async def create(settings: Mapping[Topic, Mapping[str, str]], trial: bool) -> _Answers:
        new = [
            NewTopic(connection.name(t), own_partitions.get(t, partitions), replication, None, each)
            for t, each in settings.items()
        ]
        response = await rested(await cluster.admin.create_topics(new, validate_only=trial))
        return {topics[name]: (code, message) for name, code, message in response.topic_errors}

    async def objection(t: Topic, fixed: Mapping[str, str], more: Mapping[str, str]) -> str | None:
        answers.update(await create({t: {**fixed, **more}}, True))
        code, message = answers[t]
        if code and code not in LIMITS:
            raise _Undecided
        return (message or "") if code else None

    async def create_within_limits(topic: Topic, settings: dict[str, str]) -> None:
        fixed = {k: v for k, v in settings.items() if not may_yield(topic, k, configs[topic])}
        ask = partial(objection, topic, fixed)
        if await ask({}) is not None:
            return
        for setting in sorted(settings.keys() - fixed):
            if limit := await allowances.limit_on(topic, setting, settings[setting], ask):
                limits.append(limit)
                limit.impose(settings)
        answers.update(await create({topic: settings}, False))

    wanted = {topic: durability(replication) | configs[topic] for topic in topics.values()}
    answers, allowances = await create(wanted, False), Allowances()
    limits: list[Limited] = []
    for topic in [topic for topic, (code, _) in answers.items() if code in LIMITS]:
        with suppress(_Undecided):
            await create_within_limits(topic, wanted[topic])
    await _check_created(cluster, answers, needed)
    return [limit for limit in limits if not answers[limit.topic][0]]


async def _check_created(cluster: Cluster, answers: _Answers, needed: Iterable[Topic]) -> None:
    # Kafka answers in any order, and the same mistake should give the same line.
    for topic, (code, message) in sorted(answers.items()):
        name = cluster.connection.name(topic)
        error = error_for(code)
        harmless = error in (errors.NoError, errors.TopicAlreadyExistsError) or error.retriable
        if harmless or topic not in needed:
            continue
        if error is errors.InvalidReplicationFactorError and not cluster.connection.replication:
            raise TooFewBrokers(
                f"Kafka has too few brokers for the topic {name}: {message}; start the others, "
                "or accept fewer replicas with INNER_SPEECH_REPLICATION"
            )
        if error is not errors.TopicAuthorizationFailedError:
            raise BusError(
                f"Kafka refused to create the topic {name}: {message or error.__name__}; "
                "check INNER_SPEECH_REPLICATION and any overrides, or create it yourself"
            )
        found = (await cluster.layout([topic])).topics[topic]
        if found.hidden:
            raise Denied(f"access to a topic ({name})")
        if not found.partitions:
            raise NotAdmitted(
                f"the topic {name} is missing, and this user may not create it; "
                "run `inner-speech topics apply` as an operator"
            )


async def _existing(cluster: Cluster) -> tuple[dict[Topic, int], int]:
    """The partition count of each topic that we can see, and the most replicas that any has."""
    # Asking for all topics, since asking for one by name makes some brokers create it.
    found = {entry["topic"]: entry["partitions"] for entry in await cluster.admin.describe_topics()}
    ours = {topic: held for topic in Topic if (held := found.get(cluster.connection.name(topic)))}
    replicas = max((len(held[0]["replicas"]) for held in ours.values()), default=0)
    return {topic: len(held) for topic, held in ours.items()}, replicas
