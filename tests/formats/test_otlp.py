import json

import pytest

from inner_speech.formats.otlp import events_of
from tests.formats.support import convert, lines, pick, read_all, save, types


def pairs(attributes):
    return [
        {"key": key, "value": value if isinstance(value, dict) else {"stringValue": value}}
        for key, value in attributes.items()
    ]


def span(span_id, start, end, attributes, parent=None, **more):
    return {
        "traceId": "t1",
        "spanId": span_id,
        "parentSpanId": parent or "",
        "name": span_id,
        "startTimeUnixNano": str(start * 10**9),
        "endTimeUnixNano": str(end * 10**9),
        "attributes": pairs(attributes),
        **more,
    }


def tool(span_id, start=1, end=2, attributes=None, **more):
    own = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "search"}
    return span(span_id, start, end, own | (attributes or {}), **more)


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def said(role, text, *call_ids):
    calls = [{"type": "tool_call", "id": call_id} for call_id in call_ids]
    return {"role": role, "parts": [{"type": "text", "content": text}, *calls]}


def chat(span_id, start, heard, answer):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(heard),
        "gen_ai.output.messages": json.dumps([answer]),
    }
    return span(span_id, start, start + 1, attributes, "root")


QUESTION, PLAN = said("user", "Find a train."), said("assistant", "Searching.", "c1", "c2")
AGENT = {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "planner",
    "gen_ai.conversation.id": "trip",
}
CALL = {"gen_ai.tool.call.arguments": '{"to": "Graz"}', "gen_ai.tool.call.result": "08:15"}
# As exporters send them: each span when it ends.
SPANS = [
    chat("ask", 2, [QUESTION], PLAN),
    tool("one", 4, 5, {"gen_ai.tool.call.id": "c1", **CALL}, parent="root"),
    tool("two", 5, 6, {"gen_ai.tool.call.id": "c2"}, parent="root"),
    chat("tell", 7, [QUESTION, PLAN, said("tool", "08:15")], said("assistant", "At 08:15.")),
    span("root", 1, 9, AGENT),
]


def test_genai_spans_become_a_task(tmp_path):
    events = convert(tmp_path, export(*SPANS))
    assert types(events) == [
        *("task_started", "message", "message", "intent", "action", "intent", "action", "message")
    ]
    assert pick(events, "message", "text") == ["Find a train.", "Searching.", "At 08:15."]
    assert pick(events, "action", "task_id", "agent_id", "args", "output", "batch_id", "at") == [
        ("trip", "planner", {"to": "Graz"}, "08:15", "ask", "1970-01-01T00:00:05Z"),
        ("trip", "planner", None, None, "ask", "1970-01-01T00:00:06Z"),
    ]


@pytest.mark.parametrize(
    "form",
    [
        lines(*map(export, SPANS), {"resourceMetrics": []}),
        export(*reversed(SPANS), *SPANS),
        {"batches": [{"instrumentationLibrarySpans": [{"spans": SPANS}]}]},
        {"trace": export(*SPANS)},
    ],
    ids=["an export a line", "reordered and resent", "tempo", "tempo 2"],
)
def test_the_packaging_changes_nothing(tmp_path, form):
    assert convert(tmp_path, form) == convert(tmp_path, export(*SPANS))


def test_event_ids_do_not_depend_on_how_spans_are_batched():
    alone = {event["event_id"] for each in SPANS for event in events_of(export(each))}
    assert alone == {event["event_id"] for event in events_of(export(*SPANS))}
    assert len(alone) == 8


def test_openinference_spans_become_a_task():
    def kind(name, **attributes):
        return {"openinference.span.kind": name, "session.id": "s", **attributes}

    model = {
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.contents.0.message_content.text": "Sum it.",
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": "It is 7.",
    }
    hidden = {"tool.name": "add", "input.value": "__REDACTED__", "output.value": "__REDACTED__"}
    events = events_of(
        export(
            span("lead", 1, 9, kind("AGENT", **{"input.value": "Sum it."})),
            span("sub", 2, 5, kind("AGENT", **{"agent.name": "adder"}), "lead"),
            span("add", 3, 4, kind("TOOL", **hidden), "sub"),
            span("llm", 6, 7, kind("LLM", **model), "lead"),
        )
    )
    assert pick(events, "task_started", "task_id", "goal") == [("s", "Sum it.")]
    assert pick(events, "action", "agent_id", "args", "output") == [("adder", None, None)]
    assert pick(events, "message", "agent_id", "text") == [
        ("lead", "Sum it."),
        ("lead", "It is 7."),
    ]


@pytest.mark.parametrize(
    ("more", "status", "output"),
    [
        ({}, "ok", None),
        ({"status": {"code": 1}}, "ok", None),
        ({"status": {"code": 2, "message": "timed out"}}, "error", "timed out"),
        ({"status": {"code": "STATUS_CODE_ERROR"}}, "error", None),
        ({"attributes": {"error.type": "Timeout"}}, "error", None),
        (
            {"attributes": {"output.value": "Error: no"}, "status": {"code": 1}},
            "error",
            "Error: no",
        ),
        (
            {
                "status": {"code": 2},
                "events": [{"name": "exception", "attributes": pairs({"exception.message": "x"})}],
            },
            "error",
            "x",
        ),
    ],
)
def test_failure_comes_from_the_status_the_error_type_or_the_result(more, status, output):
    events = events_of(export(tool("a", **more)))
    assert pick(events, "action", "task_id", "status", "output") == [("t1", status, output)]


def test_structured_arguments_are_read():
    seats = {"arrayValue": {"values": [{"intValue": "4"}, {"boolValue": False}]}}
    args = {"gen_ai.tool.call.arguments": {"kvlistValue": {"values": pairs({"seats": seats})}}}
    events = events_of(export(tool("a", attributes=args)))
    assert pick(events, "intent", "args") == [{"seats": [4, False]}]


def test_siblings_that_overlap_are_a_batch():
    events = events_of(export(tool("a", 1, 3), tool("b", 2, 4), tool("c", 4, 5)))
    assert pick(events, "action", "batch_id") == ["a", "a", None]


def test_a_call_that_client_and_server_both_record_counts_once():
    same = {"gen_ai.tool.call.id": "c"}
    events = events_of(
        export(tool("client", 1, 4, same), tool("server", 2, 3, same, parent="client"))
    )
    assert types(events) == ["intent", "action"]


def test_parents_in_a_ring_do_no_harm():
    assert len(events_of(export(tool("a", parent="b"), tool("b", parent="a")))) == 4


def test_a_trace_without_agent_spans_says_so(tmp_path):
    _, [problem] = read_all(save(tmp_path, export(span("GET", 1, 2, {}))))
    assert "GenAI or OpenInference" in problem.cause


def test_langgraphs_nodes_are_one_agent_and_its_parallel_calls_one_batch():
    answer = {"openinference.span.kind": "LLM", "llm.output_messages.0.message.content": "Looking."}
    spans = [span("agent", 1, 2, {"openinference.span.kind": "AGENT"}, "graph")]
    for n in (0, 1):
        answer[f"llm.output_messages.0.message.tool_calls.{n}.tool_call.id"] = f"c{n}"
        result = json.dumps({"type": "tool", "data": {"content": "4", "tool_call_id": f"c{n}"}})
        attributes = {"openinference.span.kind": "TOOL", "output.value": result}
        spans.append(span(f"look{n}", 3 + n, 4 + n, attributes, f"tools{n}"))
    events = events_of(export(*spans, span("model", 1, 2, answer, "agent")))
    assert pick(events, "message", "agent_id", "text") == [(None, "Looking.")]
    assert pick(events, "action", "call_id", "output", "batch_id") == [
        ("c0", "4", "model"),
        ("c1", "4", "model"),
    ]


def test_our_own_cue_is_neither_the_goal_nor_the_users_words():
    cue = said("user", '<inner-speech-cue id="c">Stop.</inner-speech-cue>')
    events = events_of(export(chat("ask", 1, [cue, QUESTION, PLAN, cue], said("assistant", ""))))
    assert (types(events), events[0]["goal"]) == (["task_started"], "Find a train.")


@pytest.mark.parametrize(
    ("attributes", "kind"),
    [
        ({"acme.span.kind": "TOOL"}, "span with acme.span.kind=TOOL"),
        ({"mcp.method.name": "tools/call"}, "span with mcp.method.name=tools/call"),
        ({"acme.toolName": "search"}, "span with acme.toolName"),
    ],
)
def test_tool_spans_under_other_conventions_are_counted(tmp_path, attributes, kind):
    unread = [span(name, 1, 2, attributes) for name in "ab"]
    told_twice = [span("in", 4, 5, attributes, "one"), span("out", 7, 8, attributes)]
    spans = export(*SPANS, *unread, *told_twice, tool("three", 7, 8, parent="out"))
    events, [problem] = read_all(save(tmp_path, spans))
    assert problem.cause == f"2 calls were not understood: 2 '{kind}'"
    assert len(pick(events, "action", "tool")) == 3


def test_a_trace_of_the_model_alone_is_no_quiet_run(tmp_path):
    _, [problem] = read_all(save(tmp_path, export(SPANS[0])))
    assert problem.cause == "2 calls were not understood: 2 'call with no tool span'"
