"""A writer of policy that is fenced, or that finds a transaction hanging."""

import asyncio
import gc
from contextlib import suppress

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from inner_speech.bus import BusError, Connection, Topic, ensure_topics
from inner_speech.operations.policy import governance
from inner_speech.operations.policy.changes import next_version
from tests.worker.harness import Topics


@pytest.fixture
def connection(broker, prefix):
    return Connection(broker=broker, prefix=prefix, partitions=1)


def publish(connection):
    return governance.write(
        connection, lambda ledger: next_version(ledger, "", "publish", "t", "r")
    )


async def written(connection):
    async with Topics(connection) as topics:
        return [record.key for record in await topics.raw(Topic.POLICY)]


@pytest.mark.parametrize("step", ["begin_transaction", "send_and_wait", "commit_transaction"])
async def test_a_writer_that_learnt_of_its_fence_before_a_step_starts_again(
    connection, monkeypatch, caplog, step
):
    run, rivals = getattr(AIOKafkaProducer, step), [f"{connection.prefix}.governance"]

    async def fenced_first(producer, *arguments, **options):
        if rivals:
            rival = {"transactional_id": rivals.pop(), **connection.client_options("t")}
            async with AIOKafkaProducer(**rival):
                if step == "begin_transaction":
                    await producer.begin_transaction()
                with suppress(KafkaError):
                    await producer.send_and_wait(connection.name(Topic.REVIEWS), b"")
                await asyncio.wait([producer._sender.sender_task])
        return await run(producer, *arguments, **options)

    monkeypatch.setattr(AIOKafkaProducer, step, fenced_first)

    await publish(connection)

    assert (rivals, await written(connection)) == ([], [b"0", b"1"])
    gc.collect()
    assert "never retrieved" not in caplog.text  # It would be a traceback on the terminal.


async def test_nothing_is_written_behind_a_transaction_that_no_fence_ends(connection):
    await ensure_topics(connection)
    stranger = AIOKafkaProducer(
        **connection.client_options("t"), transactional_id=connection.prefix
    )
    try:
        await stranger.start()
        await stranger.begin_transaction()
        await stranger.send_and_wait(connection.name(Topic.POLICY), b"", b"9")

        with pytest.raises(BusError, match=r"a transaction hangs at offset 0 of .*policy"):
            await publish(connection)

        await stranger.abort_transaction()
    finally:
        await stranger.stop()
    await publish(connection)
    assert await written(connection) == [b"0", b"1"]
