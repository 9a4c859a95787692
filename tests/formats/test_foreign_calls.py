"""A file with calls that we cannot read never passes for a quiet run."""

import pytest

from tests.formats import test_atif, test_chat
from tests.formats.support import convert, lines, read_all, save

ASK = {"role": "user", "content": "Go."}
BLOCK = {"type": "remote_tool_use", "id": "a", "name": "run", "input": {}}


def saying(content, **more):
    return [ASK, *[{"role": "assistant", "content": content, **more}] * 2]


def session(block):
    entry = {"type": "assistant", "sessionId": "s", "message": {"content": [block]}}
    return lines(entry, entry)


def stepping(**step):
    return test_atif.trajectory(*[{"source": "agent", **step}] * 2)


FILES = {
    "remote_tool_use": saying([BLOCK]),
    "tool-call": saying([{"type": "tool-call", "toolName": "run"}]),
    "toolUse": saying([{"toolUse": {"name": "run"}}]),
    "functionCall": saying("", parts=[{"functionCall": {"name": "run"}}]),
    "toolCalls": saying("", toolCalls=[{"name": "run"}]),
    "tool_calls": saying("", tool_calls=["run()"]),
    "action": saying("Let me look.", action="ls"),
    "function in the text": saying("Now:\n<function=run>\n</function>"),
    "result with no call": [ASK, *[test_chat.result("gone", "4")] * 2],
    "function_call": [ASK, *[{"type": "entry", "payload": {"type": "function_call"}}] * 2],
    "function_call_result": [
        *[{"type": "function_call", "name": "run"}, {"type": "function_call_result"}] * 2
    ],
    "remote_tool_use, in Claude Code": session(BLOCK),
    "tool_calls, in ATIF": stepping(tool_calls=["run()"]),
    "actions, in ATIF": stepping(actions=[{"name": "run"}]),
    "result with no call, in ATIF": stepping(observation={"results": [{"content": "4"}]}),
}


@pytest.mark.parametrize("kind", FILES)
def test_calls_are_reported_with_their_count_and_kind(tmp_path, kind):
    _, [problem] = read_all(save(tmp_path, FILES[kind]))
    assert problem.cause == f"2 calls were not understood: 2 '{kind.partition(',')[0]}'"


@pytest.mark.parametrize(
    "messages",
    [
        saying("Hello.", tool_calls="[]", function_call=None),
        saying([{"type": "thinking", "thinking": "<function=run>"}]),
        saying([BLOCK], tool_calls=[test_chat.call("a")]),
        [*test_chat.CHAT, *saying("Write it so:\n<tool_call>")],
    ],
    ids=["empty fields", "reasoning", "a block that is also listed", "words about calls"],
)
def test_what_only_looks_like_an_unread_call_is_no_problem(tmp_path, messages):
    assert convert(tmp_path, messages)


def test_a_kind_from_the_file_cannot_flood_or_steer_the_terminal(tmp_path):
    items = [{"type": f"\x1b[2J{n}{'x' * 500}", "name": "run", "input": 1} for n in range(50)]
    _, [problem] = read_all(save(tmp_path, [ASK, *items]))
    assert problem.cause.startswith("50 calls")
    assert problem.cause.isprintable()
    assert len(problem.cause) < 1_000


def test_a_folders_file_of_an_unknown_format_is_passed_over_only_if_it_has_no_calls(tmp_path):
    save(tmp_path, test_chat.CHAT, "chat.json")
    save(tmp_path, {"tool_calls": True, "actions": [{"name": "lint"}]}, "settings.json")
    turn = {"speaker": "model", "parts": [{"functionCall": {"name": "run"}}]}
    other = save(tmp_path, lines(*[turn] * 300), "other.jsonl")
    _, [problem] = read_all(tmp_path)
    assert problem.file == str(other)
    assert problem.cause.endswith("300 calls were not understood: 300 'functionCall'")
