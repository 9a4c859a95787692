"""The gateway's producer, which is replaced whenever Kafka goes away.

Invariants:
- `send` returns only when Kafka has acknowledged every record.
- When it gives up, the producer is dropped with all that it has queued. So memory stays bounded,
  and nothing of a refused request turns up long after its caller has sent it again.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from inner_speech.backoff import retry
from inner_speech.bus import BrokerAway, BusError, Connection, Publisher, wait_for_broker
from inner_speech.bus.errors import TOO_LARGE, explained
from inner_speech.gateway import metrics
from inner_speech.gateway.batches import Ready
from inner_speech.gateway.errors import Refusal, RefusedRecord
from inner_speech.protocol import Event, Outcome
from inner_speech.service.clock import KafkaClock
from inner_speech.service.logs import log, log_sparingly

_PROBE_SECONDS: Final = 2


class Link:
    def __init__(self, connection: Connection, ack_seconds: float, clock: KafkaClock) -> None:
        self._connection = connection
        self._clock = clock
        self._ack_seconds = ack_seconds
        self._encoder = Publisher(connection)
        self._publisher: Publisher | None = None
        self._sending: set[asyncio.Timeout] = set()
        self._doubted = asyncio.Event()
        self.tried = asyncio.Event()
        """Set once the first attempt to connect has ended, either way."""
        metrics.CONNECTED.set_function(lambda: self.is_up)

    @property
    def is_up(self) -> bool:
        return self._publisher is not None

    def require(self) -> Publisher:
        if self._publisher is None:
            raise Refusal(503, "the gateway cannot reach Kafka; nothing was taken, so try again")
        return self._publisher

    def encode(self, record: Event | Outcome) -> bytes:
        """Any thread may call this. Raises `BadRecord`."""
        return self._encoder.encode(record).value

    async def send(
        self,
        records: Sequence[tuple[Ready, bytes | None]],
        headers: tuple[tuple[str, bytes], ...] = (),
    ) -> None:
        """Sends each record, with the token of its receipt if it asks for one. Raises `Refusal`."""
        publisher, began = self.require(), time.monotonic()
        limit, stored_count = asyncio.timeout(self._ack_seconds), 0
        try:
            with explained(self._connection.broker):
                async with limit:
                    self._sending.add(limit)
                    acks = [
                        await publisher.send_encoded(
                            publisher.addressed(*ready)._replace(headers=headers), receipt=token
                        )
                        for ready, token in records
                    ]
                    for ack in acks:
                        stored = await ack
                        self._clock.acknowledged(stored.timestamp, stored.timestamp_type)
                        stored_count += 1
        except BusError as error:
            if not isinstance(error, BrokerAway):
                log_sparingly("Kafka refused a record", cause=str(error))
            if publisher is self._publisher:
                self._doubted.set()
            if isinstance(error.__cause__, TOO_LARGE):
                raise _too_large(stored_count) from None
            raise Refusal(
                503,
                "Kafka did not acknowledge the records, and may have some of them; "
                "send them again, which is harmless for events that have an event_id",
            ) from None
        finally:
            self._sending.discard(limit)
        metrics.ACKS.observe(time.monotonic() - began)

    async def run(self) -> None:
        """Keeps a producer for as long as it is not cancelled."""
        await retry(self._connect, Exception, self._note_failure)

    async def _connect(self) -> None:
        publisher = Publisher(self._connection, patience=self._ack_seconds)
        publisher.framers = self._encoder.framers  # Only the first connection needs the registry.
        async with publisher:
            await self._serve(publisher)

    def _note_failure(self, error: Exception) -> None:
        cause = str(error) if isinstance(error, BusError) else repr(error)
        log_sparingly("cannot send to Kafka; answering 503 until it is back", cause=cause)
        self.tried.set()

    async def _serve(self, publisher: Publisher) -> None:
        """Only ends by raising, so that the producer is not flushed."""
        log.info("connected to Kafka", broker=self._connection.broker)
        self._doubted.clear()
        self._publisher = publisher
        self.tried.set()
        try:
            while not self._doubted.is_set():
                await wait_for_broker(self._connection, patience=0)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PROBE_SECONDS):
                        await self._doubted.wait()
            raise BusError("Kafka did not acknowledge a request's records")
        finally:
            self._publisher = None
            for limit in self._sending:
                if not limit.expired():
                    limit.reschedule(0)


def _too_large(index: int) -> Refusal:
    """A 503 would have its sender try that record for ever, with all later ones behind it."""
    metrics.REFUSED.labels("too-large").inc()
    named = RefusedRecord(index=index, cause="too-large", reason="it passes a limit of Kafka's")
    message = (
        f"record {index} is too large for Kafka, which may have some of the others; "
        "send those again, which is harmless for events that have an event_id"
    )
    return Refusal(413, message, [named])
