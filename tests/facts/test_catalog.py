import pytest

from inner_speech.facts import effects
from inner_speech.facts.catalog import Catalog


def command_of(tool, args):
    return effects.command_of(Catalog().meaning(tool), args)


@pytest.mark.parametrize(
    ("tool", "args", "command"),
    [
        ("bash", {"command": "ls"}, "ls"),
        ("Bash", {"command": "ls", "description": "List"}, "ls"),
        ("execute_bash", {"command": "ls"}, "ls"),
        ("run_terminal_cmd", {"command": "ls"}, "ls"),
        ("run_shell_command", {"command": "ls"}, "ls"),
        ("exec_command", {"cmd": "ls"}, "ls"),
        ("runInTerminal", {"command": "ls"}, "ls"),
        ("mcp__box__execute_command", {"command": "ls"}, "ls"),
        ("bash_command", {"keystrokes": "ls\n"}, "ls\n"),
        ("shell", {"command": ["bash", "-lc", "rm -r a"]}, "bash -lc 'rm -r a'"),
        ("shell", {"action": {"commands": ["cd a", "ls"]}}, "cd a\nls"),
        ("local_shell", {"action": {"command": ["sleep", 5]}}, "sleep 5"),
        ("terminal", {"commands": ["cd a", "ls"]}, "cd a\nls"),
        ("run_command", {"command": "rm", "args": ["-r", "a b"]}, "rm -r 'a b'"),
        ("bash", "ls -l", "ls -l"),
        ("run_command", "ls -l", "ls -l"),
        ("bash", ["ls", "-l"], "ls -l"),
    ],
)
def test_a_shell_call_gives_its_command(tool, args, command):
    assert command_of(tool, args) == command


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("str_replace_editor", {"command": "view", "path": "a.py"}),
        ("memory", {"command": "delete", "path": "/memories"}),
        ("execute_sql", {"command": "DROP TABLE t"}),
        ("execute_ipython_cell", {"code": "import os"}),
        ("run_tests", {"input": "all"}),
        ("execute", "SELECT 1"),
        ("BashOutput", {"bash_id": "1"}),
        ("bash", None),
        ("bash", {"restart": True}),
        ("bash", {"command": 7}),
        ("bash", {"command": [["ls"]]}),
        ("", {}),
    ],
)
def test_other_calls_give_none(tool, args):
    assert command_of(tool, args) is None
