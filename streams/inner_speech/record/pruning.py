"""Keeps the record within its age and size, by deleting whole files, the oldest first."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Final, NamedTuple

from inner_speech.record.folder import Folder

FOLDER_BYTES: Final = 4096
"""What a task's folder counts as, and what its files are rounded up to."""

_DAY: Final = 86_400
_FILE_BYTES: Final = 512 * 1024
_POLICY_GRACE_SECONDS: Final = 3_600


class Limits(NamedTuple):
    seconds: float
    size: int

    @property
    def file_bytes(self) -> int:
        """A task's file is closed at this size, which also bounds the work of restoring it."""
        return min(_FILE_BYTES, self.size // 16)

    @property
    def file_seconds(self) -> float:
        """Or at this age, so that a task that never ends still loses its oldest entries."""
        return min(_DAY, self.seconds / 16)

    @property
    def slack(self) -> int:
        """What a process may write between two prunings. They leave room for twice that."""
        return self.size // 20

    @property
    def pause_seconds(self) -> float:
        return min(600, self.file_seconds)


class _File(NamedTuple):
    changed_at: float
    path: str
    size: int
    stamp: int


def prune(folder: Folder, limits: Limits, now: float) -> int:
    """Returns the bytes that are left. Any thread may call it. Raises `OSError`."""
    # A policy is renewed only now and then, and must outlast the entries that name it.
    files = list(_files(str(folder.policies), _POLICY_GRACE_SECONDS))
    size = 0
    for task in _listed(str(folder.tasks)):
        if found := list(_files(task.path, 0)):
            files += found
            size += FOLDER_BYTES
        else:
            with folder.locked(), suppress(OSError):
                os.rmdir(task.path)
    size += sum(file.size for file in files)
    for file in sorted(files):
        if file.changed_at > now - limits.seconds and size <= limits.size - 2 * limits.slack:
            break
        with folder.locked():
            with suppress(FileNotFoundError):  # Another process is pruning too.
                if os.stat(file.path).st_mtime_ns != file.stamp:
                    continue  # Its task has come back to life since.
                os.unlink(file.path)
            size -= file.size
            if (parent := os.path.dirname(file.path)) != str(folder.policies):
                with suppress(OSError):  # It has other files, or is gone already.
                    os.rmdir(parent)
                size -= 0 if os.path.exists(parent) else FOLDER_BYTES
    return size


def _listed(path: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(path) as found:
            return list(found)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _files(path: str, grace: float) -> Iterator[_File]:
    for entry in _listed(path):
        with suppress(FileNotFoundError):
            if entry.is_file(follow_symlinks=False):
                found = entry.stat()
                size = -(-found.st_size // FOLDER_BYTES) * FOLDER_BYTES
                yield _File(found.st_mtime + grace, entry.path, size, found.st_mtime_ns)
