"""A client whose Kafka or gateway is a long way off."""

import asyncio
import threading

import pytest
from aiokafka.conn import AIOKafkaConnection

from inner_speech.client import asking, published
from inner_speech.client.ends.background import THREAD_NAME
from inner_speech.client.ends.http import HttpEnd
from inner_speech.operations.policy import changes
from inner_speech.operations.policy.rollouts import RolloutOrder
from inner_speech.sandbox.worker import local_connection
from tests.client.support import PATIENCE, RM, fail_thrice, kafka_url
from tests.gateway.harness import Local
from tests.suite.waiting import eventually, until

_LAG_SECONDS = 0.25


@pytest.fixture(autouse=True)
def far_away(monkeypatch):
    """Each of Kafka's answers reaches a client late, and in its order."""
    handle = AIOKafkaConnection._handle_frame

    def late(link, frame):
        if threading.current_thread().name == THREAD_NAME:
            loop = asyncio.get_running_loop()
            loop.call_later(_LAG_SECONDS, lambda: link.connected() and handle(link, frame))
        else:
            handle(link, frame)

    monkeypatch.setattr(AIOKafkaConnection, "_handle_frame", late)
    monkeypatch.setattr(asking, "FETCH_SECONDS", PATIENCE)


def track_of(task):
    with task._dispatcher.tracking(task._who) as track:
        return track


@pytest.fixture
def connection(broker, prefix):
    return local_connection(broker, prefix)


@pytest.fixture
def first_check(connection, connect, monkeypatch):
    """Made when Kafka has answered, the short wait is over and the policy has yet to come."""
    monkeypatch.setattr(published, "_FIRST_SECONDS", 0)
    monkeypatch.setattr(published, "_SLOW_SECONDS", PATIENCE)

    async def check():
        client = connect(kafka_url(connection))
        client.task().cue()
        await until(lambda: client._dispatcher.end.is_answering)
        return client.task().check("bash", RM)

    return check


@pytest.mark.parametrize("state", ["off", "shadow"])
async def test_its_first_check_obeys_the_switch(connection, first_check, state):
    await changes.roll_out(connection, RolloutOrder(state), "they confuse the agents")
    assert await first_check() is None


async def test_its_first_check_obeys_a_published_hold(connection, first_check):
    await changes.publish(connection, "rules.irreversible-action.hold = true", "it went wrong")
    assert (await first_check()).hold


async def test_agents_that_are_cued_at_once_do_not_wait_for_each_other(served, connect):
    async def is_cued(task):
        fail_thrice(task)
        return await task.acue(PATIENCE) is not None

    client = connect(kafka_url(served))
    assert all(await asyncio.gather(*(is_cued(client.task()) for _ in range(300))))


def test_a_cue_that_has_come_is_given_to_a_caller_who_does_not_wait(served, connect):
    task = connect(kafka_url(served)).task()
    assert task.cue() is None
    fail_thrice(task)
    eventually(lambda: task._dispatcher.end.cues(track_of(task)))
    assert task.cue().rule == "repeated-failure"


@pytest.mark.parametrize("wait", [0, 0.1])
def test_cues_come_from_a_gateway_that_is_further_than_the_wait(
    connect, tmp_path, monkeypatch, wait
):
    call = HttpEnd._call

    async def late(*arguments, **options):
        await asyncio.sleep(4 * _LAG_SECONDS)
        return await call(*arguments, **options)

    monkeypatch.setattr(HttpEnd, "_call", late)
    monkeypatch.setattr("inner_speech.client.ends.http._LATE_SECONDS", PATIENCE)
    with Local(tmp_path).start(tmp_path / "gateway.log") as gateway:
        task = connect(gateway.url).task()
        fail_thrice(task)
        assert task.cue(wait) is None
        eventually(lambda: track_of(task).offered)
        assert task.cue(wait).rule == "repeated-failure"
