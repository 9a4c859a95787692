"""Requests that wait. They are counted, and end early if the caller leaves or the gateway stops."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import TypeVar

from starlette.types import Receive

from inner_speech.gateway import metrics
from inner_speech.gateway.errors import Refusal

T = TypeVar("T")


class Waiter:
    def __init__(self) -> None:
        self.over = False
        """The caller has left or the gateway is stopping, so no cue may be spent on it."""
        self._limit: asyncio.Timeout | None = None

    def end(self) -> None:
        self.over = True
        if self._limit and not self._limit.expired():
            self._limit.reschedule(0)

    async def has_left(self) -> bool:
        return self.over

    async def until(self, work: Awaitable[T]) -> T | None:
        """The result of `work`, or None if the wait is ended first."""
        try:
            async with asyncio.timeout(0 if self.over else None) as self._limit:
                return await work
        except TimeoutError:
            return None
        finally:
            self._limit = None


class Waiters:
    def __init__(self, most: int) -> None:
        self._most = most
        self._waiting: set[Waiter] = set()
        self._stopping = False
        metrics.WAITERS.set_function(lambda: len(self._waiting))

    def require_room(self) -> None:
        if self._stopping:
            raise Refusal(503, "this gateway is stopping; try again")
        if len(self._waiting) >= self._most:
            raise Refusal(429, f"{self._most:,} requests are waiting already; try again")

    @asynccontextmanager
    async def admit(self, receive: Receive, *, waits: bool = True) -> AsyncIterator[Waiter]:
        """A place for a request that has no more use for its body. Raises `Refusal`."""
        if waits:
            self.require_room()
        waiter = Waiter()

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            waiter.end()

        watching = asyncio.create_task(watch())
        self._waiting.add(waiter)
        try:
            yield waiter
        finally:
            self._waiting.remove(waiter)
            watching.cancel()

    def stop(self) -> None:
        self._stopping = True
        for waiter in self._waiting:
            waiter.end()
