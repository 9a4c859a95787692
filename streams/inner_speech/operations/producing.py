"""A producer for one short job."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final

from aiokafka import AIOKafkaProducer
from aiokafka.errors import IllegalOperation, ProducerFenced

from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import explained
from inner_speech.protocol import limits

STEP_SECONDS: Final = 20
"""For one step of such a job. The producer by itself would retry for ever."""
FAILED_ALREADY: Final = (AssertionError, IllegalOperation)
"""What aiokafka raises when a transaction is used after it has failed, as by a fence."""


def _is_no_copy_of_a_fence(record: logging.LogRecord) -> bool:
    """aiokafka also leaves a fence's error in futures of its own, each a traceback once freed."""
    fenced = bool(record.exc_info and isinstance(record.exc_info[1], ProducerFenced))
    return not (fenced and "Future exception was never retrieved" in str(record.msg))


logging.getLogger("asyncio").addFilter(_is_no_copy_of_a_fence)


@asynccontextmanager
async def producer_for(
    connection: Connection, role: str, *, transactional: bool = False
) -> AsyncIterator[AIOKafkaProducer]:
    """A transactional one fences every earlier one of its role. Raises `BusError`."""
    producer = AIOKafkaProducer(
        **connection.client_options(role),
        enable_idempotence=True,
        transactional_id=f"{connection.prefix}.{role}" if transactional else None,
        compression_type="zstd",
        max_batch_size=256 * 1024,
        max_request_size=2 * limits.RECORD_BYTES,
        retry_backoff_ms=20,
    )
    try:
        with explained(connection.broker):
            await asyncio.wait_for(producer.start(), STEP_SECONDS)
            yield producer
    finally:
        await stop(producer)


async def stop(producer: AIOKafkaProducer) -> None:
    # A fenced producer raises its error again on stopping, and one with no broker never stops.
    stopping = asyncio.ensure_future(producer.stop())
    stopping.add_done_callback(lambda task: task.cancelled() or task.exception())
    await asyncio.wait([stopping], timeout=1)
    await producer.client.close()
