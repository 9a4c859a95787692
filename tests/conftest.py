"""Fixtures for every test that needs Kafka."""

import gc
import signal
import uuid

import pytest

from inner_speech.sandbox.broker import QUICK, LocalBroker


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
        gc.enable()


@pytest.fixture(scope="session")
def broker():
    """The `host:port` of a real Kafka that the whole run shares. To kill one, start your own."""
    # So that a test which kills a worker need not wait long for the group to notice.
    short_sessions = {"group.min.session.timeout.ms": 1000}
    with LocalBroker(properties=short_sessions, jvm_options=QUICK) as kafka:
        yield kafka.address


@pytest.fixture
def prefix():
    """A topic prefix that no other test uses."""
    return f"test-{uuid.uuid4().hex[:12]}"
