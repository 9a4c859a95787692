"""Keeping to a broker's quotas.

Over a quota, Kafka answers at once, names a time, and reads nothing from that connection until the
time is up. It has then stored what was produced, but it leaves every partition out of a fetch.

Invariants:
- That time is waited out here, so no request times out behind it.
- It counts against no `QuotaTimeout`, or the work would be dropped and then charged for again.
"""

import asyncio
from contextvars import ContextVar
from typing import Any, Final, Self

from aiokafka.client import AIOKafkaClient

from inner_speech.bus.requests import throttle_of
from inner_speech.service.logs import log_sparingly

_LEAST_BYTES: Final = 16 * 1024
_OURS: Final = "requests"
"""A connection apart from the one for metadata, which would wait behind a fetch."""
_patience: Final[ContextVar["QuotaTimeout | None"]] = ContextVar("patience", default=None)


class QuotaTimeout:
    """As `asyncio.timeout`, with a clock that stands still while a quota holds us back."""

    def __init__(self, seconds: float) -> None:
        self.throttled = 0.0
        self._seconds = seconds

    async def __aenter__(self) -> Self:
        self._timeout = await asyncio.timeout(self._seconds).__aenter__()
        self._outer = _patience.set(self)
        return self

    async def __aexit__(self, *error: Any) -> None:
        _patience.reset(self._outer)
        await self._timeout.__aexit__(*error)

    def extend(self, seconds: float) -> None:
        self.throttled += seconds
        if (when := self._timeout.when()) and not self._timeout.expired():
            self._timeout.reschedule(when + seconds)


class Ration:
    """How much to fetch at once. Kafka gives none of a fetch that the quota has no room for."""

    def __init__(self, most: int) -> None:
        self.size = self._most = most

    def adjust(self, served: bool) -> None:
        size = self.size
        self.size = min(2 * size, self._most) if served else max(size // 2, _LEAST_BYTES)


async def ask(client: AIOKafkaClient, node: int, request: object) -> Any:
    """The answer, once the broker will hear another request. Raises `KafkaError`."""
    answer = await client.send(node, request, group=_OURS)
    if seconds := throttle_of(answer):
        log_sparingly("a quota of Kafka's holds us back", node=node, seconds=seconds)
        if patience := _patience.get():
            patience.extend(seconds)
        await asyncio.sleep(seconds)
    return answer
