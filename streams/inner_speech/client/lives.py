"""Tells apart cues that have one id.

An id is made from the event alone. So a task that starts afresh under an old id, with events that
have neither a time nor an id, gets its old cues' ids again. Times here are those of the records.
"""

import math
from datetime import datetime
from typing import NamedTuple

from cachetools import FIFOCache

from inner_speech.client.current import TaskKey
from inner_speech.protocol import Cue


class _Life(NamedTuple):
    expires_at: datetime | None = None
    began: float = -math.inf
    """Of a second or later one. Before the first, an outcome may be that of the local check."""
    answered: float = -math.inf


class Lives:
    """Of the last `limit` cues. The order of cues and outcomes to each other does not matter."""

    def __init__(self, limit: int) -> None:
        self._lives: FIFOCache[int, _Life] = FIFOCache(limit)

    def begins_anew(self, cue: Cue, now: float) -> bool:
        """Takes in a proposed cue. Whether all that is known of its id is about an earlier one."""
        key = hash(((cue.fleet, cue.task_id), cue.cue_id))
        life = self._lives.get(key, _Life())
        again = life.expires_at not in (None, cue.expires_at)
        self._lives[key] = _Life(cue.expires_at, now if again else life.began, life.answered)
        return again and life.answered < now

    def is_of_the_latest(self, task: TaskKey, cue_id: str, now: float) -> bool:
        """Takes in an outcome."""
        life = self._lives.get(key := hash((task, cue_id)), _Life())
        self._lives[key] = life._replace(answered=now)
        return now >= life.began
