import json
from pathlib import Path

import pytest

from inner_speech.engine import Engine, parse_policy
from tests.cli.support import parsed

ODD = 'x"]\n[gate] | *\x1b[2J'
SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def runs(cli):
    def call(tool, **fields):
        return {"task_id": "t", "type": "action", "tool": tool, "status": "ok", **fields}

    events = [
        call("frob", type="intent", args={"order": 1}),
        call("frob", args={"order": 1, SECRET: 2}, output='{"state": "ok"}'),
        call("frob"),
        call("Bash", args={"command": "ls"}),
        call("TodoWrite"),
        call("zap", annotations={"destructiveHint": True}),
        call("ship_parcel"),
        call("ship_parcel", fleet="air"),
        call(ODD),
    ]
    Path("runs.jsonl").write_text("\n".join(map(json.dumps, events)))
    Path("policy.toml").write_text(
        '[tools."*_parcel"]\neffect = "once"\nsame = ["id"]\n'
        '[fleets.air.tools."*_parcel"]\neffect = "read"\n'
    )
    return "tools", "runs.jsonl", "--policy", "policy.toml"


def test_each_tool_is_listed_with_what_it_is_taken_for_and_why(cli, runs):
    rows = parsed(cli(*runs, "--json").out)
    assert [(r["tool"], r["fleet"], r["calls"], r["effect"], r["source"]) for r in rows] == [
        ("frob", None, 2, "unknown", "nothing"),
        ("Bash", None, 1, "shell", "name"),
        ("TodoWrite", None, 1, "plan", "built-in"),
        ("ship_parcel", None, 1, "once", "policy"),
        ("ship_parcel", "air", 1, "read", "policy"),
        (ODD, None, 1, "unknown", "nothing"),
        ("zap", None, 1, "write", "annotations"),
    ]
    out = cli(*runs).out
    assert "once, same by id" in out and "write, irreversible" in out
    assert "# Arguments: order\n# Its results: state\n" in out
    assert "\x1b" not in out and SECRET not in out
    assert len(parsed(cli(*runs, "--json", "--fleet", "air").out)) == 1


def test_the_starter_can_be_appended_again_and_again_and_fits_its_tools_alone(cli, runs):
    policy = Path("policy.toml")
    for _ in range(2):
        policy.write_text(policy.read_text() + cli(*runs, "--starter").out)
    filled = policy.read_text().replace('# effect = "read"', 'effect = "think"')
    catalog = Engine(parse_policy(filled)).rulebook(None).catalog
    effects = [catalog.meaning(tool).effect for tool in ("frob", ODD, "other")]
    assert effects == ["think", "think", "unknown"]


def test_a_bad_line_is_reported_and_the_rest_is_listed(cli, runs):
    Path("runs.jsonl").write_text(Path("runs.jsonl").read_text() + "\n{broken\n")
    result = cli(*runs)
    assert (result.status, "frob" in result.out, "10" in result.err) == (1, True, True)
