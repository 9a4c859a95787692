"""Backlogs, floods, and input that is no longer there."""

import asyncio
import json

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.errors import KafkaTimeoutError
from structlog.testing import capture_logs

from inner_speech.bus import Topic
from inner_speech.bus.admin import admin_client
from inner_speech.bus.records.state import Checkpoint
from inner_speech.engine import Engine
from inner_speech.worker.kafka import leaders
from inner_speech.worker.partitions import feed, inbox, partition
from inner_speech.worker.partitions.transactions import Transactions
from tests.suite.waiting import until
from tests.worker.harness import Topics, counted, phase, task_in, wrap


async def test_input_that_retention_removed_is_reported_and_counted(rig):
    task = task_in(0)
    await rig.send(*[phase(task)] * 5)
    async with admin_client(rig.connection) as admin:
        events = TopicPartition(rig.connection.name(Topic.EVENTS), 0)
        await admin.delete_records({events: RecordsToDelete(3)})
    lost = counted("lost_offsets_total", topic="events")

    with capture_logs() as logs:
        rig.start()
        await rig.reach({task: 2})

    (report,) = [entry for entry in logs if entry["log_level"] == "error"]
    assert "INPUT LOST" in report["event"]
    assert (report["topic"], report["wanted"], report["resuming_at"]) == (events.topic, 0, 3)
    await until(lambda: counted("lost_offsets_total", topic="events") == lost + 3)


async def replace_events(rig, *records):
    events = rig.connection.name(Topic.EVENTS)
    await rig.producer.stop()
    async with admin_client(rig.connection) as admin:
        await admin.delete_topics([events])

        async def gone():
            return events not in await admin.list_topics()

        await until(gone)
    async with Topics(rig.connection) as topics:
        await topics.send(*records)


def replaced(logs):
    """The offsets at which partition 0 met a new topic."""
    found = [entry for entry in logs if "INPUT REPLACED" in entry["event"]]
    return [entry["wanted"] for entry in found if entry["partition"] == 0]


@pytest.mark.parametrize(("count", "has_ids"), [(1, True), (5, True), (8, True), (1, False)])
async def test_an_input_that_was_created_again_is_read_from_its_start(
    rig, monkeypatch, count, has_ids
):
    task = task_in(0)
    await rig.send(*[phase(task)] * 5)
    with monkeypatch.context() as patch:
        if not has_ids:  # As an earlier release wrote it.
            patch.setattr(partition, "Checkpoint", lambda topic_ids, **rest: Checkpoint(**rest))
        first = rig.start()
        await rig.reach({task: 5})
        await rig.stop(first)
    await replace_events(rig, *[phase(task)] * count)

    with capture_logs() as logs:
        second = rig.start()
        await rig.reach({task: 5 + count})
        await rig.stop(second)
        async with Topics(rig.connection) as topics:
            await topics.send(phase(task))
        rig.start()
        await rig.reach({task: 6 + count})

    assert replaced(logs) == [5]


async def test_so_is_one_that_was_created_again_while_its_worker_stood_still(rig, monkeypatch):
    async def after_a_pause(client, node, offsets, **options):
        if any(where.topic == rig.connection.name(Topic.EVENTS) for where in offsets):
            paused.set()
            await release.wait()
        return await fetch(client, node, offsets, **options)

    task, fetch, paused, release = task_in(0), leaders.fetch, asyncio.Event(), asyncio.Event()
    await rig.send(*[phase(task)] * 5)
    rig.start()
    await rig.reach({task: 5})
    monkeypatch.setattr(leaders, "fetch", after_a_pause)
    await paused.wait()
    await asyncio.gather(replace_events(rig, *[phase(task)] * 8), asyncio.sleep(1))

    with capture_logs() as logs:
        release.set()
        await rig.reach({task: 13})

    assert replaced(logs) == [5]


async def test_a_worker_that_keeps_up_does_not_ask_for_its_topics_ids(rig, monkeypatch):
    async def noted(client, node, topic):
        asked.append(topic)
        return await topic_id(client, node, topic)

    task, topic_id, asked = task_in(0), leaders.topic_id, []
    monkeypatch.setattr(leaders, "topic_id", noted)
    monkeypatch.setattr(feed, "_SURE_SECONDS", 60)  # A busy machine makes pauses too.
    rig.start()
    for revision in range(1, 11):
        await rig.send(phase(task))
        await rig.reach({task: revision})

    assert 1 <= asked.count(rig.connection.name(Topic.EVENTS)) <= 2


async def test_a_flood_does_not_starve_another_partition(rig):
    order = []

    class Watched(Engine):
        def step(self, workspace, event, *more):
            order.append(event.task_id)
            return super().step(workspace, event, *more)

    flood, quiet = task_in(0), task_in(1)
    rig.start(engine=Watched())
    await rig.send(phase(flood), phase(quiet))
    await rig.reach({flood: 1, quiet: 1})

    # One transaction, so that the worker is given all of it at once.
    options = rig.connection.client_options("test")
    producer = AIOKafkaProducer(**options, transactional_id=rig.connection.prefix)
    async with producer, producer.transaction():
        for task in [flood] * 10_000 + [quiet]:
            value = json.dumps(phase(task, padding="x" * 500)).encode()
            await producer.send(rig.connection.name(Topic.EVENTS), value, task.encode())

    await rig.reach({flood: 10_001, quiet: 2})
    assert order.index(quiet, 2) < 5_000


async def test_a_backlog_stays_in_kafka_while_commits_stall(rig, monkeypatch):
    release = asyncio.Event()
    wrap(monkeypatch, "begin", lambda *_: release.wait())
    monkeypatch.setattr(partition, "_FULL_BYTES", 1)
    task = task_in(0)
    await rig.send(*[phase(task, padding="x" * 1000)] * 8_000)
    worker = rig.start()

    stalled = await until(lambda: worker._owned.get(0))
    await until(lambda: stalled.inbox and not (stalled.has_work or stalled.inbox.has_room))
    await until(lambda: counted("lag_records", topic="events") == 8_000)

    assert max(cursor.fetched for cursor in stalled.inbox.cursors) < 5_000
    release.set()
    await rig.reach({task: 8_000})


async def test_a_stop_in_mid_chunk_commits_the_whole_chunk(rig):
    class Stopping(Engine):
        def step(self, workspace, event, *more):
            worker.stop()
            return super().step(workspace, event, *more)

    tasks = [task_in(0, stem=stem) for stem in "abcde"]
    await rig.send(*[phase(task) for task in tasks] * 400)

    worker = rig.start(engine=Stopping())
    await rig.ended(worker)

    assert await rig.revisions() == dict.fromkeys(tasks, 400)


async def test_no_commit_splits_a_chunk(rig, monkeypatch):
    """Each snapshot is taken as early as it may be, and followed by a restore from its offsets."""

    async def commit_and_fail(transactions, snapshot):
        await commit(transactions, snapshot)
        if snapshot.states:
            restores.append(snapshot)
            raise KafkaTimeoutError

    commit, restores = Transactions.commit, []
    monkeypatch.setattr(Transactions, "commit", commit_and_fail)
    monkeypatch.setattr(partition, "_SNAPSHOT_BYTES", 1)
    monkeypatch.setattr(inbox, "_CHUNK_RECORDS", 1_100)
    tasks = [f"task-{number}" for number in range(100)]
    await rig.send(*[phase(task) for task in tasks] * 60)

    rig.start()

    await rig.reach(dict.fromkeys(tasks, 60))
    assert len(restores) >= 3
