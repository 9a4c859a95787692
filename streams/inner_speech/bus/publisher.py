"""A plain producer of events and outcomes."""

import asyncio
from contextlib import AsyncExitStack
from typing import Final, NamedTuple, Self

from aiokafka.structs import RecordMetadata

from inner_speech import wire
from inner_speech.bus.admin import ensure_topics
from inner_speech.bus.clients import producer_for
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import explained
from inner_speech.bus.partitioning import key_of
from inner_speech.bus.records.receipts import RECEIPT_HEADER
from inner_speech.bus.registry import Registry
from inner_speech.bus.topics import Topic
from inner_speech.protocol import BadRecord, BaseOutcome, Event, Outcome, limits
from inner_speech.wire.confluent import Translation

_TOPICS: Final = (Topic.EVENTS, Topic.OUTCOMES)


class Encoded(NamedTuple):
    topic: Topic
    key: bytes
    value: bytes
    headers: tuple[tuple[str, bytes], ...] = ()


class Publisher:
    """Sends each record to its topic and its task's partition, in order and without repeats.

    Use it with `async with`. Leaving the block normally waits until Kafka has everything.
    Raises `BusError`; after `patience` seconds without an answer, `BrokerAway`.
    """

    def __init__(
        self,
        connection: Connection,
        *,
        as_json: bool = False,
        linger_ms: int = 2,
        patience: float = 30,
    ) -> None:
        self._connection = connection
        self._encode = wire.to_json if as_json else wire.to_avro
        self._options = {"linger_ms": linger_ms, "request_timeout_ms": int(patience * 1000)}
        self._patience = patience
        self._failure: BaseException | None = None
        self._registry = None if as_json else Registry.of(connection)
        self.framers: dict[Topic, Translation] = {}

    async def __aenter__(self) -> Self:
        await ensure_topics(self._connection, _TOPICS)
        if self._registry and not self.framers:
            self.framers |= {topic: await self._registry.framer(topic) for topic in _TOPICS}
        self._started = AsyncExitStack()
        self._producer = await self._started.enter_async_context(
            producer_for(self._connection, "publisher", self._patience, **self._options)
        )
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        async with self._started:
            if error_type is None:
                await self.flush()

    async def send(
        self, record: Event | Outcome, *, receipt: bytes | None = None
    ) -> "asyncio.Future[RecordMetadata]":
        """Queues the record, waiting only if the queue is full. The future is Kafka's answer.

        `receipt` is a token that the worker's receipt for this event will carry. Raises
        `BadRecord` for a record that no worker would accept.
        """
        return await self.send_encoded(self.encode(record), receipt=receipt)

    def encode(self, record: Event | Outcome) -> Encoded:
        """The first half of `send`, which any thread may call."""
        value = self._encode(record)
        if len(value) > limits.RECORD_BYTES:
            raise BadRecord(
                "too-large",
                f"the record has {len(value):,} bytes, and the limit is {limits.RECORD_BYTES:,}",
            )
        return self.addressed(record, value)

    def addressed(self, record: Event | Outcome, value: bytes) -> Encoded:
        topic = Topic.OUTCOMES if isinstance(record, BaseOutcome) else Topic.EVENTS
        return Encoded(topic, key_of(record.task_id), value)

    async def send_encoded(
        self, encoded: Encoded, *, receipt: bytes | None = None
    ) -> "asyncio.Future[RecordMetadata]":
        headers = [*encoded.headers]
        if receipt is not None:
            headers.append((RECEIPT_HEADER, receipt))
        if self.framers:
            encoded = encoded._replace(value=self.framers[encoded.topic](encoded.value))
        with explained(self._connection.broker):
            sent: asyncio.Future[RecordMetadata] = await self._producer.send(
                self._connection.name(encoded.topic), encoded.value, encoded.key, headers=headers
            )
        sent.add_done_callback(self._note_failure)
        return sent

    async def flush(self) -> None:
        """Waits until Kafka has all that was sent, and raises if it refused any of it."""
        with explained(self._connection.broker):
            async with asyncio.timeout(self._patience):
                await self._producer.flush()
            await asyncio.sleep(0)  # Lets the last futures' callbacks run.
            failure, self._failure = self._failure, None
            if failure:
                raise failure

    def _note_failure(self, sent: "asyncio.Future[RecordMetadata]") -> None:
        if not sent.cancelled():
            self._failure = sent.exception() or self._failure
