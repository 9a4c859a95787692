import typing

import pytest
from openai.types.responses import ResponseInputItem, ResponseItem, ResponseOutputItem

from inner_speech.formats import responses
from tests.formats.support import convert, pick, read_all, save, types

ASK = {"role": "user", "content": "Get it going."}
MCP = {"server_label": "bank", "name": "pay", "arguments": '{"sum": 5}'}
PAY = ("mcp__bank__pay", {"sum": 5})
PATCH = {"type": "update_file", "path": "a.py", "diff": "-a\n+b"}
CLICK = {"type": "click", "button": "left", "x": 1, "y": 2}
LS = {"type": "exec", "command": ["ls", "x"], "env": {}}
TRACEBACK = 'Traceback (most recent call last):\n  File "a"\nKeyError: 1'


def item(kind, **fields):
    return {"type": kind, "id": "item", "status": "completed"} | fields


def pair(kind, asked, answer, result_kind=None):
    result = item(result_kind or f"{kind}_output", call_id="c") | answer
    return [item(kind, call_id="c") | asked, result]


def shell(*outcomes, **answer):
    output = [{"stdout": "out", "stderr": "", "outcome": outcome} for outcome in outcomes]
    action = {"commands": ["make"] * len(outcomes)}
    return pair("shell_call", {"action": action}, {"output": output} | answer)


def exits(code):
    return {"type": "exit", "exit_code": code}


def approval(approve):
    answer = {"type": "mcp_approval_response", "approval_request_id": "item", "approve": approve}
    return [{"type": "mcp_approval_request", "id": "item", **MCP}, answer]


CASES = {
    "function": (
        pair("function_call", {"name": "add", "arguments": "{}"}, {"output": "3"}),
        ("add", {}, "unknown", "3"),
    ),
    "function of a server": (
        pair("function_call", MCP | {"namespace": "mcp__bank"}, {"output": "Error: no"}),
        (*PAY, "error", "Error: no"),
    ),
    "custom": (
        pair("custom_tool_call", {"name": "sql", "input": "select 1"}, {"output": "1"}),
        ("sql", "select 1", "unknown", "1"),
    ),
    "shell": (shell(exits(0)), ("shell", {"command": "make"}, "ok", "out", 0)),
    "shell, first command fails": (
        shell(exits(2), exits(0)),
        ("shell", {"command": "make\nmake"}, "error", "out\nout", 2),
    ),
    "shell, code as text": (shell(exits("2")), ("shell", {"command": "make"}, "error", "out", 2)),
    "shell, code with a point": (shell(exits(0.0)), ("shell", {"command": "make"}, "ok", "out", 0)),
    "shell times out": (
        shell(exits(0), {"type": "timeout"}),
        ("shell", {"command": "make\nmake"}, "error", "out\nout"),
    ),
    "shell goes on": (
        shell({}, status="in_progress"),
        ("shell", {"command": "make"}, "running", "out"),
    ),
    "local shell": (
        pair("local_shell_call", {"action": LS}, {"call_id": None, "output": '{"exit_code": 2}'}),
        ("local_shell", LS, "error", '{"exit_code": 2}'),
    ),
    "patch": (pair("apply_patch_call", {"operation": PATCH}, {}), ("apply_patch", PATCH, "ok")),
    "patch fails": (
        pair("apply_patch_call", {"operation": PATCH}, {"status": "failed", "output": "Stale"}),
        ("apply_patch", PATCH, "error", "Stale"),
    ),
    "computer": (
        pair("computer_call", {"actions": [CLICK]}, {"output": {"type": "computer_screenshot"}}),
        ("computer", [CLICK], "unknown"),
    ),
    "mcp": ([item("mcp_call", **MCP, output="Paid")], (*PAY, "ok", "Paid")),
    "mcp declines": ([item("mcp_call", **MCP, output="Declined")], (*PAY, "unknown", "Declined")),
    "mcp fails": (
        [item("mcp_call", **MCP, error={"content": [{"type": "text", "text": "No funds"}]})],
        (*PAY, "error", "No funds"),
    ),
    "mcp approved": (
        [*approval(True), item("mcp_call", **MCP, approval_request_id="item", error="Down")],
        (*PAY, "error", "Down"),
    ),
    "mcp refused": (approval(False), (*PAY, "unknown", None, None, "refused")),
    "web search": (
        [item("web_search_call", action={"query": "q", "sources": [{"url": "u"}]})],
        ("web_search", {"query": "q"}, "ok"),
    ),
    "file search fails": (
        [item("file_search_call", queries=["q"], status="failed")],
        ("file_search", {"queries": ["q"]}, "error"),
    ),
    "file search is cut short": (
        [item("file_search_call", status="incomplete")],
        ("file_search", None, "unknown"),
    ),
    "code raises": (
        [item("code_interpreter_call", code="f()", outputs=[{"type": "logs", "logs": TRACEBACK}])],
        ("code_interpreter", {"code": "f()"}, "error", TRACEBACK),
    ),
    "code with no record of its output": (
        [item("code_interpreter_call", code="f()")],
        ("code_interpreter", {"code": "f()"}, "unknown"),
    ),
    "image": (
        [item("image_generation_call", revised_prompt="a cat", result="AAAA")],
        ("image_generation", {"prompt": "a cat"}, "ok"),
    ),
    "tool search": (
        pair(
            "tool_search_call",
            {"call_id": None, "arguments": {"q": "pay"}},
            {"call_id": None, "tools": [{"name": "pay"}]},
            "tool_search_output",
        ),
        ("tool_search", {"q": "pay"}, "ok", '["pay"]'),
    ),
    "program": (
        pair("program", {"code": "f()"}, {"result": "TypeError: f"}),
        ("program", {"code": "f()"}, "error", "TypeError: f"),
    ),
    "clock": (pair("clock_call", {}, {"output": "noon"}), ("clock", {}, "unknown", "noon")),
    "video metadata": (
        pair("video_metadata_call", {"file_id": "f"}, {"output": {"width": 4}}),
        ("video_metadata", {"file_id": "f"}, "ok", '{"width": 4}'),
    ),
    "video": (
        pair("video_read_call", {"file_id": "f"}, {"output": {"frames": []}}),
        ("video_read", {"file_id": "f"}, "unknown"),
    ),
}
NO_CALLS = {
    *("message", "reasoning", "reasoning_deadline", "current_time_reminder", "additional_tools"),
    *("compaction", "compaction_trigger", "configuration_update", "mcp_list_tools"),
    "item_reference",
}


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_call_gives_one_intent_and_one_action(tmp_path, case):
    items, expected = CASES[case]
    events = convert(tmp_path, items)
    assert types(events) == ["intent", "action"]
    [action] = pick(events, "action", "tool", "args", "status", "output", "exit_code", "not_run")
    assert action == (*expected, None, None, None)[:6]


@pytest.mark.slow
def test_every_kind_of_item_in_the_openai_package_is_accounted_for():
    unions = (typing.get_args(u)[0] for u in (ResponseInputItem, ResponseOutputItem, ResponseItem))
    kinds = {
        option["const"]
        for union in unions
        for model in typing.get_args(union)
        for schema in [model.model_json_schema()["properties"]["type"]]
        for option in schema.get("anyOf", [schema])
        if "const" in option
    }
    assert kinds - NO_CALLS == {each["type"] for items, _ in CASES.values() for each in items}


def test_items_that_are_no_calls_draw_no_complaint_and_a_compaction_is_a_handoff(tmp_path):
    items = [item(kind, id="rs_1") for kind in sorted(NO_CALLS)]
    assert types(convert(tmp_path, [ASK, *items])) == ["task_started", "message", "handoff"]


def test_calls_are_a_batch_until_the_model_sees_a_result(tmp_path):
    def asked(call_id, **more):
        return item("function_call", call_id=call_id, name=call_id, **more)

    def answered(call_id):
        return item("function_call_output", call_id=call_id, output="")

    inside = {"caller": {"type": "program", "caller_id": "p"}}
    items = [
        *(asked("a"), item("web_search_call"), {"role": "assistant", "content": "And"}, asked("b")),
        *(answered("a"), answered("b"), asked("c"), answered("c")),
        *(asked("d", **inside), answered("d"), asked("e", **inside), answered("e")),
    ]
    assert dict(pick(convert(tmp_path, items), "action", "tool", "batch_id")) == {
        "web_search": None,
        "a": "batch-1",
        "b": "batch-1",
        "c": None,
        "d": "batch-2",
        "e": "batch-2",
    }


def test_calls_of_unknown_kinds_are_counted_and_the_rest_converts(tmp_path):
    odd = [*pair("warp_call", {}, {}) * 2, item("item_reference", id="fc_1"), item("weather")]
    events, [problem] = read_all(save(tmp_path, [ASK, *odd, *shell(exits(1))]))
    assert problem.cause == "3 calls were not understood: 2 'warp_call', 1 'item_reference'"
    assert pick(events, "action", "tool") == ["shell"]


def test_a_call_and_a_result_can_be_read_by_themselves():
    asked, answer = shell(exits(3))
    assert responses.call_of(asked) == ("shell", {"command": "make"}, "c")
    assert (responses.call_of(answer), responses.result_of(answer).exit_code) == (None, 3)
