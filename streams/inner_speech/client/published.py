"""The workers' switches, as a client last heard them. It listens from when it needs them."""

import os
import threading
from typing import Final

from inner_speech.client.ends.base import End
from inner_speech.engine.cues.switches import Switches

_FIRST_SECONDS: Final = 2


class Published:
    def __init__(self, end: End | None = None) -> None:
        self.switches = Switches()
        """What was last heard stands while the other side is away."""
        self._end = end
        self._process = 0
        self._tried = threading.Event()

    def follow(self) -> None:
        if self._process == os.getpid():
            return
        # In a forked child as well, which has none of its parent's threads.
        self._process, self._tried = os.getpid(), threading.Event()
        if following := self._end and self._end.follow_switches(self._heard):
            following.add_done_callback(lambda _: self._tried.set())
        else:
            self._tried.set()

    def awaited(self) -> Switches:
        """Once in a process, this waits for the first reading, so that no advice slips out."""
        self._tried.wait(_FIRST_SECONDS)
        self._tried.set()
        return self.switches

    def _heard(self, switches: Switches | None) -> None:
        self.switches = switches or self.switches
        self._tried.set()
