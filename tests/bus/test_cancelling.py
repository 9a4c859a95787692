"""A service stops by cancelling its work, so work that misses a cancellation never stops."""

import asyncio
import types
from itertools import count

import pytest

from inner_speech.bus import Connection, Reader, Topic, ensure_topics
from inner_speech.bus.clients import producer_for


async def administer(connection):
    await ensure_topics(connection, [Topic.PRESENCE])


async def produce(connection):
    async with producer_for(connection, "test") as producer:
        await producer.send_and_wait(connection.name(Topic.PRESENCE), b"{}", b"key")


async def read(connection):
    async with Reader(connection, Topic.PRESENCE, from_start=True, wait=0.01) as reader:
        await reader.poll(0.01)


@types.coroutine
def cancelled_at(number, moment, work):
    """Runs `work`, and cancels its task in that one of its waits."""
    task, steps = asyncio.current_task(), work.__await__()
    resume, sent = steps.send, None
    for wait in count():
        try:
            awaited = resume(sent)
        except StopIteration:
            return
        if wait == number and awaited and moment == "ends":
            awaited.add_done_callback(lambda _: task.cancel())
        elif wait == number:
            task.cancel()
        try:
            resume, sent = steps.send, (yield awaited)
        except asyncio.CancelledError as error:
            resume, sent = steps.throw, error


@pytest.mark.parametrize("moment", ["begins", "ends"])
@pytest.mark.parametrize("work", [administer, produce, read])
async def test_work_is_cancelled_in_any_of_its_waits(work, moment, broker, prefix):
    connection = Connection(broker=broker, prefix=prefix, partitions=1)
    await ensure_topics(connection)

    async def run(number):
        await cancelled_at(number, moment, work(connection))

    for number in count():
        task = asyncio.create_task(run(number))
        await asyncio.wait([task])
        if not task.cancelling():
            break
        assert task.cancelled(), f"it went on after wait {number}"

    task.result()
    assert number > 2
