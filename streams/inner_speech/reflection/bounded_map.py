"""A mapping that is bounded in entries and in bytes."""

from collections import OrderedDict
from typing import Final, Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

MOST_ENTRIES: Final = 10_000
MOST_BYTES: Final = 32 * 1024 * 1024


class BoundedMap(Generic[K, V]):
    """Past either limit, what was put longest ago goes."""

    def __init__(self, entries: int = MOST_ENTRIES, size: int = MOST_BYTES) -> None:
        self._most_entries, self._most_bytes = entries, size
        self._held: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self.size = 0

    def __len__(self) -> int:
        return len(self._held)

    def get(self, key: K) -> V | None:
        held = self._held.get(key)
        return held[0] if held else None

    def items(self) -> list[tuple[K, V]]:
        return [(key, value) for key, (value, _) in self._held.items()]

    def pop(self, key: K) -> V | None:
        value, size = self._held.pop(key, (None, 0))
        self.size -= size
        return value

    def put(self, key: K, value: V, size: int) -> list[tuple[K, V]]:
        """Returns what had to go."""
        self.pop(key)
        self._held[key] = value, size
        self.size += size
        gone = []
        while len(self._held) > self._most_entries or self.size > self._most_bytes:
            oldest, (dropped, freed) = self._held.popitem(last=False)
            self.size -= freed
            gone.append((oldest, dropped))
        return gone
