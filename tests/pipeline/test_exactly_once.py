"""Kafka gives the cues that `replay` gives, whatever happens to the workers."""

import asyncio
import json
import os
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest

from inner_speech.bus import Publisher, Topic
from inner_speech.sandbox import fleet
from tests.suite.waiting import until
from tests.worker.harness import Topics

EVENTS = list(fleet.generate(tasks=400, seed=3, trouble=0.5, at_once=100))
REVISIONS = dict(Counter(event.task_id for event in EVENTS))
NEXT_RELEASE = sys.executable, str(Path(__file__).with_name("next_release.py"))


def replayed(commands):
    lines = commands.run("replay", commands.file("fleet.jsonl", EVENTS), "--json").stdout
    cue_ids = sorted(json.loads(line)["cue_id"] for line in lines.splitlines())
    assert len(cue_ids) > 100
    return cue_ids


def proposed(commands):
    return sorted(cue["cue_id"] for cue in commands.tail("cues") if cue["status"] == "proposed")


async def trickle(connection, events):
    async with Publisher(connection) as publisher:
        for count, event in enumerate(events):
            await publisher.send(event)
            if count % 20 == 0:
                await asyncio.sleep(0.01)


@pytest.mark.parametrize("count", [1, 2])
async def test_kill_9_loses_and_repeats_no_cue(commands, count):
    workers = [commands.worker() for _ in range(count)]
    await until(lambda: [worker.running for worker in workers] == [4 / count] * count)
    sending = asyncio.create_task(trickle(commands.connection, EVENTS[:-500]))

    await until(lambda: workers[0].metric("cues_total") >= 5)
    workers[0].kill()
    if count == 1:
        commands.worker()
    await sending
    commands.run("publish", commands.file("rest.jsonl", EVENTS[-500:]))

    async with Topics(commands.connection) as topics:
        await topics.reach(REVISIONS)
    assert proposed(commands) == replayed(commands)


async def test_a_worker_paused_past_its_session_wakes_and_does_no_harm(commands):
    sleeper, other = commands.worker(), commands.worker()
    await until(lambda: sleeper.running == other.running == 2)
    sending = asyncio.create_task(trickle(commands.connection, EVENTS[:-500]))

    await until(lambda: sleeper.metric("cues_total") >= 5)
    os.kill(sleeper.pid, signal.SIGSTOP)
    await until(lambda: other.running == 4)
    await sending
    os.kill(sleeper.pid, signal.SIGCONT)
    await until(lambda: sleeper.running == other.running == 2)
    await trickle(commands.connection, EVENTS[-500:])

    async with Topics(commands.connection) as topics:
        await topics.reach(REVISIONS)
    assert proposed(commands) == replayed(commands)


async def test_old_and_new_releases_share_a_group_and_roll_back(commands):
    third = len(EVENTS) // 3
    old, new = commands.worker(), commands.worker(program=NEXT_RELEASE)
    await until(lambda: old.running == new.running == 2)
    await trickle(commands.connection, EVENTS[:third])

    old.stop()
    await trickle(commands.connection, EVENTS[third : 2 * third])
    await until(lambda: new.running == 4 and new.metric("lag_records") == 0)
    commands.worker()
    new.stop()
    await trickle(commands.connection, EVENTS[2 * third :])

    async with Topics(commands.connection) as topics:
        await topics.reach(REVISIONS)
        assert any(b"an added field" in record.value for record in await topics.raw(Topic.STATE))
        assert await topics.read(Topic.DEAD_LETTERS) == []
    assert proposed(commands) == replayed(commands)
