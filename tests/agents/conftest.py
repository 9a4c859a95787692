import pytest

from inner_speech import user_folders
from inner_speech.operations.connecting import own_process
from tests.cli.conftest import cli  # noqa: F401


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A fresh one, so long and so odd that a careless path would break."""
    home = tmp_path / f"a user's $home é {'x' * 90}"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "INNER_SPEECH_DATA":
        monkeypatch.delenv(name, raising=False)
    for name in "XDG_STATE_HOME", "XDG_CONFIG_HOME", "INNER_SPEECH_BROKER":
        monkeypatch.delenv(name, raising=False)
    yield home
    own_process.stop(user_folders.state_folder())
