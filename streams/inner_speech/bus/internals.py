"""All that the bus needs from beneath aiokafka 0.14.0's public interface.

tests/faults/test_sockets.py and tests/bus/test_kafka.py fail if what it uses there moves.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import AIOKafkaConnection, CloseReason


async def send(admin: AIOKafkaAdminClient, request: object, node: int | None) -> Any:
    """To that broker, which may have joined since the client started, or else to any."""
    if node is not None and admin._client.cluster.broker_metadata(node) is None:
        await admin._client.force_metadata_update()
    return await admin._send_request(request, node)


def advertised_to(admin: AIOKafkaAdminClient) -> list[str]:
    """The addresses that the brokers give for themselves, which a started client goes by."""
    return [f"{node.host}:{node.port}" for node in admin._client.cluster.brokers()]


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
