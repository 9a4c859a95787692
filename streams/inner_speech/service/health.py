"""Whether a service lives, and whether it is ready, as its own event loop last said.

Invariants:
- Only the event loop writes a pulse, and only another thread or process judges it. So a stuck loop
  is noticed, and nothing that the loop waits for, such as Kafka, can make it look stuck.
- Readiness asks nothing of other members, of how many partitions this one has, or of its lag.
"""

import asyncio
import ctypes
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Final

from inner_speech.bus import BusError, Connection
from inner_speech.bus.admin import admin_client

_BEAT_SECONDS: Final = 0.25
_LOADING_SECONDS: Final = 60
"""Allowed beyond the usual for the first beat, as many processes may be importing at once."""
_ASK_SECONDS: Final = 2
_ANSWER_SECONDS: Final = 5
_REASON_BYTES: Final = 512


class Pulse(ctypes.Structure):
    """A plain structure, so that it can lie in memory that a supervisor shares."""

    _fields_ = (("_at", ctypes.c_double), ("_reason", ctypes.c_char * _REASON_BYTES))
    _at: float
    _reason: bytes

    def expect(self, reason: str = "starting") -> None:
        """A process is about to start, and cannot beat yet."""
        self.beat(reason, time.monotonic() + _LOADING_SECONDS)

    def beat(self, why_not_ready: str | None, now: float) -> None:
        self._at = now
        reason = (why_not_ready or "").encode(errors="replace")[: _REASON_BYTES - 1]
        if reason != self._reason:
            self._reason = reason

    def why_not_live(self, stuck_seconds: float, now: float) -> str | None:
        silent = now - self._at
        return (
            f"the event loop has been stuck for {silent:.0f} s" if silent > stuck_seconds else None
        )

    def why_not_ready(self, stuck_seconds: float, now: float) -> str | None:
        return self.why_not_live(stuck_seconds, now) or self._reason.decode(errors="ignore") or None


class _Lookout:
    """A member keeps its partitions while Kafka is away, so only asking Kafka tells."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.problem: str | None = f"connecting to Kafka at {connection.broker}"

    async def run(self) -> None:
        while True:
            try:
                async with admin_client(self._connection) as admin:
                    while True:
                        async with asyncio.timeout(_ANSWER_SECONDS):
                            await admin.describe_topics([])
                        self.problem = None
                        await asyncio.sleep(_ASK_SECONDS)
            except Exception as error:
                # One broker of several may have gone, so a first failure only means: connect anew.
                if self.problem or not await self._answers():
                    cause = error if isinstance(error, BusError) else type(error).__name__
                    self.problem = f"cannot reach Kafka: {cause}"
            await asyncio.sleep(_ASK_SECONDS / 2)

    async def _answers(self) -> bool:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS), admin_client(self._connection):
                return True
        except Exception:
            return False


@asynccontextmanager
async def beating(
    pulse: Pulse | None, connection: Connection, why_not_ready: Callable[[], str | None]
) -> AsyncIterator[None]:
    """Keeps the pulse going during the block. With none, it does nothing."""
    if pulse is None:
        yield
        return
    lookout = _Lookout(connection)

    async def beat() -> None:
        while True:
            pulse.beat(lookout.problem or why_not_ready(), time.monotonic())
            await asyncio.sleep(_BEAT_SECONDS)

    tasks = [asyncio.create_task(work) for work in (beat(), lookout.run())]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        pulse.beat("stopping", time.monotonic())
        await asyncio.wait(tasks, timeout=1)
