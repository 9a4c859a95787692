"""Every file in examples/ runs as it is, with no key, and shows a cue. Folders are packages."""

import subprocess
import sys
from pathlib import Path

import pytest

from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.gateway.harness import GatewayProcess, environment

EXAMPLES = Path(__file__).parents[2] / "examples"
NEED_A_GATEWAY = ("http_gateway.py", "opentelemetry_traces.py")
NEED_A_MODEL = ("reflect_in_process.py",)  # tests/reflection runs it
NEED_NOTHING = sorted({p.name for p in EXAMPLES.glob("*.py")} - {*NEED_A_GATEWAY, *NEED_A_MODEL})
FRAMEWORKS = ("LANGSMITH_", "LANGCHAIN_", "OPENAI_", "OTEL_")

# Runs an example, which ends at once if it looks up a host or connects to one.
OFFLINE = """
import os, runpy, sys

def offline(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("it used the network:", arguments, file=sys.stderr, flush=True)
        os._exit(3)

sys.addaudithook(offline)
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def printed_by(*arguments, **settings):
    env = {name: value for name, value in environment().items() if not name.startswith(FRAMEWORKS)}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=env | settings, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_there_is_an_example_for_each_adapter():
    agents = ("langchain_agent.py", "openai_agents_agent.py", "pydantic_ai_agent.py")
    assert {*agents, "claude_code_hooks.py"} <= {*NEED_NOTHING}


@pytest.mark.slow
@pytest.mark.parametrize("name", NEED_NOTHING)
def test_an_example_shows_a_cue_offline(name):
    assert "<inner-speech-cue" in printed_by("-c", OFFLINE, EXAMPLES / name)


def test_the_gateways_examples_show_a_cue(broker, prefix, tmp_path):
    with (
        LocalWorker(local_connection(broker, prefix), tmp_path / "worker.log") as worker,
        GatewayProcess(broker, prefix, tmp_path / "gateway.log") as gateway,
    ):
        worker.wait_until_working(8)
        where = dict.fromkeys(("INNER_SPEECH_URL", "OTEL_EXPORTER_OTLP_ENDPOINT"), gateway.url)
        for name in NEED_A_GATEWAY:
            assert "cue: " in printed_by(EXAMPLES / name, **where, no_proxy="127.0.0.1")
