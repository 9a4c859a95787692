"""A whisper's file on a machine whose clock is wrong, on real Kafka."""

import asyncio
import logging
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from inner_speech import wire
from inner_speech.bus import Topic, key_of
from inner_speech.reflection.whispering import from_kafka, whisper_file
from inner_speech.sandbox.worker import local_connection
from inner_speech.service import clock
from tests.client.support import a_cue
from tests.suite.waiting import until
from tests.worker.harness import Topics


@pytest.fixture
async def topics(broker, prefix):
    async with Topics(local_connection(broker, prefix)) as topics:
        yield topics


@pytest.fixture
def following(topics, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO)

    @asynccontextmanager
    async def follow(ahead):
        wrong = SimpleNamespace(time=lambda: time.time() + ahead, monotonic=time.monotonic)
        for module in clock, from_kafka, whisper_file:
            monkeypatch.setattr(module, "time", wrong)
        with whisper_file.WhisperFile(tmp_path / "said.json") as file:
            task = asyncio.create_task(from_kafka.follow(topics.connection, file, lambda _: True))
            try:
                await until(
                    lambda: f"following {topics.connection.name(Topic.CUES)}" in caplog.text
                )
                yield file
            finally:
                task.cancel()
                await asyncio.wait([task])

    return follow


async def whisper(topics, seconds_left):
    ends = datetime.now(UTC) + timedelta(seconds=seconds_left)
    cue = a_cue(
        rule="monologue", role="monologue", model="m", context_scope="task", expires_at=ends
    )
    await topics.send(wire.to_json(cue), topic=Topic.CUES, key=key_of(cue.task_id))
    return cue


@pytest.mark.parametrize("ahead", [25_200, -25_200])
async def test_a_whisper_shows_and_then_goes(topics, following, ahead):
    async with following(ahead) as file:
        cue = await whisper(topics, 5)
        await until(lambda: file.cue)
        await until(lambda: file.cue is None)
    assert cue.has_expired(time.time() + 1)


@pytest.mark.parametrize("ahead", [660, 25_200])
async def test_a_fast_machine_shows_a_whisper_from_before_its_start(topics, following, ahead):
    cue = await whisper(topics, 600)
    async with following(ahead) as file:
        assert file.cue and file.cue.cue_id == cue.cue_id


async def test_a_whisper_that_has_stood_for_hours_shows_at_the_start(
    topics, following, monkeypatch
):
    cue = await whisper(topics, 86_400)
    now = clock.KafkaClock.now
    monkeypatch.setattr(clock.KafkaClock, "now", lambda self: now(self) + 25_200)
    async with following(25_200) as file:
        assert file.cue and file.cue.cue_id == cue.cue_id


async def test_a_slow_machine_shows_no_whisper_that_has_expired_since(topics, following):
    cue = await whisper(topics, 1)
    await until(lambda: cue.has_expired(time.time()))
    async with following(-25_200) as file:
        assert file.cue is None
