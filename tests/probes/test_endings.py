"""A log in JSON stays JSON to its last line."""

import json
import socket
import subprocess
import sys

import pytest

from tests.gateway.harness import environment

pytestmark = pytest.mark.slow

BUGGY = """
import threading, warnings
from inner_speech.cli.serving import logging_as
import typer

def fail():
    raise ValueError("a record that holds hunter2")

try:
    with logging_as("worker"):
        warnings.warn("a warning")
        thread = threading.Thread(target=fail)
        thread.start()
        thread.join()
        fail()
except typer.Exit as ending:
    raise SystemExit(ending.exit_code)
"""


def run(*arguments, **settings):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.mark.parametrize(
    ("service", "arguments", "cause"),
    [
        ("worker", ["worker", "--processes", 2, "--metrics-port"], "cannot serve metrics"),
        ("gateway", ["gateway", "--port"], "cannot listen"),
        ("reflector", ["reflect", "--metrics-port"], "no model is configured"),
    ],
)
def test_the_error_that_ends_a_service_is_its_last_line(service, arguments, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run("-m", "inner_speech", *arguments, port, log_format="json")
    last = [json.loads(line) for line in done.stderr.splitlines()][-1]
    assert (done.returncode, done.stdout) == (1, "")
    assert (last["service"], last["level"]) == (service, "error")
    assert cause in last["event"]


def test_a_bug_is_one_line_that_says_where_and_quotes_nothing():
    done = run("-c", BUGGY, log_format="json")
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    assert done.returncode == 1
    assert [(line["error"], line["stack"][-1][:4]) for line in lines] == 2 * [
        ("ValueError", "fail")
    ]
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize(
    ("form", "place"), [("text", "\n<module>"), ("json", '"stack": ["<module>')]
)
def test_a_bug_is_logged_with_its_place_and_without_its_text(form, place):
    program = f"""
from inner_speech.service import logs, settings
logs.configure(settings.ServiceSettings(log_format="{form}"))
try:
    raise ValueError("hunter2")
except ValueError as error:
    logs.log_bug(error)
"""
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert "met a bug" in ran.stderr and place in ran.stderr and "hunter2" not in ran.stderr
