"""The local engine's policy: one file, looked at again whenever the policy is needed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, Final, NamedTuple

import tomlkit

from inner_speech import os_errors, user_folders
from inner_speech.engine import Engine, PolicyError, parse_policy
from inner_speech.engine.cues.switches import Switches, tables_in
from inner_speech.engine.fleets import merged
from inner_speech.engine.policy_file import POLICY_BYTES, text_of
from inner_speech.record.folder import Folder, digest
from inner_speech.service.logs import log
from inner_speech.worker import metrics

_QUIET: Final = re.compile(r"""(?i)= *["'“]?(off|shadow)\b["'”]?""")


class LoadedPolicy(NamedTuple):
    engine: Engine
    text: str
    digest: str
    """As the record's entries name it. It is empty for the default policy."""


class FollowedPolicy:
    def __init__(self, folder: Folder, given: Path | None = None, text: str = "") -> None:
        """`text` is the valid content of `given`. With none given, the user's file is followed."""
        self._folder, self._given = folder, given
        self._path = (given or Path(user_folders.policy_file())).absolute()
        self._last_good = f"last-{digest(str(self._path))}"
        self._stamp: tuple[int, ...] | None = None
        self._in_force = _in_force(text)
        if not given:
            # A process that starts on demand has no one to tell of a bad edit, so it carries on.
            with suppress(OSError, PolicyError):
                self._in_force = _in_force(text_of(folder.policy(self._last_good)))
        elif not given.is_file():
            self._stamp = ()  # A pipe can be read only once.
        self.keep()

    def now(self) -> LoadedPolicy:
        if (stamp := self._look()) != self._stamp:
            self._stamp = stamp
            self._read()
        return self._in_force

    def keep(self) -> None:
        """Copies it into the record, so that entries can be applied again as they were."""
        _, text, name = self._in_force
        with suppress(OSError):  # The entries meet the same trouble, and tell of it.
            if name:
                self._folder.keep_policy(name, text)
                self._folder.keep_policy(self._last_good, text)
            else:
                self._folder.drop_policy(self._last_good)

    def _look(self) -> tuple[int, ...]:
        with suppress(OSError):
            if self._path.is_file():
                found = self._path.stat()
                return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        return ()

    def _read(self) -> None:
        text = ""
        try:
            if self._stamp or self._given:
                with self._path.open("rb") as file:
                    text = text_of(file.read(POLICY_BYTES + 1))
            changed = _in_force(text) if text != self._in_force.text else None
        except (OSError, PolicyError) as error:
            cause = os_errors.explain(error) if isinstance(error, OSError) else str(error)
            log.error("keeping the last good policy", file=str(self._path), cause=cause)
            metrics.POLICY_INVALID.set(1)
            self._quieten(Switches.read(reduce(merged, _quiet_lines(text), tables_in(text) or {})))
            return
        metrics.POLICY_INVALID.set(0)
        if changed:
            self._in_force = changed
            self.keep()
            log.info("the policy has changed", file=str(self._path) if text else None)

    def _quieten(self, switches: Switches) -> None:
        """As workers do, so that the kill switch works in a file that has some other fault."""
        policy = self._in_force.engine.policy
        if switches != Switches():
            tables = switches.quieten(policy).model_dump(mode="json", exclude_none=True)
            with suppress(PolicyError):  # The two together may pass a limit.
                self._in_force = _in_force(tomlkit.dumps(tables))
                self.keep()


def _quiet_lines(text: str) -> Iterator[dict[str, Any]]:
    """Each line that says `off` or `shadow`, read alone under its heading.

    Typed in haste, that line may be the fault: it lacks quotes, or its table is there already.
    """
    heading = ""
    for line in text.splitlines():
        if line.lstrip().startswith("["):
            heading = line
        elif _QUIET.search(line):
            quoted = _QUIET.sub(lambda found: f'= "{found[1].lower()}"', line)
            yield tables_in(f"{heading}\n{quoted}") or {}


def _in_force(text: str) -> LoadedPolicy:
    if not text:
        return LoadedPolicy(Engine(), "", "")
    return LoadedPolicy(Engine(parse_policy(text)), text, digest(text))
