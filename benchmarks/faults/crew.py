"""The workers, as processes, and what their metrics say of them."""

import json
import multiprocessing
import os
import signal
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from typing import Final

from benchmarks import release
from benchmarks.faults import oracle, rigged
from benchmarks.faults.kafka import PARTITIONS, PATIENCE_SECONDS, Stalled, until
from inner_speech.bus import Connection
from inner_speech.sandbox.processes import LOOPBACK, free_port
from inner_speech.sandbox.worker import LocalWorker, Samples

SIZE: Final = 3
SESSION_SECONDS: Final = 2


# Forked from a process that has only imported, a worker starts in a fraction of the time.
_FORKS: Final = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [rigged.__name__, "inner_speech.cli.app", "inner_speech.worker.process"]
)
_METRICS: Final = "/metrics?" + "&".join(
    f"name[]=inner_speech_{name}"
    for name in ("partitions", "events_total", "clock_skew_events_total")
)


class Member:
    def __init__(self, name: str, connection: Connection, folder: Path, guard: str) -> None:
        self.name, self._port, self._log = name, free_port(), folder / f"{name}.log"
        self._log.touch()
        arguments = ["worker", "--broker", connection.broker, "--prefix", connection.prefix]
        arguments += ["--policy", str(folder / "policy.toml"), "--metrics-port", str(self._port)]
        settings = {"INNER_SPEECH_SESSION_SECONDS": str(SESSION_SECONDS)}
        self.process = _FORKS.Process(
            target=rigged.work, args=(arguments, settings, self._log, guard)
        )
        self.process.start()
        self.pid = self.process.pid

    def await_end(self, status: int) -> None:
        self.process.join(PATIENCE_SECONDS)
        if self.process.exitcode != status:
            raise Stalled(f"{self.name} has exit status {self.process.exitcode}, not {status}")

    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def figures(self) -> Samples:
        """Empty while it starts. Raises if it has ended, which no worker may do by itself."""
        if (status := self.process.exitcode) is not None:
            last = self.output().strip().rpartition("\n")[2]
            raise Stalled(f"{self.name} ended with status {status}: {last[:300]}")
        try:
            with closing(HTTPConnection(LOOPBACK, self._port, timeout=5)) as http:
                http.request("GET", _METRICS)
                return Samples(http.getresponse().read().decode())
        except (OSError, HTTPException):
            return Samples()


class _Handle:
    """Gives a child the methods of a forked process."""

    def __init__(self, child: LocalWorker) -> None:
        self._child, self.join, self.kill = child, child.wait, child.kill

    @property
    def exitcode(self) -> int | None:
        return self._child.status

    def terminate(self) -> None:
        os.kill(self._child.pid, signal.SIGTERM)


class Released(Member):
    """A worker of the last release. It has no traps."""

    def __init__(self, name: str, connection: Connection, folder: Path) -> None:
        self.name, self._log = name, folder / f"{name}.log"
        arguments = ["--policy", str(folder / "policy.toml")]
        child = release.worker(connection, self._log, arguments, session_seconds=SESSION_SECONDS)
        self.process, self.pid, self._port = _Handle(child), child.pid, child.port


class Crew:
    def __init__(self, connection: Connection, folder: Path, guard: str) -> None:
        self.members: list[Member] = []
        """Those that are meant to be at work."""
        self._hired: list[Member] = []
        self._connection, self.folder, self._guard = connection, folder, guard
        self._numbers = count(1)
        (folder / "policy.toml").write_text(oracle.POLICY)

    def add(self, released: bool = False) -> Member:
        place = f"worker-{next(self._numbers)}", self._connection, self.folder
        member = Released(*place) if released else Member(*place, self._guard)
        self.members.append(member)
        self._hired.append(member)
        return member

    def kill(self, member: Member) -> None:
        member.process.kill()
        self.bury(member)

    def bury(self, member: Member) -> None:
        self.members.remove(member)
        member.await_end(-signal.SIGKILL)

    def stop(self, member: Member) -> None:
        self.members.remove(member)
        member.process.terminate()
        member.await_end(0)

    def close(self) -> None:
        for member in self._hired:
            member.process.kill()
            member.process.join()

    def order(self, stage: str, moment: str, action: str, text: str = "") -> None:
        draft = self.folder / "draft"
        draft.write_text(text)
        draft.rename(rigged.order_file(self.folder, stage, moment, action))

    def said(self, words: str) -> int:
        """How often workers have logged that, the dead ones included."""
        return sum(member.output().count(words) for member in self._hired)

    def await_report(self, stage: str) -> tuple[Member, str]:
        """Who carried out the order, and in the middle of what."""
        path = rigged.report_file(self.folder, stage)
        until(path.exists, "a worker to reach the stage", pause=0.02)
        report = json.loads(path.read_text())
        path.unlink()
        return next(m for m in reversed(self._hired) if m.pid == report["pid"]), report["where"]

    def await_sharing(self) -> list[Samples]:
        """Returns once every member has partitions, and together they run each one."""

        def sharing() -> list[Samples] | None:
            figures = [member.figures() for member in self.members]
            running = [each.total("partitions", state="running") for each in figures]
            return figures if all(running) and sum(running) == PARTITIONS else None

        return until(sharing, "the workers to share all partitions", pause=0.1)

    def await_flow(self) -> None:
        """Returns once every member is seen to commit new events."""
        for member, before in zip(self.members, self.await_sharing(), strict=True):
            done = before.total("events_total")
            until(
                lambda member=member, done=done: member.figures().total("events_total") > done,
                f"{member.name} to commit",
                pause=0.1,
            )
