"""Trying again after a failure that may pass, with pauses that grow."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import Final, TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=Exception)

_GROWTH: Final = 1.5
_RECOVERED_SECONDS: Final = 3


class Backoff:
    """Pauses in seconds. They start afresh once an attempt has lasted, as a connection does."""

    def __init__(self, first: float = 0.2, longest: float = 1) -> None:
        self._first, self._longest = first, longest
        self._next, self._ended = first, 0.0

    async def pause(self) -> None:
        if time.monotonic() - self._ended > _RECOVERED_SECONDS:
            self._next = self._first
        await asyncio.sleep(self._next)
        self._next, self._ended = min(_GROWTH * self._next, self._longest), time.monotonic()


async def retry(
    attempt: Callable[[], Awaitable[T]],
    passing: type[E] | tuple[type[E], ...],
    hear: Callable[[E], object] = lambda _: None,
    backoff: Backoff | None = None,
    patience: float = math.inf,
) -> T:
    """The first attempt's result that is none of `passing`.

    After `patience` seconds it raises such an error instead. `hear` may raise, to give up sooner.
    """
    backoff = backoff or Backoff()
    deadline = time.monotonic() + patience
    while True:
        try:
            return await attempt()
        except passing as error:
            if time.monotonic() >= deadline:
                raise
            hear(error)
        await backoff.pause()
