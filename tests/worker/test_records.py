"""What becomes of each record."""

import json
import random
import time
import zlib

from aiokafka import AIOKafkaProducer

from inner_speech import wire
from inner_speech.bus import Topic, partition_of
from inner_speech.engine import Engine
from inner_speech.protocol import Phase, limits
from tests.suite.waiting import until
from tests.worker.harness import counted, phase, task_in, trouble

AVRO = wire.to_avro(Phase(task_id="t", name="work"))
BAD = [
    (AVRO[:-3], "broken-avro", ""),
    (b'{"task_id": "t", ', "broken-json", ""),
    (AVRO[:2] + bytes(8) + AVRO[10:], "unknown-schema", "fingerprint"),
    (b'{"task_id": "t", "type": "dance"}', "unknown-type", "type"),
    (b'{"task_id": "t", "type": "phase"}', "missing-field", "name"),
    (b'{"task_id": "%s", "type": "phase", "name": "a"}' % (b"t" * 600), "too-large", "task_id"),
    (b'{"task_id": "t", "type": "phase", "name": []}', "invalid-field", "name"),
    (None, "null-value", ""),
    (
        b'{"task_id": "t", "type": "intent", "tool": "x", "args": %s}'
        % (b"[" * 9999 + b"]" * 9999),
        "too-deep",
        "",
    ),
    (b'{"task_id": "t", "type": "phase", "name": "\xff"}', "invalid-unicode", ""),
    (b" " * (limits.RECORD_BYTES + 1), "too-large", "limit"),
]


async def test_each_kind_of_bad_record_is_kept_whole_and_the_next_is_applied(rig):
    task = task_in(1)
    places = []
    for value, _, _ in BAD:
        places += await rig.send(value, key=b"\xffkey", partition=1, headers=[("from", b"\x00")])
        await rig.send(phase(task))
    before = counted("dead_letters_total", topic="events")
    rig.start()

    await rig.reach({task: len(BAD)})

    letters = await rig.read(Topic.DEAD_LETTERS, len(BAD))
    for letter, place, (value, cause, named) in zip(letters, places, BAD, strict=True):
        assert (letter.topic, letter.partition, letter.offset) == (place.topic, 1, place.offset)
        assert (letter.cause, letter.key, letter.value) == (cause, b"\xffkey", value)
        assert named in letter.reason
        assert [(header.name, header.value) for header in letter.headers] == [("from", b"\x00")]
    await until(lambda: counted("dead_letters_total", topic="events") == before + len(BAD))


async def test_what_a_topic_cannot_hold_is_refused(rig):
    await rig.send(phase("t"), topic=Topic.CANDIDATES)
    await rig.send(phase("t"), topic=Topic.OUTCOMES)
    await rig.send(b"junk", topic=Topic.FORWARDED)
    rig.start()

    letters = await rig.read(Topic.DEAD_LETTERS, 3)

    assert {letter.topic.rpartition(".")[2] for letter in letters} == {
        "candidates",
        "outcomes",
        "forwarded",
    }


async def test_records_under_another_hash_reach_their_tasks_in_order(rig):
    tasks = [f"task-{n}" for n in range(12)]
    assert any(zlib.crc32(t.encode()) % 2 != partition_of(t.encode(), 2) for t in tasks)
    rig.start()
    for task in tasks:
        events = [phase(task), phase(task), *trouble(task), phase(task)]
        await rig.send(*events, partition=zlib.crc32(task.encode()) % 2)

    await rig.reach(dict.fromkeys(tasks, 6))

    proposed = [cue for cue in await rig.read(Topic.CUES, 12) if cue.status == "proposed"]
    assert sorted((c.task_id, c.workspace_revision) for c in proposed) == sorted(
        (task, 5) for task in tasks
    )


async def test_records_with_no_key_reach_their_task_and_keep_their_time(backdating_rig):
    rig = backdating_rig
    task, sent_at = task_in(0), int(time.time()) - 5
    rig.start()
    await rig.send(*trouble(task), key=None, partition=1, timestamp_ms=sent_at * 1000)
    (cue,) = await rig.read(Topic.CUES, 1)

    verdict = {"type": "cue_outcome", "task_id": task, "cue_id": cue.cue_id, "verdict": "helpful"}
    await rig.send(verdict, key=b"wrong", partition=1)

    assert cue.created_at.timestamp() == sent_at
    assert [f.cue_id for f in await rig.read(Topic.FEEDBACK, 1)] == [cue.cue_id]


async def test_one_task_id_in_two_fleets_is_two_tasks(rig):
    await rig.send(*trouble("t", fleet="a")[:2], *trouble("t", fleet="b"))
    rig.start()

    (cue,) = await rig.read(Topic.CUES, 1)

    assert (cue.fleet, cue.workspace_revision) == ("b", 3)


async def test_a_receipt_answers_silence_a_cue_a_repeat_a_detour_and_a_refusal(rig):
    task = task_in(0)
    first, second, third = trouble(task)
    rig.start(commit_seconds=3600)  # Only a forced snapshot can answer.
    await rig.send(first, receipt=b"silent")
    await rig.read(Topic.RECEIPTS, 1)
    await rig.send(second)
    await rig.send(third | {"event_id": "e"}, receipt=b"cued")
    await rig.send(third | {"event_id": "e"}, receipt=b"repeat")
    await rig.read(Topic.RECEIPTS, 3)
    await rig.send(phase(task), receipt=b"detour", partition=1)
    await rig.read(Topic.RECEIPTS, 4)
    await rig.send({"task_id": task}, receipt=b"bad")

    receipts = await rig.read(Topic.RECEIPTS, 5)

    cue = (await rig.read(Topic.CUES, 1))[0]
    assert [(r.token, r.task_id, r.revision, r.cue, r.refused) for r in receipts] == [
        (b"silent", task, 1, None, None),
        (b"cued", task, 3, cue, None),
        (b"repeat", task, 3, None, None),
        (b"detour", task, 4, None, None),
        (b"bad", task, 0, None, "missing-field"),
    ]
    assert [r.open for r in receipts[:3]] == [(), (cue,), (cue,)]
    assert {record.partition for record in await rig.raw(Topic.RECEIPTS)} == {0}


async def test_an_engine_that_raises_half_way_changes_nothing(rig):
    class Faulty(Engine):
        def step(self, workspace, event, *more):
            decision = super().step(workspace, event, *more)
            if event.name == "poison":
                raise ZeroDivisionError("a secret from the event")
            return decision

    await rig.send(phase("t"), phase("t", name="poison"), phase("t"), phase("u", name="poison"))
    rig.start(engine=Faulty())

    await rig.reach({"t": 2})

    for letter in await rig.read(Topic.DEAD_LETTERS, 2):
        assert (letter.cause, json.loads(letter.value)["name"]) == ("engine-error", "poison")
        assert "ZeroDivisionError" in letter.reason
        assert "secret" not in letter.reason


async def test_a_workspace_that_cannot_be_read_back_does_not_block_its_task(rig):
    class Faulty(Engine):
        def step(self, workspace, event, *more):
            decision = super().step(workspace, event, *more)
            if event.name == "poison":
                workspace.goal = None
            return decision

    # A task is read back only when another has come in between.
    other = task_in(partition_of(b"t", 2))
    await rig.send(phase("t"), phase("t", name="poison"), phase(other), phase("t"))
    rig.start(engine=Faulty())

    assert [letter.cause for letter in await rig.read(Topic.DEAD_LETTERS, 1)] == [
        "unreadable-state"
    ]
    await rig.reach({"t": 1, other: 1})


async def test_an_agents_aborted_transaction_is_never_applied(rig):
    options = rig.connection.client_options("test")
    async with AIOKafkaProducer(**options, transactional_id=rig.connection.prefix) as producer:
        for task, end in ("no", producer.abort_transaction), ("yes", producer.commit_transaction):
            await producer.begin_transaction()
            value = json.dumps(phase(task)).encode()
            await producer.send_and_wait(rig.connection.name(Topic.EVENTS), value, partition=0)
            await end()
    rig.start()

    await rig.reach({"yes": 1})

    await until(lambda: counted("lag_records") == 0)


async def test_large_batches_in_every_codec_and_partition_are_read(rig):
    noise = random.Random(0).randbytes(400_000).hex()
    options = rig.connection.client_options("test")
    tasks = [task_in(0), task_in(1)]
    for codec in "gzip", "snappy", "lz4", "zstd":
        async with AIOKafkaProducer(**options, compression_type=codec) as producer:
            for task in tasks:
                value = json.dumps(phase(task, padding=noise)).encode()
                await producer.send(rig.connection.name(Topic.EVENTS), value, task.encode())
    rig.start()

    await rig.reach(dict.fromkeys(tasks, 4))
