"""Questions under way, each in a thread, so that a page can show their progress and stop them.

Invariants:
- Requests with the same key share one scan.
- An answer is dropped once it has been shown, unless its view keeps it. So a reload asks anew.
- A scan that no page has waited for lately is interrupted.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from datetime import UTC, datetime
from typing import Any, Final, Generic, TypeVar

from inner_speech.analysis.questions.source import Source
from inner_speech.console.errors import ErrorPage

T = TypeVar("T")

AT_ONCE: Final = 4
_KEPT: Final = 32
_ABANDONED_SECONDS: Final = 90
"""A browser may wake a tab in the background only once a minute."""


class Scan(Generic[T]):
    def __init__(self, source: Source, question: Callable[[Source], T]) -> None:
        self.source, self.began = source, datetime.now(UTC)
        self.answer: Future[T] = Future()
        self.expires = time.monotonic() + _ABANDONED_SECONDS
        self.shown = False
        # A daemon, so that a broker which is away cannot hold up the end of the process.
        threading.Thread(target=self._run, args=[question], daemon=True).start()

    def _run(self, question: Callable[[Source], T]) -> None:
        try:
            with self.source:
                found = question(self.source)
        except Exception as error:
            self.answer.set_exception(error)
        else:
            self.answer.set_result(found)


class SharedScans:
    """Use it from the event loop only."""

    def __init__(self, new_source: Callable[[], Source], patience: float) -> None:
        """`patience` is how long a request waits for an answer before it shows progress."""
        self._new_source, self._patience = new_source, patience
        self._scans: dict[Hashable, Scan[Any]] = {}

    async def ask(self, key: Hashable, question: Callable[[Source], T]) -> Scan[T]:
        """Returns once it has its answer, or patience ends."""
        scan = self._scans.get(key) or self._start(key, question)
        deadline = time.monotonic() + self._patience
        while not scan.answer.done() and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        if not scan.answer.done():
            scan.expires = time.monotonic() + _ABANDONED_SECONDS
        return scan

    def shown(self, key: Hashable, scan: Scan[Any], keep: float) -> None:
        """Its answer is kept for that many seconds from the first showing, and a failure never."""
        if self._scans.get(key) is not scan:
            return
        if scan.answer.exception() or not keep:
            del self._scans[key]
        elif not scan.shown:
            scan.shown, scan.expires = True, time.monotonic() + keep

    def stop(self, key: Hashable) -> bool:
        """False if its answer is there already."""
        if scan := self._scans.get(key):
            if scan.answer.done():
                return False
            self._scans.pop(key).source.interrupt()
        return True

    def tidy(self) -> None:
        """Call it every second or so."""
        for key, scan in list(self._scans.items()):
            if scan.expires < time.monotonic():
                self._scans.pop(key).source.interrupt()

    def _start(self, key: Hashable, question: Callable[[Source], T]) -> Scan[T]:
        done = [key for key, scan in self._scans.items() if scan.answer.done()]
        if len(self._scans) - len(done) >= AT_ONCE:
            cause = f"{AT_ONCE} scans are under way; stop one, or try again when one has ended"
            raise ErrorPage(503, "The console is busy", cause)
        for oldest in done[:-_KEPT]:
            del self._scans[oldest]
        scan = self._scans[key] = Scan(self._new_source(), question)
        return scan
