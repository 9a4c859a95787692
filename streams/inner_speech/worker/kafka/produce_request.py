"""Kafka's produce request, versions 5 to 7, written and read a partition at a time.

aiokafka 0.14.0 would copy each batch several times, and spend several calls on each field.
tests/worker/test_internals.py holds this to aiokafka's own encoding.
"""

from collections.abc import Mapping
from io import BytesIO
from struct import Struct
from typing import Final, Self

from aiokafka import TopicPartition
from aiokafka.errors import IncompatibleBrokerVersion

from inner_speech.worker.kafka.link import COUNT, LENGTH, Versions

_REQUEST: Final = Struct(">hii")
_BATCH: Final = Struct(">ii")
_ANSWER: Final = Struct(">ih24x")
_ALL_REPLICAS: Final = -1
_OLDEST, _NEWEST = 5, 7


class _Response(dict[tuple[str, int], int]):
    """Each partition's error code."""

    throttle_time_ms: int

    @classmethod
    def decode(cls, stream: BytesIO) -> Self:
        read, codes = stream.read, cls()
        for _ in range(*COUNT.unpack(read(COUNT.size))):
            topic = read(*LENGTH.unpack(read(LENGTH.size))).decode()
            (count,) = COUNT.unpack(read(COUNT.size))
            for number, code in _ANSWER.iter_unpack(read(count * _ANSWER.size)):
                codes[topic, number] = code
        (codes.throttle_time_ms,) = COUNT.unpack(read(COUNT.size))
        return codes


class Produce:
    """One batch for each of some partitions, to be acknowledged by all replicas."""

    API_KEY: Final = 0
    FLEXIBLE_VERSION: Final = False
    RESPONSE_TYPE: Final = _Response

    def __init__(
        self, transactional_id: str, timeout_ms: int, batches: Mapping[TopicPartition, bytes]
    ) -> None:
        self._transactional_id = transactional_id
        self._timeout_ms = timeout_ms
        self._batches = batches

    def prepare(self, versions: Versions) -> Self:
        oldest, newest = versions.get(self.API_KEY, (0, 0))
        self.API_VERSION = min(newest, _NEWEST)
        if max(oldest, _OLDEST) > self.API_VERSION:
            raise IncompatibleBrokerVersion(f"the broker has no Produce v{_OLDEST} to v{_NEWEST}")
        return self

    def encode(self) -> bytes:
        topics: dict[str, list[bytes]] = {}
        for (topic, number), batch in self._batches.items():
            topics.setdefault(topic, []).extend((_BATCH.pack(number, len(batch)), batch))
        name = self._transactional_id.encode()
        parts = [LENGTH.pack(len(name)), name]
        parts.append(_REQUEST.pack(_ALL_REPLICAS, self._timeout_ms, len(topics)))
        for topic, batches in topics.items():
            name = topic.encode()
            parts += LENGTH.pack(len(name)), name, COUNT.pack(len(batches) // 2), *batches
        return b"".join(parts)
