"""Whatever a hook or the session's file holds, the hook's own call is still heard."""

import copy

import pytest

from inner_speech.client.adapters.hooks import VENDORS
from tests.agents import test_codex, test_gemini_cli
from tests.agents.support import Live
from tests.formats.test_misshapen import ODD_VALUES, places

FILES = {"codex": test_codex.ROLLOUT[2:], "gemini-cli": test_gemini_cli.CHAT[3:7]}
BEFORE = {"codex": "PreToolUse", "gemini-cli": "BeforeTool"}


@pytest.mark.parametrize("agent", FILES)
@pytest.mark.parametrize(
    "odd", [None, 7, True, "", "\ud83d", "x" * 9999, [None, {}], {"a": [1]}], ids=range(8)
)
def test_any_field_of_a_hook_may_hold_anything(agent, odd):
    live, vendor = Live(agent), VENDORS[agent]
    fields = dict.fromkeys(vendor.fields - {"session_id", "hook_event_name"}, odd)
    for name in vendor.hooks:
        live.hook(name, **fields)
        live.hook(name, **fields | {"tool_name": "Bash", "tool_use_id": "own"})
    assert {"intent", "action"} <= {e["type"] for e in live.events if e.get("tool") == "Bash"}


@pytest.mark.slow
@pytest.mark.parametrize("agent", FILES)
def test_any_field_of_the_file_may_hold_anything(agent):
    live = Live(agent)
    for number, (*above, last) in enumerate(places(FILES[agent])):
        for odd in ODD_VALUES:
            holder = live.file = copy.deepcopy(FILES[agent])
            for key in above:
                holder = holder[key]
            holder[last], live.id, live.events = odd, f"{number} {odd!a}", []
            live.hook(BEFORE[agent], tool_name="look")
            assert live.events[-1]["tool"] == "look", (above, last, odd)
