"""An event as named facts. Each is worked out when it is first asked for, and most never are."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from inner_speech.facts import claims, effects
from inner_speech.facts.catalog import Catalog
from inner_speech.facts.effects import Effect
from inner_speech.protocol import Event

T = TypeVar("T")


class _Lazy(Generic[T]):
    """As `functools.cached_property`, without the lock that it takes before Python 3.12."""

    def __init__(self, work: Callable[[Any], T]) -> None:
        self._work, self._name = work, work.__name__

    def __get__(self, facts: Any, _: object = None) -> T:
        value = facts.__dict__[self._name] = self._work(facts)
        return value


class Facts:
    def __init__(self, event: Event, catalog: Catalog) -> None:
        self._event: Any = event
        self._catalog = catalog

    @_Lazy
    def effect(self) -> Effect:
        """Of an intent or an action."""
        return effects.read(self._catalog.meaning(self._event.tool), self._event.args)

    @_Lazy
    def prose(self) -> str:
        """Of a message or a claim."""
        return claims.prose(self._event.text)


interpret = Facts
