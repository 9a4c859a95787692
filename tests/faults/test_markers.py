"""Transactions whose markers Kafka loses, on a real broker."""

import asyncio

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import RequestTimedOutError
from structlog.testing import capture_logs

from benchmarks.faults.kafka import Kafka
from benchmarks.faults.rigged import hide_from_coordinator
from inner_speech.bus import Connection, Topic
from inner_speech.bus.topics import declaration
from inner_speech.worker.kafka import leaders, markers
from inner_speech.worker.kafka.markers import Markers
from inner_speech.worker.partitions import transactions
from inner_speech.worker.partitions.transactions import Transactions
from tests.suite.waiting import until
from tests.worker.harness import Rig, counted, phase, trouble, wrap

CUES, STATE = Topic.CUES, Topic.STATE


@pytest.fixture(scope="module")
def trusting_broker(broker):
    with Kafka(Connection(broker=broker)).without_verification():
        yield broker


@pytest.fixture
async def rig(trusting_broker, prefix, monkeypatch):
    monkeypatch.setattr(markers, "_OVERDUE_SECONDS", 0.3)
    monkeypatch.setattr("inner_speech.service.logs._SPARING_SECONDS", 0)
    async with Rig(Connection(broker=trusting_broker, prefix=prefix, partitions=1)) as rig:
        yield rig


@pytest.fixture
def logs():
    with capture_logs() as lines:
        yield lines


def lose_markers(monkeypatch, *topics, abort=False):
    """Of the next commit that holds a cue. With no topics, all of them."""
    begin, struck = Transactions.begin, []

    async def lossy(owner, snapshot):
        if (CUES, 0) in snapshot.outbox.outputs and not struck:
            struck.append(owner)
            lost = topics or [STATE, *(topic for topic, _ in snapshot.outbox.outputs)]
            hide_from_coordinator(owner, [(topic, 0) for topic in lost])
        return await begin(owner, snapshot)

    async def fail(owner, _):
        if abort and owner in struck:
            raise RequestTimedOutError

    monkeypatch.setattr(Transactions, "begin", lossy)
    wrap(monkeypatch, "send", fail)


async def start_and_cause_a_cue(rig):
    rig.start()
    await rig.send(phase("earlier"))
    await rig.reach({"earlier": 1})
    await rig.send(*trouble("t"))


async def assert_all_is_there_once(rig):
    await rig.reach({"earlier": 1, "t": 3})
    # A later commit in the same partitions would bring to light what was left open.
    await rig.send(*trouble("later"))
    await rig.reach({"earlier": 1, "t": 3, "later": 3})
    assert [cue.task_id for cue in await rig.read(CUES, 2)] == ["t", "later"]


async def settled(logs):
    """The topics in which it was committed, and those in which it was aborted."""
    (line,) = await until(lambda: [each for each in logs if "settled" in each["event"]])
    return [
        {place.partition(".")[2].removesuffix("/0") for place in line[outcome]}
        for outcome in ("committed", "aborted")
    ]


async def stuck(logs, why):
    await until(lambda: any("transaction hangs" in str(x) and why in str(x) for x in logs))


@pytest.mark.parametrize("lost", [{STATE}, {CUES}])
async def test_a_commit_that_is_visible_in_part_is_finished(rig, monkeypatch, logs, lost):
    lose_markers(monkeypatch, *lost)
    cues = counted("cues_total")

    await start_and_cause_a_cue(rig)

    assert await settled(logs) == [lost, set()]
    await assert_all_is_there_once(rig)
    await until(lambda: counted("cues_total") >= cues + 2)
    assert counted("cues_total") == cues + 2


async def test_a_commit_that_is_visible_nowhere_is_aborted_and_done_again(rig, monkeypatch, logs):
    lose_markers(monkeypatch)
    cues = counted("cues_total")

    await start_and_cause_a_cue(rig)

    committed, aborted = await settled(logs)
    assert (committed, aborted >= {STATE, CUES}) == (set(), True)
    await assert_all_is_there_once(rig)
    await until(lambda: counted("cues_total") >= cues + 2)
    assert counted("cues_total") == cues + 2


@pytest.mark.parametrize("lost", [{STATE}, {CUES}])
async def test_an_abort_that_lacks_a_marker_is_finished(rig, monkeypatch, logs, lost):
    lose_markers(monkeypatch, *lost, abort=True)

    await start_and_cause_a_cue(rig)

    assert await settled(logs) == [set(), lost]
    await assert_all_is_there_once(rig)


async def test_a_first_commit_is_not_aborted_once_the_groups_offsets_have_moved(
    rig, monkeypatch, logs
):
    lose_markers(monkeypatch)
    await rig.send(phase("earlier"), *trouble("t"))

    rig.start(commit_seconds=3600)  # Or a slow first fetch lets an empty commit come first.

    assert (await settled(logs))[1] == set()
    await assert_all_is_there_once(rig)


async def test_an_owner_that_fails_between_two_markers_leaves_the_rest_to_the_next(
    rig, monkeypatch, logs
):
    commit_in, written = Markers.commit_in, []

    async def fail_after_the_first(self, where, trace):
        await commit_in(self, where, trace)
        written.append(where)
        if len(written) == 1:
            raise RequestTimedOutError

    monkeypatch.setattr(Markers, "commit_in", fail_after_the_first)
    lose_markers(monkeypatch, STATE, CUES)
    rig.start()
    await rig.send(phase("earlier"))
    await rig.reach({"earlier": 1})
    await rig.send(*trouble("t"), receipt=b"r")  # The receipts get their marker.

    assert await settled(logs) == [{STATE}, set()]
    await assert_all_is_there_once(rig)


async def test_a_marker_from_an_owner_that_slept_ends_no_later_transaction(rig, monkeypatch):
    commit_in, written, late = Markers.commit_in, [], []

    async def remember(self, where, trace):
        await commit_in(self, where, trace)
        written.append((where, self._producer.id, trace))

    async def write_it_again(owner, _):
        if written and not late:
            writing = leaders.write_commit_marker(owner._producer.client, *written[0])
            late.extend(await asyncio.gather(writing, return_exceptions=True))

    monkeypatch.setattr(Markers, "commit_in", remember)
    lose_markers(monkeypatch, STATE)
    wrap(monkeypatch, "send", write_it_again)

    await start_and_cause_a_cue(rig)

    await assert_all_is_there_once(rig)
    assert [type(each).__name__ for each in late] == ["InvalidProducerEpoch"]


async def test_what_another_release_left_hanging_is_not_guessed_at(rig, monkeypatch, logs):
    monkeypatch.setattr(transactions, "MANIFEST_HEADER", "unknown")
    lose_markers(monkeypatch, STATE)

    await start_and_cause_a_cue(rig)

    await stuck(logs, "another release")
    assert await rig.revisions() == {"earlier": 1}


async def test_a_transaction_of_a_later_owner_is_not_taken_for_hanging(rig):
    old, new = (Transactions(rig.connection, 0, declaration().tasks) for _ in range(2))
    cues = TopicPartition(rig.connection.name(CUES), 0)
    try:
        await old.fence()
        await new.fence()
        await new._producer.add([cues])
        await new._producer.send({cues: [(None, b"open", ())]})

        assert await old._markers.find_hanging() == {}
        assert list(await new._markers.find_hanging()) == [cues]
    finally:
        await old.abandon()
        await new.abandon()
