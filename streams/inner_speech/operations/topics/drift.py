"""How a cluster's topics differ from the declaration, and which differences are safe to mend.

Invariants:
- A topic that holds records never gains partitions, since its keys would then belong elsewhere.
  The one exception is an input that is brought up to the state's count, which workers require.
- No setting that lets Kafka delete stored records sooner is changed, unless that was allowed.
- A setting that is not declared is no drift, and is left alone. Nor is a limit of the broker's.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Final

from inner_speech.bus.admin import common_count, durability, replication_for
from inner_speech.bus.allowances import Limited
from inner_speech.bus.cluster import Layout
from inner_speech.bus.connection import Connection
from inner_speech.bus.topics import Topic, configs_with, declaration

MISSING: Final = "missing"
PARTITIONS: Final = "partitions"
REPLICATION: Final = "replication"

_ELSEWHERE: Final = (
    "keep the count, or move to a new prefix: `inner-speech topics apply --prefix NEW "
    "--partitions N`, start workers there, send new tasks there, and let the old ones finish"
)


@dataclass(frozen=True)
class Drift:
    topic: Topic
    what: str
    """`MISSING`, `PARTITIONS`, `REPLICATION`, or the name of one of Kafka's settings."""
    found: str | None
    wanted: str
    refusal: str | None = None
    """Why it is not mended, and what to do instead."""


@dataclass
class Survey:
    layout: Layout
    configs: dict[Topic, dict[str, str]]
    filled: set[Topic] = field(default_factory=set)
    """The topics that hold records."""
    workers: int = 0
    limits: list[Limited] = field(default_factory=list)
    brokers_meant: int = 0
    """How many the cluster will have once it has started, if that is known and matters."""


@dataclass(frozen=True)
class TopicPlan:
    partitions: int
    replication: int
    drifts: list[Drift]
    limits: list[Limited]

    @property
    def refused(self) -> list[Drift]:
        return [drift for drift in self.drifts if drift.refusal]

    @property
    def blocked(self) -> bool:
        """Whether the common count is refused. All else is built on it, so nothing is changed."""
        return any(d.what == PARTITIONS and _is_tied(d.topic) for d in self.refused)

    @property
    def changes(self) -> list[Drift]:
        return [] if self.blocked else [drift for drift in self.drifts if not drift.refusal]


def compare(connection: Connection, survey: Survey, *, allow_deletion: bool = False) -> TopicPlan:
    """Topics that are hidden from us are left out, as are settings that we may not read."""
    declared, existing = declaration(), survey.layout.existing
    counts = {topic: len(found.partitions) for topic, found in existing.items()}
    common = connection.partitions or common_count(counts) or declared.partitions
    most = max((found.replication for found in existing.values()), default=0)
    brokers = max(len(survey.layout.brokers), survey.brokers_meant)
    replication = replication_for(connection, brokers, most)
    configs = configs_with(connection.topic_overrides)
    drifts = []
    for topic, found in survey.layout.topics.items():
        count = declared.own_partitions.get(topic, common)
        if topic not in existing:
            if not found.hidden:
                drifts.append(Drift(topic, MISSING, None, str(count)))
            continue
        if counts[topic] != count:
            refusal = _against_count(topic, count, counts, survey)
            drifts.append(Drift(topic, PARTITIONS, str(counts[topic]), str(count), refusal))
        replicas = found.replication
        if replicas < replication or connection.replication not in (None, replicas):
            refusal = (
                "changing replication moves data between brokers; do it with Kafka's "
                "kafka-reassign-partitions.sh, or accept what there is with --replication"
            )
            drifts.append(Drift(topic, REPLICATION, str(replicas), str(replication), refusal))
        if topic in survey.configs:
            guarded = topic in survey.filled and not allow_deletion
            wanted = durability(replicas) | configs[topic]
            for limit in survey.limits:
                if limit.topic is topic:
                    limit.impose(wanted)
            drifts += _settings(topic, survey.configs[topic], wanted, guarded)
    return TopicPlan(common, replication, drifts, survey.limits)


def _is_tied(topic: Topic) -> bool:
    return topic is Topic.STATE or topic in declaration().inputs


def _against_count(
    topic: Topic, wanted: int, counts: Mapping[Topic, int], survey: Survey
) -> str | None:
    stored = counts.get(Topic.STATE)
    moves = stored != wanted and topic not in declaration().own_partitions
    if moves and Topic.STATE in survey.filled:
        return (
            f"state is stored in {stored} partitions, and {wanted} would strand it, as tasks "
            f"would belong to other partitions; {_ELSEWHERE}"
        )
    again = "to start it afresh, stop the workers, delete the topic and apply again"
    if counts[topic] > wanted:
        return f"Kafka cannot remove partitions; {_ELSEWHERE if moves and stored else again}"
    if moves and survey.workers:
        return "running workers would store state under the old count; stop them first"
    if topic in survey.filled and (moves or topic not in declaration().inputs):
        return f"more partitions would part each task's records from its earlier ones; {again}"
    return None


def _settings(
    topic: Topic, found: Mapping[str, str], wanted: Mapping[str, str], guarded: bool
) -> Iterator[Drift]:
    for name, value in wanted.items():
        now = found.get(name)
        if now is None or _meaning(now) != _meaning(value):
            refusal = None
            if guarded and now is not None and _deletes_sooner(name, now, value):
                refusal = (
                    "that would let Kafka delete stored records sooner; keep the present value "
                    "in an --overrides file, or give --allow-deletion"
                )
            yield Drift(topic, name, now, value, refusal)


def _meaning(value: str) -> float | frozenset[str]:
    try:
        return int(value) if value.lstrip("-").isdigit() else float(value)
    except ValueError:
        return frozenset(part.strip() for part in value.split(","))


def _deletes_sooner(name: str, now: str, wanted: str) -> bool:
    if name == "cleanup.policy":
        return "delete" in wanted and "delete" not in now
    if name in ("retention.ms", "retention.bytes"):
        return _limit(wanted) < _limit(now)
    return False


def _limit(value: str) -> float:
    return math.inf if int(value) < 0 else int(value)
