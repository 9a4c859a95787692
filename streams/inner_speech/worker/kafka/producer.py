"""Kafka's transaction protocol, for a caller that takes one step at a time.

aiokafka's producer gathers records in the background, for callers that send them one by one. A
snapshot is whole before its commit begins, so each step here is just its request.

Invariants:
- A step that Kafka says may be tried again is repeated with the same bytes. A batch so keeps its
  sequence numbers, by which Kafka stores it once.
- A partition has one batch in flight, so its records keep their order.
- The caller bounds the time of each step. After any error, or a cancellation, it must `abandon`.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from typing import Any, Final, TypeVar, TypeVarTuple

from aiokafka import TopicPartition, errors
from aiokafka.client import CoordinationType
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import (
    AddOffsetsToTxnRequest,
    AddPartitionsToTxnRequest,
    EndTxnRequest,
    InitProducerIdRequest,
    TxnOffsetCommitRequest,
)

from inner_speech.backoff import Backoff
from inner_speech.bus import Connection
from inner_speech.bus.clients import apart
from inner_speech.bus.errors import DENIALS, Unanswered, error_for
from inner_speech.bus.internals import fit_requests
from inner_speech.worker.kafka import leaders
from inner_speech.worker.kafka.quotas import ask
from inner_speech.worker.kafka.record_batches import SEQUENCES, Sendable, filled

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_BATCH_BYTES: Final = 900 * 1024
_FIRST_PAUSE_SECONDS: Final = 0.003
"""About as long as the markers of the transaction before take, which is the usual reason."""
_LONGEST_PAUSE_SECONDS: Final = 0.1
_ALL_REPLICAS: Final = -1
_BUSY: Final = (errors.ConcurrentTransactions, errors.NotEnoughReplicasError, Unanswered)
"""These come from the right broker."""
_STORED: Final = (errors.NoError.errno, errors.DuplicateSequenceNumber.errno)
_UNATTEMPTED: Final = errors.OperationNotAttempted.errno
"""Kafka tries no partition if it refuses one, and only that one has the cause."""


class Producer:
    def __init__(
        self,
        connection: Connection,
        transactional_id: str,
        *,
        transaction_seconds: float,
        request_seconds: float,
        size_limits: Iterable[int] = (),
    ) -> None:
        self.client = leaders.new_client(connection.client_options("worker"), request_seconds)
        fit_requests(self.client, large=0)  # A refusal drops nothing here, and names its cause.
        self.id = self.epoch = -1
        self._name = transactional_id
        # A request's limit holds for every topic. Compression can add a little to a batch.
        self._room = min([_BATCH_BYTES, *(limit * 7 // 8 for limit in size_limits)])
        self._transaction_ms = int(transaction_seconds * 1000)
        self._request_ms = int(request_seconds * 1000)
        self._coordinators: dict[CoordinationType, int] = {}
        self._sent: Counter[TopicPartition] = Counter()

    async def start(self) -> None:
        """Fences every earlier producer of its transactional id, and ends their transaction."""
        await leaders.bootstrap(self.client)
        request = InitProducerIdRequest(self._name, self._transaction_ms)
        answer = await self._coordinate(request)
        self.id, self.epoch = answer.producer_id, answer.producer_epoch

    async def abandon(self) -> None:
        """Without waiting long for a broker that is gone."""
        await apart(self.client.close())

    async def add(self, places: Iterable[TopicPartition]) -> None:
        """Begins a transaction, of which Kafka hears only with its partitions."""
        topics = leaders.by_topic(places)
        await self._coordinate(AddPartitionsToTxnRequest(self._name, self.id, self.epoch, topics))

    def last_sequence(self, where: TopicPartition, more: int) -> int:
        """The number that the partition's last record will have, once it has that many more."""
        return (self._sent[where] + more - 1) % SEQUENCES

    async def send(self, records: Mapping[TopicPartition, Iterable[Sendable]]) -> None:
        """To partitions that were added. Returns once all replicas have every record."""
        queues = {where: self._batches(where, each) for where, each in records.items()}
        while due := {where: b for where, queue in queues.items() if (b := next(queue, None))}:
            await self.persist(self._write, due)

    async def send_offsets(self, group: str, offsets: Mapping[TopicPartition, int]) -> None:
        await self._coordinate(
            AddOffsetsToTxnRequest(self._name, self.id, self.epoch, group), group
        )
        topics = defaultdict(list)
        for (topic, number), offset in offsets.items():
            topics[topic].append((number, offset, ""))
        request = TxnOffsetCommitRequest(self._name, group, self.id, self.epoch, [*topics.items()])
        await self._coordinate(request, group, CoordinationType.GROUP)

    async def end(self, *, commit: bool) -> None:
        await self._coordinate(EndTxnRequest(self._name, self.id, self.epoch, commit))

    async def log_offset(self, where: TopicPartition, which: int) -> int:
        return await self.persist(leaders.log_offset, self.client, where, which)

    async def persist(self, attempt: Callable[[*Ts], Awaitable[T]], *arguments: *Ts) -> T:
        """Tries again, as when a leader or a coordinator changes, until the caller's time is up."""
        backoff = Backoff(_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        while True:
            try:
                return await attempt(*arguments)
            except errors.KafkaError as error:
                busy = isinstance(error, _BUSY)
                if not (busy or error.retriable):
                    raise
            await backoff.pause()
            if not busy:
                self._coordinators.clear()
                await self.client.force_metadata_update()

    def _batches(self, where: TopicPartition, records: Iterable[Sendable]) -> Iterator[bytes]:
        for batch, count in filled(records, self.id, self.epoch, self._sent[where], self._room):
            self._sent[where] += count
            yield batch

    async def _write(self, due: dict[TopicPartition, bytes]) -> None:
        """Takes out of `due` each batch that Kafka has stored."""
        led: defaultdict[int, dict[TopicPartition, bytes]] = defaultdict(dict)
        for where, batch in due.items():
            led[leaders.known_leader(self.client, where)][where] = batch
        writes = [self._write_to(node, batches, due) for node, batches in led.items()]
        if len(writes) == 1:  # A task of its own would cost two more passes of the event loop.
            await writes[0]
            return
        # All must have ended before any is repeated.
        for failure in await asyncio.gather(*writes, return_exceptions=True):
            if failure:
                raise failure

    async def _write_to(
        self, node: int, batches: dict[TopicPartition, bytes], due: dict[TopicPartition, bytes]
    ) -> None:
        topics = [
            (topic, [(number, batches[topic, number]) for number in numbers])
            for topic, numbers in leaders.by_topic(batches)
        ]
        request = ProduceRequest(self._name, _ALL_REPLICAS, self._request_ms, topics)
        answer = await ask(self.client, node, request)
        codes = {(topic, n): code for topic, each in answer.topics for n, code, *_ in each}
        for where in batches:
            if codes.get(where) in _STORED:
                del due[where]
        for where in filter(due.__contains__, batches):  # The rest may only wait for the first.
            if error_for(codes.get(where, 0)) is errors.MessageSizeTooLargeError:
                raise errors.MessageSizeTooLargeError(where.topic, len(batches[where]))
            raise self._error(codes[where], where.topic) if where in codes else Unanswered()

    async def _coordinate(
        self, request: object, group: str = "", kind: int = CoordinationType.TRANSACTION
    ) -> Any:
        """The coordinator's answer, which has no error in it."""

        async def attempt() -> Any:
            if (node := self._coordinators.get(kind)) is None:
                node = self._coordinators[kind] = await self._find_coordinator(kind, group)
            answer = await ask(self.client, node, request)
            if not hasattr(answer, "errors"):
                if answer.error_code:
                    raise self._error(answer.error_code, group=group)
                return answer
            failed = [(code, topic) for topic, each in answer.errors for _, code in each if code]
            for code, topic in sorted(failed, key=lambda each: each[0] == _UNATTEMPTED):
                raise self._error(code, topic, group)
            return answer

        return await self.persist(attempt)

    async def _find_coordinator(self, kind: int, group: str) -> int:
        key = group if kind == CoordinationType.GROUP else self._name
        try:
            node: int = await self.client.coordinator_lookup(kind, key)
        except DENIALS as error:
            raise type(error)(key) from None
        return node

    def _error(self, code: int, topic: str = "", group: str = "") -> Exception:
        """A denial names what was denied."""
        kind: type[Exception] = error_for(code)
        if kind is errors.InvalidProducerEpoch:
            kind = errors.ProducerFenced
        named = {
            errors.TopicAuthorizationFailedError: topic,
            errors.GroupAuthorizationFailedError: group,
            errors.TransactionalIdAuthorizationFailed: self._name,
        }
        return kind(named[kind]) if kind in named else kind()
