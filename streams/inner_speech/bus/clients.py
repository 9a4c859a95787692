"""Where every producer and consumer is made and stopped, but for the worker's transactions."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any, Final

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import IllegalOperation, ProducerFenced

from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import explained
from inner_speech.bus.internals import fit_requests
from inner_speech.protocol import limits

STEP_SECONDS: Final = 20
"""For one step of a producer, which by itself would retry for ever."""
FAILED_ALREADY: Final = (AssertionError, IllegalOperation)
"""What aiokafka raises when a transaction is used after it has failed, as by a fence."""

_PRODUCING: Final = {
    "enable_idempotence": True,
    "compression_type": "zstd",
    "max_batch_size": 48 * 1024,  # So a batch that is refused as large has only one record.
    "max_request_size": 2 * limits.RECORD_BYTES,
    "retry_backoff_ms": 20,
}
_CONSUMING: Final = {
    "isolation_level": "read_committed",
    "enable_auto_commit": False,
    "auto_offset_reset": "earliest",
    "request_timeout_ms": 30_000,
}
_STOP_SECONDS: Final = 2


def _is_no_copy_of_a_fence(record: logging.LogRecord) -> bool:
    """aiokafka also leaves a fence's error in futures of its own, each a traceback once freed."""
    fenced = bool(record.exc_info and isinstance(record.exc_info[1], ProducerFenced))
    return not (fenced and "Future exception was never retrieved" in str(record.msg))


logging.getLogger("asyncio").addFilter(_is_no_copy_of_a_fence)


@asynccontextmanager
async def producer_for(
    connection: Connection, role: str, patience: float = STEP_SECONDS, **options: Any
) -> AsyncIterator[AIOKafkaProducer]:
    """A started one, which keeps order and repeats nothing. Kafka's errors become `BusError`."""
    producer = AIOKafkaProducer(**connection.client_options(role), **_PRODUCING | options)
    fit_requests(producer.client)
    try:
        with explained(connection.broker):
            async with asyncio.timeout(patience):
                await producer.start()
            yield producer
    finally:
        await apart(producer.stop())
        await apart(producer.client.close())


def new_consumer(connection: Connection, role: str, **options: Any) -> AIOKafkaConsumer:
    """It reads committed records, and stores no offsets."""
    return AIOKafkaConsumer(**connection.client_options(role), **_CONSUMING | options)


@asynccontextmanager
async def consumer_for(
    connection: Connection, role: str, **options: Any
) -> AsyncIterator[AIOKafkaConsumer]:
    """A started `new_consumer`. Kafka's errors become `BusError`."""
    consumer = new_consumer(connection, role, **options)
    try:
        with explained(connection.broker):
            await consumer.start()
            yield consumer
    finally:
        await apart(consumer.stop())


async def apart(stopping: Awaitable[None], seconds: float = _STOP_SECONDS) -> None:
    """Stops a client, which may raise an old error, never end, or swallow our cancellation."""
    task = asyncio.ensure_future(stopping)
    task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
    await asyncio.wait([task], timeout=seconds)
