"""Restores, damaged state, and upgrades."""

import json

import msgspec
import pytest
from aiokafka.admin import NewPartitions, NewTopic
from structlog.testing import capture_logs

from inner_speech.bus import Connection, Topic
from inner_speech.bus.admin import admin_client, group_offsets
from inner_speech.bus.records import state
from inner_speech.bus.records.state import CHECKPOINT_KEY, Checkpoint, task_key
from inner_speech.bus.topics import declaration
from inner_speech.engine import Workspace
from inner_speech.engine.state.codec import FORMAT, dump, load
from inner_speech.service.errors import ServiceError
from inner_speech.worker import metrics
from tests.suite.waiting import until
from tests.worker.harness import Rig, counted, phase, task_in, trouble

GOLDEN = b'{"format":1,"partitions":2,"offsets":{"events":7},"cut_at":1.5}'


def test_the_first_formats_stay_as_released():
    checkpoint = Checkpoint(partitions=2, offsets={"events": 7}, taken_at=1.5)

    assert state.load_checkpoint(GOLDEN) == checkpoint
    with_ids = msgspec.structs.replace(checkpoint, topic_ids={"events": -3})
    assert state.dump_checkpoint(with_ids) == GOLDEN[:-1] + b',"topic_ids":{"events":-3}}'
    assert task_key(("blue", 'é"')) == '["blue","é\\""]'.encode()


async def store(rig, key, value, number=0):
    await rig.send(value, topic=Topic.STATE, key=key, partition=number)


async def test_a_restarted_worker_carries_on_and_the_group_shows_no_lag(rig):
    task = task_in(0)
    *before, last = trouble(task)
    await rig.send(*before)
    first = rig.start()
    await rig.reach({task: 2})
    await rig.stop(first)

    await rig.send(last)
    rig.start()

    assert [cue.workspace_revision for cue in await rig.read(Topic.CUES, 1)] == [3]

    async def no_lag():
        return (await group_offsets(rig.connection, declaration().tasks, 0)).get(Topic.EVENTS) == 3

    await until(no_lag)


async def test_a_stuck_task_is_counted_across_a_restart_until_it_recovers(rig):
    task = task_in(0)
    await rig.send(*trouble(task, fleet="mired"))
    first = rig.start()
    await until(lambda: counted("stuck_tasks", fleet="mired") == 1)
    await rig.stop(first)

    metrics.STUCK.labels("mired").set(0)
    rig.start()
    await until(lambda: counted("stuck_tasks", fleet="mired") == 1)
    await rig.send(trouble(task, fleet="mired", status="ok", output="deployed")[0])
    await until(lambda: counted("stuck_tasks", fleet="mired") == 0)
    await rig.reach({task: 4})

    async def is_taken_off_the_list():
        listed = [record.value for record in await rig.raw(Topic.STUCK)]
        return load(listed[0]).revision == 3 and listed[-1] is None

    await until(is_taken_off_the_list)


async def test_without_a_checkpoint_the_groups_offsets_keep_cues_from_repeating(rig):
    task = task_in(0)
    await rig.send(*trouble(task))
    first = rig.start()
    await rig.reach({task: 3})
    await rig.stop(first)
    await store(rig, CHECKPOINT_KEY, None)

    await rig.send(phase(task))
    rig.start()

    await rig.reach({task: 4})


async def test_unreadable_state_is_set_aside_whole_and_the_partition_goes_on(rig):
    damaged, sound = task_in(0), task_in(0, stem="sound")
    await store(rig, task_key(("default", damaged)), b"\x01\xc1 damage")
    await store(rig, task_key(("default", sound)), dump(Workspace(revision=5, touched=2e9)))
    await rig.send(phase(damaged), phase(sound))

    with capture_logs() as logs:
        rig.start()
        (letter,) = await rig.read(Topic.DEAD_LETTERS, 1)

    (report,) = [entry for entry in logs if entry["log_level"] == "error"]
    assert "state aside" in report["event"]
    assert damaged in report["task"]
    assert (letter.cause, letter.value) == ("unreadable-state", b"\x01\xc1 damage")
    assert (letter.topic, letter.offset) == (rig.connection.name(Topic.STATE), 0)
    await rig.reach({damaged: 1, sound: 6})


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        (task_key(("default", task_in(0))), bytes([FORMAT + 1]) + b"new", "later release"),
        (CHECKPOINT_KEY, b'{"format": 2}', "later release"),
        (CHECKPOINT_KEY, b"damage", "tombstone"),
        (CHECKPOINT_KEY, GOLDEN.replace(b'"partitions":2', b'"partitions":1'), "stranded"),
    ],
    ids=["newer task", "newer checkpoint", "damaged checkpoint", "more partitions"],
)
async def test_state_that_must_not_be_overwritten_stops_the_worker(rig, key, value, message):
    await store(rig, key, value)
    await rig.send(phase(task_in(0)))

    with pytest.raises(ServiceError, match=message):
        await rig.ended(rig.start())

    assert [r.value for r in await rig.raw(Topic.STATE) if r.partition == 0] == [value]


async def test_added_fields_are_read_past_and_an_unknown_key_is_kept(rig):
    task = task_in(0)
    fields = [*msgspec.structs.astuple(Workspace(revision=5, touched=2e9)), "added"]
    later = json.loads(GOLDEN) | {"offsets": {"events": 1}, "added": True}
    await store(rig, task_key(("default", task)), bytes([FORMAT]) + msgspec.msgpack.encode(fields))
    await store(rig, CHECKPOINT_KEY, json.dumps(later).encode())
    await store(rig, b"a new kind of key", b"\xff")
    await rig.send(phase(task), phase(task))

    rig.start()

    await rig.reach({task: 6})
    latest = {r.key: r.value for r in await rig.raw(Topic.STATE) if r.partition == 0}
    assert latest[b"a new kind of key"] == b"\xff"
    assert await rig.read(Topic.DEAD_LETTERS) == []


async def test_inputs_with_unequal_partition_counts_are_refused(rig):
    outcomes = rig.connection.name(Topic.OUTCOMES)
    async with admin_client(rig.connection) as admin:
        await admin.create_partitions({outcomes: NewPartitions(3)})

        async def grown():
            return len((await admin.describe_topics([outcomes]))[0]["partitions"]) == 3

        await until(grown)

    with pytest.raises(ServiceError, match="outcomes has 3"):
        await rig.ended(rig.start())


async def test_a_state_topic_that_is_not_compacted_is_refused(broker, prefix):
    connection = Connection(broker=broker, prefix=prefix, partitions=2)
    async with admin_client(connection) as admin:
        await admin.create_topics([NewTopic(connection.name(Topic.STATE), 2, 1)])

    async with Rig(connection) as rig:
        with pytest.raises(ServiceError, match="compact"):
            await rig.ended(rig.start())


async def test_an_output_topic_may_have_its_own_partition_count(broker, prefix):
    connection = Connection(broker=broker, prefix=prefix, partitions=2)
    async with admin_client(connection) as admin:
        await admin.create_topics([NewTopic(connection.name(Topic.CUES), 1, 1)])

    async with Rig(connection) as rig:
        await rig.send(*trouble(task_in(1)))
        rig.start()

        assert [cue.task_id for cue in await rig.read(Topic.CUES, 1)] == [task_in(1)]
