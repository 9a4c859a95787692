"""The worker's own producer, on a real broker."""

import asyncio

import pytest
from aiokafka import TopicPartition, errors
from aiokafka.cluster import ClusterMetadata
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import DefaultRecordBatch

from inner_speech.bus import Topic
from inner_speech.bus.admin import group_offsets
from inner_speech.bus.topics import declaration
from inner_speech.worker.kafka import producer as producing
from inner_speech.worker.kafka import record_batches
from tests.suite.waiting import until
from tests.worker.harness import started_producer


@pytest.fixture
async def producer(rig):
    async with started_producer(rig.connection) as producer:
        yield producer


@pytest.fixture
def cues(rig):
    return TopicPartition(rig.connection.name(Topic.CUES), 0)


async def transact(producer, records, commit=True):
    await producer.add(records)
    await producer.send(records)
    await producer.end(commit=commit)


def values(*each):
    return [(None, value, ()) for value in each]


async def committed(rig, count):
    async def enough():
        return len(found := await rig.raw(Topic.CUES)) >= count and found

    return await until(enough)


async def test_many_batches_reach_each_partition_whole_and_in_order(
    rig, producer, cues, monkeypatch
):
    monkeypatch.setattr(producer, "_room", 10_000)
    many = [(b"%d" % number, b"x" * 1_000, [("h", b"v")]) for number in range(50)]
    few = [(b"larger than a batch", b"y" * 20_000, []), (b"tombstone", None, [])]

    for _ in range(2):
        await transact(producer, {cues: many, cues._replace(partition=1): few})

    found = await committed(rig, 104)
    for number, sent in enumerate([many, few]):
        assert [(r.key, r.value, [*r.headers]) for r in found if r.partition == number] == sent * 2
    assert producer.last_sequence(cues, 5) == 104


async def test_an_aborted_transaction_is_not_seen(rig, producer, cues):
    await transact(producer, {cues: values(b"aborted")}, commit=False)
    await transact(producer, {cues: values(b"committed")})

    assert [record.value for record in await committed(rig, 1)] == [b"committed"]


async def test_each_request_whose_answer_is_lost_takes_effect_once(
    rig, producer, cues, monkeypatch
):
    ask, lost = producing.ask, []

    async def lossy(client, node, request):
        answer = await ask(client, node, request)
        if (key := request.prepare(versions).API_KEY) not in lost:
            lost.append(key)
            raise errors.KafkaConnectionError
        return answer

    (versions,) = [
        c._versions for (_, group), c in producer.client._conns.items() if group == "requests"
    ]
    monkeypatch.setattr(producing, "ask", lossy)
    stage, events = declaration().tasks, TopicPartition(rig.connection.name(Topic.EVENTS), 0)

    await producer.add([cues])
    await producer.send({cues: values(b"a", b"b")})
    await producer.send_offsets(rig.connection.group_of(stage), {events: 7})
    await producer.end(commit=True)
    assert lost == [24, 0, 25, 28, 26]
    await transact(producer, {cues: values(b"c")})

    assert [record.value for record in await committed(rig, 3)] == [b"a", b"b", b"c"]
    assert await until(lambda: group_offsets(rig.connection, stage, 0)) == {Topic.EVENTS: 7}


async def test_only_the_batch_that_was_refused_is_sent_again(rig, producer, cues, monkeypatch):
    other, ask, asked = cues._replace(partition=1), producing.ask, []
    await transact(producer, {cues: values(b"0"), other: values(b"0")})

    async def refuse_once(client, node, request):
        answer = await ask(client, node, request)
        if isinstance(request, ProduceRequest):
            ((topic, partitions),) = answer.topics
            asked.append({(topic, number) for number, *_ in partitions})
            if len(asked) == 1:
                refusal = errors.NotEnoughReplicasAfterAppendError.errno
                answer.topics = [(topic, [(n, refusal * n) for n, *_ in partitions])]
        return answer

    monkeypatch.setattr(producing, "ask", refuse_once)
    await transact(producer, {cues: values(b"1"), other: values(b"1")})

    assert asked[:2] == [{cues, other}, {other}]
    assert sorted(record.value for record in await committed(rig, 4)) == [b"0", b"0", b"1", b"1"]


@pytest.mark.parametrize("step", ["add", "send", "send_offsets", "end"])
async def test_a_fenced_producer_can_take_no_step(rig, producer, cues, step):
    await producer.add([cues])
    await producer.send({cues: values(b"fenced")})
    steps = {
        "add": lambda: producer.add([cues._replace(partition=1)]),
        "send": lambda: producer.send({cues: values(b"fenced")}),
        "send_offsets": lambda: producer.send_offsets(rig.connection.group, {cues: 1}),
        "end": lambda: producer.end(commit=True),
    }

    async with started_producer(rig.connection) as later:
        with pytest.raises(errors.ProducerFenced):
            await steps[step]()
        await transact(later, {cues: values(b"later")})

    assert [record.value for record in await committed(rig, 1)] == [b"later"]


async def test_a_batch_that_kafka_will_never_take_is_an_error(producer, rig):
    state = TopicPartition(rig.connection.name(Topic.STATE), 0)

    with pytest.raises(errors.KafkaError) as caught:
        await asyncio.wait_for(transact(producer, {state: values(b"has no key")}), 30)

    assert not caught.value.retriable


async def test_a_broker_that_names_no_brokers_is_an_error_of_kafkas(rig, monkeypatch):
    monkeypatch.setattr(ClusterMetadata, "update_metadata", lambda *_: None)

    with pytest.raises(errors.KafkaConnectionError, match="named no brokers"):
        async with started_producer(rig.connection):
            pass


async def test_an_abandoned_producer_leaves_no_task(rig, cues):
    before = asyncio.all_tasks()

    async with started_producer(rig.connection) as producer:
        await producer.add([cues])

    await until(lambda: asyncio.all_tasks() <= before)


def test_sequence_numbers_start_again_from_zero_as_kafkas_do():
    batches = record_batches.filled(values(*[b"x" * 100] * 6), 7, 1, sent=2**31 - 3, room=300)

    firsts = [(DefaultRecordBatch(batch).base_sequence, count) for batch, count in batches]
    assert firsts == [(2**31 - 3, 2), (2**31 - 1, 2), (1, 2)]
