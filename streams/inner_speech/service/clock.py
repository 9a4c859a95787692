"""What time it is at the brokers. A cue expires by that, and this machine may be hours off."""

import math
import time
from typing import Final

_BROKERS_STAMP: Final = 1
"""Kafka's number for `LogAppendTime`. Any other stamp is its sender's."""


class KafkaClock:
    """Until it has seen a fresh stamp it goes by this machine's clock. Any thread may read it."""

    def __init__(self) -> None:
        self._lead = -math.inf
        """Over the monotonic clock. A stamp is always of the past, so this errs on the low side."""
        self._is_set = False
        self.has_written = False
        """On quiet topics only a write tells the time, so a reader that has made none should."""

    def now(self) -> float:
        at_least = time.monotonic() + self._lead
        return at_least if self._is_set else max(at_least, time.time())

    def acknowledged(self, milliseconds: int | None, kind: int) -> None:
        """Takes in the stamp that Kafka has just given to a record of ours."""
        self.has_written = True
        if kind == _BROKERS_STAMP and milliseconds:
            self._lead, self._is_set = milliseconds / 1000 - time.monotonic(), True

    def read(self, milliseconds: int, kind: int, *, fresh: bool) -> None:
        """Takes in a record's stamp. It is `fresh` if it was written while we waited for it."""
        if kind == _BROKERS_STAMP:
            self._lead = max(self._lead, milliseconds / 1000 - time.monotonic())
            self._is_set |= fresh
