"""Fences, doubts and rebalances."""

import asyncio

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, RequestTimedOutError
from structlog.testing import capture_logs

from inner_speech.bus import Topic
from inner_speech.sandbox.processes import free_port
from inner_speech.service.errors import ServiceError
from inner_speech.worker import group
from inner_speech.worker.group import Group
from inner_speech.worker.partitions.transactions import COMMIT_STAGES, RESTORE_STAGES
from tests.suite.waiting import until
from tests.worker.harness import counted, phase, task_in, trouble, wrap


async def test_a_fenced_worker_recovers_by_itself(rig):
    task = task_in(0)
    *before, last = trouble(task)
    await rig.send(*before)
    rig.start()
    await rig.reach({task: 2})
    recoveries = counted("recoveries_total")

    zombie = f"{rig.connection.group}.0"
    async with AIOKafkaProducer(**rig.connection.client_options("t"), transactional_id=zombie):
        await rig.send(last)

    await rig.reach({task: 3})
    assert len(await rig.read(Topic.CUES, 1)) == 1
    assert counted("recoveries_total") == recoveries + 1


async def test_an_error_after_each_stage_loses_repeats_and_miscounts_nothing(rig, monkeypatch):
    armed = set()
    for stage in (*COMMIT_STAGES, *RESTORE_STAGES):

        async def fail_once(transactions, *_, stage=stage):
            if stage in armed and transactions._state.partition == 0:
                armed.remove(stage)
                raise RequestTimedOutError

        wrap(monkeypatch, stage, fail_once)
    cues, events = counted("cues_total"), counted("events_total")
    rig.start(commit_seconds=3600)
    tasks = {}

    for stage in COMMIT_STAGES:
        armed.update({stage, *RESTORE_STAGES} if stage == "end" else {stage})
        tasks[task := task_in(0, stem=stage)] = 3
        await rig.send(*trouble(task))
        await rig.reach(tasks)
        await until(lambda: not armed)

    await until(lambda: counted("cues_total") >= cues + len(tasks))
    assert sorted(cue.task_id for cue in await rig.read(Topic.CUES, len(tasks))) == sorted(tasks)
    assert counted("cues_total") == cues + len(tasks)
    assert counted("events_total") == events + 3 * len(tasks)


async def test_nothing_is_counted_before_its_commit(rig, monkeypatch):
    sent, release = asyncio.Event(), asyncio.Event()

    async def hold(_, snapshot):
        if snapshot.states:
            sent.set()
            await release.wait()

    wrap(monkeypatch, "send_offsets", hold)
    events = counted("events_total")
    await rig.send(*trouble("t"))
    rig.start()

    await asyncio.wait_for(sent.wait(), 60)
    assert (counted("events_total"), await rig.read(Topic.CUES)) == (events, [])
    release.set()
    await until(lambda: counted("events_total") == events + 3)


async def test_a_rebalance_restores_only_the_partition_that_moves(rig):
    tasks = [task_in(0), task_in(1)]
    restores = counted("restore_seconds_count")
    await rig.send(*map(phase, tasks))
    rig.start()
    await rig.reach(dict.fromkeys(tasks, 1))

    second = rig.start()
    await until(lambda: counted("restore_seconds_count") == restores + 3)
    await rig.send(*map(phase, tasks))
    await rig.reach(dict.fromkeys(tasks, 2))
    await rig.stop(second)
    await rig.send(*map(phase, tasks))
    await rig.reach(dict.fromkeys(tasks, 3))

    assert counted("restore_seconds_count") == restores + 4


async def test_a_restore_is_cancelled_when_its_partition_moves(rig, monkeypatch):
    stuck, cancelled = [], []

    async def hang_the_first_two(transactions):
        if len(stuck) < 2:
            stuck.append(transactions)
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.append(transactions._state.partition)

    wrap(monkeypatch, "fence", hang_the_first_two)
    rig.start()
    await until(lambda: len(stuck) == 2)

    rig.start()

    (moved,) = await until(lambda: cancelled)
    await rig.send(phase(task_in(moved)))
    await rig.reach({task_in(moved): 1})


async def test_a_worker_that_loses_its_group_joins_again_and_keeps_its_memory(rig):
    await rig.send(phase("t"))
    worker = rig.start()
    await rig.reach({"t": 1})
    await until(lambda: counted("partitions", state="running") == 2)
    restores, lost = counted("restore_seconds_count"), worker._group

    await lost._app.crash(KafkaError("broken"))

    await until(lambda: worker._group not in (None, lost))
    await until(worker._group.is_current)
    await rig.send(phase("t"))
    await rig.reach({"t": 2})
    assert counted("restore_seconds_count") == restores


async def test_a_bug_in_the_runtime_stops_the_worker_and_commits_nothing(rig, monkeypatch):
    def broken(*_):
        raise RuntimeError("a bug")

    monkeypatch.setattr("inner_speech.worker.live.OwnedTasks.put", broken)
    await rig.send(*trouble("t"))
    with pytest.raises(RuntimeError, match="a bug"):
        await rig.ended(rig.start())
    monkeypatch.undo()

    rig.start()

    await rig.reach({"t": 3})


@pytest.mark.parametrize("head_start", [0, 1])
async def test_a_broker_that_vanishes_just_before_the_join_is_waited_for(
    rig, monkeypatch, capfd, head_start
):
    def start(thread, start=group._DaemonThread.start):
        start(thread)
        thread.join(head_start)  # Faust's thread may fail before Faust waits for it.

    monkeypatch.setattr(group._DaemonThread, "start", start)
    absent = rig.connection.model_copy(update={"broker": f"127.0.0.1:{free_port()}"})
    connections = iter([absent, absent])
    monkeypatch.setattr(
        "inner_speech.worker.member.Group", lambda c, *rest: Group(next(connections, c), *rest)
    )
    await rig.send(phase("t"))

    rig.start()

    await rig.reach({"t": 1})
    assert "Traceback" not in capfd.readouterr().err


async def test_a_session_that_kafka_does_not_allow_is_explained(rig):
    worker = rig.start()
    worker._settings = worker._settings.model_copy(update={"session_seconds": 0.6})

    with pytest.raises(ServiceError, match="INNER_SPEECH_SESSION_SECONDS"):
        await rig.ended(worker)


async def test_a_commit_that_times_out_is_logged_as_that(rig, monkeypatch):
    stalls = [1]

    async def stall_once(transactions, *_):
        if transactions.stage.state is Topic.STATE and stalls:
            async with asyncio.timeout(0):
                await asyncio.sleep(stalls.pop())

    wrap(monkeypatch, "begin", stall_once)
    with capture_logs() as logs:
        await rig.send(phase(task := task_in(0)))
        rig.start()
        await rig.reach({task: 1})
    assert "Kafka did not answer in time" in [line.get("cause") for line in logs]


async def test_a_worker_fenced_before_it_sends_recovers_by_itself(rig, monkeypatch):
    rivals = [f"{rig.connection.group}.0"]

    async def fence_once(transactions, *_):
        state = transactions._state
        if state == (rig.connection.name(Topic.STATE), 0) and rivals:
            options = rig.connection.client_options("t")
            async with AIOKafkaProducer(**options, transactional_id=rivals.pop()):
                pass  # Its start is the fence.

    wrap(monkeypatch, "add_partitions", fence_once)
    await rig.send(*trouble(task := task_in(0)))
    rig.start()

    await rig.reach({task: 3})
    assert not rivals
    assert len(await rig.read(Topic.CUES, 1)) == 1


async def test_a_restore_that_an_open_transaction_holds_up_says_so(rig, monkeypatch):
    monkeypatch.setattr("inner_speech.worker.partitions.transactions._HANGING_SECONDS", 0.2)
    monkeypatch.setattr("inner_speech.service.logs._SPARING_SECONDS", 0)
    options, state = rig.connection.client_options("t"), rig.connection.name(Topic.STATE)
    await rig.send(phase(task := task_in(0)))
    async with AIOKafkaProducer(**options, transactional_id=state) as stranger:
        await stranger.begin_transaction()
        await stranger.send_and_wait(state, key=b"k", partition=0)
        with capture_logs() as logs:
            rig.start()
            await until(lambda: any("a transaction hangs" in str(line) for line in logs))
        await stranger.abort_transaction()
    await rig.reach({task: 1})
