"""A cue names a tool as the agent knows it, however long the name."""

import pytest

from inner_speech import wire
from inner_speech.engine import Engine, Workspace, parse_policy

SERVER = "mcp__plugin_engineering_github-enterprise__"


def cues(*calls, policy=""):
    engine, workspace = Engine(parse_policy(policy)), Workspace()
    events = (wire.parse_input({"task_id": "t", "type": "action"} | call) for call in calls)
    decisions = [engine.step(workspace, event) for event in events]
    return [decision.cue.cue for decision in decisions if decision.cue]


def denied(tool, **args):
    return {"tool": tool, "args": args, "status": "error", "output": "403 Forbidden"}


def test_a_name_of_the_length_that_providers_allow_is_whole():
    tool = f"{SERVER}list_pull_request_ids"
    assert len(tool) == 64

    [cue] = cues(*[denied(tool)] * 3)

    assert cue.startswith(f"`{tool}` has failed 3 times")


def test_a_longer_name_keeps_its_end_and_shows_that_it_was_cut():
    [cue] = cues(*[denied(f"{SERVER * 2}merge_pull_request")] * 3)

    name = cue.split("`")[1]
    assert (len(name), name.count("…")) == (64, 1)
    assert name.startswith("mcp__plugin_engineering") and name.endswith("__merge_pull_request")


@pytest.mark.parametrize("server", [SERVER, SERVER * 2])
def test_tools_of_one_server_are_not_taken_for_one(server):
    [cue] = cues(*(denied(server + tool) for tool in ("get_issue", "get_issue", "get_commit")))

    assert "__get_issue`" in cue and "__get_commit`" in cue


def test_a_cue_about_many_tools_does_not_speak_of_the_call():
    calls = (denied(f"get_{thing}") for thing in ("issue", "commit", "tag", "branch"))

    [cue] = cues(*calls, policy="rules.repeated-failure.same_error = 4")

    assert cue.startswith("One call or another has failed")
    assert "the call was varied" not in cue
