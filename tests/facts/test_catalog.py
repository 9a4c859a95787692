import pytest

from inner_speech.engine import PolicyError, Workspace, parse_policy
from inner_speech.facts import effects
from inner_speech.facts.catalog import BUILT_IN, Catalog
from inner_speech.protocol import Policy
from tests.engine.support import Task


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


def test_the_built_in_tables_are_valid_in_a_policy():
    assert len(Policy(tools=BUILT_IN["tools"]).tools) == len(BUILT_IN["tools"])


def test_a_policy_says_what_a_tool_does_for_each_fleet():
    task = Task('tools."*_parcel".effect = "once"\nfleets.north.tools."*_parcel".effect = "read"')
    ship = {"tool": "mcp__post__shipParcel", "args": {"to": "a"}}
    for fleet, rule in ("south", "duplicate-effect"), ("north", None):
        task.workspace = Workspace()
        task.send(ship, type="action", status="ok", fleet=fleet)
        cue = task.send(ship, type="intent", fleet=fleet).cue
        assert (cue and cue.rule) == rule


def test_a_policy_names_the_arguments_of_its_own_shell():
    task = Task('tools.box = { effect = "shell", command = ["line"] }')
    assert task.send(type="intent", tool="box", args={"line": "dropdb shop"}).cue


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ('effect = "eats"', "tools.a.effect"),
        ('effect = "read"\njobs = ["id"]', "did you mean `job`"),
    ],
)
def test_a_slip_in_a_tools_table_is_named(table, problem):
    with pytest.raises(PolicyError, match=problem):
        parse_policy(f"[tools.a]\n{table}")
