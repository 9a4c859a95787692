"""How long a worker leaves between two fetches.

Each fetch has a fixed cost, and so has each turn that follows it. A worker with time to spare pays
them often, for prompt cues. A busy one would fall behind, and its cues would be far later than if
it took more records at a time.
"""

from typing import Final

_LEAST_SECONDS: Final = 0.008
_MOST_SECONDS: Final = 0.018
_CALM, _BUSY = 0.75, 0.95
"""The shares of a core between which the gap grows."""
_MEMORY_SECONDS: Final = 0.1


class Pace:
    """Both clocks are in seconds: the wall's, and the CPU time of the event loop's thread."""

    def __init__(self, now: float, cpu: float) -> None:
        self._now, self._cpu = now, cpu
        self._passed = self._worked = 0.0

    def gap(self, now: float, cpu: float) -> float:
        passed = now - self._now
        kept = max(0, 1 - passed / _MEMORY_SECONDS)
        self._passed = kept * self._passed + passed
        self._worked = kept * self._worked + cpu - self._cpu
        self._now, self._cpu = now, cpu
        share = self._worked / self._passed if self._passed else 0
        strain = min(max((share - _CALM) / (_BUSY - _CALM), 0), 1)
        return _LEAST_SECONDS + strain * (_MOST_SECONDS - _LEAST_SECONDS)
