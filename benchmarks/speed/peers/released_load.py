"""The same fleet as the release's own benchmark makes it: in its schemas and its state format.

This file is also run as a program under the release, so it imports only what both have.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from benchmarks.speed import runs
from benchmarks.speed.load import Encoding, Load, Pool, Record
from inner_speech.sandbox.errors import SandboxError


class ReleasedPool:
    """A process, which ends when this one does."""

    def __init__(self, count: int, seed: int, environment: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, __file__, str(count), str(seed)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **environment},
            process_group=0,
        )

    def ask(self, *request: object) -> Any:
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            raise SandboxError("the release could not make its load") from None


class ReleasedLoad:
    """Stands for a `Load` in that process."""

    def __init__(self, pool: ReleasedPool, tasks: int, encoding: Encoding, seed: int) -> None:
        self._ask = pool.ask
        self._number, self.workspaces, self.opening = pool.ask(None, "", tasks, encoding, seed)

    def take(self, events: int) -> list[Record]:
        return self._ask(self._number, "take", events)

    def probes(self) -> list[Record]:
        return self._ask(self._number, "probes")


def _serve(count: int, seed: int) -> None:
    gc.disable()
    pool, loads = Pool(runs.generate(count, seed)), []
    pool.midpoints  # noqa: B018 - made while the other process makes its own
    while sys.stdin.buffer.peek(1):
        number, method, *arguments = pickle.load(sys.stdin.buffer)
        if number is None:
            loads.append(load := Load(pool, *arguments))
            answer = len(loads) - 1, load.workspaces, load.opening
        else:
            answer = getattr(loads[number], method)(*arguments)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
