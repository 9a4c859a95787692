"""What `--help` shows."""

import re
import subprocess
import sys

import pytest

from inner_speech.cli.app import run


def help_of(capsys, *words):
    with pytest.raises(SystemExit) as ended:
        run([*words, "--help"])
    assert ended.value.code == 0
    return capsys.readouterr().out


def test_commands_are_grouped_by_what_the_user_is_doing(capsys):
    headings = re.findall(r"╭─ (\w+)", help_of(capsys))

    assert headings == ["Options", "Try", "Connect", "Watch", "Tune", "Run"]


@pytest.mark.parametrize("words", [(), ("replay",), ("policy", "publish")])
def test_a_flag_shows_no_value(capsys, words):
    shown = help_of(capsys, *words)

    assert "--help" in shown
    assert "<bool>" not in shown


def test_the_list_of_commands_loads_nothing_heavy():
    program = "import sys; from inner_speech.cli.app import build; build(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert "typer" in loaded
    assert not {"pydantic", "aiokafka", "fastapi", "msgspec"} & {*loaded}
