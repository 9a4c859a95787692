"""Our being absent, slow or misused never hurts the agent."""

import asyncio
import gc
import socket
import threading
import time

import pytest

import inner_speech
from inner_speech.bus import Topic
from inner_speech.client import asking, dispatcher
from inner_speech.client.ends import buffer
from inner_speech.client.ends.http import HttpEnd
from inner_speech.sandbox.processes import free_port
from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.client.support import (
    PATIENCE,
    RM,
    a_cue,
    fail_thrice,
    kafka_url,
    python,
    stored,
    succeed,
)
from tests.suite.waiting import eventually


@pytest.fixture(params=["kafka", "http"])
def scheme(request):
    return request.param


@pytest.fixture(params=["refuses", "hangs"])
def nowhere(request, scheme):
    """The URL of a port of ours that refuses connections, or takes them and says nothing."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if request.param == "hangs":
            listener.listen()
        yield f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each wait for a cue that has run out."""
    spent, block = [], dispatcher.block

    def counted(future, seconds):
        block(future, seconds)
        if not future.done():
            spent.append(seconds)

    monkeypatch.setattr(dispatcher, "block", counted)
    return spent


@pytest.mark.slow
def test_with_nobody_there_the_agent_finishes_and_the_loss_is_counted(
    connect, nowhere, waits, caplog
):
    client = connect(nowhere)
    task = client.task()
    for _ in range(100):
        succeed(task, 1)
        assert task.cue(wait=0.5) is None
    assert task.check("bash", RM).cue.rule == "irreversible-action"
    assert not client.flush(0.05)
    assert not client.close(0.05)
    assert sum(waits) <= 0.5 + 0.25
    eventually(lambda: client.dropped.get("closed", 0) >= 202)
    assert 1 <= len(caplog.records) <= 5


@pytest.mark.parametrize(("wait", "expected"), [(0, [0.25, 0.3]), (0.4, [0.4, 0.3, 0.25])])
def test_an_outage_costs_each_wait_once_though_a_cue_is_known_to_be_there(
    connect, monkeypatch, waits, wait, expected
):
    async def silence(*arguments, **options):
        await asyncio.Event().wait()

    monkeypatch.setattr(HttpEnd, "_call", silence)
    monkeypatch.setattr("inner_speech.client.ends.http._LATE_SECONDS", PATIENCE)
    monkeypatch.setattr(asking, "FETCH_SECONDS", 0.3)
    client = connect(f"http://127.0.0.1:{free_port()}")
    task = client.task("t")
    with task._dispatcher.tracking(task._who) as track:
        track.offered = {None: a_cue()}
    for _ in range(5):
        succeed(task, 1)
        assert task.cue(wait) is None
    assert waits == expected
    client.close(0)


async def test_a_wait_leaves_the_event_loop_free_and_can_be_cancelled(connect, nowhere):
    client = connect(nowhere)
    task = client.task()
    succeed(task, 1)
    waits = [asyncio.create_task(each) for each in (task.acue(PATIENCE), client.aflush(PATIENCE))]
    began = time.monotonic()
    await asyncio.sleep(0.05)
    assert time.monotonic() - began < PATIENCE / 2 and not any(wait.done() for wait in waits)
    for wait in waits:
        wait.cancel()
        with pytest.raises(asyncio.CancelledError):
            await wait
    assert not await client.aclose(0)


@pytest.mark.slow
def test_exit_is_held_up_for_a_limited_time(nowhere):
    code = "import inner_speech; inner_speech.connect().task().phase('last')"
    run = python("-c", code, url=nowhere)
    assert run.returncode == 0
    assert "dropped 1 record(s)" in run.stderr and "Traceback" not in run.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "output"), [(buffer.MOST_RECORDS, ""), (40, "x" * 1_000_000)], ids=["many", "large"]
)
def test_the_buffer_is_bounded_by_records_and_by_bytes(connect, nowhere, count, output):
    client = connect(nowhere)
    task = client.task()
    task.phase("first")
    assert not client.flush(0.1)
    for _ in range(count + 201):
        task.action("cat", None, "ok", output)
    assert not client.close(0)
    eventually(lambda: sum(client.dropped.values()) == count + 202)
    assert client.dropped["buffer-full"] > 0
    assert client.dropped["closed"] <= count + 200


def test_a_client_that_is_forgotten_ends_its_thread(scheme):
    before = set(threading.enumerate())
    task = inner_speech.connect(f"{scheme}://127.0.0.1:{free_port()}").task()
    (thread,) = set(threading.enumerate()) - before
    del task
    gc.collect()
    thread.join(PATIENCE)
    assert not thread.is_alive()


def test_nothing_is_lost_to_a_broker_that_comes_late_goes_and_comes_back(
    own_broker, connect, tmp_path
):
    kafka = own_broker
    connection = local_connection(kafka.address)
    client = connect(kafka_url(connection))
    early, late = client.task("early"), client.task("late")
    fail_thrice(early)
    assert early.cue(wait=0.2) is None

    with kafka, LocalWorker(connection, tmp_path / "worker.log"):
        assert eventually(lambda: early.cue(wait=1)).workspace_revision == 6
        succeed(late, 1)
        assert client.flush(PATIENCE)

        kafka.stop()
        fail_thrice(late)
        assert late.cue(wait=0.2) is None
        assert not client.flush(0.2)

        kafka.start()
        assert eventually(lambda: late.cue(wait=1)).workspace_revision == 8
        assert client.flush(PATIENCE) and client.dropped == {}
        ids = [event.event_id for event in stored(connection, Topic.EVENTS, "late")]
        assert len(set(ids)) == 8
