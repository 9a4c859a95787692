"""What only `gateway --local` does, as a process."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException

import pytest

import inner_speech
from inner_speech.sandbox.processes import LOOPBACK
from tests.gateway.harness import COMMAND, TOKENS, Local, cue_path, environment, failures, finish
from tests.suite.waiting import eventually


@pytest.fixture
def local(tmp_path):
    return Local(tmp_path)


def test_kill_9_loses_nothing_and_the_record_is_private(local, tmp_path):
    halfway, waiting, told = (failures(task_id=name) for name in ("../half", "waiting", "told"))
    with local.start(tmp_path / "log") as first:
        first.post("/v1/events", [*halfway[:2], *waiting, *told])
        cue = first.cue("waiting", peek="true").json
        assert first.cue("told").status == 200
    with local.start(tmp_path / "log") as second:
        second.post("/v1/events", halfway)  # Two of them are repeats.
        assert second.cue("../half").json["workspace_revision"] == 3
        assert second.cue("waiting").json == cue
        assert second.cue("told").status == 204
        assert second.samples().total("events_total") == 1
    for path in local.data, *local.data.rglob("*"):
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600)
        assert "half" not in path.name


def test_an_agent_with_a_slow_clock_is_cued_and_counted(local, tmp_path):
    with local.start(tmp_path / "log") as gateway:
        gateway.post("/v1/events", failures(task_id="t", at="2020-01-01T00:00:00Z"))
        assert gateway.cue("t").status == 200
        assert gateway.samples().total("clock_skew_events_total", direction="behind") == 3


def test_the_client_is_cued_and_the_engines_metrics_are_a_workers(local, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text("[workspace]\nidle_seconds = 2\n[lifecycle]\nexpire_seconds = 1\n")
    with local.start(tmp_path / "log", "--policy", policy) as gateway:
        with inner_speech.connect(gateway.url) as client:
            task = client.task()
            for _ in range(3):
                task.action("bash", {"command": "make deploy"}, "error", "connection refused")
            cue = task.cue(wait=60)
        verdict = {"type": "cue_outcome", "task_id": task.task_id, "verdict": "helpful"}
        gateway.post("/v1/outcomes", verdict | {"cue_id": cue.cue_id})
        eventually(lambda: gateway.samples().total("evictions_total", reason="idle"))
        samples = gateway.samples()
    assert samples.total("events_total", fleet="default", type="action") == 3
    assert samples.total("silences_total") == 2
    for name in "cues_total", "cues_delivered_total", "verdicts_total", "cue_statuses_total":
        assert samples.by(name, "rule") == {"repeated-failure": 1}
    assert samples.by("cue_statuses_total", "status") == {"expired": 1}
    assert samples.total("live_tasks") == 0


def test_two_gateways_write_one_task_at_once_and_wake_each_others_polls(local, tmp_path):
    first, second = local.start(tmp_path / "1.log"), local.start(tmp_path / "2.log")
    with first, second, ThreadPoolExecutor(2) as threads:

        def write(gateway):
            for number in range(40):
                said = {"task_id": "t", "type": "message", "role": "assistant"}
                gateway.post("/v1/events", said | {"text": f"{number} " + "word " * 2_000})

        list(threads.map(write, (first, second)))
        poll = first.begin("GET", cue_path("t", wait=60))
        eventually(lambda: first.metric("waiters") == 1)
        second.post("/v1/events", failures(task_id="t"))
        assert finish(poll).json["workspace_revision"] == 83
        assert second.cue("t").status == 204
    files = sorted(local.data.rglob("*.jsonl"))
    kept = [json.loads(line)["kept"] for file in files for line in file.read_bytes().splitlines()]
    assert len(files) == 2
    assert [each["revision"] for each in kept] == list(range(84))


def test_on_an_inherited_socket_it_needs_no_token_and_ends_when_idle(local, tmp_path, monkeypatch):
    def begin(path):
        http = HTTPConnection("localhost")
        http.sock = socket.socket(socket.AF_UNIX)
        http.sock.settimeout(90)
        http.sock.connect("socket")
        http.request("GET", path)
        return http

    def only_watched():
        try:
            finish(begin("/metrics"))
            finish(begin("/readyz"))
        except (OSError, HTTPException):
            return True

    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    env = environment(**local.settings, gateway_tokens=TOKENS["red"], PYTHONPROFILEIMPORTTIME=1)
    with socket.create_server("socket", family=socket.AF_UNIX) as listener:
        options = ["--local", "--idle", "0.5", "--socket-fd", str(listener.fileno())]
        with (tmp_path / "log").open("wb") as log:
            child = subprocess.Popen(
                [*COMMAND, *options], env=env, pass_fds=[listener.fileno()], stderr=log
            )
    try:
        assert finish(begin(cue_path("t", wait=1))).status == 204
        assert finish(begin(cue_path("t"))).status == 204  # The open poll kept it alive.
        eventually(only_watched)
        assert child.wait(60) == 0
    finally:
        child.kill()
    imported = {
        line.rpartition("|")[2].strip() for line in (tmp_path / "log").read_text().splitlines()
    }
    assert imported & {"fastapi", "aiokafka", "faust", "aiohttp"} == {"fastapi"}


def test_only_a_unix_socket_is_served_without_its_tokens(local):
    with closing(socket.create_server((LOOPBACK, 0))) as listener:
        refused = subprocess.run(
            [*COMMAND, "--local", "--socket-fd", str(listener.fileno())],
            env=environment(**local.settings),
            pass_fds=[listener.fileno()],
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "must be a listening Unix socket" in refused.stderr
