"""Kafka measures a rate over ten seconds, so a little more than ten seconds' worth is throttled."""

import asyncio
from random import Random

import pytest
from aiokafka import TopicPartition, errors

from benchmarks.faults.quotas import FETCH, PRODUCE, set_quotas
from inner_speech.bus import Connection, Topic, requests
from inner_speech.bus.admin import admin_client, group_offsets
from inner_speech.bus.cluster import Cluster
from inner_speech.bus.errors import error_for
from inner_speech.bus.topics import declaration
from inner_speech.worker.kafka import quotas
from inner_speech.worker.outbox import Outbox
from inner_speech.worker.partitions import transactions
from inner_speech.worker.partitions.transactions import Snapshot, Transactions
from tests.suite.waiting import until
from tests.worker.harness import Rig, started_producer, trouble

RATE = 100_000
TASKS = declaration().tasks


@pytest.fixture
async def rig(broker, prefix):
    async with Rig(Connection(broker=broker, prefix=prefix, partitions=1)) as rig:
        yield rig


def ballast(size):
    """Records that do not compress, and that are no task's."""
    chance = Random(1)
    return {b"ballast-%d" % n: chance.randbytes(10_000) for n in range(size // 10_000)}


async def test_a_worker_restores_and_cues_under_a_fetch_quota(rig, monkeypatch):
    throttles = []
    monkeypatch.setattr(quotas, "log_sparingly", lambda _, **told: throttles.append(told))
    for key, value in ballast(10 * RATE + RATE // 2).items():
        await rig.send(value, key=key, topic=Topic.STATE)
    await rig.send(*trouble("slowed"))
    await set_quotas(rig.connection, "worker", {FETCH: RATE})

    run = rig.runs[rig.start()]

    await until(lambda: run.result() if run.done() else rig.read(Topic.CUES))
    assert throttles


async def test_a_plain_reader_reaches_the_end_under_a_fetch_quota(rig):
    records = ballast(10 * RATE + RATE // 5)
    await rig.send(*records.values())
    await set_quotas(rig.connection, "reader", {FETCH: RATE})

    assert [record.value for record in await rig.raw(Topic.EVENTS)] == [*records.values()]


async def test_a_commit_outlasts_a_produce_quota_and_the_next_asks_for_longer(rig, monkeypatch):
    states = ballast(14 * RATE)
    await set_quotas(rig.connection, "worker", {PRODUCE: RATE})
    first = Transactions(rig.connection, 0, TASKS)
    try:
        await first.fence()
        with monkeypatch.context() as patch:
            patch.setattr(transactions, "PATIENCE_SECONDS", 2.5)
            await first.commit(Snapshot(Outbox(0, {}, {}), states, b"{}", {}, {}))
    finally:
        await first.abandon()
    assert first.throttled > 2.5
    assert len(await rig.raw(Topic.STATE)) == len(states) + 1

    second = Transactions(rig.connection, 0, TASKS, first.throttled)
    await second.fence()
    await second.abandon()
    async with admin_client(rig.connection) as admin:
        asked = requests.DESCRIBE_TRANSACTIONS([f"{rig.connection.group}.0"], {})
        ((*_, timeout, _, _, _, _, _),) = (
            await Cluster(admin, rig.connection).send(asked)
        ).transactions
    assert timeout > 1000 * (transactions._TRANSACTION_SECONDS + first.throttled)


def test_a_fetch_shrinks_until_it_is_served_and_then_grows_back():
    ration, sizes = quotas.Ration(2**16), []
    for served in False, False, False, True, True, True:
        ration.adjust(served)
        sizes.append(ration.size // 1024)

    assert sizes == [32, 16, 16, 32, 64, 64]


async def test_patience_ends_when_no_quota_is_the_cause():
    with pytest.raises(TimeoutError):
        async with quotas.QuotaTimeout(0.01):
            await asyncio.Event().wait()


@pytest.mark.parametrize("code", [6, 9, 13, 14, 56, 74, 75, 78, 88, 89])
def test_what_the_protocol_calls_retriable_is_so(code):
    assert error_for(code).retriable and error_for(code).errno == code


async def test_a_coordinator_that_is_loading_does_not_pass_for_an_empty_group(rig, monkeypatch):
    async with started_producer(rig.connection) as producer:
        events = TopicPartition(rig.connection.name(Topic.EVENTS), 0)
        await producer.send_offsets(rig.connection.group, {events: 7})
        await producer.end(commit=True)
    await until(lambda: group_offsets(rig.connection, TASKS, 0))
    send, loading = Cluster.send, [errors.GroupLoadInProgressError.errno] * 2

    async def slow_to_load(cluster, request, node=None):
        answer = await send(cluster, request, node)
        if answer.API_KEY == 9 and loading:
            answer.topics, answer.error_code = [], loading.pop()
        return answer

    monkeypatch.setattr(Cluster, "send", slow_to_load)

    assert await group_offsets(rig.connection, TASKS, 0) == {Topic.EVENTS: 7}
    assert not loading
