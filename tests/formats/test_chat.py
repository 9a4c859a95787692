import json

import pytest

from inner_speech.formats import content
from tests.formats.support import convert, lines, pick, read_all, save, types


def user(text):
    return {"role": "user", "content": text}


def assistant(text=None, *calls):
    return {"role": "assistant", "content": text, "tool_calls": list(calls)}


def call(call_id, name="weather", arguments='{"city": "Oslo"}'):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def result(call_id, text):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


CHAT = [
    {"role": "system", "content": "Be brief."},
    user([{"type": "text", "text": "Is it cold?"}, {"type": "image_url", "image_url": {}}]),
    assistant("Looking.", call("a"), call("b", "wind", "{}")),
    result("b", "Error: no station"),
    result("a", "3 C"),
    assistant("Yes."),
]


def test_openai_messages_become_a_task(tmp_path):
    events = convert(tmp_path, CHAT)
    assert types(events) == [
        *("task_started", "message", "message", "intent", "intent", "action", "action"),
        *("message", "task_finished"),
    ]
    assert events[0]["goal"] == "Is it cold?"
    assert pick(events, "action", "tool", "args", "status", "output", "batch_id") == [
        ("wind", {}, "error", "Error: no station", "batch-1"),
        ("weather", {"city": "Oslo"}, "unknown", "3 C", "batch-1"),
    ]


@pytest.mark.parametrize(
    "form",
    [
        json.dumps(CHAT),
        lines(*CHAT),
        lines({"model": "m", "messages": CHAT}),
        [{"messages": CHAT}],
        [CHAT],
        {"messages": CHAT[:-1], "response": {"choices": [{"message": CHAT[-1]}]}},
        json.dumps(CHAT, indent=4).encode("utf-16"),
    ],
    ids=range(7),
)
def test_the_layout_changes_neither_events_nor_task_id(tmp_path, form):
    assert convert(tmp_path, form) == convert(tmp_path, CHAT)


@pytest.mark.parametrize("wrap", [lambda chat: chat, lambda chat: {"id": 7, "messages": chat}])
def test_each_line_is_its_own_task_even_if_two_are_alike(tmp_path, wrap):
    events = convert(tmp_path, lines(wrap(CHAT), wrap(CHAT[:2]), wrap(CHAT)))
    assert len(set(pick(events, "task_started", "task_id"))) == 3


def test_legacy_function_calls_are_answered_in_order(tmp_path):
    asked = {"role": "assistant", "function_call": {"name": "add", "arguments": '{"a": 1'}}
    answers = [{"role": "function", "name": "add", "content": text} for text in ("Error: JSON", "")]
    events = convert(tmp_path, [asked, answers[0], asked, answers[1]])
    assert pick(events, "action", "args", "status", "output", "batch_id") == [
        ('{"a": 1', "error", "Error: JSON", None),
        ('{"a": 1', "unknown", "", None),
    ]


def test_a_reused_id_belongs_to_the_latest_call_and_an_unanswered_call_is_running(tmp_path):
    chat = [assistant(None, call("a", "one")), assistant(None, call("a", "two")), result("a", "x")]
    events = convert(tmp_path, [*chat, result("stray", "y")])
    assert types(events) == ["intent", "action", "intent", "action"]
    assert pick(events, "action", "tool", "status", "output") == [
        ("one", "running", None),
        ("two", "unknown", "x"),
    ]


def test_items_of_the_responses_api_are_read(tmp_path):
    items = [
        user([{"type": "input_text", "text": "Add."}]),
        {"type": "reasoning", "summary": []},
        *({"type": "function_call", "call_id": c, "name": "add", "arguments": ""} for c in "ab"),
        *({"type": "function_call_output", "call_id": c, "output": c} for c in "ab"),
    ]
    assert pick(convert(tmp_path, items), "action", "args", "output", "batch_id") == [
        (None, "a", "batch-1"),
        (None, "b", "batch-1"),
    ]


def test_anthropic_messages_become_a_task(tmp_path):
    uses = [{"type": "tool_use", "id": c, "name": "look", "input": {"at": c}} for c in "abcd"]
    picture = {"type": "image", "source": {"data": "AAAA"}}
    results = [
        {"tool_use_id": "a", "content": "gone", "is_error": True},
        {"tool_use_id": "b", "content": [{"type": "text", "text": "Error: gone"}]},
        {"tool_use_id": "c", "content": [picture]},
        {"tool_use_id": "d"},
    ]
    messages = [
        user("Look."),
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "private"}, *uses]},
        user([*({"type": "tool_result", **r} for r in results), {"type": "text", "text": "Stop."}]),
    ]
    events = convert(tmp_path, {"system": "Be brief.", "messages": messages})
    assert pick(events, "action", "status", "output") == [
        ("error", "gone"),
        ("error", "Error: gone"),
        ("unknown", None),
        ("unknown", None),
    ]
    assert pick(events, "message", "text") == ["Look.", "Stop."]
    assert events[-1]["text"] == "Stop."


def test_a_server_tool_runs_inside_the_assistants_message(tmp_path):
    failure = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    blocks = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "q"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": failure},
        {"type": "text", "text": "Search is down."},
    ]
    events = convert(tmp_path, [{"role": "assistant", "content": blocks}])
    assert types(events) == ["intent", "action", "message", "task_finished"]
    assert events[1]["status"] == "error"


def test_huge_output_keeps_its_ends_and_half_an_emoji_is_replaced(tmp_path):
    huge = "start" + "x" * content.TEXT_CHARACTERS + "end\ud83d"
    [output] = pick(convert(tmp_path, [CHAT[2], result("a", huge)])[-1:], "action", "output")
    assert (output[:5], output[-4:]) == ("start", "end\ufffd")
    assert "[9 characters left out]" in output


def test_a_message_without_a_role_is_named_and_the_rest_converts(tmp_path):
    events, [problem] = read_all(save(tmp_path, lines(*CHAT[:2], {"content": "?"}, *CHAT[2:])))
    assert (problem.line, problem.cause) == (3, "message 3 has no role")
    assert events == convert(tmp_path, CHAT)


def test_a_role_that_is_not_known_is_not_dropped_in_silence(tmp_path):
    _, [problem] = read_all(save(tmp_path, [*CHAT, {"role": "usr", "content": "And tomorrow?"}]))
    assert problem.cause.startswith("message 7: role must be")


def test_a_title_above_an_array_costs_only_the_title(tmp_path):
    events, [problem] = read_all(save(tmp_path, "Chat export\n" + json.dumps(CHAT, indent=2)))
    assert (events, problem.line) == (convert(tmp_path, CHAT), 1)
