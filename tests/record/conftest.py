import time

import pytest
from structlog.testing import capture_logs

from inner_speech.service import logs
from tests.cli.conftest import cli as cli
from tests.record.support import Clock, User


@pytest.fixture
def user(tmp_path, monkeypatch):
    for name in "STATE", "CONFIG":
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / name.lower()))
    monkeypatch.delenv("INNER_SPEECH_DATA", raising=False)
    return User()


@pytest.fixture
def clock(monkeypatch):
    clock = Clock(time.time())
    monkeypatch.setattr(time, "time", lambda: clock.now)
    return clock


@pytest.fixture(autouse=True)
def logged(monkeypatch):
    """What the service logs, whatever it has logged lately."""
    monkeypatch.setattr(logs, "_last_logged", {})
    with capture_logs() as lines:
        yield lines
