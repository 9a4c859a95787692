"""The TypeScript example, run by Node with the real AI SDK against a real gateway."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

from inner_speech.formats import own_text
from inner_speech.sandbox.processes import LOOPBACK, free_port
from tests.gateway.harness import TOKENS, Local, failures

pytestmark = pytest.mark.programs

EXAMPLE = Path(__file__).parents[2] / "examples" / "vercel_ai"
RUN = """
await import("./agent.ts");
const { model } = await import("./model.ts");
console.log(JSON.stringify(model.doGenerateCalls.map((call) => call.prompt)));
"""
# Two turns of a task that has a cue waiting. The first one's model is down, and the second streams.
DOWN_THEN_STREAMING = """
import { generateText, streamText } from "ai";
import { MockLanguageModelV4, convertArrayToReadableStream } from "ai/test";
import { Task } from "./inner-speech.ts";

const usage = { inputTokens: {}, outputTokens: {} };
const stream = convertArrayToReadableStream([
  { type: "text-start", id: "t" },
  { type: "text-delta", id: "t", delta: "Looking." },
  { type: "text-end", id: "t" },
  { type: "finish", finishReason: { unified: "stop" }, usage },
]);
const model = new MockLanguageModelV4({
  doGenerate: () => Promise.reject(new Error("down")),
  doStream: { stream },
});
const task = new Task("a/b", JSON.parse(process.env.HISTORY));
const options = { model, ...task.turn("Go on.") };
const text = process.env.DOWN
  ? await generateText(options).catch((error) => error.message)
  : await streamText(options).text;
console.log(JSON.stringify([text, task.history]));
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the example, with its packages from a cache that each package.json fills once."""
    assert shutil.which("node") and shutil.which("npm"), "Node 22 and npm must be on the PATH"
    folder = tmp_path_factory.mktemp("vercel") / "example"
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("node_modules", "*-lock.json"))
    digest = hashlib.sha256((folder / "package.json").read_bytes()).hexdigest()[:16]
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = caches / "inner-speech" / "ci" / f"vercel-ai-{digest}"
    if not (cache / "whole").exists():
        cache.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "package.json", cache)
        run(cache, "npm", "install", "--engine-strict", "--ignore-scripts", "--no-audit")
        (cache / "whole").touch()
    (folder / "node_modules").symlink_to(cache / "node_modules")
    return folder


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return Local(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def gateway(local, tmp_path_factory):
    log = tmp_path_factory.mktemp("gateway") / "log"
    with local.start(log, gateway_tokens=TOKENS["red"]) as gateway:
        yield gateway


def run(folder, *command, **settings):
    env = os.environ | settings
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def node(project, script, url, **settings):
    """What the script prints last, and its warnings."""
    settings = {"INNER_SPEECH_URL": url, "INNER_SPEECH_TOKEN": TOKENS["red"]} | settings
    done = run(project, "node", "--input-type=module", "--eval", script, **settings)
    return json.loads(done.stdout.splitlines()[-1]), done.stderr


def test_its_types_check(project):
    assert "tsc" in run(project, "npm", "run", "check").stdout


def test_the_agent_is_cued_once_in_a_history_that_only_grows(project, gateway):
    delivered = gateway.metric("records_total", type="cue_delivered")
    requests, warnings = node(project, RUN, gateway.url)
    assert warnings == ""
    assert [json.dumps(each).count(own_text.OPENING) for each in requests] == [0] * 3 + [1] * 4
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(requests))
    assert [message["role"] for message in requests[-1][-3:]] == ["tool", "assistant", "user"]
    [note] = requests[3][-1]["content"]
    assert "has failed 3 times" in note["text"]
    assert own_text.without_cues(note["text"]) == ""
    assert gateway.metric("records_total", type="cue_delivered") == delivered + 1


def test_a_cue_is_delivered_only_once_a_model_has_seen_it(project, gateway, local):
    gateway.post("/v1/events?wait=30", failures(task_id="a/b"), token=TOKENS["red"])
    (text, saved), _ = node(project, DOWN_THEN_STREAMING, gateway.url, HISTORY="[]", DOWN="1")
    assert (text, local.outcomes("a/b")) == ("down", [])

    (text, history), _ = node(project, DOWN_THEN_STREAMING, gateway.url, HISTORY=json.dumps(saved))
    assert (text, history[: len(saved)]) == ("Looking.", saved)
    assert json.dumps(history).count(own_text.OPENING) == 1
    assert [outcome.type for outcome in local.outcomes("a/b")] == ["cue_delivered"]
    said = [event.text for event in local.events("a/b") if event.type == "message"]
    assert said == ["Go on.", "Go on.", "Looking."]


@pytest.mark.parametrize("trouble", ["absent", "hanging", "refusing"])
def test_the_agent_carries_on_without_the_gateway(project, gateway, trouble):
    with socket.create_server((LOOPBACK, 0)) as silent:
        ports = {
            "absent": free_port(),
            "hanging": silent.getsockname()[1],
            "refusing": gateway.port,
        }
        url = f"http://{LOOPBACK}:{ports[trouble]}"
        requests, warnings = node(project, RUN, url, INNER_SPEECH_TOKEN=TOKENS["blue"])
    assert len(requests) == 7
    if trouble == "refusing":
        assert "answered 401" in warnings
    else:
        assert warnings.count("going on without") == 1


@pytest.mark.parametrize(("user", "token"), [("", "quince\nmedlar"), ("ada:quince@", "t0ken")])
def test_credentials_that_cannot_be_sent_are_not_logged(project, gateway, user, token):
    url = gateway.url.replace("://", f"://{user}")
    _, warnings = node(project, RUN, url, INNER_SPEECH_TOKEN=token)
    assert "going on without" in warnings and "quince" not in warnings
