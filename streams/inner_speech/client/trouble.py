"""What the client does in place of raising: it counts, and it logs without flooding."""

import logging
import threading
import time
from collections import Counter
from typing import Final, Literal

from inner_speech.protocol import BadRecord
from inner_speech.redaction import scrub

log: Final = logging.getLogger("inner_speech.client")

Drop = Literal["invalid", "buffer-full", "refused", "closed"]

_QUIET_SECONDS: Final = 60


class TroubleLog:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.RLock()
        self._counts: Counter[str] = Counter()
        self._said: dict[str, float] = {}
        self._cues_let_go = 0

    @property
    def dropped(self) -> dict[str, int]:
        with self._lock:
            return dict(self._counts)

    def drop(self, cause: Drop, why: str, count: int = 1) -> None:
        with self._lock:
            total = self._counts[cause] = self._counts[cause] + count
        self.warn(cause, f"dropped {total:,} record(s) so far as {cause}: {why}")

    def let_go(self, cues: int) -> None:
        self._cues_let_go += cues
        self.warn("cues", f"let go of {self._cues_let_go:,} open cue(s) to make room")

    def invalid(self, error: Exception) -> None:
        self.drop("invalid", describe(error))

    def warn(self, topic: str, message: str) -> None:
        """Says it at most once a minute for each topic. It may quote a URL or a server."""
        now = time.monotonic()
        if now - self._said.get(topic, now - _QUIET_SECONDS - 1) > _QUIET_SECONDS:
            self._said[topic] = now
            log.warning("inner-speech: %s", scrub(message))


def describe(error: BaseException) -> str:
    """An unforeseen error's own text is left out: it may quote a record, and so a secret."""
    return error.reason if isinstance(error, BadRecord) else type(error).__name__
