"""A `Publisher` for code that is not asynchronous."""

import asyncio
import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from inner_speech.bus.admin import wait_for_broker
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import TOO_LARGE, BusError
from inner_speech.bus.internals import LARGE_BYTES
from inner_speech.bus.publisher import Encoded, Publisher
from inner_speech.protocol import BadRecord, Event, Outcome
from inner_speech.service import interrupts

_QUEUED = 1024
_BROKER_SECONDS = 5


class _TooLarge(Exception):
    pass


class BlockingPublisher:
    """Sends on a thread of its own, so records leave even while the caller waits for more.

    Use it with `with`. Leaving the block normally waits until Kafka has everything. Raises
    `BusError`, and `BadRecord` for a record that no worker would accept.
    """

    def __init__(self, connection: Connection, *, as_json: bool = False) -> None:
        self._connection = connection
        self._publisher = Publisher(connection, as_json=as_json)
        self._queue: queue.Queue[Encoded | None] = queue.Queue(_QUEUED)
        self._refused: queue.Queue[bool] = queue.Queue()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        interrupts.run(wait_for_broker(self._connection, patience=_BROKER_SECONDS))
        self._thread.start()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self._put(None)
            self._thread.join()
            if self._failure:
                raise self._failure

    def send(self, record: Event | Outcome) -> None:
        """Waits only while the queue is full, and for Kafka's answer to a large record."""
        self._put(encoded := self._publisher.encode(record))
        if len(encoded.value) >= LARGE_BYTES and self._is_refused():
            why = f"the record has {len(encoded.value):,} bytes, which Kafka finds too large"
            raise BadRecord("too-large", why)

    def _is_refused(self) -> bool:
        while not self._failure:
            with suppress(queue.Empty):
                return self._refused.get(timeout=0.1)
        raise self._failure

    def _put(self, item: Encoded | None) -> None:
        while not self._failure:
            with suppress(queue.Full):
                return self._queue.put(item, timeout=0.1)
        raise self._failure

    def _queued(self) -> Iterator[Encoded | None]:
        return (self._queue.get() for _ in range(self._queue.qsize()))

    def _run(self) -> None:
        try:
            asyncio.new_event_loop().run_until_complete(self._keep_sending())
        except Exception as error:
            self._failure = error

    async def _keep_sending(self) -> None:
        while True:
            try:
                async with self._publisher as publisher:
                    return await self._send_all(publisher)
            except _TooLarge:  # That leaves a gap in the producer's numbers, so it is replaced.
                self._refused.put(True)

    async def _send_all(self, publisher: Publisher) -> None:
        while True:
            for encoded in self._queued():
                if encoded is None:
                    return
                if len(encoded.value) < LARGE_BYTES:
                    await publisher.send_encoded(encoded)
                else:
                    await _send_alone(publisher, encoded)
                    self._refused.put(False)
            await asyncio.sleep(0 if self._queue.qsize() else 0.005)


async def _send_alone(publisher: Publisher, encoded: Encoded) -> None:
    await publisher.flush()
    try:
        await publisher.send_encoded(encoded)
        await publisher.flush()
    except BusError as error:
        raise _TooLarge if isinstance(error.__cause__, TOO_LARGE) else error from None
