"""Which of the differences in existing topics' settings are the broker's doing."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Final

from aiokafka.admin.config_resource import ConfigResourceType

from inner_speech.bus import requests
from inner_speech.bus.allowances import Allowances, Limited, may_yield
from inner_speech.bus.cluster import Cluster, Layout
from inner_speech.bus.errors import LIMITS, error_for
from inner_speech.bus.topics import Topic, configs_with
from inner_speech.operations.topics.drift import Drift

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
