"""Where the manual's blocks run: a folder like a clone, with the services that the pages start."""

import json
import os
import re
import shutil
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener
from uuid import uuid4

import inner_speech
from inner_speech.sandbox.processes import LOOPBACK, Child, free_port
from tests.docs.pages import ROOT, written_in
from tests.formats.test_claude_code import entry
from tests.gateway.harness import environment
from tests.reflection.scripted import ScriptedModel, sensible
from tests.suite.waiting import eventually

_BROKERS = re.compile(r"(?:(?:127\.0\.0\.1|localhost|kafka-\d):9092,?)+")
_ADDRESS = re.compile(r"[\w.-]+:\d{4,5}\b|(?<=://)[\w.:-]+")
_TARGET = re.compile(r"make |python -m benchmarks")
_DIRECT = build_opener(ProxyHandler({}))


def is_a_target(block):
    """Those are CI's own steps, or run for minutes, so we only check that they exist."""
    return all(_TARGET.match(line) for line in block.script.splitlines())


class Site:
    def __init__(self, broker, folder, model):
        self.broker, self.folder, self.prefix = broker, folder, f"docs-{uuid4().hex[:12]}"
        self.ports = {9464: free_port(), 8787: free_port()}
        self.model_port = urlsplit(model).port
        self.services = {}
        self.variables = {
            "INNER_SPEECH_BROKER": broker,
            "INNER_SPEECH_PREFIX": self.prefix,
            "INNER_SPEECH_PARTITIONS": "2",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder),
            "no_proxy": LOOPBACK,
        }
        shutil.copytree(ROOT / "examples", folder / "examples")
        self._write("runs/first.jsonl", (ROOT / "examples/runs.jsonl").read_text())
        self._write("scenarios/mine.toml", _scenario())
        self._write(".claude/projects/shop/s1.jsonl", _session())

    def _write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True)
        (self.folder / name).write_text(text)

    def localised(self, text, moved=()):
        """With our addresses for the page's. A block may reach nothing that we did not start."""
        ports = self.ports | {11434: self.model_port} | dict(moved)
        for shown, ours in ports.items():
            text = re.sub(rf"\b{shown}\b", str(ours), text)
        text = _BROKERS.sub(self.broker, text).replace("-t inner-speech.", f"-t {self.prefix}.")
        ours = {self.broker, *(f"{LOOPBACK}:{port}" for port in ports.values())}
        others = {*_ADDRESS.findall(text)} - ours
        assert not others, f"use a local address in place of {others}, or mark the block `not run`"
        return text

    def ask(self, port, path, body=None):
        """The status and the body, or None while nothing listens."""
        try:
            with _DIRECT.open(f"http://{LOOPBACK}:{self.ports[port]}{path}", body, 60) as answer:
                return answer.status, answer.read()
        except OSError as error:
            return (error.code, error.read()) if hasattr(error, "code") else None

    def is_ready(self, port):
        assert self.services[port].status is None, self.services[port].output()
        return (self.ask(port, "/readyz") or [None])[0] == 200

    def play_the_ticket(self, task_id="ticket-4711"):
        """The task that the pages inspect and forget."""
        url = f"http://{LOOPBACK}:{self.ports[8787]}"
        with inner_speech.connect(url, fleet="support") as speech:
            task = speech.task(task_id, "builder")
            for _ in range(3):
                task.action("refund", {"order": 1182}, "error", "Permission denied")
            return task.cue(wait=60)


@contextmanager
def running(broker, folder):
    with ExitStack() as stack:
        site = Site(broker, folder, stack.enter_context(ScriptedModel(_answer)).url)
        for block in written_in("sh"):
            if port := int(block.mark.get("serves", 0)):
                command = ["sh", "-ec", site.localised(block.script)]
                env = environment(log_format="json") | site.variables
                site.services[port] = Child(command, folder / f"{port}.log", env=env)
                stack.callback(site.services[port].kill)
        eventually(lambda: all(map(site.is_ready, site.ports)), 180)
        yield site


def _answer(call):
    return {"message": "I will ask for help."} if call.role == "agent" else sensible(call)


def _scenario():
    return (
        'version = 1\n[[scenario]]\nname = "quiet"\ntimeline = [{ type = "phase", name = "a" }]\n'
    )


def _session():
    """Claude Code's record of one call that fails three times."""
    entries = [entry("user", "Ship it.")]
    for call in "abc":
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": "make dist"}}
        result = {"type": "tool_result", "tool_use_id": call, "is_error": True, "content": "No."}
        entries += [entry("assistant", [use], call), entry("user", [result])]
    return "\n".join(map(json.dumps, entries))
