"""The Kafka that every process of a run shares, and one for a test that must stop its own."""

import os
import shutil
import tempfile
import threading
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from confluent_kafka.admin import AdminClient

from inner_speech.sandbox.broker import QUICK, LocalBroker
from inner_speech.sandbox.errors import SandboxError

# So that a test which kills a worker, or the broker, need not wait long for that to be noticed.
SHORT_SESSIONS = {"group.min.session.timeout.ms": 1000}
SHORT_ABSENCE = {"broker.session.timeout.ms": 3000}
MEMORY, ROOM = Path("/dev/shm"), 4 * 2**30


class Shared:
    """Lives in pytest's first process, and starts Kafka when a test first asks for it."""

    def __init__(self):
        self._kafka, self._lock = None, threading.Lock()

    def ask(self):
        """The address, and why Kafka is not there."""
        with self._lock:
            self._kafka = self._kafka or LocalBroker(properties=SHORT_SESSIONS, jvm_options=QUICK)
            try:
                self._kafka.start()
            except SandboxError as error:
                return None, str(error)
            return self._kafka.address, None

    def close(self):
        if self._kafka:
            self._kafka.close()


SHARED = pytest.StashKey[Shared]()


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        keep_data_in_memory(config)
        config.stash[SHARED] = Shared()
        config.add_cleanup(config.stash[SHARED].close)


def keep_data_in_memory(config):
    """Kafka syncs files for each new partition, and on a disk that is most of a short test."""
    if "TMPDIR" in os.environ or not os.access(MEMORY, os.W_OK):
        return
    if shutil.disk_usage(MEMORY).free > ROOM:
        # `tmp_path` stays on disk: it is kept after the run, and may hold programs.
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", tempfile.gettempdir())
        folder = tempfile.TemporaryDirectory(prefix="inner-speech-tests-", dir=MEMORY)
        config.add_cleanup(folder.cleanup)
        os.environ["TMPDIR"] = tempfile.tempdir = folder.name


def pytest_configure_node(node):
    channel = node.workerinput["broker"] = node.gateway.newchannel()
    channel.setcallback(lambda _: channel.send(node.config.stash[SHARED].ask()))


@pytest.fixture(scope="session")
def broker(pytestconfig):
    """The `host:port` of a real Kafka that the whole run shares."""
    if SHARED in pytestconfig.stash:
        address, problem = pytestconfig.stash[SHARED].ask()
    else:
        channel = pytestconfig.workerinput["broker"]
        channel.send(None)
        address, problem = channel.receive()
    assert address, problem
    return address


@pytest.fixture
def own_broker():
    """A Kafka to start, stop and kill. It is not started."""
    properties = SHORT_SESSIONS | SHORT_ABSENCE | {"log.cleaner.backoff.ms": 200}
    with closing(LocalBroker(properties=properties, jvm_options=QUICK)) as kafka:
        yield kafka


@pytest.fixture
def prefix(request):
    """A topic prefix that no other test uses."""
    prefix = f"test-{uuid.uuid4().hex[:12]}"
    address = request.getfixturevalue("broker") if "broker" in request.fixturenames else None
    yield prefix
    if address:  # Each partition holds a file open, and is in the metadata that clients read.
        admin = AdminClient({"bootstrap.servers": address})
        if ours := [name for name in admin.list_topics(timeout=60).topics if prefix in name]:
            for deleted in admin.delete_topics(ours).values():
                deleted.result()
