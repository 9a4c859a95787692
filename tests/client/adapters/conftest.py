import os

import pytest

import inner_speech
from inner_speech.client.adapters import safety
from inner_speech.client.ends.local import LocalEnd
from tests.client.adapters.support import Records


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No framework sends a trace, whatever the environment says."""
    for name in list(os.environ):
        if name.startswith(("LANGSMITH_", "LANGCHAIN_", "OPENAI_", "INNER_SPEECH_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")


@pytest.fixture(autouse=True)
def skipped_steps(monkeypatch):
    """An adapter hides its own errors from the agent. Here they fail the test."""
    skipped = []
    monkeypatch.setattr(safety, "describe", lambda error: skipped.append(error) or "a test")
    yield skipped
    if skipped:
        raise skipped[0]


@pytest.fixture
def records(monkeypatch):
    """All that reaches an in-process engine."""
    sent = Records()
    monkeypatch.setattr(LocalEnd, "send", sent.spy())
    return sent


@pytest.fixture
def client(records):
    with inner_speech.connect("local://") as local:
        yield local
        assert local.dropped == {}
