"""The process that hooks start for their user."""

import fcntl
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Final

from inner_speech import hook

_STOP_SECONDS: Final = 5


def pid_in(folder: str) -> int | None:
    """None if no process is running. The lock lasts exactly as long as one does."""
    with suppress(FileNotFoundError), Path(folder, hook.LOCK).open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(text) if (text := lock.read()).isdigit() else None
    return None


def stop(folder: str) -> None:
    """The next hook starts a new one, from the installation that it names. Nothing is lost."""
    Path(folder, hook.FAILED_START).unlink(missing_ok=True)
    if pid := pid_in(folder):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + _STOP_SECONDS
        while pid_in(folder) == pid and time.monotonic() < deadline:
            time.sleep(0.02)
