"""Expiry, eviction and the limit on live tasks."""

import time

import pytest

from inner_speech.bus import Topic
from inner_speech.engine import Engine, parse_policy
from inner_speech.engine.state.codec import load
from inner_speech.operations.doctor.examination import examine
from inner_speech.worker.live import OwnedTasks
from tests.suite.waiting import until
from tests.worker.harness import counted, phase, task_in, trouble


async def test_a_cue_expires_and_its_task_is_evicted_on_an_idle_partition(rig):
    evicted = counted("evictions_total", reason="idle")
    rig.start("lifecycle.expire_seconds = 0.5\nworkspace.idle_seconds = 4")
    await rig.read(Topic.RECEIPTS, len(await rig.send(phase("warm-up"), receipt=b"")))
    await rig.send(*trouble("t"))

    cues = await rig.read(Topic.CUES, 2)
    await until(lambda: counted("evictions_total", reason="idle") == evicted + 2)

    assert [cue.status for cue in cues] == ["proposed", "expired"]
    assert "idle" not in cues[1].status_reason
    assert await rig.revisions() == {}
    await until(lambda: counted("live_tasks") == counted("state_bytes") == 0)


async def test_timers_survive_a_restart(rig):
    await rig.send(*trouble("t"))
    first = rig.start()
    await rig.read(Topic.CUES, 1)
    await rig.stop(first)

    rig.start("workspace.idle_seconds = 1")

    assert (await rig.read(Topic.CUES, 2))[1].status == "expired"
    await rig.reach({})


async def test_a_backlog_is_applied_before_any_timer_fires(backdating_rig):
    rig = backdating_rig
    task, other = task_in(0), task_in(0, stem="other")
    long_ago = {"timestamp_ms": int(time.time() - 86_400) * 1000}
    first, *rest = trouble(task)
    await rig.send(first, **long_ago)
    await rig.send(*[phase(other, padding="x" * 1000)] * 2000, **long_ago)
    await rig.send(*rest, **long_ago)
    rig.start()

    cues = await rig.read(Topic.CUES, 2)

    assert [(cue.status, cue.workspace_revision) for cue in cues] == [
        ("proposed", 3),
        ("expired", 3),
    ]


async def test_a_task_whose_timer_raises_is_set_aside(rig):
    class Faulty(Engine):
        def tick(self, workspace, now):
            raise ZeroDivisionError

    await rig.send(phase("t"))
    rig.start(engine=Faulty(parse_policy(b"workspace.idle_seconds = 0.1")))

    (letter,) = await rig.read(Topic.DEAD_LETTERS, 1)

    assert (letter.cause, load(letter.value).revision) == ("engine-error", 1)
    await rig.reach({})


async def test_a_time_in_the_future_does_not_keep_a_task_alive(backdating_rig):
    rig = backdating_rig
    evicted = counted("evictions_total", reason="idle")
    await rig.send(phase("t"), timestamp_ms=int(time.time() + 3000) * 1000)

    rig.start("workspace.idle_seconds = 0.5")

    await until(lambda: counted("evictions_total", reason="idle") == evicted + 1)


async def test_past_the_limit_tasks_that_have_left_are_evicted_and_reported(rig):
    evicted = counted("evictions_total", reason="limit")
    old, *new = [task_in(0, stem=f"task{n}") for n in range(11)]
    rig.start(max_tasks=10)
    await rig.send(*trouble(old))
    for turn in range(1, 12):
        await rig.send(*map(phase, new[1:]))
        await rig.reach(dict.fromkeys(new[1:], turn) | {old: 3})
    long = {"command": "echo $a && " * 6_000 + "rm -rf /srv/data"}

    await rig.send({"task_id": new[0], "type": "intent", "tool": "bash", "args": long})

    await rig.reach(dict.fromkeys(new[1:], 11) | {new[0]: 1})
    cues = await rig.read(Topic.CUES, 3)
    assert [cue.status for cue in cues if cue.task_id == old] == ["proposed", "expired"]
    assert [cue.rule for cue in cues if cue.task_id == new[0]] == ["irreversible-action"]
    await until(lambda: counted("evictions_total", reason="limit") == evicted + 1)
    found = []
    await examine(rig.connection, lambda *each: found.append(each), seconds=30)
    said = " ".join(each.text for check, each in found if check == "limits")
    assert "evicted to make room, 1 time" in said and "was not judged, 1 time" in said


@pytest.mark.parametrize("count", [801, 1_600])
def test_past_the_limit_most_tasks_that_take_turns_keep_their_state(count):
    tasks, kept = OwnedTasks(), 0
    for key in [b"%d" % n for n in range(count)] * 3:
        kept += key in tasks.live
        tasks.put(key, b"state", 0)
        for gone in tasks.least_missed(1) if len(tasks.live) > 800 else ():
            tasks.remove(gone)
    assert kept >= 2 * 690


def test_a_timer_moves_earlier_at_once_and_later_only_when_it_fires():
    tasks = OwnedTasks()
    tasks.put(b"sooner", b"1", 100)
    tasks.put(b"sooner", b"22", 50.5)
    tasks.put(b"later", b"1", 60)
    tasks.put(b"later", b"1", 100)
    tasks.put(b"gone", b"1", 10)
    tasks.remove(b"gone")

    assert [tasks.due(now, 9) for now in (50.9, 51, 60, 200)] == [[], [b"sooner"], [b"later"], []]
    assert tasks.size == 3
    assert tasks.take_changes() == {b"sooner": b"22", b"later": b"1", b"gone": None}
