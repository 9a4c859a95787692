"""Notes in a folder, for a reflector that has no Kafka: one file of JSON lines for each kind."""

import os
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from inner_speech import wire
from inner_speech.protocol import BadRecord, MemoryCandidate, Reflection
from inner_speech.protocol.forgetting import Order

MOST_NOTES: Final = 20_000
_TIDY_SECONDS: Final = 3_600


class _Kind(NamedTuple):
    decode: Callable[[bytes], Reflection | MemoryCandidate]
    seconds: float


KINDS: Final = {
    "reflections": _Kind(wire.decode_reflection, 86_400),
    "memories": _Kind(wire.decode_memory_candidate, 30 * 86_400),
}
"""With the retention of the topics of the same names."""


class Notebook:
    """One process writes to a folder at a time. Methods raise `OSError`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tidied = 0.0

    def read(self, kind: str) -> list[Reflection | MemoryCandidate]:
        """Those still within their retention, oldest first. A crash may have torn a line."""
        decode, seconds = KINDS[kind]
        notes: deque[Reflection | MemoryCandidate] = deque(maxlen=MOST_NOTES)
        with suppress(FileNotFoundError), self._file(kind).open("rb") as lines:
            for line in lines:
                with suppress(BadRecord):
                    notes.append(decode(line))
        # A later record of a note replaces the earlier, in its place.
        latest = {note.identity: note for note in notes}.values()
        return [note for note in latest if note.created_at.timestamp() > time.time() - seconds]

    def add(self, note: Reflection | MemoryCandidate) -> None:
        kind = "reflections" if isinstance(note, Reflection) else "memories"
        with self._file(kind).open("ab") as file:
            file.write(wire.to_json(note) + b"\n")

    def remove(self, is_unwanted: Callable[[Reflection | MemoryCandidate], bool]) -> int:
        """Returns how many went. Those past their retention go too, uncounted."""
        removed = 0
        for kind in KINDS:
            notes = self.read(kind)
            lines = [wire.to_json(note) + b"\n" for note in notes if not is_unwanted(note)]
            write_whole(self._file(kind), b"".join(lines))
            removed += len(notes) - len(lines)
        return removed

    def fleets_of(self, order: Order) -> set[str]:
        """Those with a note of the order's task or agent."""
        notes = (note for kind in KINDS for note in self.read(kind))
        return {note.fleet for note in notes if order.names_note(note)}

    def exists(self) -> bool:
        return any(self._file(kind).exists() for kind in KINDS)

    def tidy(self) -> None:
        """Deletes what is past its retention, once in a while."""
        if time.time() - self._tidied < _TIDY_SECONDS:
            return
        self._tidied = time.time()
        self._folder.mkdir(parents=True, exist_ok=True)
        self.remove(lambda _: False)

    def _file(self, kind: str) -> Path:
        return self._folder / f"{kind}.v1.jsonl"


def write_whole(path: Path, content: bytes, mode: int = 0o600) -> None:
    """A reader finds the old content or the new, never a part."""
    descriptor, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        os.chmod(name, mode)
        os.replace(name, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(name)
        raise
