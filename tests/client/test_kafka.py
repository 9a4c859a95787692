"""What only the Kafka end and its kafka_cues do, on real Kafka."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewPartitions

from inner_speech import wire
from inner_speech.bus import Topic, ensure_topics, key_of, partition_of
from inner_speech.bus.admin import admin_client
from inner_speech.client.kafka import task_partitions
from inner_speech.client.kafka.cues import KafkaCues
from inner_speech.protocol import CueDelivered
from inner_speech.sandbox.worker import local_connection
from inner_speech.service import clock
from tests.client.support import (
    PATIENCE,
    RM,
    a_cue,
    fail_thrice,
    kafka_url,
    python,
    reported,
    stored,
    succeed,
)
from tests.suite.waiting import eventually

TASK = ("default", "t")


def test_a_restarted_agent_gets_its_open_cue_but_not_one_it_has_had(connect, served):
    with connect(kafka_url(served)) as before:
        open_, had = before.task(), before.task()
        fail_thrice(had)
        assert had.cue(PATIENCE)
        fail_thrice(open_)
    eventually(lambda: stored(served, Topic.CUES, open_.task_id))
    after = connect(kafka_url(served))
    assert after.task(had.task_id).cue(PATIENCE) is None
    assert after.task(open_.task_id).cue(PATIENCE).rule == "repeated-failure"


def test_local_advice_is_known_again_in_a_task_that_another_process_began(connect, served):
    with connect(kafka_url(served)) as before:
        succeed(begun := before.task(), 2)
    task = connect(kafka_url(served)).task(begun.task_id)
    advice = task.check("bash", RM)
    task.accept()
    assert task.cue(PATIENCE) is None
    task.outcome(advice.cue, "helpful")
    (feedback,) = eventually(lambda: reported(served, task.task_id))
    assert feedback.cue_id != advice.cue.cue_id
    assert (feedback.status, feedback.delivered) == ("accepted", True)


def test_after_a_wait_local_advice_has_the_engines_own_id_in_such_a_task_too(connect, served):
    with connect(kafka_url(served)) as before:
        succeed(begun := before.task(), 2)
    task = connect(kafka_url(served)).task(begun.task_id)
    task.message("user", "Carry on.")
    assert task.cue(PATIENCE) is None
    advice = task.check("bash", RM)
    cues = eventually(lambda: stored(served, Topic.CUES, task.task_id))
    assert cues[0].cue_id == advice.cue.cue_id


def test_records_are_stamped_redacted_and_trimmed_before_they_leave(connect, broker, prefix):
    connection, secret = local_connection(broker, prefix), "ghp_" + "a1B2c3D4e5F6" * 3
    with connect(kafka_url(connection), fleet="support") as client:
        task = client.task("t", "clerk")
        task.intent("bash", {"command": f"login {secret}"})
        task.action("bash", None, "ok", f"head {secret} " + "line\n" * 2_000_000 + "tail")
    intent, action = stored(connection, Topic.EVENTS)
    assert (intent.fleet, intent.agent_id) == ("support", "clerk")
    assert intent.event_id and intent.event_id != action.event_id and intent.at <= action.at
    assert intent.args["command"].startswith("login REDACTED_")
    assert action.output.startswith("head REDACTED_") and action.output.endswith("tail")
    assert len(action.output) <= 65_536


def test_with_no_worker_an_outage_costs_one_wait(connect, broker, prefix):
    task = connect(kafka_url(local_connection(broker, prefix))).task()
    began = time.monotonic()
    for _ in range(60):
        succeed(task, 1)
        assert task.cue(wait=1) is None
    assert 1 <= time.monotonic() - began < 30


def test_what_is_unsent_at_exit_is_flushed_by_parent_and_forks_alike(broker, prefix):
    # By name, since a name must be looked up when Python already refuses to start threads.
    connection = local_connection(broker.replace("127.0.0.1", "localhost"), prefix)
    code = """
import multiprocessing, os, sys, inner_speech
speech = inner_speech.connect()
task = speech.task("t")
task.phase("connected")
assert speech.flush(50)
task.phase("before")
child = multiprocessing.get_context("fork").Process(target=task.phase, args=["process"])
child.start()
child.join()
if os.fork() == 0:
    task.phase("fork")
    sys.exit()
os.wait()
task.phase("after")
"""
    run = python("-W", "ignore", "-c", code, url=kafka_url(connection))
    assert (run.returncode, run.stderr) == (0, "")
    events = stored(connection, Topic.EVENTS)
    names = sorted(event.name for event in events)
    assert names == ["after", "before", "connected", "fork", "process"]
    assert len({event.event_id for event in events}) == 5


async def test_the_kafka_cues_reads_only_committed_cues_in_its_own_partitions(broker, prefix):
    connection = local_connection(broker, prefix)
    await ensure_topics(connection)
    topic = connection.name(Topic.CUES)
    async with (
        AIOKafkaProducer(bootstrap_servers=broker, transactional_id=prefix) as producer,
        KafkaCues(connection) as kafka_cues,
    ):
        assert await kafka_cues.ready("t", PATIENCE)
        waiting = asyncio.create_task(kafka_cues.wait(TASK, None, PATIENCE))
        await producer.begin_transaction()
        await producer.send_and_wait(topic, wire.to_avro(a_cue("aborted")), b"t")
        await producer.abort_transaction()
        async with producer.transaction():
            await producer.send_and_wait(topic, b"not a cue", b"t")
            await producer.send_and_wait(topic, wire.to_avro(a_cue("committed")), b"t")
        assert (await waiting).cue_id == "committed"
        assert [cue.cue_id for cue in kafka_cues.cues(TASK)] == ["committed"]
        assert kafka_cues.partitions == {partition_of(key_of("t"), 8)}

        assert kafka_cues.current(TASK, None, skip={"committed"}) is None
        kafka_cues.note(CueDelivered(task_id="t", cue_id="committed"))
        assert kafka_cues.current(TASK, None) is None


async def test_a_fresh_kafka_cues_offers_no_cue_that_a_later_record_ends(broker, prefix):
    connection = local_connection(broker, prefix)
    await ensure_topics(connection)
    ended = [a_cue(f"cue-{n}", workspace_revision=9) for n in range(200)]
    padding = [a_cue(f"other-{n}", task_id="u") for n in range(1_000)]
    records = [*ended, *padding, *(c.model_copy(update={"status": "expired"}) for c in ended)]
    async with AIOKafkaProducer(bootstrap_servers=broker) as producer:
        for cue in (*records, a_cue("open")):
            await producer.send(connection.name(Topic.CUES), wire.to_avro(cue), b"t")
    async with KafkaCues(connection) as kafka_cues:
        kafka_cues.watch_all()
        assert (await kafka_cues.wait(TASK, None, PATIENCE)).cue_id == "open"


async def test_the_kafka_cues_follows_a_task_to_its_new_partition(broker, prefix, monkeypatch):
    monkeypatch.setattr(task_partitions, "_METADATA_SECONDS", 0.2)
    connection = local_connection(broker, prefix)
    task_id = next(f"t{n}" for n in range(99) if partition_of(key_of(f"t{n}"), 16) >= 8)
    async with KafkaCues(connection) as kafka_cues:
        assert await kafka_cues.ready(task_id, PATIENCE)
        topic = connection.name(Topic.CUES)
        async with admin_client(connection) as admin:
            await admin.create_partitions({topic: NewPartitions(16)})
        while (await ensure_topics(connection))[Topic.CUES] != 16:
            await asyncio.sleep(0.05)
        async with AIOKafkaProducer(bootstrap_servers=broker) as producer:
            await producer.send(topic, wire.to_avro(a_cue(task_id=task_id)), key_of(task_id))
        assert await kafka_cues.wait(("default", task_id), None, PATIENCE)


@pytest.mark.parametrize("seconds", [660, 25_200])
@pytest.mark.parametrize("wait", [0, PATIENCE])
def test_a_restarted_agent_with_a_fast_clock_gets_its_open_cue(
    connect, served, monkeypatch, seconds, wait
):
    with connect(kafka_url(served)) as before:
        fail_thrice(begun := before.task())
    eventually(lambda: stored(served, Topic.CUES, begun.task_id))
    monkeypatch.setattr(clock, "time", wrong_clock(seconds))

    task = connect(kafka_url(served)).task(begun.task_id)
    cue = task.cue(wait) if wait else eventually(task.cue)

    assert cue.rule == "repeated-failure" and task.cue(PATIENCE) is None


def wrong_clock(seconds):
    return SimpleNamespace(time=lambda: time.time() + seconds, monotonic=time.monotonic)
