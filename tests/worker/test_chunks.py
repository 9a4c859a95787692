"""A backlog is applied task by task, with the results of applying it record by record."""

import json
import random
from itertools import accumulate
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from inner_speech import wire
from inner_speech.bus import RECEIPT_HEADER, Connection, Topic
from inner_speech.engine import Engine
from inner_speech.worker.kafka.leaders import Fetched
from inner_speech.worker.kafka.record_batches import RecordBatch, committed
from inner_speech.worker.live import OwnedTasks
from inner_speech.worker.partitions.inbox import Cursor, Inbox
from inner_speech.worker.processor import Shared
from inner_speech.worker.tasks.processor import TaskProcessor
from tests.worker.harness import phase, trouble
from tests.worker.test_internals import batch

NOW = 2e9


def fetched_of(records, end):
    parts = [records[start : start + 128] for start in range(0, len(records), 128)]
    batches = [RecordBatch(p.copy, len(p), sum(len(r.value or b"") for r in p), end) for p in parts]
    return Fetched(batches, end, end, end)


def records_of(values, times=None, headers=()):
    return [
        SimpleNamespace(
            offset=offset,
            timestamp=times[offset] if times else NOW * 1000,
            key=b"%d" % (offset % 7),
            value=json.dumps(value).encode() if isinstance(value, dict) else value,
            headers=headers,
        )
        for offset, value in enumerate(values)
    ]


def inbox_with(**inputs):
    cursors = {name: Cursor(Topic(name), TopicPartition(name, 0), 0, 0) for name in inputs}
    inbox = Inbox(list(cursors.values()))
    inbox.deliver({cursors[n]: fetched_of(r, len(r)) for n, r in inputs.items()}, NOW)
    return inbox


def drained(inbox):
    taken = []
    while inbox:
        taken += inbox.take()[1]
    return taken


def test_tasks_whose_events_look_alike_leave_together():
    events = [
        {"task_id": f"task-{n % 10}", "type": "intent", "tool": "ab"[n % 2]} for n in range(1_000)
    ]

    offsets = [record.offset for record in drained(inbox_with(events=records_of(events)))]

    tasks = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)
    assert offsets == [n for task in tasks for n in range(task, 1_000, 10)]


def test_a_backlog_leaves_task_by_task_whatever_its_keys_and_encodings():
    events = [phase(f"task-{number % 10}") for number in range(1_000)]
    values = [wire.to_avro(wire.parse_input(e)) if n % 3 else e for n, e in enumerate(events)]

    taken = drained(inbox_with(events=records_of(values)))

    offsets = [record.offset for record in taken]
    assert sorted(offsets[start : start + 100] for start in range(0, 1_000, 100)) == [
        list(range(task, 1_000, 10)) for task in range(10)
    ]


@pytest.mark.parametrize(("count", "behind"), [(128, 0), (129, 1), (1_024, 1), (1_025, 2)])
def test_only_a_long_backlog_is_far_behind(count, behind):
    inbox = inbox_with(events=records_of([phase("t")] * count))

    assert inbox.has_backlog + inbox.is_far_behind == behind


def test_a_trickle_keeps_its_order():
    records = records_of([phase(f"task-{number % 10}") for number in range(100)])

    assert drained(inbox_with(events=records)) == records


@pytest.mark.parametrize(("count", "padding", "turns"), [(40, 0, [120]), (1, 800_000, [2, 1])])
def test_small_fetches_share_a_turn_and_leave_room_for_more(count, padding, turns):
    records = records_of([phase("t", padding="x" * padding)] * 3 * count)
    inbox = inbox_with(events=records[:count])
    (cursor,) = inbox.cursors
    for start in count, 2 * count:
        fetched = fetched_of(records[start : start + count], start + count)
        inbox.deliver({cursor: fetched}, NOW + start)

    assert inbox.has_room == (len(turns) == 1)
    taken = [(inbox.take()[1], cursor.applied) for _ in turns]

    assert [len(each) for each, _ in taken] == turns
    assert [applied for _, applied in taken] == list(accumulate(turns))
    assert [record for each, _ in taken for record in each] == records
    assert (bool(inbox), cursor.caught_up_at) == (False, NOW + 2 * count)


def test_fetches_that_wait_together_leave_in_one_chunk():
    records = records_of([phase(f"task-{number % 10}") for number in range(3_000)])
    inbox = inbox_with(events=records[:1])
    (cursor,) = inbox.cursors
    for record in records[1:]:
        inbox.deliver({cursor: fetched_of([record], record.offset + 1)}, NOW)

    assert drained(inbox) == sorted(records, key=lambda record: record.offset % 10)
    assert cursor.applied == 3_000


def test_no_record_passes_one_whose_task_is_not_plain_to_see():
    values = [phase(str(number % 2)) for number in range(400)]
    values[200] = phase(0)

    offsets = [record.offset for record in drained(inbox_with(events=records_of(values)))]

    assert sorted(offsets[:200]) == list(range(200)) != offsets[:200]
    assert offsets[200] == 200


def test_an_outcome_keeps_its_place_among_its_tasks_events():
    events = records_of([phase("ab"[number % 2]) for number in range(400)], times=range(400))
    outcomes = records_of([{"task_id": "b", "type": "cue_delivered"}], times=[100.5])

    taken = drained(inbox_with(events=events, outcomes=outcomes))

    assert [record.timestamp for record in taken[249:252]] == [99, 100.5, 101]


def test_the_offset_moves_only_when_a_chunk_ends():
    inbox = inbox_with(events=records_of([phase(f"t{n % 500}") for n in range(10_000)]))
    (cursor,), seen, ends = inbox.cursors, set(), []

    while inbox:
        seen.update(record.offset for record in inbox.take()[1])
        assert seen >= set(range(cursor.applied))
        if not inbox.in_chunk:
            ends.append((cursor.applied, len(seen)))

    assert ends == [(8_192, 8_192), (10_000, 10_000)]


def test_a_fetch_that_begins_inside_a_batch_gives_the_rest_and_ends():
    cursor = Cursor(Topic.EVENTS, TopicPartition("events", 0), 2, 2)
    inbox, data = Inbox([cursor]), batch(0, [b"a", b"b", b"c"]) + batch(3, [b"d"])

    inbox.deliver({cursor: Fetched(*committed(data, 2, ()), 4, 4)}, NOW)

    assert [record.value for record in drained(inbox)] == [b"c", b"d"]
    assert (cursor.applied, cursor.caught_up_at) == (4, NOW)


class Brittle(Engine):
    def step(self, workspace, event, *more):
        decision = super().step(workspace, event, *more)
        if getattr(event, "name", "") == "break":
            raise RuntimeError
        return decision


@pytest.mark.parametrize("headers", [(), [(RECEIPT_HEADER, b"token")]])
def test_a_record_that_fails_costs_its_neighbours_nothing(headers):
    def outcome(slices):
        processor = TaskProcessor(0, Shared(Connection(), dict.fromkeys(Topic, 1), Brittle()))
        for records in slices:
            processor.apply(Topic.EVENTS, records, NOW)
        outbox = processor.take_outbox()
        del outbox.outputs[Topic.TALLIES, 0]
        return processor.tasks.take_changes(), outbox.outputs, outbox.tally.close()

    records = records_of(
        [*trouble("a"), phase("a", name="break"), phase("a"), *trouble("b"), phase("b")],
        headers=headers,
    )

    together, singly = outcome([records]), outcome([[record] for record in records])

    assert together == singly
    assert [len(together[1][topic, 0]) for topic in (Topic.CUES, Topic.DEAD_LETTERS)] == [2, 1]


def test_tasks_agree_with_a_plain_model_on_changes_and_sizes():
    chance, tasks, live, changes = random.Random(0), OwnedTasks(), {}, {}
    for step in range(5_000):
        key, roll = b"%d" % chance.randrange(60), chance.random()
        if roll < 0.8:
            live.pop(key, None)
            live[key] = changes[key] = b"x" * chance.randint(1, 9)
            tasks.put(key, live[key], step)
        elif roll < 0.95:
            keys = tasks.least_missed(count := chance.randint(1, 3))
            assert len(set(keys) & set(live)) == min(count, len(live))
            for key in keys:
                tasks.remove(key)
                del live[key]
                changes[key] = None
        else:
            assert tasks.changed_size >= sum(len(state or key) for key, state in changes.items())
            assert tasks.take_changes() == changes
            changes = {}
        assert tasks.size == sum(map(len, live.values()))
