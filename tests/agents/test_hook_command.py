"""The command that `connect` writes, run through a shell as the agents run it."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from inner_speech import hook, user_folders
from inner_speech.operations.connecting import own_process
from inner_speech.operations.connecting.agents import AGENTS
from tests.agents.support import MARK, patient_hook, payloads
from tests.gateway.harness import TOKENS, Local

pytestmark = pytest.mark.slow

PROMPT = json.dumps({"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": "Go."})


@pytest.fixture
def connect(cli, home, tmp_path):
    def patient(command):
        before, after = command.split(shlex.quote(hook.__file__))
        return before + shlex.quote(patient_hook(tmp_path)) + after

    def connected(agent, *options, edit=patient):
        assert cli("connect", agent, *options).status == 0
        hooks = json.loads(AGENTS[agent].file(None).read_text())["hooks"]
        command = edit(hooks["SessionEnd"][0]["hooks"][0]["command"])

        def run(payload):
            done = subprocess.run(
                command, shell=True, input=payload, text=True, capture_output=True
            )
            assert done.returncode == 0
            return done.stdout

        return run

    return connected


def ours():
    folder = user_folders.state_folder()
    return [
        p
        for p in psutil.process_iter(["cmdline"])
        if {folder, "--local"} <= {*(p.info["cmdline"] or ())}
    ]


@pytest.mark.parametrize("agent", ["codex", "gemini-cli"])
def test_a_real_sessions_hooks_start_the_process_and_draw_their_cues(connect, cli, agent):
    told = [
        text for text in map(connect(agent), payloads(f"{agent}-failing-command")) if text != "{}"
    ]
    assert len(told) == 2 and all(MARK in text for text in told)
    assert "`python3" in told[0] and "the last test run failed" in json.loads(told[1])["reason"]
    events = map(json.loads, cli("replay", "--local", "--events").out.splitlines())
    assert [e["text"] for e in events if e.get("role") == "user"] == ["Fix the tests"]
    assert "hooks are arriving" in cli("doctor").out


def test_a_declined_payment_is_never_said_to_have_succeeded(connect, cli):
    assert "succeeded" not in "".join(
        map(connect("claude-code"), payloads("claude-code-failed-payment"))
    )
    events = map(json.loads, cli("replay", "--local", "--events").out.splitlines())
    assert [e["status"] for e in events if e["type"] == "action"] == ["unknown"] * 3


def test_hooks_that_come_at_once_start_one_process_which_only_its_user_can_reach(connect, cli):
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(connect("claude-code"), [PROMPT] * 6)) == {"{}"}
    (process,) = ours()
    assert not process.net_connections("inet")
    assert Path(user_folders.state_folder()).stat().st_mode & 0o077 == 0
    assert len(cli("replay", "--local", "--events").out.splitlines()) == 6


def test_a_folder_that_others_can_enter_is_not_trusted(connect, cli):
    run = connect("codex")
    os.chmod(user_folders.state_folder(), 0o777)
    assert run(PROMPT) == "{}" and not ours()
    assert "open to other users" in cli("doctor").out


def test_a_process_that_hangs_or_input_that_is_bad_or_huge_does_not_stop_the_agent(connect, cli):
    run, as_written = connect("codex"), connect("codex", edit=str)
    assert run(PROMPT) == "{}" and cli("doctor").status == 0
    for payload, cause in ("{", "not JSON"), (" " * 16_000_000, "more than 15,728,640 bytes"):
        assert run(payload) == "{}" and cause in cli("doctor").out
    (process,) = ours()
    process.send_signal(signal.SIGSTOP)
    try:
        assert as_written(PROMPT) == "{}" and "no answer came in time" in cli("doctor").out
    finally:
        process.send_signal(signal.SIGCONT)
    assert run(PROMPT) == "{}" and cli("doctor").status == 0


def test_a_process_that_cannot_start_is_not_tried_at_every_hook(connect, cli, monkeypatch):
    run, log = connect("codex"), Path(user_folders.state_folder(), hook.LOG)
    monkeypatch.setenv("INNER_SPEECH_GATEWAY_MAX_WAITERS", "many")
    assert run(PROMPT) == "{}" and "MAX_WAITERS" in log.read_text()
    log.unlink()
    assert run(PROMPT) == "{}" and not log.exists()
    assert "did not start" in cli("doctor").out


def test_once_we_are_uninstalled_nothing_is_blocked(connect):
    assert connect("codex", edit=lambda line: line.replace("hook.py", "gone.py"))(PROMPT) == ""


def test_it_reaches_a_fleets_gateway_with_its_token(connect, cli, tmp_path, monkeypatch):
    with Local(tmp_path).start(tmp_path / "log", gateway_tokens=f"red:{TOKENS['red']}") as gateway:
        # The second spelling takes the way that other hosts do.
        for url in gateway.url, gateway.url.replace("127.0.0.1", "LOCALHOST"):
            run = connect("codex", "--gateway", url)
            monkeypatch.delenv(hook.TOKEN_VARIABLE, raising=False)
            assert run(PROMPT) == "{}" and "status 401" in cli("doctor").out
            monkeypatch.setenv(hook.TOKEN_VARIABLE, TOKENS["red"])
            assert run(PROMPT) == "{}" and cli("doctor").status == 0
        run(json.dumps({"session_id": "s", "hook_event_name": "New"}))
        run(json.dumps(json.loads(PROMPT) | {"mood": 1, "weather": 2}))
        assert gateway.metric("hooks_total", agent="codex", hook="UserPromptSubmit") == 3
        assert gateway.metric("hooks_total", agent="codex", hook="unknown") == 1
        assert gateway.metric("hook_unknown_fields_total", agent="codex") == 2
    assert not own_process.pid_in(user_folders.state_folder())


def test_it_imports_next_to_nothing(home):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        imported = [
            subprocess.run(
                [sys.executable, "-I", "-S", "-X", "importtime", *rest],
                input=b"{}",
                capture_output=True,
            )
            for rest in ([hook.__file__, "codex", str(home), "", url], ["-c", "import os, time"])
        ]
    found, bare = ({line.split()[-1] for line in each.stderr.splitlines()} for each in imported)
    assert imported[0].stdout == b"{}" and found - bare == {b"_socket", b"_json"}
