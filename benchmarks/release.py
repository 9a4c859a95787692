"""The last release, from this repository's history. It runs on this environment's libraries."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Final
from unittest.mock import patch

from benchmarks import ROOT
from inner_speech.bus import Connection
from inner_speech.sandbox.errors import SandboxError
from inner_speech.sandbox.worker import LocalWorker

RELEASE: Final = "a79fd6f"


def checkout(repository: Path = ROOT) -> Path:
    home = repository / "build" / RELEASE
    if home.exists():
        return home
    try:
        command = ["git", "archive", RELEASE]
        archive = subprocess.run(command, cwd=repository, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise SandboxError(
            f"git cannot find the release {RELEASE} in this folder's history; "
            "use a full clone, or run `git fetch --unshallow`"
        ) from None
    home.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.parent) as folder:
        (whole := Path(folder, RELEASE)).mkdir()
        subprocess.run(["tar", "-x"], cwd=whole, input=archive.stdout, check=True)
        whole.rename(home)
    return home


def environment() -> dict[str, str]:
    """For a Python that imports the release's package and benchmarks, wherever it starts."""
    home = checkout()
    return {"PYTHONPATH": f"{home / 'streams'}{os.pathsep}{home}", "PYTHONSAFEPATH": "1"}


def worker(
    connection: Connection, log: Path, arguments: Sequence[str] = (), **settings: object
) -> LocalWorker:
    with patch.dict(os.environ, environment()):
        return LocalWorker(connection, log, arguments=arguments, settings=settings)
