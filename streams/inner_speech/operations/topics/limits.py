"""Which settings the broker limits or refuses, as found by requests that only validate."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Final

from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResourceType

from inner_speech.bus import requests
from inner_speech.bus.allowances import Allowances, Limited, may_yield
from inner_speech.bus.cluster import Cluster, Layout, rested
from inner_speech.bus.errors import LIMITS, BusError, error_for
from inner_speech.bus.topics import Topic, configs_with
from inner_speech.operations.topics.drift import MISSING, PARTITIONS, Drift, TopicPlan

_SET: Final = 0


async def limits_behind(cluster: Cluster, layout: Layout, drifts: Iterable[Drift]) -> list[Limited]:
    """Changes nothing. Only a user who may alter a topic is told what it would be refused."""
    configs = configs_with(cluster.connection.topic_overrides)
    yielding = [d for d in drifts if may_yield(d.topic, d.what, configs[d.topic])]
    if not yielding:
        return []
    editable = await cluster.configs({drift.topic for drift in yielding}, only_editable=True)
    allowances, limits = Allowances(), []
    for drift in yielding:
        topic, setting = drift.topic, drift.what
        # Some brokers accept a setting that they lack or keep to themselves, and ignore it.
        if topic in editable and setting not in editable[topic]:
            limits.append(Limited(topic, setting, drift.wanted, None))
        elif layout.topics[topic].allows("AlterConfigs"):
            ask = partial(_objection, cluster, topic)
            if limit := await allowances.limit_on(topic, setting, drift.wanted, ask, drift.found):
                limits.append(limit)
    return limits


async def check_allowed(cluster: Cluster, plan: TopicPlan) -> None:
    """Raises `BusError` for a setting that cannot yield, such as a misspelt override."""
    connection = cluster.connection
    configs = configs_with(connection.topic_overrides)
    new, changed = [], defaultdict[Topic, dict[str, str]](dict)
    for drift in plan.changes:
        topic, own = drift.topic, configs[drift.topic]
        if drift.what == MISSING:
            fixed = {name: value for name, value in own.items() if not may_yield(topic, name, own)}
            shape = int(drift.wanted), plan.replication
            new.append(NewTopic(connection.name(topic), *shape, None, fixed))
        elif drift.what != PARTITIONS:
            changed[topic][drift.what] = drift.wanted
    answers = []
    if new:
        trial = await cluster.admin.create_topics(new, validate_only=True)
        answers += (await rested(trial)).topic_errors
    if changed:
        results = await alter(cluster, changed, only_validate=True)
        answers += [(name, code, message) for code, message, _, name in results]
    # Any other error is for the change itself to meet: to plan takes fewer rights.
    for name, code, message in sorted(answers):
        if code in LIMITS:
            raise refused(name, message or error_for(code).__name__)
    # Kafka validates nothing for a user who may not alter, but it does list each setting it has.
    untried = {name for name, code, _ in answers if code}
    for drift in plan.changes:
        name, is_unlisted = connection.name(drift.topic), drift.found is None
        if is_unlisted and drift.what != MISSING and name in untried:
            raise refused(name, f"it lists no setting {drift.what}")


def refused(name: str, why: str) -> BusError:
    return BusError(
        f"Kafka refuses the settings of {name}: {why}; put values that it takes in an "
        "--overrides file"
    )


async def alter(
    cluster: Cluster, settings: Mapping[Topic, Mapping[str, str]], *, only_validate: bool = False
) -> Any:
    """Each topic's code, message, kind and name."""
    kind, name = int(ConfigResourceType.TOPIC), cluster.connection.name
    asked = [
        (kind, name(topic), [(setting, _SET, value) for setting, value in each.items()])
        for topic, each in settings.items()
    ]
    return (await cluster.send(requests.SET_CONFIGS(asked, only_validate))).results


async def _objection(cluster: Cluster, topic: Topic, settings: Mapping[str, str]) -> str | None:
    for code, message, _, name in await alter(cluster, {topic: settings}, only_validate=True):
        if code in LIMITS:
            return str(message)
        if (error := error_for(code)).retriable:
            raise error(name)
    return None
