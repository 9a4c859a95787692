"""The campaign's own view of Kafka. It uses librdkafka, so it shares no client with the workers."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, Final, NamedTuple

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ElectionType,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    PartitionMetadata,
    ResourceType,
)

from benchmarks import SENDERS_TIME
from inner_speech.bus import Connection, Topic, ensure_topics
from inner_speech.bus.topics import configs_with

PARTITIONS: Final = 8
PATIENCE_SECONDS: Final = 120


class Stalled(Exception):
    """Something that had to happen did not."""


class Entry(NamedTuple):
    """One record of a topic."""

    topic: Topic
    partition: int
    offset: int
    stamp: int
    """Its Kafka time, in milliseconds."""
    key: bytes | None
    value: bytes | None
    headers: tuple[tuple[str, bytes], ...] = ()


def until(condition: Callable[[], Any], awaited: str, pause: float = 0.2) -> Any:
    """The condition's first true value. Kafka's errors count as false, as it may be recovering."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(KafkaException):
            if value := condition():
                return value
        time.sleep(pause)
    raise Stalled(f"waited {PATIENCE_SECONDS} s for {awaited}")


class Kafka:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.options = {
            "bootstrap.servers": connection.broker,
            "broker.address.family": "v4",
            "reconnect.backoff.max.ms": 500,
            "log_level": 0,
        }
        self._admin = AdminClient(self.options)

    def create_topics(self, changes: dict[Topic, dict[str, str]], backdated: bool = False) -> None:
        """The topics as a worker would make them, but for those settings."""
        overrides = SENDERS_TIME if backdated else None
        replicas = len(self.connection.broker.split(","))
        until(lambda: len(self._admin.list_topics(timeout=5).brokers) == replicas, "the brokers")
        topics = [
            NewTopic(
                self.connection.name(topic),
                PARTITIONS,
                replicas,
                config=configs_with(overrides)[topic] | changed,
            )
            for topic, changed in changes.items()
        ]
        for created in self._admin.create_topics(topics).values():
            created.result()
        until(lambda: self.partitions(Topic.STATE), "the state topic")
        asyncio.run(
            ensure_topics(self.connection.model_copy(update={"topic_overrides": overrides}))
        )

    def read(self, topic: Topic) -> list[Entry]:
        """Every committed record, in order within each partition."""
        entries, unfinished = [], set(range(PARTITIONS))
        deadline = time.monotonic() + PATIENCE_SECONDS
        with closing(self._consumer()) as consumer:
            consumer.assign(self._each_partition([topic], OFFSET_BEGINNING))
            while unfinished:
                if time.monotonic() > deadline:
                    raise Stalled(f"could not read {topic} to its end")
                for got in consumer.consume(10_000, 0.1):
                    if error := got.error():
                        if error.code() == KafkaError._PARTITION_EOF:
                            unfinished.discard(got.partition())
                        continue
                    place = topic, got.partition(), got.offset(), got.timestamp()[1]
                    entries.append(Entry(*place, got.key(), got.value(), (*(got.headers() or ()),)))
        return sorted(entries, key=lambda entry: entry[1:3])

    def drained(self, *topics: Topic) -> bool:
        """Whether the group has committed up to the end of those inputs."""
        with closing(self._consumer()) as consumer:
            places = consumer.committed(self._each_partition(topics), timeout=10)
        with closing(self._consumer("read_uncommitted")) as consumer:
            return all(
                max(place.offset, 0) >= consumer.get_watermark_offsets(place, timeout=10)[1]
                for place in places
            )

    def partitions(self, topic: Topic) -> dict[int, PartitionMetadata]:
        found = self._admin.list_topics(timeout=5).topics.get(self.connection.name(topic))
        return found.partitions if found else {}

    def in_sync(self) -> bool:
        topics = self._admin.list_topics(timeout=5).topics.values()
        return all(len(p.isrs) == len(p.replicas) for t in topics for p in t.partitions.values())

    def elect_preferred_leaders(self) -> None:
        self._admin.elect_leaders(ElectionType.PREFERRED).result()

    @contextmanager
    def without_verification(self) -> Iterator[None]:
        """The lone broker takes a transaction's records without asking its coordinator."""
        self._verify("false")
        try:
            yield
        finally:
            self._verify("true")

    def _verify(self, value: str) -> None:
        name = "transaction.partition.verification.enable"
        entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        node = ConfigResource(ResourceType.BROKER, "1", incremental_configs=[entry])
        self._admin.incremental_alter_configs([node])[node].result()
        until(
            lambda: self._admin.describe_configs([node])[node].result()[name].value == value, name
        )

    def _each_partition(self, topics: Iterable[Topic], *offset: int) -> list[TopicPartition]:
        names = map(self.connection.name, topics)
        return [TopicPartition(name, n, *offset) for name in names for n in range(PARTITIONS)]

    def _consumer(self, isolation: str = "read_committed") -> Consumer:
        """It never joins the group nor commits, and names it only to ask for its offsets."""
        own = {
            "group.id": self.connection.group,
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "isolation.level": isolation,
            "fetch.wait.max.ms": 50,
        }
        return Consumer(self.options | own)
