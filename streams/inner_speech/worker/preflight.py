"""What a worker makes sure of before it joins the group."""

from collections.abc import Mapping

from inner_speech.backoff import retry
from inner_speech.bus import BrokerAway, Connection, Topic, ensure_topics, wait_for_broker
from inner_speech.bus.admin import topic_configs
from inner_speech.bus.rights import Role, require, topics_of
from inner_speech.bus.topics import POOLING, declaration
from inner_speech.service.errors import ServiceError
from inner_speech.service.logs import log, log_sparingly


async def prepare(connection: Connection) -> tuple[dict[Topic, int], dict[Topic, int]]:
    """Waits for Kafka and creates missing topics. Returns partition counts and size limits."""

    def say_so(_: BrokerAway) -> None:
        log_sparingly("the broker is away; waiting for it", broker=connection.broker)

    async def attempt() -> tuple[dict[Topic, int], dict[Topic, int]]:
        await wait_for_broker(connection, patience=0)
        described = await require(connection, Role.WORKER)
        counts = await ensure_topics(connection, topics_of(Role.WORKER))
        configs = await topic_configs(connection, described)
        _check_counts(connection, counts)
        _check_configs(connection, configs)
        return counts, _size_limits(connection, configs)

    return await retry(attempt, BrokerAway, say_so)


def _check_counts(connection: Connection, counts: Mapping[Topic, int]) -> None:
    for stage in declaration().tasks, POOLING:
        tied = (*stage.inputs, stage.state)
        if len({counts[topic] for topic in tied}) > 1:
            found = ", ".join(f"{connection.name(topic)} has {counts[topic]}" for topic in tied)
            raise ServiceError(
                f"the inputs and the state must have equally many partitions, but {found}; "
                "`inner-speech topics plan` says how to mend that"
            )
    if connection.partitions not in (None, counts[Topic.STATE]):
        log.warning("the topics exist, so they keep their partitions", count=counts[Topic.STATE])


def _check_configs(connection: Connection, configs: Mapping[Topic, Mapping[str, str]]) -> None:
    for topic, what in (Topic.STATE, "live tasks"), (Topic.POOLS, "evidence"):
        if configs.get(topic, {}).get("cleanup.policy", "compact") != "compact":
            raise ServiceError(
                f"retention would delete {what} from {connection.name(topic)}; "
                "set its cleanup.policy to compact, as `inner-speech topics apply` does"
            )


def _size_limits(
    connection: Connection, configs: Mapping[Topic, Mapping[str, str]]
) -> dict[Topic, int]:
    """Of the topics that take less than is declared."""
    limits = {}
    for topic, config in configs.items():
        declared = int(declaration().configs[topic]["max.message.bytes"])
        if (found := int(config.get("max.message.bytes", declared))) < declared:
            limits[topic] = found
            log.warning(
                "a topic takes less than is declared; raise its max.message.bytes if you can",
                topic=connection.name(topic),
                found=found,
                to=declared,
            )
    return limits
