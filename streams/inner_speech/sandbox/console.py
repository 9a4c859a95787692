"""A real `inner-speech console` in a child process, for simulated work: it asks for no password."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from inner_speech.sandbox.errors import SandboxError
from inner_speech.sandbox.processes import LOOPBACK, Child, free_port


class LocalConsole(Child):
    """Starts at once, with none of the `INNER_SPEECH_*` settings. A `with` block kills it."""

    def __init__(self, source: Sequence[str], log: Path) -> None:
        port = free_port()
        self.url = f"http://{LOOPBACK}:{port}"
        env = {k: v for k, v in os.environ.items() if not k.upper().startswith("INNER_SPEECH_")}
        env["INNER_SPEECH_CONSOLE_MAKES_TOKEN"] = "false"
        command = [sys.executable, "-m", "inner_speech", "console", *source, "--port", str(port)]
        super().__init__(command, log, env=env)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def wait_until_listening(self, patience: float = 120) -> None:
        deadline = time.monotonic() + patience
        while self.url not in self.output():
            if self.wait(0.1) is not None or time.monotonic() > deadline:
                last = self.output().strip().rpartition("\n")[2].removeprefix("inner-speech: ")
                raise SandboxError(f"the console did not start: {last[:300] or 'it said nothing'}")
