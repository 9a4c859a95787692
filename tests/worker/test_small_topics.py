"""Topics that take smaller records than are declared block no partition."""

from random import Random

import pytest

from inner_speech.bus import Connection, Topic
from inner_speech.bus.admin import admin_client, topic_configs
from inner_speech.bus.cluster import Cluster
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


@pytest.mark.parametrize("setting", ["max.message.bytes", "segment.bytes"])
async def test_a_limit_that_falls_under_a_running_worker_is_learnt(rig, setting):
    rig.start()
    await rig.send(*trouble(task_in(0, stem="before")))
    await rig.read(Topic.CUES, 1)
    lowered = {setting: str(MIB)}
    async with admin_client(rig.connection) as admin:
        await alter(Cluster(admin, rig.connection), {Topic.DEAD_LETTERS: lowered})

    async def has_fallen():
        return lowered.items() <= (await topic_configs(rig.connection))[Topic.DEAD_LETTERS].items()

    await until(has_fallen)
    await rig.send(Random(1).randbytes(2 * MIB), partition=0)
    await rig.send(*trouble(task_in(0, stem="after")))

    await rig.read(Topic.CUES, 2)
    (letter,) = await rig.read(Topic.DEAD_LETTERS, 1)
    assert letter.reason.endswith(TRUNCATED)
