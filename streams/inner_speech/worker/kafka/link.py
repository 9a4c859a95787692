"""A short way to Kafka and back, over a connection that aiokafka 0.14.0 has opened and signed in.

A busy worker makes hundreds of requests a second. Through aiokafka's own `send`, each answer goes
by way of a stream and a second task, which together cost more than the request.

Invariants:
- These connections are ours alone, so every frame on one answers a request of `ask`.
- aiokafka still watches and closes them, and that fails the requests which wait.

tests/worker/test_link.py fails if what it uses there moves.
"""

import asyncio
import time
from io import BytesIO
from struct import Struct
from typing import Any, Final, Protocol, Self

from aiokafka import errors
from aiokafka.client import AIOKafkaClient
from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.protocol.types import TaggedFields

COUNT: Final = Struct(">i")
"""That of an array's entries, in the versions of a request that have no tagged fields."""
LENGTH: Final = Struct(">h")
"""That of a string, likewise."""

_GROUP: Final = "link"
_HEADER: Final = Struct(">ihhih")
_FRAME: Final = Struct(">ii")
_SIZE_BYTES: Final = 4

Versions = dict[int, tuple[int, int]]
"""The oldest and newest version that a broker knows of each request."""


class Request(Protocol):
    def prepare(self, versions: Versions, /) -> Any:
        """Something with the attributes and the `encode` of aiokafka's `RequestStruct`."""


async def ask(client: AIOKafkaClient, node: int, request: Request) -> Any:
    """As `client.send`, but that a timeout is a broken connection. Raises `KafkaError`."""
    connection = client._conns.get((node, _GROUP))
    if connection is None or not connection.connected():
        connection = await client._get_conn(node, group=_GROUP)
        if connection is None:
            raise errors.NodeNotReadyError(f"no connection to node {node}")
    if connection._writer is None or connection._writer.is_closing():
        connection.close(CloseReason.CONNECTION_BROKEN)
        raise errors.KafkaConnectionError(f"the connection to node {node} is closed")
    if "feed_data" not in vars(connection._reader):
        connection._reader.feed_data = _Frames(connection).feed

    prepared = request.prepare(connection._versions)
    number, name = connection._next_correlation_id(), connection._client_id.encode()
    body, tags = prepared.encode(), b"\0" if prepared.FLEXIBLE_VERSION else b""
    size = _HEADER.size - _SIZE_BYTES + len(name) + len(tags) + len(body)
    header = _HEADER.pack(size, prepared.API_KEY, prepared.API_VERSION, number, len(name))
    connection._writer.write(b"".join((header, name, tags, body)))

    loop = connection._loop
    answer: asyncio.Future[bytes] = loop.create_future()
    connection._requests.append((number, None, answer))
    timer = loop.call_later(
        connection._request_timeout, connection.close, CloseReason.CONNECTION_TIMEOUT
    )
    try:
        stream = BytesIO(await answer)
    finally:
        timer.cancel()
    stream.seek(_FRAME.size)
    if tags:
        TaggedFields.decode(stream)
    return prepared.RESPONSE_TYPE.decode(stream)


class _Frames:
    """Gives each whole frame to the request that has waited the longest."""

    def __init__(self, connection: AIOKafkaConnection) -> None:
        self._connection = connection
        self._parts: list[bytes] = []
        self._missing = 0

    def feed(self, data: bytes) -> None:
        if self._parts:
            self._parts.append(data)
            self._missing -= len(data)
            if self._missing > 0:
                return
            data, self._parts = b"".join(self._parts), []
        connection, needed = self._connection, _FRAME.size
        while len(data) >= _FRAME.size:
            size, number = _FRAME.unpack_from(data)
            waiting = connection._requests
            if size < _SIZE_BYTES or not waiting or waiting[0][0] != number:
                connection.close(CloseReason.OUT_OF_SYNC)
                return
            if len(data) < (end := _SIZE_BYTES + size):
                needed = end
                break
            if not (answer := waiting.popleft()[2]).done():
                answer.set_result(data[:end])
            connection._last_action, data = time.monotonic(), data[end:]
        if data:
            self._parts, self._missing = [data], needed - len(data)


class Repeated:
    """A request of one version, which is made again and again and mostly gets the same answer.

    It is encoded once, and an answer is decoded only if it differs. So do not change an answer.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self._versions: Versions | None = None
        self.RESPONSE_TYPE = self

    def prepare(self, versions: Versions) -> Self:
        if versions is not self._versions:
            prepared = self._request.prepare(versions)
            self.API_KEY, self.API_VERSION = prepared.API_KEY, prepared.API_VERSION
            self.FLEXIBLE_VERSION = prepared.FLEXIBLE_VERSION
            self._body: bytes = prepared.encode()
            self._decode = prepared.RESPONSE_TYPE.decode
            self._last: tuple[bytes | None, Any] = None, None
            self._versions = versions
        return self

    def encode(self) -> bytes:
        return self._body

    def decode(self, stream: BytesIO) -> Any:
        if (raw := stream.read()) != self._last[0]:
            self._last = raw, self._decode(BytesIO(raw))
        return self._last[1]
