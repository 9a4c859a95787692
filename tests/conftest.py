"""What holds for the whole run. The fixtures, marks and order are in tests/suite."""

import gc
import os
import signal
import sys
import tempfile
from tempfile import gettempdir
from uuid import uuid4

import pytest

pytest_plugins = ["tests.suite.brokers", "tests.suite.kinds", "tests.suite.order"]

# Or each of the hundreds of processes that the tests start would compile its imports again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Or `doctor` would find the coding agents that the developer has connected.
for name in "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME":
    os.environ[name] = os.path.join(gettempdir(), f"no-agent-{uuid4().hex}")


def pytest_configure(config):
    # The key of masks and the local record must not go into the user's own home.
    home = tempfile.TemporaryDirectory(prefix="inner-speech-tests-")
    config.add_cleanup(home.cleanup)
    os.environ["XDG_STATE_HOME"] = home.name
    os.environ.pop("INNER_SPEECH_DATA", None)
    # A shell starts background jobs with Ctrl-C ignored, which our commands would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    # The frameworks that the tests import stay to the end. Searching them for cycles, again and
    # again, would be much of the run.
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()
