"""A whisper's file on a machine whose clock is wrong, on real Kafka."""

import asyncio
import logging
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from inner_speech import wire
from inner_speech.bus import Topic, clock, ensure_topics, key_of
from inner_speech.bus.clients import producer_for
from inner_speech.reflection.whispering import from_kafka, whisper_file
from inner_speech.sandbox.worker import local_connection
from tests.client.support import a_cue
from tests.suite.waiting import until


@pytest.mark.parametrize("ahead", [25_200, -25_200])
async def test_a_whisper_shows_and_then_goes(broker, prefix, tmp_path, monkeypatch, caplog, ahead):
    caplog.set_level(logging.INFO)
    wrong = SimpleNamespace(time=lambda: time.time() + ahead, monotonic=time.monotonic)
    for module in clock, from_kafka, whisper_file:
        monkeypatch.setattr(module, "time", wrong)
    await ensure_topics(connection := local_connection(broker, prefix))
    topic = connection.name(Topic.CUES)

    with whisper_file.WhisperFile(tmp_path / "said.json") as file:
        following = asyncio.create_task(from_kafka.follow(connection, file, lambda _: True))
        try:
            await until(lambda: f"following {topic}" in caplog.text)
            async with producer_for(connection, "test") as producer:
                ends = datetime.now(UTC) + timedelta(seconds=5)
                cue = a_cue(role="monologue", model="m", context_scope="task", expires_at=ends)
                await producer.send_and_wait(topic, wire.to_json(cue), key_of(cue.task_id))
            await until(lambda: file.cue)
            await until(lambda: file.cue is None)
        finally:
            following.cancel()
            await asyncio.wait([following])
    assert time.time() > ends.timestamp() - 1
