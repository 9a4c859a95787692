"""A gateway whose own clock is wrong, on topics where nothing else happens."""

import asyncio
import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from inner_speech import wire
from inner_speech.bus import Topic, ensure_topics, key_of
from inner_speech.bus.clients import producer_for
from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.client.support import a_cue
from tests.gateway.harness import GatewayProcess, failures
from tests.suite.waiting import eventually

SHIFT = "import time\ntrue = time.time\ntime.time = lambda: true() + {}\n"


@pytest.fixture
def quiet(broker, prefix):
    return local_connection(broker, prefix)


@pytest.fixture
def wrong_by(quiet, tmp_path):
    def start(seconds):
        (tmp_path / "sitecustomize.py").write_text(SHIFT.format(seconds))
        path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
        return GatewayProcess(quiet.broker, quiet.prefix, tmp_path / "log", PYTHONPATH=path)

    return start


def leave_a_cue(connection, seconds_left):
    """As a worker would, which then stops."""
    cue = a_cue(expires_at=datetime.now(UTC) + timedelta(seconds=seconds_left))

    async def write():
        await ensure_topics(connection)
        async with producer_for(connection, "test") as producer:
            topic = connection.name(Topic.CUES)
            await producer.send_and_wait(topic, wire.to_json(cue), key_of(cue.task_id))

    asyncio.run(write())
    return cue


@pytest.mark.parametrize("seconds", [660, 25_200])
def test_a_fast_one_hands_out_a_cue_from_before_its_start(quiet, wrong_by, seconds):
    cue = leave_a_cue(quiet, 600)
    with wrong_by(seconds) as gateway:
        assert [gateway.cue(cue.task_id).status for _ in range(2)] == [200, 204]


def test_a_slow_one_withholds_a_cue_that_has_expired_since(quiet, wrong_by):
    cue = leave_a_cue(quiet, 3)
    eventually(lambda: cue.has_expired(time.time()))
    with wrong_by(-25_200) as gateway:
        assert gateway.cue(cue.task_id).status == 204


def test_a_fast_one_does_not_take_its_first_events_for_later_than_their_cue(
    quiet, wrong_by, tmp_path
):
    events = failures(13, event_id=None)
    with LocalWorker(quiet, tmp_path / "worker.log", arguments=["--partitions", "1"]) as worker:
        worker.wait_until_working(1)
        with wrong_by(25_200) as gateway:
            gateway.post("/v1/events", events)
            assert gateway.cue(events[0]["task_id"], wait=10).status == 200
