"""A plain producer whose clock is wrong, in `at` and in its Kafka timestamps."""

import asyncio
import time
from datetime import UTC, datetime

import pytest

from inner_speech.bus import Topic
from inner_speech.client.kafka.cues import KafkaCues
from inner_speech.operations.doctor.examination import examine
from tests.suite.waiting import until
from tests.worker.harness import counted, phase, trouble

SKEWS = {"late": -660, "slow": -7 * 3600, "fast": 7 * 3600, "right": 0}


async def test_a_live_agent_gets_its_cue_and_its_skew_is_reported(rig):
    fleet, evicted = rig.connection.prefix, counted("evictions_total", reason="idle")
    rig.start()
    times = {task: datetime.fromtimestamp(time.time() + by, UTC) for task, by in SKEWS.items()}
    for revision in (1, 2, 3):
        for task, at in times.items():
            event = trouble(task, fleet=fleet, at=at.isoformat())[0]
            await rig.send(event, timestamp_ms=int(at.timestamp() * 1000))
        await rig.reach(dict.fromkeys(SKEWS, revision))

    async with KafkaCues(rig.connection) as cues:
        for task, at in times.items():
            cue = await cues.wait((fleet, task), None, 30)
            assert cue.created_at == at
            assert 500 < cue.expires_at.timestamp() - time.time() <= 600

    assert counted("evictions_total", reason="idle") == evicted
    await until(lambda: counted("clock_skew_events_total", fleet=fleet) == 9)
    assert counted("clock_skew_events_total", fleet=fleet, direction="behind", within="1h") == 3
    found = {}
    await examine(rig.connection, found.__setitem__, seconds=30)
    assert found["clocks"].status == "warning"
    assert f"6 of fleet '{fleet}' up to 1d behind" in found["clocks"].text
    assert f"3 of fleet '{fleet}' up to 1d ahead" in found["clocks"].text


@pytest.mark.parametrize("behind", [900, 3600])
async def test_another_agents_clock_does_not_end_a_cue(rig, behind):
    def of(agent, by):
        return {"agent_id": agent, "at": datetime.fromtimestamp(time.time() + by, UTC).isoformat()}

    rig.start()
    for failure in trouble("t", **of("a", 0)):
        await rig.send(failure, *[phase("t", **of("b", -behind))] * 2)
    await rig.send(phase("t", **of("a", 0)))
    await rig.reach({"t": 10})

    cues = await rig.read(Topic.CUES)
    assert [(cue.agent_id, cue.status) for cue in cues] == [("a", "proposed")]
    assert 500 < cues[0].expires_at.timestamp() - time.time() <= 600


async def test_a_real_backlog_delivers_no_stale_cue_though_its_sender_is_fast(rig):
    at = datetime.fromtimestamp(time.time() + 1800, UTC)
    events = trouble("t", at=at.isoformat())
    await rig.send(*events, timestamp_ms=int(at.timestamp() * 1000))
    await asyncio.sleep(1)

    rig.start("lifecycle.expire_seconds = 1")
    await rig.send(phase("t"), receipt=b"token")

    (record, *_), (cue, *_) = await until(lambda: rig.raw(Topic.CUES)), await rig.read(Topic.CUES)
    assert cue.expires_at.timestamp() <= record.timestamp / 1000
    async with KafkaCues(rig.connection) as cues:
        assert await cues.seen(("default", "t"), b"token", 30)
        assert cues.current(("default", "t"), None) is None
