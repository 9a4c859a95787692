"""The package as users get it: built, installed with only what it declares, and run elsewhere."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from email import message_from_bytes
from hashlib import sha256
from pathlib import Path

import pytest

from inner_speech import resources, wire
from inner_speech.operations.connecting import own_process
from inner_speech.sandbox import fleet
from inner_speech.sandbox.java import find_java
from tests.agents.support import MARK, payloads

pytestmark = [pytest.mark.programs, pytest.mark.timeout(600)]

ROOT = Path(__file__).parents[2]
APACHE_2_0 = "cfc7749b96f63bd31c3c42b5c471bf756814053e847c10f3eb003417bc523d30"
"""The SHA-256 of the licence's text, as Debian ships it."""


def run(*command, cwd):
    env = {k: v for k, v in os.environ.items() if k != "PYTHONPATH" and not k.startswith("GIT_")}
    # The tests' Java may come from a package that the new environment lacks.
    env["JAVA_HOME"] = str(Path(find_java()).resolve().parents[1])
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(target, source, into):
    run(sys.executable, "-m", "hatchling", "build", "-t", target, "-d", into, cwd=source)
    (built,) = into.iterdir()
    return built


def package_in(wheel):
    """Its files, but for compiled ones, which differ from build to build."""
    with zipfile.ZipFile(wheel) as archive:
        names = [n for n in archive.namelist() if n.startswith("inner_speech/")]
        return {name: archive.read(name) for name in names if not name.endswith(".so")}


@pytest.fixture(scope="module")
def away(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    events = fleet.generate(tasks=10)
    (folder / "events.jsonl").write_bytes(b"".join(wire.to_json(e) + b"\n" for e in events))
    return folder


@pytest.fixture(scope="module")
def source(away):
    """The unpacked sdist."""
    with tarfile.open(build("sdist", ROOT, away / "sdist")) as archive:
        archive.extractall(away / "source", filter="data")
    (folder,) = (away / "source").iterdir()
    return folder


@pytest.fixture(scope="module")
def wheel(source, away):
    return build("wheel", source, away / "wheel")


@pytest.fixture(scope="module")
def pip(away):
    run(sys.executable, "-m", "venv", "--without-pip", away / "venv", cwd=away)
    install = [sys.executable, "-m", "pip", "--python", away / "venv/bin/python", "install"]
    return lambda *what: run(
        *install, "--no-compile", "-c", ROOT / "constraints.txt", *what, cwd=away
    )


@pytest.fixture(scope="module")
def installed(pip, wheel, away):
    pip(wheel)
    return lambda *arguments: run(away / "venv/bin/inner-speech", *arguments, cwd=away)


def replays(installed):
    cues = [json.loads(line) for line in installed("replay", "events.jsonl", "--json").splitlines()]
    return "repeated-failure" in {cue.get("rule") for cue in cues}


def test_the_wheel_carries_the_licence_verbatim(wheel):
    with zipfile.ZipFile(wheel) as archive:
        info = {n.partition("/")[2]: archive.read(n) for n in archive.namelist() if "-info/" in n}
    assert message_from_bytes(info["METADATA"])["License-Expression"] == "Apache-2.0"
    assert sha256(info["licenses/LICENSE"]).hexdigest() == APACHE_2_0


def test_every_shipped_file_comes_out_of_the_installed_wheel(installed, away):
    installed("unpack", "files")
    found = {p.relative_to(away / "files"): p for p in (away / "files").rglob("*") if p.is_file()}
    assert found.keys() == resources.files().keys()
    assert all(path.read_bytes() == (ROOT / name).read_bytes() for name, path in found.items())
    names = {path.name for path in found}
    assert names >= {"fleet.json", "pipeline.json", "alerts.yml", "topics.toml", "cue.v1.avsc"}


def test_replay_and_the_demo_run_from_the_wheel(installed):
    assert replays(installed)
    assert "repeated-failure" in installed("demo", "--seconds", "1")


def test_installing_and_one_connect_give_an_agent_its_cues(installed, away, monkeypatch):
    monkeypatch.setenv("HOME", str(away))
    monkeypatch.setenv("INNER_SPEECH_DATA", str(away / "state"))
    monkeypatch.setenv("CODEX_HOME", str(away / ".codex"))
    installed("connect", "codex")
    hooks = json.loads((away / ".codex/hooks.json").read_text())["hooks"]
    command = hooks["Stop"][0]["hooks"][0]["command"]
    assert str(ROOT) not in command
    try:
        told = ""
        for payload in payloads("codex-failing-command"):
            (away / "payload").write_text(payload)
            told += run("sh", "-c", f"({command}) <payload", cwd=away)
        assert MARK in told and "hooks are arriving" in installed("doctor")
    finally:
        own_process.stop(str(away / "state"))


def test_a_git_url_installs_the_same_package(installed, pip, source, wheel, away):
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for step in ["init"], ["add", "."], ["commit", "--no-verify", "-m", "Import the sdist"]:
        run(*git, *step, cwd=source)
    pip("--force-reinstall", "--no-deps", f"git+{source.as_uri()}")
    (site,) = (away / "venv/lib").glob("*/site-packages")
    (origin,) = site.glob("inner_speech-*/direct_url.json")
    assert json.loads(origin.read_text())["vcs_info"]["vcs"] == "git"
    assert all((site / name).read_bytes() == data for name, data in package_in(wheel).items())
    assert replays(installed)
