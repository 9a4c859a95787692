"""Marks the tests that need Kafka, and holds the others to doing without it."""

import os

import pytest

from inner_speech.sandbox.jars import CACHE_SETTING

OWN_KAFKA = {"own_broker", "kafka"}
"""The fixtures that start one. A test that starts one in another way is marked by hand."""
MARKED = {
    "kafka": (
        "tests/sandbox/test_demo.py::test_with_no_terminal",
        "tests/sandbox/test_demo.py::test_on_a_terminal",
        "tests/sandbox/test_demo.py::test_sigterm",
    ),
    "slow": (
        "tests/engine/test_properties.py",
        "tests/truth/",
        # Most of these start a server.
        "tests/console/",
        "tests/gateway/",
        "tests/reflection/",
    ),
}
"""By how their ids start."""
ADVICE = "this test uses Kafka, so mark it `kafka`"


def pytest_itemcollected(item):
    for mark, starts in MARKED.items():
        if item.nodeid.startswith(starts):
            item.add_marker(mark)
    if {"broker", *OWN_KAFKA} & {*item.fixturenames}:
        item.add_marker("kafka")


def needs_nothing(item):
    return not any(map(item.get_closest_marker, ("kafka", "programs")))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        if needs_nothing(item):
            # No process can keep Kafka's jars there, and the error that it gets names the folder.
            patch.setenv("XDG_CACHE_HOME", f"{os.devnull}/{ADVICE}")
            patch.delenv(CACHE_SETTING, raising=False)
        return (yield)


@pytest.fixture(autouse=True)
def no_broker_unless_marked(request):
    """`getfixturevalue` reaches the shared broker without being seen at collection."""
    yield
    if "broker" in request.fixturenames and needs_nothing(request.node):
        pytest.fail(ADVICE, pytrace=False)
