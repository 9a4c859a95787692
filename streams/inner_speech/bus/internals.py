"""Every use of a private member of aiokafka 0.14.0.

tests/faults/test_sockets.py, tests/bus/test_kafka.py and tests/worker/test_internals.py fail if
one of them moves.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.client import AIOKafkaClient, ConnectionGroup
from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.errors import KafkaError
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.record.default_records import DefaultRecord, _DefaultRecordBatchPy


async def send(admin: AIOKafkaAdminClient, request: object, node: int | None) -> Any:
    """To that broker, which may have joined since the client started, or else to any."""
    if node is not None and admin._client.cluster.broker_metadata(node) is None:
        await admin._client.force_metadata_update()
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
    except KafkaError:
        return False
    return not answer.error_code


class _Lenient(bytearray):
    """A buffer whose slices decode whatever they hold."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _Lenient(item) if isinstance(index, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "backslashreplace") -> str:
        return super().decode(encoding, errors)


def with_mended_header_names(raw: bytes) -> list[DefaultRecord]:
    """Kafka stores a header's name unchecked, and aiokafka gives up on one that is not UTF-8."""
    batch = iter(_DefaultRecordBatchPy(raw))
    batch._buffer = _Lenient(batch._buffer)
    return [
        DefaultRecord(r.offset, r.timestamp, r.timestamp_type, r.key, r.value, r.headers)
        for r in batch
    ]


def mend_writes() -> None:
    """Makes a write to a socket that has just broken a `KafkaConnectionError`, under uvloop too.

    There it is a `RuntimeError`, which ends whichever of aiokafka's tasks meets it.
    """
    for name in "send", "_send_sasl_token":
        setattr(AIOKafkaConnection, name, _checked(getattr(AIOKafkaConnection, name)))


def _checked(write: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(write)
    def checked(connection: AIOKafkaConnection, *arguments: Any, **options: Any) -> Any:
        if connection._writer is not None and connection._writer.is_closing():
            connection.close(reason=CloseReason.CONNECTION_BROKEN)
        return write(connection, *arguments, **options)

    return checked
