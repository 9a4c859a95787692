"""One task's files, as a process that appends to them sees them.

Invariants:
- Call everything but `has_changed` under the folder's lock.
- An entry has reached the kernel when `append` returns, so it outlives the process. There is no
  fsync: a power cut may cost the last few seconds.
- The file is known by the bytes last seen in it, since a new file often gets a deleted one's inode.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from inner_speech.record import entries
from inner_speech.record.entries import Damage, RecordEntry
from inner_speech.record.folder import CURRENT, Folder, files_of, name_of, private
from inner_speech.record.pruning import FOLDER_BYTES, Limits

_TAIL_BYTES: Final = 256
_FILES_BACK: Final = 4


class News(NamedTuple):
    afresh: bool
    """The entries are all that there is to know, and what was known before no longer holds."""
    entries: list[RecordEntry]
    damage: list[tuple[Path, Damage]]


class Journal:
    def __init__(self, folder: Folder, task: tuple[str, str], limits: Limits) -> None:
        self._folder, self._limits = folder, limits
        self._path = folder.tasks / name_of(task) / CURRENT
        self._stamp: tuple[int, ...] | None = None
        """Of the file as last seen, empty if there was none, and None before the first look."""
        self._began: float | None
        """When its first entry came."""
        self._begin()

    def has_changed(self) -> bool:
        return self._stamp != self._look()

    def news(self) -> News:
        """What others have written, or erased, since the last call. Raises `OSError`."""
        if (stamp := self._look()) == self._stamp:
            return News(False, [], [])
        data = b""
        if stamp and self._size:
            with open(self._path, "rb") as file:
                file.seek(self._size - len(self._tail))
                data = file.read()
        if data and data.startswith(self._tail):
            news = News(False, [], [])
            self._read_on(data[len(self._tail) :], news)
        else:
            news = self._restore()
        self._stamp = stamp
        return news

    def begins_file(self, now: float) -> bool:
        """Whether the next entry will be a file's first, and so needs the task's state."""
        too_old = self._began is not None and now - self._began >= self._limits.file_seconds
        return not self._size or self._size >= self._limits.file_bytes or too_old

    def append(self, line: bytes, now: float) -> int:
        """Returns the room that it may have taken. Raises `OSError`, and then wrote nothing."""
        try:
            if begins := self.begins_file(now):
                self._open_next()
            if self._tail and not self._tail.endswith(b"\n"):
                line = b"\n" + line
            with open(self._path, "ab", buffering=0, opener=private) as file:
                end, rest = file.tell(), memoryview(line)
                try:
                    while rest:
                        rest = rest[file.write(rest) :]
                except OSError:
                    with suppress(OSError):
                        file.truncate(end)
                    raise
        finally:
            self._stamp = self._look()
        self._saw(line)
        self._began = self._began or now
        return len(line) + 2 * FOLDER_BYTES * begins

    def _open_next(self) -> None:
        parent = self._path.parent
        if self._size:
            earlier = [int(file.stem) for file in files_of(parent) if file.name != CURRENT]
            self._path.rename(parent / f"{max(earlier, default=0) + 1:08}.jsonl")
            self._begin()
        else:
            self._folder.make()  # Its owner may have deleted it all.
            parent.mkdir(0o700, exist_ok=True)

    def _restore(self) -> News:
        """Reads back to the latest file that needs no earlier one, which is usually the last."""
        self._begin()
        news = News(True, [], [])
        for path in reversed(files_of(self._path.parent)[-_FILES_BACK:]):
            part = News(True, [], [])
            if path == self._path:
                self._read_on(path.read_bytes(), part)
            else:
                self._read(path, path.read_bytes(), 0, part)
            news.entries[:0] = part.entries
            news.damage[:0] = part.damage
            if part.entries and ((first := part.entries[0].kept).state or not first.revision):
                break
        return news

    def _read_on(self, data: bytes, news: News) -> None:
        self._read(self._path, data, self._lines, news)
        self._saw(data)
        if news.entries:
            self._began = self._began or news.entries[0].kept.received

    def _read(self, path: Path, data: bytes, lines_before: int, news: News) -> None:
        for item in entries.read(data, self._path.parent.name):
            if isinstance(item, RecordEntry):
                news.entries.append(item)
            else:
                news.damage.append((path, item._replace(line=lines_before + item.line)))

    def _begin(self) -> None:
        self._size = self._lines = 0
        self._tail = b""
        self._began = None

    def _saw(self, data: bytes) -> None:
        self._size += len(data)
        self._lines += data.count(b"\n")
        self._tail = (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]

    def _look(self) -> tuple[int, ...]:
        try:
            found = os.stat(self._path)
        except OSError:
            return ()
        return found.st_ino, found.st_size, found.st_mtime_ns
