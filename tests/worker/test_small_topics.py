"""Topics that take smaller records than are declared block no partition."""

import time
from random import Random

import pytest

from inner_speech import wire
from inner_speech.bus import Connection, Topic
from inner_speech.bus.admin import admin_client, topic_configs
from inner_speech.bus.cluster import Cluster
from inner_speech.bus.records.state import task_key
from inner_speech.engine import Engine, Workspace
from inner_speech.engine.state.codec import dump
from inner_speech.operations.topics.limits import alter
from inner_speech.protocol.dead_letters import TRUNCATED
from tests.suite.waiting import until
from tests.worker.harness import Rig, phase, task_in, trouble

MIB = 2**20


async def test_what_an_override_leaves_no_room_for_is_a_dead_letter(broker, prefix, tmp_path):
    ours = tmp_path / "ours.toml"
    ours.write_text(
        f"dead-letters.max.message.bytes = {3 * MIB}\nforwarded.max.message.bytes = {MIB}"
    )
    connection = Connection(broker=broker, prefix=prefix, partitions=2, topic_overrides=ours)
    noise = Random(1).randbytes(3 * MIB)
    async with Rig(connection) as rig:
        await rig.send(noise, partition=0)
        await rig.send(phase(task_in(1), padding=noise[:MIB].hex()), partition=0)
        await rig.send(*trouble(task_in(0)))
        rig.start()

        await rig.read(Topic.CUES, 1)
        cut, astray = await rig.read(Topic.DEAD_LETTERS, 2)

    assert cut.reason.endswith(TRUNCATED) and noise.startswith(cut.value)
    assert (astray.cause, len(astray.value) > 2 * MIB) == ("too-large", True)
    assert "forwarded" in astray.reason


async def lower(connection, topic, setting, size):
    async with admin_client(connection) as admin:
        await alter(Cluster(admin, connection), {topic: {setting: str(size)}})

    async def has_fallen():
        return (await topic_configs(connection))[topic][setting] == str(size)

    await until(has_fallen)


@pytest.mark.parametrize("setting", ["max.message.bytes", "segment.bytes"])
async def test_a_limit_that_falls_under_a_running_worker_is_learnt(rig, setting):
    rig.start()
    await rig.send(*trouble(task_in(0, stem="before")))
    await rig.read(Topic.CUES, 1)
    await lower(rig.connection, Topic.DEAD_LETTERS, setting, MIB)
    await rig.send(Random(1).randbytes(2 * MIB), partition=0)
    await rig.send(*trouble(task_in(0, stem="after")))

    await rig.read(Topic.CUES, 2)
    (letter,) = await rig.read(Topic.DEAD_LETTERS, 1)
    assert letter.reason.endswith(TRUNCATED)


async def test_a_topic_that_takes_less_than_a_batch_gets_smaller_ones(rig):
    bad = [Random(seed).randbytes(10_000) for seed in range(100)]
    await lower(rig.connection, Topic.DEAD_LETTERS, "max.message.bytes", 100_000)
    await rig.send(*bad, partition=0)
    rig.start(commit_seconds=1)

    assert [letter.value for letter in await rig.read(Topic.DEAD_LETTERS, 100)] == bad


async def test_a_timer_sets_aside_a_task_that_its_topic_no_longer_takes(rig):
    engine, workspace, name = Engine(), Workspace(), task_in(0)
    then = time.time() - 2 * engine.policy.lifecycle.expire_seconds
    events = [
        event
        for agent in range(30)
        for event in trouble(name, agent_id=Random(agent).randbytes(30).hex())
    ]
    for event in events:
        engine.step(workspace, wire.parse_input(event), then)
    state = dump(workspace)
    await rig.send(state, topic=Topic.STATE, key=task_key(("default", name)), partition=0)
    await lower(rig.connection, Topic.STATE, "max.message.bytes", 2_000)
    rig.start()

    (letter,) = await rig.read(Topic.DEAD_LETTERS, 1)
    assert (letter.cause, letter.value) == ("too-large", state)
    await rig.send(phase(name))
    await rig.reach({name: 1})
