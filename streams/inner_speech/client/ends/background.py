"""A daemon thread with an event loop. It survives a fork, and exit and SIGTERM wait for it."""

import asyncio
import atexit
import concurrent.futures
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from types import FrameType
from typing import Any, Final

EXIT_SECONDS: Final = 3.0
_GRACE_SECONDS: Final = 2.0
"""On a busy machine the thread may be late in saying what it had to drop."""
THREAD_NAME: Final = "inner-speech"
_AGAIN_SECONDS: Final = 0.1

_running: Final[set["Background"]] = set()
_put_off: Final[set[int]] = set()
"""Signals whose handler has yet to run again."""
_inherited: Final[list[object]] = []
"""A forked child shares the parent's sockets. Were these collected, they would close them."""


class _Inline(ThreadPoolExecutor):
    """For name look-ups. A real pool takes no work at exit, which is when we flush."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class Background:
    """Runs `main` to its end. At exit, `close` is asked to bring that about."""

    def __init__(
        self,
        main: Callable[[], Coroutine[Any, Any, None]],
        flush: Callable[[], Future[bool] | None],
        close: Callable[[float], Future[bool] | None],
    ) -> None:
        self.flush = flush
        self.close = close
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_Inline())
        # What a library's abandoned tasks raise is no news for the agent's standard error.
        self._loop.set_exception_handler(lambda *_: None)
        self._main = self._loop.create_task(main())
        threading.Thread(target=self._run, name=THREAD_NAME, daemon=True).start()
        _running.add(self)
        _flush_when_a_child_process_ends()
        _replace_handler(signal.SIG_DFL, _terminated)

    def call(self, function: Callable[..., object], *args: object) -> bool:
        """Has the thread call it soon. False if the thread has ended."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function, *args)
            return True
        return False

    def abandon(self, belongings: object) -> None:
        """In the child of a fork, where the thread does not exist."""
        _running.discard(self)
        _replace_handler(_terminated, signal.SIG_DFL)
        _inherited.append((self, belongings, asyncio.all_tasks(self._loop)))

    def _run(self) -> None:
        loop = self._loop
        try:
            loop.run_until_complete(self._main)
        finally:
            if left := asyncio.all_tasks(loop):
                for task in left:
                    task.cancel()
                loop.run_until_complete(asyncio.wait(left, timeout=1))
            loop.close()
            _running.discard(self)


@atexit.register
def _flush_all() -> None:
    closing = [closed for each in list(_running) if (closed := each.close(EXIT_SECONDS))]
    concurrent.futures.wait(closing, EXIT_SECONDS + _GRACE_SECONDS)


def _terminated(number: int, frame: FrameType | None) -> None:
    """Flushes, and then does what SIGTERM would have done with no handler."""
    running = list(_running)
    _put_off.discard(number)
    # A later handler of the program's may call the one that it replaced. The rest is its to decide.
    ours = signal.getsignal(number) is _terminated
    if _is_inside_an_end(frame):
        # The interrupted code may hold a lock that the flush needs, so the signal must come again.
        _put_off.add(number)
        if not ours or any(each.call(_send_again, number) for each in running):
            return
    else:
        concurrent.futures.wait(list(filter(None, (e.flush() for e in running))), EXIT_SECONDS)
    if ours:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        signal.signal(number, _terminated)  # A container's first process lives on.


def _send_again(number: int) -> None:
    """Until it is handled, since Python misses a signal that comes just as it begins to sleep."""
    if number in _put_off:
        if signal.getsignal(number) is _terminated:
            asyncio.get_running_loop().call_later(_AGAIN_SECONDS, _send_again, number)
        os.kill(os.getpid(), number)


def _is_inside_an_end(frame: FrameType | None) -> bool:
    frames = traceback.walk_stack(frame) if frame else ()
    return any(each.f_globals.get("__package__") == __package__ for each, _ in frames)


def _replace_handler(old: Any, new: Any) -> None:
    """Any other handler is the program's own, and stays. Only the main thread may set one."""
    if signal.getsignal(signal.SIGTERM) is old:
        with suppress(ValueError):
            signal.signal(signal.SIGTERM, new)


def _flush_when_a_child_process_ends() -> None:
    # A child of `multiprocessing` leaves by `os._exit`, past `atexit`.
    if (module := sys.modules.get("multiprocessing")) and module.parent_process():
        from multiprocessing.util import Finalize

        Finalize(None, _flush_all, exitpriority=0)
