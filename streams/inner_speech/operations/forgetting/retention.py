"""When Kafka removes what nothing of ours can."""

from collections.abc import Mapping
from typing import Final

from inner_speech.bus.admin import topic_configs
from inner_speech.bus.connection import Connection
from inner_speech.bus.topics import KAFKA_SEGMENT_MS, Topic, declaration

IMPERSONAL: Final = frozenset(
    {
        Topic.TALLIES,
        Topic.PROPOSALS,
        Topic.REVIEWS,
        Topic.POLICY,
        Topic.STARTING_POLICY,
        Topic.PRESENCE,
    }
)
"""We write no task's id and no agent's words to these."""

_KAFKA_DEFAULTS: Final = {
    "cleanup.policy": "delete",
    "retention.ms": "604800000",
    "segment.ms": KAFKA_SEGMENT_MS,
    "max.compaction.lag.ms": "-1",
}
CHECK_SECONDS: Final = 300
"""How often Kafka looks for segments to delete, by default."""
_NEVER_MS: Final = 100 * 365 * 86_400_000


def longest_stay(config: Mapping[str, str]) -> float | None:
    """The most seconds that a record stays, or None if time alone does not remove it.

    Kafka deletes a whole segment once its newest record is past retention. In a topic that is only
    compacted, this is for a record that a later one has replaced.
    """
    config = {**_KAFKA_DEFAULTS, **config}
    if "delete" in config["cleanup.policy"]:
        kept = int(config["retention.ms"])
        stay = kept + int(config["segment.ms"])
    else:
        kept = stay = int(config["max.compaction.lag.ms"])
    return stay / 1000 if kept >= 0 and stay < _NEVER_MS else None


async def longest_stays(connection: Connection) -> tuple[dict[Topic, float | None], bool]:
    """For the topics that tell of tasks and agents, and whether Kafka gave all their settings."""
    topics = [topic for topic in Topic if topic not in IMPERSONAL]
    actual, declared = await topic_configs(connection, topics), declaration().configs
    stays = {topic: longest_stay(actual.get(topic, declared[topic])) for topic in topics}
    return stays, len(actual) == len(topics)
