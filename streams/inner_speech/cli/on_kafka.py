"""How a command does one job on Kafka."""

from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Final, TypeVar

from inner_speech.cli.errors import CommandError

if TYPE_CHECKING:
    from inner_speech.bus import Connection

T = TypeVar("T")

BROKER_SECONDS: Final = 5


def run(broker: str, prefix: str, act: Callable[["Connection"], Coroutine[Any, Any, T]]) -> T:
    """Waits a little for the broker, then acts. Raises `CommandError`."""
    import asyncio

    from inner_speech.bus import BusError, Connection, wait_for_broker
    from inner_speech.bus.admin import admin_client
    from inner_speech.service import interrupts

    async def main() -> T:
        # A client that was fenced or cut off leaves futures behind, whose error we have dealt with.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        connection = Connection.load(broker=broker, prefix=prefix)
        await wait_for_broker(connection, patience=BROKER_SECONDS)
        async with admin_client(connection, lend=True):  # A new one costs two connections.
            return await act(connection)

    try:
        return interrupts.run(main())
    except BusError as error:
        raise CommandError(str(error)) from None
