"""A bar on standard error, if that is a terminal and the work is long."""

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

_AFTER_SECONDS: Final = 1.0
_EVERY_SECONDS: Final = 0.2


class Bar:
    def __init__(self, measure: Callable[[], tuple[int, int]], millions: str) -> None:
        """`measure` gives what is done and the whole, and `millions` names a million of them."""
        self._measure, self._millions = measure, millions
        self._terminal = threading.RLock()
        self._shown = False

    @contextmanager
    def shown(self) -> Iterator[None]:
        """For the length of the work. The bar has its own thread, so records pay nothing for it."""
        # Records and workspaces hold no cycles, so the collector need seldom look.
        thresholds = gc.get_threshold()
        gc.set_threshold(500_000)
        done = threading.Event()
        painter = threading.Thread(target=self._paint, args=(done,), daemon=True)
        if sys.stderr.isatty():
            painter.start()
        try:
            yield
        finally:
            done.set()
            if painter.ident:
                painter.join()
            gc.set_threshold(*thresholds)
            self._erase()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Takes the bar off the terminal while something else is written there."""
        with self._terminal:
            self._erase()
            yield

    def _erase(self) -> None:
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._shown = False

    def _paint(self, done: threading.Event) -> None:
        pause = _AFTER_SECONDS
        while not done.wait(pause):
            pause = _EVERY_SECONDS
            read, total = self._measure()
            if total:
                bar, whole = "#" * (30 * read // total), f"{total / 1e6:,.1f} {self._millions}"
                line = f"\r[{bar:.<30}] {read / total:4.0%} of {whole}\x1b[K"
                with self._terminal:
                    print(line, end="", file=sys.stderr, flush=True)
                    self._shown = True
