"""Follows a growing log of JSON lines by its name, as `tail -F` does."""

import codecs
import os
import stat
from pathlib import Path
from typing import BinaryIO, Final

from inner_speech.protocol import limits

BACKLOG_BYTES: Final = 16 * 1024 * 1024
_CHUNK_BYTES: Final = 64 * 1024
_TAIL_BYTES: Final = 64


class LogFile:
    """The file need not exist yet. It may be renamed away or truncated. Raises `OSError`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._partial = self._tail = b""
        self._skipping = False
        self.backlog = 0
        """The bytes still unread of what the file held when we began."""
        if self._open():
            assert self._file
            size = os.fstat(self._file.fileno()).st_size
            self.backlog = min(size, BACKLOG_BYTES)
            self._skipping = bool(self._file.seek(size - self.backlog))

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def read(self) -> list[bytes] | None:
        """Some whole lines that have not been read yet. None if nothing was added."""
        if self._file is None and not self._open():
            return None
        assert self._file
        descriptor, position = self._file.fileno(), self._file.tell()
        # By content, since a truncated file may have grown back past our place already.
        if os.pread(descriptor, len(self._tail), position - len(self._tail)) != self._tail:
            self._file.seek(0)
            self._partial, self._tail, self._skipping, self.backlog = b"", b"", False, 0
        chunk = self._file.read(min(self.backlog or _CHUNK_BYTES, _CHUNK_BYTES))
        if not chunk:
            self.backlog = 0
            if not self._was_replaced(descriptor):
                return None
            self.close()
            chunk = b"\n"
        self.backlog = max(0, self.backlog - len(chunk))
        self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
        *lines, self._partial = (self._partial + chunk).split(b"\n")
        if self._skipping and lines:
            lines, self._skipping = lines[1:], False
        if self._skipping:
            self._partial = b""
        elif len(self._partial) > limits.RECORD_BYTES:
            lines.append(self._partial)  # To be refused for its size.
            self._partial, self._skipping = b"", True
        return [line.removeprefix(codecs.BOM_UTF8) for line in lines if line.strip()]

    def _open(self) -> bool:
        try:
            if not stat.S_ISREG(self._path.stat().st_mode):
                raise OSError(0, "it is not a regular file", str(self._path))
            self._file = self._path.open("rb", buffering=0)
        except FileNotFoundError:
            return False
        self._tail = b""
        return True

    def _was_replaced(self, descriptor: int) -> bool:
        try:
            named = self._path.stat()
        except FileNotFoundError:
            return False
        # Until it writes to the new file, the writer may still be adding to the old one.
        return named.st_size > 0 and not os.path.samestat(named, os.fstat(descriptor))
