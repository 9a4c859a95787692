"""The key that masks are made with unless one is given: one for each user, in a file of theirs."""

import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Final

from inner_speech import user_folders

_FILE: Final = "mask-key.v1"
"""Random bytes, and nothing else."""
_BYTES: Final = 32
# Drawn on import, so that threads and forked processes share it.
_NEW: Final = os.urandom(_BYTES)


@cache
def get() -> bytes:
    """With no home to write to, the temporary folder keeps it, or else only this process."""
    with suppress(OSError):
        return _kept_in(user_folders.state_folder())
    with suppress(OSError):
        return _kept_in(os.path.join(tempfile.gettempdir(), f"inner-speech-{os.geteuid()}"))
    return _NEW


def _kept_in(folder: str) -> bytes:
    path = Path(folder, _FILE)
    if not path.is_absolute():
        raise FileNotFoundError("the user has no home")
    if not path.exists():
        # A link fails if another process came first, so all end with the same whole file.
        with tempfile.NamedTemporaryFile(dir=user_folders.make_private(folder)) as draft:
            draft.write(_NEW)
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    user_folders.check_owner(folder)
    key = path.read_bytes()
    if len(key) != _BYTES:
        raise OSError(f"{path} is damaged")
    return key
