import pytest

from inner_speech.cli.commands.running import unpack
from inner_speech.cli.errors import CommandError


def test_an_edited_file_is_kept_and_nothing_written_unless_forced(tmp_path):
    unpack.command(tmp_path)
    unpack.command(tmp_path)
    alerts, topics = tmp_path / "grafana/prometheus/alerts.yml", tmp_path / "topics/topics.toml"
    shipped = alerts.read_bytes()
    alerts.write_text("mine")
    topics.unlink()
    with pytest.raises(CommandError, match=r"alerts\.yml differs .* --force"):
        unpack.command(tmp_path)
    assert (alerts.read_text(), topics.exists()) == ("mine", False)
    unpack.command(tmp_path, force=True)
    assert (alerts.read_bytes(), topics.exists()) == (shipped, True)


def test_a_file_in_place_of_the_folder_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CommandError, match=r"cannot write .* choose another folder"):
        unpack.command(tmp_path / "file")
