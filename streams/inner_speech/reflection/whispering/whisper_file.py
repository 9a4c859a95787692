"""`internal_monologue.json`: the current whisper, for a worker that only reads a file."""

import json
import stat
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Final, Self
from urllib.parse import quote

from inner_speech.protocol import Cue, CueDelivered
from inner_speech.reflection.boundary import is_of_whole_agent
from inner_speech.reflection.notebook import write_whole
from inner_speech.reflection.trouble import log

FORMAT: Final = 1
LOOK_SECONDS: Final = 0.1
_NAME_CHARACTERS: Final = 200
_FIELDS: Final = {
    *("cue_id", "task_id", "fleet", "agent_id", "source_refs", "recommended_action"),
    *("confidence", "authority", "model", "role", "context_scope", "expires_at"),
}


class WhisperFile:
    """Use it with `with`. The file is empty on entry and on exit. Methods raise `OSError`."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self.cue: Cue | None = None

    def __enter__(self) -> Self:
        self._write(None)
        return self

    def __exit__(self, *_: object) -> None:
        self._write(None)

    def take(self, cue: Cue) -> bool:
        """Takes in a record of one of the agent's whispers. True if the file now has a new one."""
        is_current = self.cue is not None and self.cue.cue_id == cue.cue_id
        if cue.status not in ("proposed", "accepted"):
            if is_current:
                self._write(None)
            return False
        if is_current or cue.status != "proposed" or cue.has_expired(time.time()):
            return False
        if self.cue and _made(cue) < _made(self.cue):
            return False  # Two tasks' records can come in either order.
        self._write(cue)
        return True

    def expire(self) -> None:
        """By our own clock, so that the file empties even if nothing else is running."""
        if self.cue and self.cue.has_expired(time.time()):
            self._write(None)

    def _write(self, cue: Cue | None) -> None:
        content = {"format": FORMAT, "message_to_worker": cue.cue if cue else ""}
        content |= cue.model_dump(mode="json", include=_FIELDS) if cue else {}
        mode = 0o644
        with suppress(FileNotFoundError):
            found = self._path.stat().st_mode
            if not stat.S_ISREG(found):
                raise OSError(0, "it is not a regular file")
            mode = stat.S_IMODE(found)
        write_whole(self._path, json.dumps(content, indent=2).encode() + b"\n", mode)
        self.cue = cue


class ConversationFiles:
    """For an agent that may hold several conversations, none of which may read another's whisper.

    Each has its file in a folder for as long as it has a whisper. Only what was made from all of
    the agent's tasks goes in the agent's own file. Use it as a `WhisperFile`.
    """

    def __init__(self, path: Path) -> None:
        self._whole = WhisperFile(path)
        self._folder = path.with_name(f"{path.stem}.tasks")
        self._files: dict[Path, WhisperFile] = {}
        self._has_told = False

    def __enter__(self) -> Self:
        self._whole.__enter__()
        self._empty_folder()
        return self

    def __exit__(self, *_: object) -> None:
        self._whole.__exit__()
        self._empty_folder()

    def take(self, cue: Cue) -> bool:
        if is_of_whole_agent(cue):
            return self._whole.take(cue)
        if not self._has_told:
            self._has_told = True
            log.warning(
                "each conversation's whisper goes to %a; for one file, give --task, or set "
                "monologue.memory = \"agent\" if all of the agent's tasks are one person's",
                str(self._folder / "TASK.json"),
            )
        self._folder.mkdir(exist_ok=True)
        name = quote(cue.task_id, safe="", errors="replace")
        if len(name) > _NAME_CHARACTERS:
            name = sha256(cue.task_id.encode(errors="replace")).hexdigest()
        path = self._folder / f"{name}.json"
        is_new = self._files.setdefault(path, WhisperFile(path)).take(cue)
        self._tidy(path)
        return is_new

    def expire(self) -> None:
        self._whole.expire()
        for path, file in list(self._files.items()):
            file.expire()
            self._tidy(path)

    def _tidy(self, path: Path) -> None:
        if self._files[path].cue is None:
            del self._files[path]
            path.unlink(missing_ok=True)

    def _empty_folder(self) -> None:
        for path in self._folder.glob("*.json"):
            with suppress(ValueError, TypeError):
                if "message_to_worker" in json.loads(path.read_bytes()):
                    path.unlink()


def delivery_of(cue: Cue) -> CueDelivered:
    return CueDelivered(fleet=cue.fleet, task_id=cue.task_id, cue_id=cue.cue_id)


def _made(cue: Cue) -> float:
    return cue.created_at.timestamp() if cue.created_at else 0
