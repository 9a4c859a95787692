"""What holds for the whole run. The fixtures, marks and order are in tests/suite."""

import gc
import os
import signal
import sys

import pytest

pytest_plugins = ["tests.suite.brokers", "tests.suite.kinds", "tests.suite.order"]

# Or each of the hundreds of processes that the tests start would compile its imports again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def pytest_configure():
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
