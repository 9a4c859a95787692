"""Real Kafka whose limit on a request is far below a worker's batch."""

from random import Random
from uuid import uuid4

import pytest

import inner_speech
from inner_speech import wire
from inner_speech.bus import Connection, Topic
from inner_speech.bus.clients import producer_for
from inner_speech.operations.publishing import BlockingPublisher
from inner_speech.protocol import Action, BadRecord
from inner_speech.protocol.dead_letters import TRUNCATED
from inner_speech.sandbox.broker import QUICK, LocalBroker
from tests.gateway.harness import published
from tests.suite.waiting import until
from tests.worker.harness import Rig, trouble

KIB = 2**10


def limited_to(size):
    return LocalBroker(properties={"socket.request.max.bytes": size}, jvm_options=QUICK)


@pytest.fixture(scope="module")
def kafka():
    with limited_to(64 * KIB) as kafka:
        yield kafka


@pytest.fixture
def connection(kafka):
    return Connection(broker=kafka.address, prefix=uuid4().hex, partitions=1)


def noise(seed, size):
    return Random(seed).randbytes(size)


def arguments(seed, parts):
    """Neither masking nor compression makes a part much smaller than 4 KiB."""
    return {"parts": [noise((seed << 10) + n, 4 * KIB).hex(" ", 4) for n in range(parts)]}


async def test_a_worker_sends_in_small_batches_and_loses_nothing(connection):
    bad = [noise(seed, 10 * KIB) for seed in range(100)]
    async with Rig(connection) as rig:
        for value in bad:
            await rig.send(value)
        await rig.send(*trouble("behind"))
        rig.start(commit_seconds=1)

        await rig.reach({"behind": 3})
        assert len(await rig.read(Topic.CUES)) == 1
        assert [letter.value for letter in await rig.read(Topic.DEAD_LETTERS)] == bad


async def test_a_dead_letter_is_cut_to_fit_with_its_key(connection):
    # The input's zstd sees that this repeats, and the worker's snappy mostly does not.
    large = noise(1, 50 * KIB) * 10
    async with Rig(connection) as rig:
        async with producer_for(connection, "test") as producer:
            await producer.send_and_wait(connection.name(Topic.EVENTS), large, large)
        await rig.send(*trouble("behind"))
        rig.start()

        await rig.read(Topic.CUES, 1)
        (letter,) = await rig.read(Topic.DEAD_LETTERS, 1)

    assert letter.reason.endswith(TRUNCATED) and large.startswith(letter.value)


def test_publishing_refuses_only_the_record_that_no_request_can_hold(connection):
    def action(seed, parts):
        return Action(task_id="t", tool=str(seed), args=arguments(seed, parts), status="ok")

    with BlockingPublisher(connection) as publisher:
        for seed in range(50):
            publisher.send(action(seed, 2))
        with pytest.raises(BadRecord, match="Kafka finds too large"):
            publisher.send(action(99, 25))
        publisher.send(action(50, 2))
    events = published(connection, Topic.EVENTS, wire.decode_event, "t")
    assert [event.tool for event in events] == [*map(str, range(51))]


def test_a_client_drops_only_the_record_that_no_request_can_hold(connection, monkeypatch):
    monkeypatch.setenv("INNER_SPEECH_PREFIX", connection.prefix)
    with inner_speech.connect(f"kafka://{connection.broker}") as speech:
        task = speech.task()
        for seed in range(51):
            task.action(str(seed), arguments(seed, 25 if seed == 40 else 2), status="ok")

        assert speech.flush(40)
        assert speech.dropped == {"refused": 1}
    events = published(connection, Topic.EVENTS, wire.decode_event, task.task_id)
    assert {event.tool for event in events} == {str(seed) for seed in range(51) if seed != 40}


@pytest.mark.kafka
async def test_under_a_limit_too_low_to_keep_to_a_worker_names_it_and_waits(caplog):
    with limited_to(24 * KIB) as kafka:
        async with Rig(Connection(broker=kafka.address, partitions=1)) as rig:
            for seed in range(3):
                await rig.send(noise(seed, 12 * KIB))
            rig.start(commit_seconds=1)

            await until(lambda: caplog.text.count("raise socket.request.max.bytes") > 1)
            assert not await rig.read(Topic.DEAD_LETTERS)
