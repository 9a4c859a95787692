"""Which version of the policy was in force when."""

from bisect import bisect_right
from collections.abc import Callable

from inner_speech.engine import Engine, PolicyError, parse_policy
from inner_speech.protocol import PolicyVersion


class Policies:
    def __init__(
        self, versions: dict[int, PolicyVersion], starting: str, note: Callable[[str], None]
    ) -> None:
        """`starting` is the policy file of the worker that started last."""
        self._texts = {0: starting} | {number: each.text for number, each in versions.items()}
        self._numbers = [0, *filter(None, versions)]
        self._times = [versions[number].published_at.timestamp() for number in self._numbers[1:]]
        self._engines: dict[int, Engine] = {}
        self._note = note

    def at(self, time: float) -> Engine:
        return self.of(self._numbers[bisect_right(self._times, time)])

    def of(self, version: int) -> Engine:
        if not (engine := self._engines.get(version)):
            engine = self._engines[version] = self._make(version)
        return engine

    def _make(self, version: int) -> Engine:
        try:
            return Engine(parse_policy(self._texts[version]), version)
        except (PolicyError, KeyError):
            self._note(
                f"version {version} of the policy is not valid here, so the one before counts"
            )
            earlier = [number for number in self._numbers if number < version]
            return self.of(earlier[-1]) if earlier else Engine()
