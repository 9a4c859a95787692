import pytest

from benchmarks import release
from inner_speech.sandbox.errors import SandboxError


def test_a_folder_without_the_release_is_told_how_to_get_it(tmp_path):
    with pytest.raises(SandboxError, match="git fetch --unshallow"):
        release.checkout(tmp_path)
    assert not (tmp_path / "build").exists()
