"""The record's files, and who may touch them when.

    record/tasks/DIGEST/current.jsonl   a task's latest entries
    record/tasks/DIGEST/00000001.jsonl  earlier ones, in order, never written again
    record/policies/DIGEST.toml         each policy that entries name

Invariants:
- No name is made of anything that a caller chose.
- Whoever reads or changes a task's files holds the lock, so processes can share the folder.
"""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Final

from inner_speech import os_errors, user_folders

CURRENT: Final = "current.jsonl"

_LOCK_SECONDS: Final = 1


class RecordError(Exception):
    """The folder cannot be used. One line: the cause, then the remedy."""


def digest(content: str) -> str:
    return sha256(content.encode(errors="replace")).hexdigest()[:32]


@lru_cache(64)
def name_of(task: tuple[str, str]) -> str:
    return digest(json.dumps(task))


def private(path: str, flags: int) -> int:
    """An opener for `open`."""
    return os.open(path, flags, 0o600)


class Folder:
    def __init__(self, data: Path | None = None) -> None:
        self.data = Path(data or user_folders.state_folder()).absolute()
        self.root = self.data / "record"
        self.tasks = self.root / "tasks"
        self.policies = self.root / "policies"
        self._was_stuck = False

    def make(self) -> None:
        """Raises `OSError`, which is `PermissionError` for another user's folder."""
        for folder in self.data, self.root, self.tasks, self.policies:
            user_folders.make_private(str(folder))

    def require(self) -> None:
        """For those who only read or erase. Raises `RecordError`."""
        try:
            for folder in self.data, self.root, self.tasks:
                user_folders.check_owner(str(folder))
        except FileNotFoundError:
            raise RecordError(
                f"there is no record in {self.data}; `inner-speech gateway --local` keeps one, "
                "and --data names another folder"
            ) from None
        except OSError as error:
            raise self.unusable(error) from None

    def unusable(self, error: OSError) -> RecordError:
        cause = os_errors.explain(error, "choose another with --data")
        return RecordError(f"cannot use the folder {self.data}: {cause}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """On the folder itself, so that it needs no room on the disk.

        A holder that has been suspended must not silence the others, so they go on after a while.
        """
        try:
            descriptor = os.open(self.root, os.O_RDONLY)
        except OSError:
            descriptor = None  # Whatever is tried next meets the same error, or makes the folder.
        try:
            if descriptor is not None:
                self._was_stuck = not _lock(descriptor, 0.01 if self._was_stuck else _LOCK_SECONDS)
            yield
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def forget(self, task: tuple[str, str]) -> bool:
        """Whether there was anything to erase. Raises `OSError`."""
        with self.locked(), suppress(FileNotFoundError):
            shutil.rmtree(self.tasks / name_of(task))
            os.utime(self.root, ns=(time.time_ns(),) * 2)
            return True
        return False

    def forgot_at(self) -> int:
        """It changes with each task that is forgotten, but not as tasks are recorded."""
        try:
            return self.root.stat().st_mtime_ns
        except OSError:
            return 0

    def keep_policy(self, name: str, text: str) -> None:
        """Also renews its age. Raises `OSError`."""
        self.make()
        draft = self.policies / f"{name}.{os.getpid()}"
        with open(draft, "wb", opener=private) as file:
            file.write(text.encode())
        draft.replace(self.policies / f"{name}.toml")

    def drop_policy(self, name: str) -> None:
        """Raises `OSError`."""
        (self.policies / f"{name}.toml").unlink(missing_ok=True)

    def policy(self, name: str) -> bytes:
        """Raises `OSError`."""
        return (self.policies / f"{name}.toml").read_bytes()


def _lock(descriptor: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.0005)
        except OSError:
            break  # The file system has no locks, which one process does not need.
        else:
            return True
    return False


def files_of(task_folder: Path) -> list[Path]:
    """Oldest first. Raises `OSError`."""
    try:
        names = sorted(os.listdir(task_folder))
    except FileNotFoundError:
        return []
    return [
        task_folder / name
        for name in names
        if name == CURRENT or (name.endswith(".jsonl") and name[:-6].isdecimal())
    ]
