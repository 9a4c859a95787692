"""Obtains Apache Kafka's jars.

Invariants:
- A file gets its name in the cache only by a rename, after its SHA-256 matched `jars.sha256`.
  So neither an interrupted download nor a bad mirror can leave anything that a later run uses.
- One process at a time fills the cache. The others wait, and then find it full.
"""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from inner_speech.sandbox.errors import SandboxError

KAFKA_VERSION = "4.3.2"
MIRROR_SETTING = "INNER_SPEECH_KAFKA_MIRROR"
CACHE_SETTING = "INNER_SPEECH_CACHE"


@dataclass(frozen=True)
class Jar:
    sha256: str
    group: str
    artifact: str
    version: str

    @property
    def name(self) -> str:
        return f"{self.artifact}-{self.version}.jar"

    def is_at(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except FileNotFoundError:
            return False


def pinned() -> list[Jar]:
    lines = Path(__file__).with_name("jars.sha256").read_text().splitlines()
    return [Jar(*line.replace(":", " ").split()) for line in lines]


def cache_folder() -> Path:
    """This user's cache."""
    if chosen := os.environ.get(CACHE_SETTING):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "inner-speech"


def obtain(
    report: Callable[[str], None] = lambda _: None, jars: Sequence[Jar] | None = None
) -> list[Path]:
    """The paths of the jars, each checked. Those that are missing or damaged are fetched."""
    jars = pinned() if jars is None else jars
    folder = cache_folder() / f"kafka-{KAFKA_VERSION}"
    try:
        if not all(jar.is_at(folder / jar.name) for jar in jars):
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / ".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if missing := [jar for jar in jars if not jar.is_at(folder / jar.name)]:
                    report(f"Fetching Apache Kafka {KAFKA_VERSION} into {folder} (once only)")
                    _fill(folder, missing)
    except OSError as error:
        raise SandboxError(
            f"cannot keep Kafka in {folder}: {error.strerror}; "
            f"set {CACHE_SETTING} to a folder that you can write to"
        ) from None
    return [folder / jar.name for jar in jars]


def _fill(folder: Path, jars: Sequence[Jar]) -> None:
    mirror = os.environ.get(MIRROR_SETTING, "")
    fetch = _copy if mirror and "://" not in mirror else _download
    staging = folder / ".partial"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()

    def add(jar: Jar) -> None:
        fetched = fetch(jar, mirror, staging)
        if not jar.is_at(fetched):
            raise SandboxError(
                f"{jar.name} does not have the SHA-256 sum of the released file, so it was not "
                f"used; try again, or set {MIRROR_SETTING} to another mirror"
            )
        fetched.replace(folder / jar.name)

    pool = ThreadPoolExecutor(4)
    try:
        list(pool.map(add, jars))
    finally:
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(staging, ignore_errors=True)


def _copy(jar: Jar, mirror: str, staging: Path) -> Path:
    root = Path(mirror).expanduser()
    for source in (root, root.joinpath(*jar.group.split("."), jar.artifact, jar.version)):
        if os.access(source / jar.name, os.R_OK):
            return Path(shutil.copyfile(source / jar.name, staging / jar.name))
    raise SandboxError(
        f"{root} has no readable {jar.name}; {MIRROR_SETTING} must name a folder of Kafka's jars, "
        "or a Maven repository"
    )


def _download(jar: Jar, mirror: str, staging: Path) -> Path:
    from jgo.maven import MavenContext  # Slow to import, and needed only the first time.

    maven = MavenContext(
        repo_cache=staging,
        local_repos=[],
        remote_repos={"mirror": mirror.rstrip("/")} if mirror else None,
        timeout=30,
    )
    try:
        return maven.project(jar.group, jar.artifact).at_version(jar.version).artifact().resolve()
    except (OSError, RuntimeError, ValueError) as error:
        # The error's own text holds the mirror's URL, and so perhaps a password.
        cause = type(error).__name__ if isinstance(error, OSError) else "not served intact"
        raise SandboxError(
            f"cannot download {jar.name} ({cause}); check the network, "
            f"or set {MIRROR_SETTING} to a Maven mirror or a folder of the jars"
        ) from None
