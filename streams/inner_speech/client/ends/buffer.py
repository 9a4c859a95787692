"""The records that have yet to leave."""

import threading
from collections import deque
from typing import Final

from inner_speech.client.drafts import Draft

MOST_RECORDS: Final = 20_000
MOST_BYTES: Final = 32 * 1024 * 1024
_BATCH_RECORDS: Final = 200
_BATCH_BYTES: Final = 1024 * 1024


class Buffer:
    """First in, first out, for any thread. When it is full the oldest go: cues are about now."""

    def __init__(self) -> None:
        # Re-entrant, since a signal handler or a finalizer may report an event at any point.
        self._lock = threading.RLock()
        self._drafts: deque[Draft] = deque()
        self._bytes = 0
        self.added = 0

    def __len__(self) -> int:
        return len(self._drafts)

    def add(self, draft: Draft) -> int:
        """Returns how many records had to go."""
        dropped = 0
        with self._lock:
            drafts = self._drafts
            self.added = draft.number = self.added + 1
            drafts.append(draft)
            self._bytes += draft.size
            while len(drafts) > MOST_RECORDS or (self._bytes > MOST_BYTES and len(drafts) > 1):
                self._pop().fields = {}
                dropped += 1
        return dropped

    def ask_for_receipt(self, draft: Draft) -> bool:
        """False if it has left without asking."""
        with self._lock:
            draft.receipt = draft.receipt or not draft.taken
            return draft.receipt

    def take(self) -> list[Draft]:
        batch: list[Draft] = []
        size = 0
        with self._lock:
            while self._drafts and len(batch) < _BATCH_RECORDS and size < _BATCH_BYTES:
                batch.append(self._pop())
                size += batch[-1].size
        return batch

    def _pop(self) -> Draft:
        draft = self._drafts.popleft()
        self._bytes -= draft.size
        draft.taken = True
        return draft
