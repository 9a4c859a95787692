"""Waiting for something to come true, without taking the CPU from whatever is to make it so."""

import asyncio
import inspect
import time


def _pause(look, began, deadline):
    """A look may be a scrape or a whole command, so the dearer it was, the later the next."""
    now = time.monotonic()
    assert now < deadline, f"never came true: {_source(look)}"
    return min(max(0.02, 8 * (now - began)), 0.5)


def _source(look):
    return inspect.getsource(look) if inspect.isfunction(look) else repr(look)


def eventually(look, seconds=90):
    """Its first true value."""
    deadline = time.monotonic() + seconds
    while True:
        began = time.monotonic()
        if found := look():
            return found
        time.sleep(_pause(look, began, deadline))


async def until(look, seconds=60):
    """As `eventually`, in an event loop. `look` may be a coroutine function."""
    deadline = time.monotonic() + seconds
    while True:
        began, found = time.monotonic(), look()
        if found := await found if inspect.isawaitable(found) else found:
            return found
        await asyncio.sleep(_pause(look, began, deadline))
