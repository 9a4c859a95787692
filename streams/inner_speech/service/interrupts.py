"""Ctrl-C during asynchronous work."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Coroutine
from contextlib import closing
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    """In place of `asyncio.run`, for work that has no signal handlers of its own."""
    untouched = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not (untouched and threading.current_thread() is threading.main_thread()):
        return asyncio.run(work)  # It too leaves Ctrl-C alone then.
    with closing(work):  # Or Python warns of it, if Ctrl-C comes before it starts.
        return asyncio.run(_between_steps(work))


async def _between_steps(work: Awaitable[T]) -> T:
    """Has the loop act on the first Ctrl-C. A second one raises at once.

    `asyncio.Runner` cancels from its signal handler, so between any two lines. Code that has just
    found its future pending then fails to set it, and the loop prints that traceback.
    """
    cancel, loop = signal.getsignal(signal.SIGINT), asyncio.get_running_loop()
    assert callable(cancel)

    def defer(number: int, frame: FrameType | None) -> None:
        signal.signal(number, signal.default_int_handler)
        loop.call_soon_threadsafe(cancel, number, frame)

    signal.signal(signal.SIGINT, defer)
    try:
        return await work
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
