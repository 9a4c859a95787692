"""Whatever a field of a transcript holds, reading gives events or problems and never raises."""

import copy
import json

import pytest

from inner_speech.formats import FileProblem, read
from tests.agents import test_codex, test_gemini_cli
from tests.formats import (
    test_atif,
    test_chat,
    test_claude_code,
    test_dialects,
    test_exchanges,
    test_mini_swe_agent,
    test_otlp,
    test_responses,
)
from tests.formats.support import save

SAMPLES = {
    "chat": test_chat.CHAT,
    "claude code": test_claude_code.SESSION[:4],
    "codex": test_codex.ROLLOUT,
    "codex exec": test_codex.PRINTED,
    "gemini cli": test_gemini_cli.CHAT,
    "atif": json.loads(json.dumps(test_atif.TRAJECTORY)),
    "responses": [
        each
        for case in ("shell", "mcp approved", "mcp fails", "tool search", "code raises")
        for each in test_responses.CASES[case][0]
    ],
    "logged pairs": test_exchanges.CHAINED[:2],
    "mini-swe-agent": test_mini_swe_agent.trajectory(*test_mini_swe_agent.as_tool_call("ls", 1)),
    "spans of claude code": test_otlp.export(*test_dialects.claude_call("a", 1, 2, "make", "no")),
    "spans of gemini cli": test_otlp.export(test_dialects.gemini_call("a", "Output: 1")),
    "otlp": test_otlp.export(*test_otlp.SPANS[:2]),
}
ODD_VALUES = (None, 1e999, "\ud800", [[]], {"type": {}})


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@pytest.mark.slow
@pytest.mark.parametrize("sample", SAMPLES)
def test_any_field_may_hold_anything(tmp_path, sample):
    for *above, last in places(SAMPLES[sample]):
        for odd in ODD_VALUES:
            holder = changed = copy.deepcopy(SAMPLES[sample])
            for key in above:
                holder = holder[key]
            holder[last] = odd
            items = list(read([save(tmp_path, json.dumps(changed))]))
            assert items, (above, last, odd)
            assert all(item.cause for item in items if isinstance(item, FileProblem))
