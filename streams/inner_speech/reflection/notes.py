"""What the monologue has written within one boundary: its account, and its last reflections.

Invariants:
- Each entry of the account is a note of its own, under the task that it came from. So the account
  is what its notes add up to, and forgetting a task takes exactly that task's entries.
- An entry stays until the model drops it. Past the limit for its kind, the first half stay and the
  others make way for newer ones: neither an early fact nor the latest can be crowded out.
"""

from collections.abc import Iterable
from typing import Final, TypeVar

from msgspec import Struct

from inner_speech.protocol import MemoryCandidate, Reflection
from inner_speech.protocol.reflections import MemoryKind, Note
from inner_speech.reflection.entries import weight

N = TypeVar("N", bound=Note)

MOST: Final[dict[MemoryKind, int]] = {
    "goal": 1,
    "remember": 16,
    "thread": 6,
    "lesson": 6,
    "brief": 1,
}
_REFLECTIONS_SHOWN: Final = 2
_WHISPERS_KEPT: Final = 4


class Notes(Struct):
    """Its lists are replaced and never changed, so a shallow copy of it is frozen."""

    reflections: list[Reflection] = []
    memories: list[MemoryCandidate] = []

    def add(self, note: Reflection | MemoryCandidate) -> None:
        if isinstance(note, Reflection):
            # An erasure writes the notes that stay again, so Kafka's order need not be theirs.
            every = sorted(_with(self.reflections, note), key=lambda each: each.created_at)
            whispers = [each for each in every if each.message_to_worker][-_WHISPERS_KEPT:]
            wanted = {each.note_id for each in (*whispers, *every[-_REFLECTIONS_SHOWN:])}
            self.reflections = [each for each in every if each.note_id in wanted]
        elif note.dropped:
            self.memories = [old for old in self.memories if old.note_id != note.note_id]
        elif not self.has(note) or any(old.note_id == note.note_id for old in self.memories):
            self.memories = _with(self.memories, note)
            if len(alike := self.of_kind(note.kind)) > MOST[note.kind]:
                self.memories.remove(alike[MOST[note.kind] // 2])

    def has(self, note: MemoryCandidate) -> bool:
        """Whether it says nothing new."""
        return any(_content(old) == _content(note) for old in self.of_kind(note.kind))

    def of_kind(self, kind: MemoryKind) -> list[MemoryCandidate]:
        return [memory for memory in self.memories if memory.kind == kind]

    @property
    def account(self) -> list[MemoryCandidate]:
        return [memory for kind in MOST if kind != "brief" for memory in self.of_kind(kind)]

    @property
    def thoughts(self) -> list[Reflection]:
        return [each for each in self.reflections[-_REFLECTIONS_SHOWN:] if each.text]

    @property
    def whispers(self) -> list[Reflection]:
        return [each for each in self.reflections if each.message_to_worker]

    @property
    def size(self) -> int:
        briefs = (text for m in self.memories for text in (*m.criteria, *m.constraints))
        texts = (note.text for note in (*self.reflections, *self.memories))
        return sum(1_000 + weight(text) for text in texts) + sum(map(weight, briefs))


def ref_of(memory: MemoryCandidate) -> str:
    return f"note:{memory.note_id[-10:]}"


def _content(memory: MemoryCandidate) -> tuple[object, ...]:
    if memory.kind == "brief":
        return memory.task_id, memory.text, memory.criteria, memory.constraints
    return (memory.text,)


def _with(notes: Iterable[N], new: N) -> list[N]:
    """A note that is written again keeps its place."""
    return list(({note.note_id: note for note in notes} | {new.note_id: new}).values())
