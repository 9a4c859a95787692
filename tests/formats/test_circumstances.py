"""Models, tokens, final messages, phases and notes, as each source tells them."""

import pytest

from inner_speech.formats import circumstances, noting
from inner_speech.formats.otlp import events_of
from tests.formats.support import convert, lines, pick, types
from tests.formats.test_dialects import claude, claude_call
from tests.formats.test_otlp import chat, export, pairs, said, span, tool

COUNTED = {"input_tokens": 100, "output_tokens": 7, "cached_tokens": 80}
OPENAI = {"prompt_tokens": 100, "completion_tokens": 7}
ANTHROPIC = {"input_tokens": 5, "cache_creation_input_tokens": 15, "cache_read_input_tokens": 80}


def total(events, name="input_tokens"):
    return sum(event.get("usage", {}).get(name, 0) for event in events)


@pytest.mark.parametrize(
    "usage",
    [
        OPENAI | {"prompt_tokens_details": {"cached_tokens": 80}},
        OPENAI | {"cache_read_input_tokens": 80, "cache_creation_input_tokens": 15},
        ANTHROPIC | {"output_tokens": 7},
        {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 80}},
        {"input_tokens": 100, "output_tokens": 7, "input_token_details": {"cache_read": 80}},
        {"input_tokens": 100, "output_tokens": 7, "cached_input_tokens": 80},
        {"input": 100, "output": 3, "thoughts": 4, "cached": 80},
        {"prompt_tokens": "20", "completion_tokens": 7.0, "cached_tokens": 80},
    ],
)
def test_every_vendors_count_means_the_same(usage):
    assert circumstances.tokens(usage) == COUNTED


@pytest.mark.parametrize("odd", [-1, "many", None, [], True, float("nan")])
def test_an_odd_figure_does_not_cost_the_event(tmp_path, odd):
    answer = {"role": "assistant", "content": "Hi", "model": "m" * 600}
    events = convert(tmp_path, [answer | {"usage": {"input_tokens": odd, "output_tokens": 2}}])
    assert pick(events, "message", "model", "usage") == [(None, {"output_tokens": 2})]


def test_a_logged_exchange_has_its_model_user_and_tokens_and_keeps_its_task_id(tmp_path):
    request = {"messages": [{"role": "user", "content": "Hello"}]}
    response = {"choices": [{"message": {"role": "assistant", "content": "Hi"}}]}
    bare = convert(tmp_path, lines({"request": request, "response": response}))
    more = {
        "request": request | {"user": "u-7"},
        "response": response | {"model": "m", "usage": OPENAI},
    }
    events = convert(tmp_path, lines(more))
    assert pick(events, "message", "user_id", "model", "final") == [
        ("u-7", None, None),
        (None, "m", True),
    ]
    assert total(events) == 100
    assert events[0]["task_id"] == bare[0]["task_id"]


def entry(kind, body, **more):
    message = {key: more.pop(key) for key in ("id", "usage", "stop_reason") if key in more}
    whole = {"type": kind, "sessionId": "s", "version": "2.1.0", **more}
    return whole | {"message": {"role": kind, "content": body, "model": "m", **message}}


def called(name, args, output="fine", failed=False, **more):
    use = {"type": "tool_use", "id": f"use-{name}", "name": name, "input": args}
    result = {"type": "tool_result", "tool_use_id": use["id"], "content": output}
    return entry("assistant", [use], **more), entry("user", [result | {"is_error": failed}])


def test_claude_code_repeats_an_answers_figures_and_the_last_count_once(tmp_path):
    events = convert(
        tmp_path,
        lines(
            entry("user", "Look."),
            entry("assistant", "I will.", id="a", usage=ANTHROPIC | {"output_tokens": 1}),
            *called("Bash", {"command": "ls"}, id="a", usage=ANTHROPIC | {"output_tokens": 7}),
            entry("assistant", "Next I will", id="b"),
            entry("user", "[Request interrupted by user]"),
            entry("user", "Stop."),
            entry("assistant", "Stopped.", id="c", stop_reason="end_turn"),
        ),
    )
    assert [event["usage"] for event in events if "usage" in event] == [COUNTED]
    assert [event["text"] for event in events if event.get("final")] == ["Stopped."]
    assert {event["release"] for event in events} == {"2.1.0"}


def test_plan_mode_is_a_phase_until_a_plan_is_approved(tmp_path):
    events = convert(
        tmp_path,
        lines(
            entry("user", "Hello.", permissionMode="default"),
            entry("user", "Plan it.", permissionMode="plan"),
            *called("ExitPlanMode", {}, "The user doesn't want to proceed.", failed=True),
            entry("user", "Plan it again.", permissionMode="plan"),
            *called("ExitPlanMode", {}),
            entry("user", "Go on.", permissionMode="acceptEdits"),
        ),
    )
    assert pick(events, "phase", "name") == ["plan", "work"]
    assert types(events)[-3:] == ["action", "phase", "message"]


def test_a_note_is_an_item_with_its_answers_cost_and_no_call(tmp_path):
    note = {"kind": "doubt", "name": "old cache", "statement": "It may be stale."}
    turn = called("mcp__inner-speech__take_note", note, usage=OPENAI)
    events = convert(tmp_path, lines(entry("user", "Look."), *turn))
    assert types(events) == ["task_started", "message", "item"]
    assert (events[2]["kind"], events[2]["id"], total(events)) == ("weak_signal", "old-cache", 100)


def test_a_secret_in_a_notes_name_does_not_become_its_id():
    note = {"kind": "evidence", "name": "mysql -pq7Zt4Lm9Xw works", "statement": "It does."}
    assert noting.event_of("take_note", note)["id"] == "mysql--pREDACTED-works"


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("mcp__diary__take_note", {"kind": "doubt", "name": "a", "statement": "b"}),
        ("take_note", {"text": "Buy milk."}),
        ("take_note", {"kind": ["doubt"], "name": "a", "statement": "b"}),
        ("take_note", "not JSON"),
    ],
)
def test_another_tool_of_that_name_stays_a_call(name, args):
    assert noting.event_of(name, args) is None


@pytest.mark.parametrize("recorded", [True, False])
def test_codex_tells_a_count_several_times_and_it_counts_once(tmp_path, recorded):
    def line(kind, **payload):
        return {"type": kind, "timestamp": "2030-01-01T00:00:00Z", "payload": payload}

    def turn(n, mode):
        yield line("turn_context", model="m", collaboration_mode={"mode": mode})
        yield line("event_msg", type="user_message", message="Go.")
        yield line("event_msg", type="agent_message", message="Gone.")
        yield from [line("token_usage_record", usage={"input_tokens": 10})] * recorded
        info = {"total_token_usage": {"input_tokens": 10 * n}}
        info["last_token_usage"] = {"input_tokens": 10}
        yield from [line("event_msg", type="token_count", info=info)] * 2

    meta = line("session_meta", id="s", cli_version="0.1")
    events = convert(tmp_path, lines(meta, *turn(1, "plan"), *turn(2, "default")))
    answers = [(e["model"], e["release"], e["usage"]) for e in events if e.get("final")]
    assert answers == [("m", "0.1", {"input_tokens": 10})] * 2
    assert pick(events, "phase", "name") == ["plan", "work"]


def test_the_tools_that_a_response_lists_give_their_calls_annotations(tmp_path):
    listed = {"name": "drop", "annotations": {"destructiveHint": True}}
    output = [
        {"type": "mcp_list_tools", "server_label": "db", "tools": [listed]},
        {"type": "mcp_call", "id": "c", "server_label": "db", "name": "drop", "output": "ok"},
    ]
    events = convert(tmp_path, {"object": "response", "id": "r", "output": output})
    assert [event["annotations"] for event in events] == [{"destructive": True}] * 2


def test_a_trace_counts_an_answer_once_however_many_spans_record_it():
    def counted(each, tokens, **more):
        attributes = {"gen_ai.usage.input_tokens": str(tokens), "gen_ai.request.model": "m"}
        return each | {"attributes": each["attributes"] + pairs(attributes), **more}

    asked = [said("user", "Find it.")]
    run = span("run", 0, 9, {"gen_ai.operation.name": "invoke_agent", "user.id": "u-7"})
    first = chat("first", 1, asked, said("assistant", "", "c"))
    exported = export(
        counted(run, 30),
        counted(first, 10, parentSpanId="run"),
        counted(first, 10, spanId="client", parentSpanId="first"),
        tool("call", 3, 6, parent="run"),
        counted(chat("last", 7, asked, said("assistant", "Found.")), 20, parentSpanId="run"),
    )
    exported["resourceSpans"][0]["resource"] = {"attributes": pairs({"service.version": "7"})}
    events = events_of(exported)
    assert (total(events), total(events, "seconds")) == (30, 1 + 3 + 1)
    assert pick(events, "message", "user_id", "model") == [("u-7", None), (None, "m")]
    assert {event["release"] for event in events} == {"7"}


def test_claude_codes_spans_count_the_cache_beside_the_input():
    counts = {"input_tokens": "5", "cache_read_tokens": "80", "cache_creation_tokens": "15"}
    answer = claude("llm_request", "first", 2, 3, "turn", model="m", output_tokens="7", **counts)
    events = events_of(export(answer, *claude_call("a", 3, 4, "ls")))
    assert pick(events, "intent", "model", "usage") == [("m", COUNTED | {"seconds": 1})]
