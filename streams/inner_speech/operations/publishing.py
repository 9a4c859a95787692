"""A `Publisher` for code that is not asynchronous."""

import asyncio
import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from inner_speech.bus.admin import wait_for_broker
from inner_speech.bus.connection import Connection
from inner_speech.bus.publisher import Encoded, Publisher
from inner_speech.protocol import Event, Outcome

_QUEUED = 1024
_BROKER_SECONDS = 5


class BlockingPublisher:
    """Sends on a thread of its own, so records leave even while the caller waits for more.

    Use it with `with`. Leaving the block normally waits until Kafka has everything. Raises
    `BusError`, and `BadRecord` for a record that no worker would accept.
    """

    def __init__(self, connection: Connection, *, as_json: bool = False) -> None:
        self._connection = connection
        self._publisher = Publisher(connection, as_json=as_json)
        self._queue: queue.Queue[Encoded | None] = queue.Queue(_QUEUED)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        asyncio.run(wait_for_broker(self._connection, patience=_BROKER_SECONDS))
        self._thread.start()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self._put(None)
            self._thread.join()
            if self._failure:
                raise self._failure

    def send(self, record: Event | Outcome) -> None:
        """Waits only while the queue is full."""
        self._put(self._publisher.encode(record))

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
        async with self._publisher as publisher:
            while True:
                for encoded in self._queued():
                    if encoded is None:
                        return
                    await publisher.send_encoded(encoded)
                await asyncio.sleep(0 if self._queue.qsize() else 0.005)
