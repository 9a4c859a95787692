"""A record that makes no sense, in every topic, stops no worker and no command."""

import pytest

from inner_speech.bus import Topic
from tests.operations.test_controls import working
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


@pytest.mark.slow
async def test_cues_come_and_commands_work_with_strays_in_every_topic(rig, operate):
    for topic in Topic:
        for number, value in enumerate(STRAYS):
            keys = [b"stray %d" % number, value]
            # There a higher first byte means a later release, and so rightly stops a worker.
            if topic not in (Topic.STATE, Topic.POOLS) or value[:1] <= b"\1":
                keys.append(b'["default","stray %d"]' % number)
            for key in keys:
                await rig.send(value, topic=topic, key=key)
    await working(rig)
    await rig.send(*trouble("t"))

    async def is_cued():
        return any(record.key == b"t" for record in await rig.raw(Topic.CUES))

    await until(is_cued)
    for topic in Topic:
        await operate("tail", topic, "--from-start", "--to-end")
    for words in COMMANDS:
        await operate(*words)
