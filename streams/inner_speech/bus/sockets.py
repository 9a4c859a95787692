"""A mend of aiokafka 0.14.0's connections, beneath its public interface, for every client.

tests/faults/test_sockets.py fails if what it uses there moves.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from aiokafka.conn import AIOKafkaConnection, CloseReason


def mend_writes() -> None:
    """Makes a write to a socket that has just broken a `KafkaConnectionError`, under uvloop too.

    There it is a `RuntimeError`, which ends whichever of aiokafka's tasks meets it.
    """
    for name in "send", "_send_sasl_token":
        setattr(AIOKafkaConnection, name, _checked(getattr(AIOKafkaConnection, name)))


def _checked(send: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(send)
    def checked(connection: AIOKafkaConnection, *arguments: Any, **options: Any) -> Any:
        if connection._writer is not None and connection._writer.is_closing():
            connection.close(reason=CloseReason.CONNECTION_BROKEN)
        return send(connection, *arguments, **options)

    return checked
