"""A record that makes no sense, in every topic, stops no worker and no command."""

import asyncio

import pytest

import inner_speech
from inner_speech.bus import Topic
from inner_speech.reflection.whispering import from_kafka
from inner_speech.reflection.whispering.whisper_file import WhisperFile
from tests.client.support import kafka_url
from tests.operations.test_controls import advice_from, working
from tests.operations.test_forget import EAGER, reflecting
from tests.reflection.scripted import ScriptedModel
from tests.reflection.support import did
from tests.suite.waiting import until
from tests.worker.harness import trouble

DEEP = 5_000
STRAYS = (
    b"",
    b"\0\xff",
    b'{"x":"\xff"}',
    b'{"x":' + b"[" * DEEP + b"]" * DEEP + b"}",
    b"\1\x81\xa1x" + b"\x91" * DEEP + b"\0",
    b"\1\x9f\xa4mark\x80\0" + b"\x91" * DEEP + b"\0",
)
COMMANDS = (
    ("doctor",),
    ("report", "--output", "report.html"),
    ("stuck",),
    ("backtest", "/dev/null"),
    ("troubles",),
    ("inspect", "t"),
    ("export", "tasks"),
    ("export", "cues"),
    ("export", "feedback"),
    ("notes",),
    ("tools",),
    ("review",),
    ("dead-letters", "list"),
    ("proposals", "list"),
    ("policy", "history"),
    ("policy", "show"),
    ("rollout", "off", "--reason", "Enough"),
    ("rollout",),
    ("forget", "--task", "t"),
)


async def scatter(rig):
    for topic in Topic:
        for number, value in enumerate(STRAYS):
            keys = b"stray %d" % number, b'["default","stray %d"]' % number, value
            await asyncio.gather(*(rig.send(value, topic=topic, key=key) for key in keys))


@pytest.mark.slow
async def test_cues_come_and_commands_work_with_strays_in_every_topic(rig, operate):
    await scatter(rig)
    await working(rig)
    await rig.send(*trouble("t"))

    async def is_cued():
        return any(record.key == b"t" for record in await rig.raw(Topic.CUES))

    await until(is_cued)
    for topic in Topic:
        await operate("tail", topic, "--from-start", "--to-end")
    for words in COMMANDS:
        await operate(*words)


@pytest.mark.slow
async def test_a_client_a_reflector_and_a_whisper_get_past_old_and_new_strays(rig, tmp_path):
    await scatter(rig)
    await working(rig, EAGER)
    with ScriptedModel() as model, WhisperFile(tmp_path / "said.json") as file:
        following = asyncio.create_task(from_kafka.follow(rig.connection, file, lambda _: True))
        async with (
            reflecting(rig, model),
            inner_speech.connect(kafka_url(rig.connection)) as client,
        ):
            try:
                await until(lambda: advice_from(client))
                await scatter(rig)
                await rig.send(did("lint") | {"task_id": "t"})
                await until(lambda: file.cue)
                task = client.task()
                for _ in range(3):
                    task.action("bash", {"command": "make"}, status="error", output="refused")
                await until(lambda: (cue := task.cue()) and cue.rule == "repeated-failure")
            finally:
                following.cancel()
                await asyncio.wait([following])
