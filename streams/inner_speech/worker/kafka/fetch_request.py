"""Kafka's fetch request, version 11, written and read a partition at a time.

aiokafka 0.14.0 spends several calls on each field. A worker asks for every partition of every
input up to a hundred times a second, and most answers are empty.
tests/worker/test_internals.py holds this to aiokafka's own encoding.
"""

from io import BytesIO
from struct import Struct
from typing import Any, Final, NamedTuple

from aiokafka.protocol.fetch import FetchRequest, FetchRequest_v11

from inner_speech.worker.kafka.link import COUNT, LENGTH, Versions

_REQUEST: Final = Struct(">iiiibiii")
_WANTED: Final = Struct(">iiqqi")
_RESPONSE: Final = Struct(">ihii")
_ANSWER: Final = Struct(">ihqqqi")
_ABORTED: Final = Struct(">qq")
_REPLICA_AND_SIZE: Final = Struct(">ii")
_NONE: Final = -1
_NOTHING_FORGOTTEN_NO_RACK: Final = bytes(6)


class _Response(NamedTuple):
    throttle_time_ms: int
    error_code: int
    topics: list[tuple[str, list[tuple[Any, ...]]]]

    @classmethod
    def decode(cls, stream: BytesIO) -> "_Response":
        read, topics = stream.read, []
        throttle, failure, _, topic_count = _RESPONSE.unpack(read(_RESPONSE.size))
        for _ in range(topic_count):
            topic, answers = read(*LENGTH.unpack(read(LENGTH.size))).decode(), []
            for _ in range(*COUNT.unpack(read(COUNT.size))):
                number, code, end, readable, start, count = _ANSWER.unpack(read(_ANSWER.size))
                aborted = [*_ABORTED.iter_unpack(read(count * _ABORTED.size))] if count > 0 else ()
                replica, size = _REPLICA_AND_SIZE.unpack(read(_REPLICA_AND_SIZE.size))
                data = read(size) if size > 0 else b""
                answers.append((number, code, end, readable, start, aborted, replica, data))
            topics.append((topic, answers))
        return cls(throttle, failure, topics)


class _Request(FetchRequest_v11):  # type: ignore[misc]
    RESPONSE_TYPE = _Response

    def __init__(self, encoded: bytes) -> None:
        self._encoded = encoded

    def encode(self) -> bytes:
        return self._encoded


class Fetch(NamedTuple):
    """Takes the place of aiokafka's `FetchRequest`, which it falls back on before Kafka 2.3."""

    wait_ms: int
    least_bytes: int
    most_bytes: int
    isolation: int
    topics: list[tuple[str, list[tuple[int, int, int]]]]
    """Under each topic's name: the partition, its offset, and the most bytes to take from it."""

    def prepare(self, versions: Versions) -> Any:
        oldest, newest = versions.get(_Request.API_KEY, (0, 0))
        if not oldest <= _Request.API_VERSION <= newest:
            return FetchRequest(*self).prepare(versions)
        # From no replica, and in no session.
        parts = [_REQUEST.pack(_NONE, *self[:4], 0, _NONE, len(self.topics))]
        for topic, wanted in self.topics:
            name = topic.encode()
            parts += LENGTH.pack(len(name)), name, COUNT.pack(len(wanted))
            parts += [_WANTED.pack(number, _NONE, at, _NONE, size) for number, at, size in wanted]
        return _Request(b"".join(parts) + _NOTHING_FORGOTTEN_NO_RACK)
