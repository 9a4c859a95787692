"""Our worker, the release's, and two other hosts of our engine. Each starts with the workspaces."""

import asyncio
import os
import pickle
import subprocess
import sys
import time
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Final

import psutil
from packaging.requirements import Requirement

from benchmarks import ROOT, release
from benchmarks.speed.load import PARTITIONS, PROBE_EVENTS, Load, Record
from benchmarks.speed.rig import Rig, pack
from inner_speech.bus import Topic
from inner_speech.bus.records.state import task_key
from inner_speech.protocol import DEFAULT_FLEET
from inner_speech.sandbox.errors import SandboxError
from inner_speech.sandbox.processes import Child
from inner_speech.sandbox.worker import LocalWorker

QUIX: Final = "quixstreams==3.28.1"
OURS: Final = "inner-speech"
_MAX_TASKS: Final = 20_000_000
"""The default is below a million."""


async def store_workspaces(rig: Rig, load: Load) -> None:
    """Writes them where our worker will restore them from."""
    records = (
        Record(partition, task_key((DEFAULT_FLEET, key.decode())), state)
        for partition, key, state in load.workspaces
    )
    await rig.send(pack(records, time.time()), Topic.STATE)


def worker(rig: Rig, name: str = "worker", arguments: Sequence[str] = ()) -> LocalWorker:
    log = rig.folder / f"{name}.log"
    return LocalWorker(rig.connection, log, arguments=arguments, settings={"max_tasks": _MAX_TASKS})


async def working(worker: LocalWorker, partitions: int = PARTITIONS):
    return await asyncio.to_thread(worker.wait_until_working, partitions)


async def start_ours(rig: Rig, load: Load) -> Child:
    await store_workspaces(rig, load)
    return worker(rig)


async def start_release(rig: Rig, load: Load) -> Child:
    await store_workspaces(rig, load)
    return release.worker(rig.connection, rig.folder / "release.log", max_tasks=_MAX_TASKS)


async def start_faust(rig: Rig, load: Load) -> Child:
    workspaces = rig.folder / "workspaces.pickle"
    workspaces.write_bytes(pickle.dumps({key: state for _, key, state in load.workspaces}))
    peer = _peer(rig, sys.executable, "faust_table", workspaces)
    # Faust can lose events that it fetched while it was still recovering its table.
    deadline = time.monotonic() + 120
    while "recovered" not in peer.output() and peer.status is None and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    return peer


async def start_quix(rig: Rig, load: Load) -> Child:
    # Its state is reached only through its input, so the workspaces go first in the topic.
    await rig.send(pack(load.workspaces, time.time()))
    return _peer(rig, quix_python(), "quix_streams", PROBE_EVENTS)


HOSTS: Final = {
    OURS: start_ours,
    release.RELEASE: start_release,
    "Faust": start_faust,
    "Quix Streams": start_quix,
}


def _peer(rig: Rig, python: str, module: str, argument: object) -> Child:
    where = [rig.connection.broker, rig.connection.prefix, rig.folder, argument]
    command = [python, "-m", f"benchmarks.speed.peers.{module}", *map(str, where)]
    path = f"{ROOT}{os.pathsep}{ROOT / 'streams'}"
    return Child(command, rig.folder / f"{module}.log", env={**os.environ, "PYTHONPATH": path})


@cache
def quix_python() -> str:
    """Quix Streams needs an older pydantic than we pin, so it has an environment of its own."""
    home = ROOT / "build" / "quix"
    python, stamp = home / "bin" / "python", home / "made-from"
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = [Requirement(text).name for text in needed if not text.startswith("pydantic")]
    wanted = "\n".join([QUIX, *(f"{name}=={version(name)}" for name in names)])
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {QUIX} in {home}", file=sys.stderr)
        try:
            subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
            (home / "pins").write_text(wanted)
            install = [python, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
            subprocess.run([*install, "-r", home / "pins"], check=True)
        except subprocess.CalledProcessError:
            raise SandboxError(f"cannot install {QUIX}; `--peers faust` leaves it out") from None
        stamp.write_text(wanted)
    return str(python)


def cpu_seconds(host: Child) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in _processes(host))


def resident_bytes(host: Child) -> int:
    return sum(process.memory_info().rss for process in _processes(host))


def _processes(host: Child) -> list[psutil.Process]:
    process = psutil.Process(host.pid)
    return [process, *process.children(recursive=True)]
