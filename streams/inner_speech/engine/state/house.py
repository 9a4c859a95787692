"""What a task remembers for the house rules.

A memory goes by the digest of the expressions that fill it, and not by its rule's name. So a rule
whose expressions change starts afresh, and one whose words or roll-out change keeps what it has.
"""

from typing import Final

from msgspec import Struct

ANY: Final = 0
"""The key that stands for every value of `same`."""
MARKS: Final = 4_096
AWAITED: Final = 64


class HouseMemory(Struct, array_like=True, gc=False):
    watched: bytes
    """The memories that were being kept at the task's last event, at four bytes each."""
    marks: dict[int, dict[int, int]] = {}
    """By memory and key: a count, or the revision at which it was seen. That is 0 if it may have
    been, at a time when it could not be kept."""
    awaited: tuple[tuple[int, int, int], ...] = ()
    """The identity of a job's call, and the memory and key that its success fills."""

    def mark(self, memory: int, key: int) -> int | None:
        marks = self.marks.get(memory, {})
        return marks.get(key, marks.get(ANY))

    def has_room(self, memory: int, key: int) -> bool:
        return key in self.marks.get(memory, ()) or sum(map(len, self.marks.values())) < MARKS

    def forget(self, memory: int) -> None:
        self.marks.pop(memory, None)
        self.awaited = tuple(each for each in self.awaited if each[1] != memory)
