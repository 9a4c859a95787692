"""Which tests go to one process together, and which go first."""

from collections import defaultdict

import pytest

from tests.suite.kinds import OWN_KAFKA

PACKAGES = ("tests/client/", "tests/secured/", "tests/gateway/")
"""In each, the tests that use Kafka share services, which every other process would start again."""


def group_of(item):
    file = item.nodeid.partition("::")[0]
    packages = PACKAGES if item.get_closest_marker("kafka") else ()
    return next(filter(file.startswith, packages), file)


def rank(item):
    """The longest go first, so that the run does not end with one process at work."""
    if group_of(item) in PACKAGES:
        return 0
    if item.get_closest_marker("kafka"):
        shares = "broker" in item.fixturenames and not OWN_KAFKA & {*item.fixturenames}
        return 3 if shares else 1
    return 2 if any(map(item.get_closest_marker, ("slow", "programs"))) else 4


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    groups = defaultdict(list)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        groups[group_of(item)].append(item)
    ranked = sorted(groups.values(), key=lambda group: min(map(rank, group)))
    items[:] = [item for group in ranked for item in group]
