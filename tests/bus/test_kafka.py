import asyncio

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewTopic

from inner_speech import wire
from inner_speech.bus import (
    BrokerAway,
    BusError,
    Connection,
    Publisher,
    Reader,
    Topic,
    ensure_topics,
    partition_of,
    wait_for_broker,
)
from inner_speech.bus.admin import admin_client, topic_configs
from inner_speech.bus.topics import declaration
from inner_speech.protocol import BadRecord, CueDelivered, Message, Phase, limits
from inner_speech.sandbox.processes import free_port


@pytest.fixture
def connection(broker, prefix):
    return Connection(broker=broker, prefix=prefix, partitions=2)


async def read(connection, topic):
    async with Reader(connection, topic, from_start=True) as reader:
        return [record async for records in reader.to_end() for record in records]


async def test_racing_processes_create_the_declared_topics(connection):
    results = await asyncio.gather(*(ensure_topics(connection) for _ in range(4)))

    assert results == [dict.fromkeys(Topic, 2) | declaration().own_partitions] * 4
    assert (await topic_configs(connection))[Topic.STATE]["cleanup.policy"] == "compact"


async def test_new_topics_match_an_events_topic_that_came_first(connection):
    async with admin_client(connection) as admin:
        await admin.create_topics([NewTopic(connection.name(Topic.EVENTS), 3, 1)])
        while connection.name(Topic.EVENTS) not in await admin.list_topics():
            await asyncio.sleep(0.01)

    assert await ensure_topics(connection) == dict.fromkeys(Topic, 3) | declaration().own_partitions


async def test_more_replicas_than_brokers_is_explained(broker, prefix):
    with pytest.raises(BusError, match="refused to create"):
        await ensure_topics(Connection(broker=broker, prefix=prefix, replication=3))


async def test_waiting_for_an_absent_broker_gives_up():
    absent = Connection(broker=f"127.0.0.1:{free_port()}")

    with pytest.raises(BrokerAway, match=absent.broker):
        await wait_for_broker(absent, patience=0.3)


async def test_each_record_goes_to_its_topic_and_its_tasks_partition(connection):
    events = [Phase(task_id=f"task-{n}", name="a") for n in range(20)]
    outcome = CueDelivered(task_id="task-1", cue_id="c")
    async with Publisher(connection) as publisher:
        for record in [*events, outcome]:
            await publisher.send(record)
        with pytest.raises(BadRecord):
            await publisher.send(Message(task_id="t", role="user", text="x" * limits.RECORD_BYTES))

    records = await read(connection, Topic.EVENTS)

    assert sorted(r.key for r in records) == sorted(e.task_id.encode() for e in events)
    assert all(r.partition == partition_of(r.key, 2) for r in records)
    assert [wire.decode_outcome(r.value) for r in await read(connection, Topic.OUTCOMES)] == [
        outcome
    ]


async def test_a_reader_sees_only_what_was_committed_and_stops_at_the_end(connection):
    await ensure_topics(connection)
    options = connection.client_options("test")
    async with AIOKafkaProducer(**options, transactional_id=connection.prefix) as producer:
        for value, end in (
            (b"no", producer.abort_transaction),
            (b"yes", producer.commit_transaction),
        ):
            await producer.begin_transaction()
            await producer.send_and_wait(connection.name(Topic.CUES), value, partition=0)
            await end()
    async with Reader(connection, Topic.CUES, from_start=True) as reader:
        assert (await anext(reader.follow()))[0].value == b"yes"

    assert [record.value for record in await read(connection, Topic.CUES)] == [b"yes"]


async def test_a_reader_starts_at_the_end_unless_told_otherwise(connection):
    async with Publisher(connection) as publisher:
        await (await publisher.send(Phase(task_id="t", name="before")))
        async with Reader(connection, Topic.EVENTS) as reader:
            await publisher.send(Phase(task_id="t", name="after"))
            records = await anext(reader.follow())

    assert [wire.decode_event(record.value).name for record in records] == ["after"]
