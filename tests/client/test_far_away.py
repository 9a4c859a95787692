"""A client whose Kafka is a long way off."""

import asyncio
import threading

import pytest
from aiokafka.conn import AIOKafkaConnection

from inner_speech.client import published
from inner_speech.client.ends.background import THREAD_NAME
from inner_speech.operations.policy import changes
from inner_speech.operations.policy.rollouts import RolloutOrder
from inner_speech.sandbox.worker import local_connection
from tests.client.support import PATIENCE, RM, fail_thrice, kafka_url
from tests.suite.waiting import until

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
