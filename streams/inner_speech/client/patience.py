"""How long to wait for an engine that may be down."""

from concurrent.futures import Future
from typing import Any, Final

_MISSES_FORGIVEN: Final = 2


class Patience:
    """Waits share one allowance while they go unanswered, so an outage costs one wait in all.

    An answer that came, or would have come, in time restores it. So does a late one, but not again
    and again: an engine that is always too slow is not worth waiting for either.
    """

    def __init__(self, *, asks_when_slow: bool = True) -> None:
        self._asks_when_slow = asks_when_slow
        self._is_answered = False
        self._silent_since: float | None = None
        self._misses = 0
        self.probe: Future[Any] | None = None
        """The latest question."""

    def allowed(self, wait: float, now: float) -> float:
        since = self._silent_since
        return wait if since is None else max(0.0, wait - (now - since))

    def may_probe(self) -> bool:
        """Whether to ask with nobody waiting. In an outage, one question at a time is enough."""
        return not self.probe or self.probe.done() or (self._asks_when_slow and self._is_answered)

    def unanswered(self) -> None:
        self._is_answered = False

    def missed(self, began: float) -> None:
        self._is_answered = False
        self._misses += 1
        if self._silent_since is None:
            self._silent_since = began

    def answered(self, in_time: bool) -> None:
        self._is_answered = True
        if in_time:
            self._misses = 0
        if self._misses <= _MISSES_FORGIVEN:
            self._silent_since = None
