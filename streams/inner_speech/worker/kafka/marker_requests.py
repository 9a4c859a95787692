"""All that the care of markers uses of aiokafka 0.14.0 beneath its public interface.

tests/faults/test_marker_requests.py fails if what it uses there moves.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Final, NamedTuple

from aiokafka import TopicPartition, errors
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.fetch import FetchRequest

from inner_speech.bus.errors import Unanswered, raise_for
from inner_speech.bus.requests import DESCRIBE_PRODUCERS, WRITE_MARKERS
from inner_speech.worker.kafka.internals import by_topic, known_leader, only_partition
from inner_speech.worker.kafka.quotas import ask
from inner_speech.worker.kafka.record_batches import FetchedRecord, committed, inflate

_READ_BYTES: Final = 256 * 1024
"""Little enough for a quota. A larger batch comes whole."""


class Trace(NamedTuple):
    """What one partition remembers of one producer."""

    epoch: int
    sequence: int
    """That of its last record in this epoch."""
    open_from: int | None = None
    """The first offset of a transaction that has no marker here."""
    coordinator_epoch: int = 0


async def describe(
    client: AIOKafkaClient, places: Iterable[TopicPartition], producer_id: int
) -> dict[TopicPartition, Trace | None]:
    """None where the producer left no trace. Partitions that Kafka will not tell of are absent."""
    led = defaultdict(list)
    for where in places:
        led[known_leader(client, where)].append(where)
    traces: dict[TopicPartition, Trace | None] = {}
    for node, wanted in led.items():
        try:
            topics: list[Any] = [(*topic, {}) for topic in by_topic(wanted)]
            response = await ask(client, node, DESCRIBE_PRODUCERS(topics, {}))
        except errors.IncompatibleBrokerVersion:
            continue
        if sum([len(partitions) for _, partitions, _ in response.topics]) < len(wanted):
            raise Unanswered
        for topic, partitions, _ in response.topics:
            for number, code, _, producers, _ in partitions:
                if code == errors.TopicAuthorizationFailedError.errno:
                    continue
                raise_for(code)
                traces[TopicPartition(topic, number)] = next(
                    (
                        Trace(epoch, sequence, None if start < 0 else start, max(0, coordinator))
                        for found, epoch, sequence, _, coordinator, start, _ in producers
                        if found == producer_id
                    ),
                    None,
                )
    return traces


async def write_commit_marker(
    client: AIOKafkaClient, where: TopicPartition, producer_id: int, trace: Trace
) -> None:
    """As the coordinator would have. Kafka refuses it once a later epoch has written there."""
    topics: list[Any] = [(where.topic, [where.partition], {})]
    marker: Any = producer_id, trace.epoch, True, topics, trace.coordinator_epoch, {}
    response = await ask(client, known_leader(client, where), WRITE_MARKERS([marker], {}))
    match response.markers:
        case [(_, [(_, [(_, code, _)], _)], _)]:
            raise_for(code)
        case _:
            raise Unanswered


async def read_uncommitted(
    client: AIOKafkaClient, where: TopicPartition, offset: int
) -> tuple[list[FetchedRecord], int]:
    """Some records from that offset, whatever became of them, and the offset to fetch next."""
    wanted = [(where.topic, [(where.partition, offset, _READ_BYTES)])]
    request = FetchRequest(100, 1, _READ_BYTES, 0, wanted)
    *_, data = only_partition(await ask(client, known_leader(client, where), request))
    return inflate(*committed(data or b"", offset, ()))
