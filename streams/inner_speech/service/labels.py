"""Fleets as labels of metrics. Agents choose their names, and metrics are open to any reader."""

from typing import Final

from inner_speech.redaction import holds_a_secret

FLEETS: Final = 100
_CHARACTERS: Final = 64


class FleetLabels:
    def __init__(self, other: str, *known: str) -> None:
        self._other = other
        self._named = set(known)

    def of(self, fleet: str) -> str:
        """The fleet's name, if it is fit to show and among the first that were seen."""
        if fleet not in self._named:
            is_fit = len(self._named) < FLEETS and len(fleet) <= _CHARACTERS and fleet.isprintable()
            if not is_fit or holds_a_secret(fleet):
                return self._other
            self._named.add(fleet)
        return fleet
