"""What the worker asks of a partition's leader: records, offsets, producers and markers.

We send our own fetches. The offset is then an argument, so there is no position to seek, no
batch to drop and no silent reset; and each answer says where the log ends.
tests/worker/test_internals.py and tests/faults/test_marker_requests.py fail if what it uses of
aiokafka 0.14.0 moves.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, Final, NamedTuple

from aiokafka import TopicPartition, errors
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.offset import OffsetRequest

from inner_speech.bus.errors import Unanswered, raise_for
from inner_speech.bus.requests import DESCRIBE_PRODUCERS, TOPIC_ID, WRITE_MARKERS
from inner_speech.worker.kafka.quotas import Ration, ask
from inner_speech.worker.kafka.record_batches import FetchedRecord, RecordBatch, committed, inflate

READ_UNCOMMITTED, READ_COMMITTED = 0, 1
RESPONSE_BYTES: Final = 16 * 1024 * 1024


class Fetched(NamedTuple):
    batches: Sequence[RecordBatch]
    """Every committed record from the offset asked for, up to `until`."""
    until: int
    readable: int
    """Where committed records end for now: an open transaction holds back what follows it."""
    end: int


class Trace(NamedTuple):
    """What one partition remembers of one producer."""

    epoch: int
    sequence: int
    """That of its last record in this epoch."""
    open_from: int | None = None
    """The first offset of a transaction that has no marker here."""
    coordinator_epoch: int = 0


def new_client(options: dict[str, Any], request_seconds: float) -> AIOKafkaClient:
    """Connections and metadata, with no consumer or producer on top."""
    return AIOKafkaClient(**options, request_timeout_ms=int(request_seconds * 1000))


async def bootstrap(client: AIOKafkaClient) -> None:
    """Raises `KafkaError` unless it has learnt of a broker."""
    await client.bootstrap()
    # aiokafka takes the refusal of a token for a welcome, and the broker then names nobody.
    if not client.cluster.brokers():
        raise errors.KafkaConnectionError("the broker named no brokers; it may have refused us")


def leader_of(client: AIOKafkaClient, where: TopicPartition) -> int | None:
    leader: int | None = client.cluster.leader_for_partition(where)
    return None if leader == -1 else leader


def known_leader(client: AIOKafkaClient, where: TopicPartition) -> int:
    if (node := leader_of(client, where)) is None:
        client.add_topic(where.topic)
        raise errors.LeaderNotAvailableError()
    return node


def by_topic(places: Iterable[TopicPartition]) -> list[tuple[str, list[int]]]:
    """Each topic with its partitions' numbers, as Kafka's requests list them."""
    topics: dict[str, list[int]] = {}
    for topic, number in places:
        topics.setdefault(topic, []).append(number)
    return [*topics.items()]


async def fetch(
    client: AIOKafkaClient,
    node: int,
    offsets: dict[TopicPartition, int],
    *,
    size: int,
    wait: float,
    total: int = RESPONSE_BYTES,
    isolation: int = READ_COMMITTED,
) -> dict[TopicPartition, Fetched | errors.KafkaError]:
    """Up to `size` bytes of each partition and `total` in all, but for the first that has any.

    Any partition may be left out, and over a quota all are.
    """
    wanted = [
        (topic, [(where.partition, offsets[where], size) for where in run])
        for topic, run in groupby(offsets, attrgetter("topic"))
    ]
    request = FetchRequest(int(wait * 1000), 1, total, isolation, wanted)
    answers: dict[TopicPartition, Fetched | errors.KafkaError] = {}
    response = await ask(client, node, request)
    raise_for(getattr(response, "error_code", 0))  # Versions before 7 have none.
    for topic, partitions in response.topics:
        for number, code, end, readable, _, aborted, *_, data in partitions:
            where = TopicPartition(topic, number)
            try:
                raise_for(code)
                batches: Sequence[RecordBatch] = ()
                until = offsets[where]
                if data:
                    batches, until = committed(data, until, aborted or ())
                answers[where] = Fetched(batches, until, readable, end)
            except errors.KafkaError as error:
                answers[where] = error
    return answers


async def read(
    client: AIOKafkaClient, where: TopicPartition, offset: int, ration: Ration, isolation: int
) -> tuple[list[FetchedRecord], int]:
    """Some records from that offset, and the offset to read next."""
    node, wanted = known_leader(client, where), {where: offset}
    answers = await fetch(client, node, wanted, size=ration.size, wait=0.1, isolation=isolation)
    ration.adjust(served=bool(answers))
    if isinstance(answer := answers.get(where), Fetched):
        return inflate(answer.batches, answer.until)
    raise answer or Unanswered


async def log_offset(client: AIOKafkaClient, where: TopicPartition, which: int) -> int:
    """The log's `START` or its `END`, open transactions included."""
    request = OffsetRequest(-1, READ_UNCOMMITTED, [(where.topic, [(where.partition, which)])])
    for _, partitions in (await ask(client, known_leader(client, where), request)).topics:
        for _, code, _, offset, *_ in partitions:
            raise_for(code)
            return int(offset)
    raise Unanswered


async def topic_id(client: AIOKafkaClient, node: int, topic: str) -> int:
    """The low half of the id that the broker now has for it. Those before Kafka 2.8 give 0."""
    try:
        answer = await ask(client, node, TOPIC_ID([(0, 0, topic, {})], False, False, False, {}))
    except errors.IncompatibleBrokerVersion:
        return 0
    for code, _, _, low in answer.topics:
        raise_for(code, topic)
        return int(low)
    raise Unanswered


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
