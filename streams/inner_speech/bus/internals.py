"""Every use of a private member of aiokafka 0.14.0.

tests/faults/test_sockets.py, tests/worker/test_internals.py or a test in tests/bus fails if one of
them moves.
"""

import logging
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from functools import wraps
from typing import Any, Final

from aiokafka import AIOKafkaConsumer, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.client import AIOKafkaClient, ConnectionGroup
from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.consumer import fetcher
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.produce import ProduceRequest, ProduceResponse_v2
from aiokafka.record.default_records import DefaultRecord, _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

_BATCH_START: Final = struct.Struct(">qi")
LARGE_BYTES: Final = 56 * 1024
"""A request with less than this fits a limit of 64 KiB, the lowest that we keep to."""
_HANG_UPS: Final = 5
_TOO_LARGE: Final = (errors.MessageSizeTooLargeError.errno, -1, -1)
_LATER: Final = (errors.RequestTimedOutError.errno, -1, -1)
_log: Final = logging.getLogger(__name__)


async def refresh(admin: AIOKafkaAdminClient) -> None:
    """Or it would go on asking a broker that has left since it started."""
    await admin._client.force_metadata_update()


async def send(admin: AIOKafkaAdminClient, request: object, node: int | None) -> Any:
    """To that broker, which may have joined since the client started, or else to any."""
    if node is not None and admin._client.cluster.broker_metadata(node) is None:
        await refresh(admin)
    return await admin._send_request(request, node)


def advertised_to(admin: AIOKafkaAdminClient) -> list[str]:
    """The addresses that the brokers give for themselves, which a started client goes by."""
    return [f"{node.host}:{node.port}" for node in admin._client.cluster.brokers()]


async def await_topic(client: AIOKafkaClient, topic: str) -> None:
    """Raises `KafkaError` if it is missing, or not ours to see."""
    await client._wait_on_metadata(topic)


async def poll(consumer: AIOKafkaConsumer) -> bool:
    """Fetches nothing, but shows that the member lives, and raises the group's errors.

    Returns whether the coordinator is within reach.
    """
    consumer._coordinator.check_errors()
    with consumer._subscription.fetch_context():
        return consumer._coordinator.coordinator_id is not None


async def is_current(consumer: AIOKafkaConsumer) -> bool:
    """Whether the coordinator confirms, now, that the member's assignment is the latest."""
    member = consumer._coordinator
    if member.coordinator_id is None or member.need_rejoin(member._subscription.subscription):
        return False
    beat = HeartbeatRequest(member.group_id, member.generation, member.member_id)
    try:
        answer = await consumer._client.send(
            member.coordinator_id, beat, group=ConnectionGroup.COORDINATION
        )
    except errors.KafkaError:
        return False
    return not answer.error_code


class _Lenient(bytearray):
    """A buffer whose slices decode whatever they hold."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _Lenient(item) if isinstance(index, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "backslashreplace") -> str:
        return super().decode(encoding, errors)


def records_in(batch: Any, raw: bytes) -> list[DefaultRecord]:
    """Kafka stores a header's name unchecked, and aiokafka gives up on one that is not UTF-8."""
    with suppress(UnicodeDecodeError):
        return list(batch)
    lenient = iter(_DefaultRecordBatchPy(raw))
    lenient._buffer = _Lenient(lenient._buffer)
    return [
        DefaultRecord(r.offset, r.timestamp, r.timestamp_type, r.key, r.value, r.headers)
        for r in lenient
    ]


def whole_batches(data: bytes) -> Iterator[bytes]:
    start = 0
    while start + _BATCH_START.size <= len(data):
        stop = start + _BATCH_START.size + _BATCH_START.unpack_from(data, start)[1]
        if stop > len(data):
            return
        yield data[start:stop]
        start = stop


class _Batch:
    def __init__(self, own: Any, raw: bytes) -> None:
        self._own, self._raw = own, raw

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def __iter__(self) -> Iterator[DefaultRecord]:
        return iter(records_in(self._own, self._raw))


class _Fetched:
    """Stands for a consumer's `MemoryRecords`, whose batches do not keep their bytes."""

    def __init__(self, raw: bytes) -> None:
        self._own, self._raw = MemoryRecords(raw), whole_batches(raw)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def next_batch(self) -> Any:
        batch, raw = self._own.next_batch(), next(self._raw)
        return batch if batch.is_control_batch else _Batch(batch, raw)


def fit_requests(client: AIOKafkaClient, large: int = LARGE_BYTES) -> None:
    """Past its limit on a request a broker just hangs up, and a producer would retry for ever.

    So a `large` one that is hung up on is cut down, and what it leaves out is to be tried later.
    A lone batch that is hung up on each time is answered as too large for its topic. An outage is
    never taken for that, since a new connection fails before it can carry the request.
    """
    send = client.send

    async def send_what_fits(node: int, request: Any, **options: Any) -> Any:
        if not isinstance(request, ProduceRequest):
            return await send(node, request, **options)
        part, hang_ups = copy(request), 0
        while hang_ups < _HANG_UPS:
            try:
                answer = await send(node, part, **options)
                break
            except errors.KafkaConnectionError:
                sizes = [len(batch) for _, batches in part._topics for _, batch in batches]
                if sum(sizes) < large:
                    raise
                hang_ups += len(sizes) == 1
                topic, batches = part._topics[0]
                part._topics = [(topic, batches[: (len(sizes) + 1) // 2])]
        else:
            _log.warning("Kafka hangs up on %d bytes; raise socket.request.max.bytes", sizes[0])
            answer = ProduceResponse_v2([(topic, [(batches[0][0], *_TOO_LARGE)])], 0)
        said = {(t, n): rest[:3] for t, each in answer.topics for n, *rest in each}
        topics = [
            (t, [(n, *said.get((t, n), _LATER)) for n, _ in each]) for t, each in request._topics
        ]
        return ProduceResponse_v2(topics, answer.throttle_time_ms)

    client.send = send_what_fits


def mend() -> None:
    fetcher.MemoryRecords = _Fetched
    # Under uvloop a write to a broken socket is a `RuntimeError`, which would end aiokafka's task.
    for name in "send", "_send_sasl_token":
        setattr(AIOKafkaConnection, name, _checked(getattr(AIOKafkaConnection, name)))


def _checked(write: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(write)
    def checked(connection: AIOKafkaConnection, *arguments: Any, **options: Any) -> Any:
        if connection._writer is not None and connection._writer.is_closing():
            connection.close(reason=CloseReason.CONNECTION_BROKEN)
        return write(connection, *arguments, **options)

    return checked
