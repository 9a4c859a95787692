"""Fetches, offsets and leaders, from the client beneath aiokafka 0.14.0's public interface.

We send our own fetches. The offset is then an argument, so there is no position to seek, no
batch to drop and no silent reset; and each answer says where the log ends.
tests/worker/test_internals.py fails if what it uses there moves.
"""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from typing import Any, Final, NamedTuple

from aiokafka import TopicPartition, errors
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.offset import OffsetRequest

from inner_speech.bus.errors import Unanswered, raise_for
from inner_speech.bus.requests import TOPIC_ID
from inner_speech.worker.kafka.quotas import ask
from inner_speech.worker.kafka.record_batches import RecordBatch, committed

LOG_START: Final = -2
LOG_END: Final = -1

_READ_UNCOMMITTED, _READ_COMMITTED = 0, 1
RESPONSE_BYTES: Final = 16 * 1024 * 1024


class Fetched(NamedTuple):
    batches: Sequence[RecordBatch]
    """Every committed record from the offset asked for, up to `until`."""
    until: int
    readable: int
    """Where committed records end for now: an open transaction holds back what follows it."""
    end: int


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
) -> dict[TopicPartition, Fetched | errors.KafkaError]:
    """Up to `size` bytes of each partition and `total` in all, but for the first that has any.

    Any partition may be left out, and over a quota all are.
    """
    wanted = [
        (topic, [(where.partition, offsets[where], size) for where in run])
        for topic, run in groupby(offsets, attrgetter("topic"))
    ]
    request = FetchRequest(int(wait * 1000), 1, total, _READ_COMMITTED, wanted)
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


async def log_offset(client: AIOKafkaClient, where: TopicPartition, which: int) -> int:
    """The log's start or its end, open transactions included."""
    node = known_leader(client, where)
    request = OffsetRequest(-1, _READ_UNCOMMITTED, [(where.topic, [(where.partition, which)])])
    return int(only_partition(await ask(client, node, request))[3])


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


def only_partition(response: Any) -> Any:
    """What an answer says of the one partition asked for. Raises unless that is there and well."""
    for _, partitions in response.topics:
        for answer in partitions:
            raise_for(answer[1])
            return answer
    raise Unanswered


async def close(client: AIOKafkaClient) -> None:
    """Without waiting long for a broker that is gone."""
    with suppress(OSError, TimeoutError):
        await asyncio.wait_for(client.close(), 1)
