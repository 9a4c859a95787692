"""`inner-speech worker` as an operator meets it."""

import json
import os
import re
import signal
import socket
import subprocess

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from inner_speech.bus import Connection, Topic
from inner_speech.bus.admin import admin_client
from inner_speech.bus.records.state import task_key
from inner_speech.bus.topics import declaration
from inner_speech.engine.state.codec import FORMAT
from tests.pipeline.harness import Commands
from tests.suite.waiting import until
from tests.worker.harness import Topics, phase, task_in, trouble


async def test_a_verdict_reaches_the_feedback_topic_and_the_metrics(commands):
    worker = commands.worker()
    finished = [{"task_id": task, "type": "task_finished", "fleet": "blue"} for task in "tu"]
    async with Topics(commands.connection) as topics:
        await topics.send(*trouble("t", fleet="blue"))
        (cue,) = await topics.read(Topic.CUES, 1)
        about = {"task_id": "t", "fleet": "blue", "cue_id": cue.cue_id}
        outcomes = [
            about | {"type": "cue_delivered"},
            about | {"type": "cue_status", "status": "accepted"},
            about | {"type": "cue_outcome", "verdict": "helpful"},
        ]
        commands.run("publish", commands.file("outcomes.jsonl", outcomes))
        await topics.read(Topic.FEEDBACK, 1)
        await topics.send(*finished)

    await until(lambda: worker.metric("tasks_finished_total") == 2)

    (feedback,) = commands.tail("feedback")
    assert (feedback["cue_id"], feedback["verdict"]) == (cue.cue_id, "helpful")
    blue = {"fleet": "blue", "rule": cue.rule}
    assert worker.metric("verdicts_total", verdict="helpful", source="reported", **blue) == 1
    assert worker.metric("cues_total", mode=cue.mode, **blue) == 1
    assert worker.metric("cues_delivered_total", **blue) == 1
    assert worker.metric("cue_statuses_total", status="accepted", **blue) == 1
    assert worker.metric("tasks_finished_total", cued="never-cued") == 1
    assert (worker.metric("events_total"), worker.metric("silences_total")) == (5, 4)
    assert worker.metric("event_to_cue_seconds_count") == 1
    await until(lambda: worker.metric("live_tasks") == 2)
    assert (
        "helpful (reported)" in commands.run("tail", "feedback", "--from-start", "--to-end").stdout
    )


@pytest.mark.programs
async def test_json_from_kcat_yields_cues_with_a_key_or_without(commands):
    worker = commands.worker()
    await until(lambda: worker.running == 4)
    connection = commands.connection
    kcat = ["kcat", "-P", "-b", connection.broker, "-t", connection.name(Topic.EVENTS)]
    keyed = "".join(f"t{n}|{json.dumps(e)}\n" for n in range(8) for e in trouble(f"t{n}"))
    bare = "".join(f"{json.dumps(event)}\n" for event in trouble("bare"))

    subprocess.run([*kcat, "-K|", "-z", "lz4"], input=keyed.encode(), check=True, timeout=60)
    subprocess.run([*kcat, "-H", b"\xff=1"], input=bare.encode(), check=True, timeout=60)

    await until(lambda: worker.metric("cues_total") == 9)
    assert worker.metric("forwarded_total") > 0
    assert {cue["task_id"] for cue in commands.tail("cues")} == {"bare"} | {
        f"t{n}" for n in range(8)
    }


async def test_sigterm_commits_and_leaves_the_group(commands):
    worker = commands.worker(INNER_SPEECH_COMMIT_SECONDS="3600", INNER_SPEECH_SESSION_SECONDS="300")
    await until(lambda: worker.running == 4)
    async with Topics(commands.connection) as topics:
        await topics.send(phase("t"))
        await until(lambda: worker.metric("live_tasks") == 1)
        assert await topics.revisions() == {}

        os.kill(worker.pid, signal.SIGTERM)

        assert worker.wait(60) == 0
        await topics.reach({"t": 1})
    async with admin_client(commands.connection) as admin:
        (response,) = await admin.describe_consumer_groups([commands.connection.group])
    assert response.groups[0][2] == "Empty"


async def test_several_processes_add_up_and_one_that_dies_is_replaced(commands):
    worker = commands.worker("--processes", "2")
    tasks = [task_in(number, 4) for number in range(4)]
    await until(lambda: len(re.findall(r"assigned.*\[\d, \d\]", worker.output())) >= 2)
    await until(lambda: worker.running == 4)
    async with Topics(commands.connection) as topics:
        await topics.send(*map(phase, tasks))
        await until(lambda: worker.metric("events_total") == worker.metric("live_tasks") == 4)

        os.kill(
            int(re.findall(r"started a process.*pid=(\d+)", worker.output())[0]), signal.SIGKILL
        )
        await topics.send(*map(phase, tasks))

        await until(lambda: worker.metric("events_total") == 8)
    await until(lambda: worker.metric("live_tasks") == worker.running == 4)
    os.kill(worker.pid, signal.SIGTERM)
    assert worker.wait(60) == 0
    assert len(re.findall("started a process", worker.output())) == 3


async def test_newer_state_stops_the_worker_with_one_clear_line(commands):
    async with Topics(commands.connection) as topics:
        key = task_key(("default", "t"))
        await topics.send(bytes([FORMAT + 1]), topic=Topic.STATE, key=key, partition=0)

    errors = commands.run("worker", status=1).stderr

    assert errors.splitlines()[-1].startswith("inner-speech: partition 0 was written by a later")
    assert "Traceback" not in errors


def test_a_metrics_port_in_use_is_explained(commands):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = commands.run("worker", "--metrics-port", taken.getsockname()[1], status=1)

    assert "choose another port" in done.stderr


async def test_the_worker_waits_for_its_broker_and_restores_from_compacted_state(
    own_broker, tmp_path
):
    kafka = own_broker
    connection = Connection(broker=kafka.address, partitions=2)
    first, second, third = trouble("t")
    with Commands(connection, tmp_path) as commands:
        worker, impatient = commands.worker(), commands.worker()
        await until(lambda: all("broker is away" in w.output() for w in (worker, impatient)))
        os.kill(impatient.pid, signal.SIGTERM)
        assert impatient.wait(60) == 0

        with kafka:
            async with Topics(connection) as topics:
                await topics.send(first)
                await topics.reach({"t": 1})
            said = worker.output().count("broker is away")
            kafka.kill()
            await until(lambda: worker.output().count("broker is away") > said)
            kafka.start()
            async with Topics(connection) as topics:
                await topics.send(second)
                await topics.reach({"t": 2})
                assert "broker is back" in worker.output()

                worker.stop()
                await compact(topics)
                await topics.send(third)
                commands.worker()
                assert [cue.workspace_revision for cue in await topics.read(Topic.CUES, 1)] == [3]
        assert "Traceback" not in worker.output()


async def compact(topics):
    """Rolls the state's segments until only the latest of each key is left in the closed ones."""
    name = topics.connection.name(Topic.STATE)
    config = declaration().configs[Topic.STATE] | {
        "segment.ms": "100",
        "min.cleanable.dirty.ratio": "0",
    }
    async with admin_client(topics.connection) as admin:
        await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, config)])

    async def compacted():
        for number in range(2):
            await topics.send(b"roll", topic=Topic.STATE, partition=number)
        keys = [record.key for record in await topics.raw(Topic.STATE)]
        return keys.count(task_key(("default", "t"))) == 1

    await until(compacted)
