"""Real Kafka that hangs up on a request which our topics have room for. Nothing waits for ever."""

import asyncio
from contextlib import ExitStack
from random import Random
from uuid import uuid4

import pytest
from aiokafka.conn import AIOKafkaConnection
from aiokafka.protocol.produce import ProduceRequest

import inner_speech
from inner_speech import wire
from inner_speech.bus import Connection, Topic
from inner_speech.bus.clients import producer_for
from inner_speech.operations.publishing import BlockingPublisher
from inner_speech.protocol import Action, BadRecord
from inner_speech.protocol.dead_letters import TRUNCATED
from inner_speech.sandbox.broker import QUICK, LocalBroker
from tests.gateway.harness import GatewayProcess, published
from tests.worker.harness import Rig, Topics, phase, task_in, trouble

MIB = 2**20
NOISE = Random(1).randbytes(3 * MIB // 2)


@pytest.fixture(scope="module")
def kafka():
    with LocalBroker(properties={"socket.request.max.bytes": MIB}, jvm_options=QUICK) as kafka:
        yield kafka


@pytest.fixture
def connection(kafka):
    return Connection(broker=kafka.address, prefix=uuid4().hex, partitions=2)


def pieces():
    """Arguments that neither masking nor compression makes small enough."""
    return {"parts": [NOISE[at : at + 8_000].hex(" ", 4) for at in range(0, len(NOISE), 8_000)]}


async def test_a_worker_cuts_a_dead_letter_that_no_request_can_hold(connection, caplog):
    # The input's zstd sees that this repeats, and the worker's snappy does not.
    large = NOISE[:200_000] * 10
    async with Rig(connection) as rig:
        async with producer_for(connection, "test") as producer:
            await producer.send_and_wait(connection.name(Topic.EVENTS), large, partition=0)
        await rig.send(*trouble(task_in(0)))
        rig.start()

        await rig.read(Topic.CUES, 1)
        (letter,) = await rig.read(Topic.DEAD_LETTERS, 1)

    assert letter.reason.endswith(TRUNCATED) and large.startswith(letter.value)
    assert "socket.request.max.bytes" in caplog.text


async def test_a_worker_sends_whole_what_is_too_large_only_together(connection):
    bad, astray = NOISE[:700_000], phase(task_in(1), padding=NOISE[:350_000].hex())
    async with Rig(connection) as rig:
        await rig.send(bad, partition=0)
        await rig.send(astray, partition=0)
        rig.start(commit_seconds=1)

        (letter,) = await rig.read(Topic.DEAD_LETTERS, 1)
        await rig.reach({task_in(1): 1})

    assert letter.value == bad


async def test_any_producer_sends_each_record_once_and_in_order(connection):
    values = [Random(seed).randbytes(100_000) for seed in range(32)]
    async with Topics(connection.model_copy(update={"partitions": 8})) as topics:
        async with producer_for(connection, "test", linger_ms=100) as producer:
            name = connection.name(Topic.EVENTS)
            sent = [await producer.send(name, v, partition=n % 8) for n, v in enumerate(values)]
            await asyncio.wait_for(asyncio.gather(*sent), 30)
        stored = await topics.raw(Topic.EVENTS)

    for number in range(8):
        assert [record.value for record in stored if record.partition == number] == values[
            number::8
        ]


async def test_four_broken_connections_do_not_make_a_record_too_large(connection, monkeypatch):
    send, broken = AIOKafkaConnection.send, []

    def send_and_break(link, request, **options):
        answer = send(link, request, **options)
        if isinstance(request, ProduceRequest) and len(broken) < 4:
            broken.append(link.close())
        return answer

    monkeypatch.setattr(AIOKafkaConnection, "send", send_and_break)
    async with Topics(connection) as topics, producer_for(connection, "test") as producer:
        await producer.send_and_wait(connection.name(Topic.EVENTS), NOISE[:700_000])

        assert [record.value for record in await topics.raw(Topic.EVENTS)] == [NOISE[:700_000]]
    assert len(broken) == 4


def test_publishing_refuses_only_the_record_that_no_request_can_hold(connection):
    def action(tool, args):
        return Action(task_id="t", tool=tool, args=args, status="ok")

    with BlockingPublisher(connection) as publisher:
        publisher.send(action("before", {}))
        with pytest.raises(BadRecord, match="Kafka finds too large"):
            publisher.send(action("large", pieces()))
        publisher.send(action("fits", NOISE[:300_000].hex()))
        publisher.send(action("after", {}))
    events = published(connection, Topic.EVENTS, wire.decode_event, "t")
    assert [event.tool for event in events] == ["before", "fits", "after"]


@pytest.mark.parametrize("way", ["kafka", "http"])
def test_a_client_drops_only_the_record_that_no_request_can_hold(
    connection, way, tmp_path, monkeypatch
):
    monkeypatch.setenv("INNER_SPEECH_PREFIX", connection.prefix)
    with ExitStack() as stack:
        url = f"kafka://{connection.broker}"
        if way == "http":
            gateway = GatewayProcess(connection.broker, connection.prefix, tmp_path / "log")
            url = stack.enter_context(gateway).url
        speech = stack.enter_context(inner_speech.connect(url))
        task = speech.task()
        for tool, args in ("before", {}), ("large", pieces()), ("after", {}):
            task.action(tool, args, status="ok")

        assert speech.flush(40)
        assert speech.dropped == {"refused": 1}
    events = published(connection, Topic.EVENTS, wire.decode_event, task.task_id)
    assert list(dict.fromkeys(event.tool for event in events)) == ["before", "after"]
