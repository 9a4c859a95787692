"""Each private hook of the markers. If one fails after an upgrade of aiokafka, it has moved."""

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import IncompatibleBrokerVersion

from inner_speech.bus import Connection, Topic
from inner_speech.worker.kafka import leaders
from inner_speech.worker.kafka.quotas import Ration
from tests.suite.waiting import until
from tests.worker.harness import Topics, started_producer


@pytest.fixture
async def opened(broker, prefix):
    """The topics, and a producer with an open transaction of two records in one partition."""
    connection = Connection(broker=broker, prefix=prefix, partitions=2)
    async with Topics(connection) as topics, started_producer(connection) as producer:
        where = TopicPartition(connection.name(Topic.CUES), 0)
        await producer.add([where])
        await producer.send({where: [(None, b"a", ()), (None, b"b", ())]})
        yield topics, producer, where


async def trace_in(producer, where):
    return (await producer.persist(leaders.describe, producer.client, [where], producer.id))[where]


async def test_an_open_transaction_is_described_read_and_committed(opened):
    topics, producer, where = opened
    producer_id, epoch = producer.id, producer.epoch

    trace = await trace_in(producer, where)
    asked = producer.client, where, 1, Ration(1000), leaders.READ_UNCOMMITTED
    records, until_offset = await leaders.read(*asked)
    assert (trace[:3], [r.value for r in records], until_offset) == ((epoch, 1, 0), [b"b"], 2)
    assert await trace_in(producer, where._replace(partition=1)) is None
    assert await topics.raw(Topic.CUES) == []

    await leaders.write_commit_marker(producer.client, where, producer_id, trace)
    assert (await trace_in(producer, where))[:3] == (epoch, 1, None)
    assert [record.value for record in await topics.raw(Topic.CUES)] == [b"a", b"b"]


async def test_an_abort_reaches_a_partition_that_got_no_record(opened):
    _, producer, where = opened
    await producer.end(commit=True)

    await producer.add([other := where._replace(partition=1)])
    await producer.end(commit=False)

    assert (await until(lambda: trace_in(producer, other))).open_from is None


def test_a_broker_that_cannot_describe_producers_is_known_by_its_error():
    with pytest.raises(IncompatibleBrokerVersion):
        leaders.DESCRIBE_PRODUCERS([], {}).prepare({})
