"""Where a user's files lie, and that nobody else gets at them."""

import os
from pathlib import Path

import pytest

from inner_speech import user_folders


def test_the_folders_follow_the_environment(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HOME", "/home/a")
    monkeypatch.setenv("XDG_STATE_HOME", "relative/and/so/ignored")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("INNER_SPEECH_DATA", raising=False)
    assert user_folders.state_folder() == "/home/a/.local/state/inner-speech"
    assert user_folders.policy_file() == "/home/a/.config/inner-speech/policy.toml"
    monkeypatch.setenv("XDG_STATE_HOME", "/state")
    monkeypatch.setenv("XDG_CONFIG_HOME", "/config")
    assert user_folders.state_folder() == "/state/inner-speech"
    assert user_folders.policy_file() == "/config/inner-speech/policy.toml"
    monkeypatch.setenv("INNER_SPEECH_DATA", "/data")
    assert user_folders.state_folder() == "/data"


def test_a_folder_is_created_private_or_made_so(tmp_path: Path) -> None:
    (tmp_path / "open").mkdir(0o755)
    for folder in tmp_path / "new" / "deep", tmp_path / "open":
        user_folders.make_private(str(folder))
        assert folder.stat().st_mode & 0o777 == 0o700


def test_another_users_folder_is_refused(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    someone_else = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: someone_else)
    with pytest.raises(PermissionError, match="belongs to another user"):
        user_folders.make_private(str(tmp_path))
