"""Child processes that cannot outlive this one, and ports for them."""

import contextlib
import os
import random
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

LOOPBACK = "127.0.0.1"

# The shell leaves a watcher behind and becomes the command. The watcher reads a pipe that only the
# parent can write to, so it wakes however the parent ends, and then kills the process group.
# A background job loses its standard input, so the pipe travels as its standard output.
_TETHER = '{ (trap "" INT TERM; read _ <&1; kill -9 0) & } 1<&0; exec "$@" </dev/null'


class Child:
    """A command in a process group of its own, which dies with this process, even on `kill -9`.

    A terminal's Ctrl-C does not reach it, so the parent chooses the order in which things stop.
    Its output is appended to `log`.
    """

    def __init__(
        self,
        command: Sequence[str],
        log: Path,
        *,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self.log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _TETHER, "sh", *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=env,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        self.pid = self._process.pid

    @property
    def status(self) -> int | None:
        """The exit status, or None while it runs."""
        return self._process.poll()

    def wait(self, seconds: float | None = None) -> int | None:
        """The exit status, or None if it still runs after that long."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self.status

    def output(self) -> str:
        """What it has written so far."""
        with self.log.open("rb") as file:
            file.seek(self._log_start)
            return file.read().decode(errors="replace")

    def stop(self, grace: float = 30) -> None:
        """Ask it to end, and kill it if it has not after `grace` seconds."""
        try:
            self._process.terminate()
            self.wait(grace)
        finally:
            self.kill()

    def kill(self) -> None:
        """`kill -9` it, and all that it started."""
        tether = self._process.stdin
        if tether is not None and not tether.closed:
            # While the tether holds, the watcher lives, so the group's id is still ours.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            tether.close()
        self._process.wait()


def check_port(port: int) -> None:
    """Raises OSError unless a server could listen on this port of the loopback address."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((LOOPBACK, port))
        probe.listen()


_claims: list[socket.socket] = []


def free_port() -> int:
    """A free port below those of outgoing connections, which could take it during a restart.

    Its server may take seconds to bind it. So this process holds the UDP port of the same number
    from now on, and no other process's `free_port` gives it out.
    """
    for port in random.SystemRandom().sample(range(20_000, 32_000), 200):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind((LOOPBACK, port))
            check_port(port)
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return port
    raise OSError(f"no free port on {LOOPBACK}")
