"""The spans of Claude Code, Gemini CLI and Vercel's AI SDK, in the shapes that those export."""

import json

import pytest

from inner_speech.formats.otlp import events_of
from tests.formats.support import convert, pick, types
from tests.formats.test_otlp import export, pairs, span, tool


def one_by_one(*spans):
    """As gateways see them that each get one span. An event with a known id is a repeat."""
    events = {}
    for each in spans:
        for event in events_of(export(each)):
            events.setdefault(event["event_id"], event)
    return list(events.values())


def claude(name, span_id, start, end, parent, events=(), **attributes):
    attributes = {"session.id": "s", "gen_ai.conversation.id": "other", **attributes}
    return span(span_id, start, end, attributes, parent, name=f"claude_code.{name}", events=events)


def claude_call(call_id, start, end, command, error=None, **more):
    named = {"tool_name": "Bash", "tool_use_id": f"use-{call_id}", **more}
    ending = {"success": {"boolValue": not error}} | ({"error": error} if error else {})
    printed = [] if error else [{"name": "tool.output", "attributes": pairs({"output": "fine"})}]
    return [
        claude("tool.execution", f"{call_id}-ran", start, end, call_id, **named, **ending),
        claude("tool", call_id, start, end, "turn", printed, full_command=command, **named),
    ]


def test_claude_codes_spans_become_a_task(tmp_path):
    spans = [
        claude("llm_request", "first", 2, 3, "turn"),
        *claude_call("a", 3, 4, "make", "Shell command failed"),
        *claude_call("b", 5, 6, "ls"),
        claude("llm_request", "second", 7, 8, "turn"),
        claude("tool.blocked_on_user", "asked", 8, 9, "c", decision="reject"),
        claude("tool", "c", 8, 9, "turn", tool_name="Read", file_path="a.py"),
        claude("interaction", "turn", 1, 10, None, user_prompt="Mend it."),
    ]
    events = convert(tmp_path, export(*spans))
    assert pick(events, "task_started", "task_id", "goal") == [("s", "Mend it.")]
    assert pick(
        events, "action", "agent_id", "args", "status", "output", "not_run", "batch_id"
    ) == [
        (None, {"command": "make"}, "error", "", None, "first"),
        (None, {"command": "ls"}, "ok", "fine", None, "first"),
        (None, {"file_path": "a.py"}, "unknown", None, "refused", "second"),
    ]


def test_claude_codes_failure_counts_once_though_its_two_spans_come_apart():
    spans = [
        *claude_call("a", 1, 2, "make", "Timed out", agent_id="sub"),
        *claude_call("b", 3, 4, "ls"),
    ]
    assert pick(one_by_one(*spans), "action", "task_id", "agent_id", "call_id", "status") == [
        ("s", "sub", "use-a", "error"),
        ("s", None, "use-b", "ok"),
    ]


def test_what_claude_code_did_not_record_is_unknown():
    hidden = claude("interaction", "turn", 1, 4, None, user_prompt="<REDACTED>")
    events = events_of(export(hidden, claude("tool", "a", 2, 3, "turn", tool_name="Bash")))
    assert types(events) == ["intent", "action"]
    assert pick(events, "action", "args", "status", "output") == [(None, "unknown", None)]


def test_claude_codes_detailed_tracing_has_the_whole_arguments():
    given = '[TOOL INPUT: mcp__bank__pay]\n{"sum": 5}'
    call = claude("tool", "a", 1, 2, "turn", tool_name="mcp__bank__pay", tool_input=given)
    assert pick(events_of(export(call)), "action", "args") == [{"sum": 5}]


def gemini(operation, span_id, given=None, ended=None, parent=None, start=1, **attributes):
    attributes |= {
        "gen_ai.operation.name": operation,
        "gen_ai.agent.name": "gemini-cli",
        "gen_ai.conversation.id": "s",
    }
    for key, value in (("input", given), ("output", ended)):
        if value:
            text = json.dumps(value)
            cut = f"...[TRUNCATED: original length {len(text)}]" if text[10_000:] else ""
            attributes[f"gen_ai.{key}.messages"] = text[:10_000] + cut
    return span(span_id, start, start + 1, attributes, parent, status={"code": 1})


def scheduled(call_id, said, status="success", **more):
    request = {"callId": call_id, "name": "run_shell_command", "args": {"command": "make"}, **more}
    response = {"output" if status == "success" else "error": said}
    parts = [{"functionResponse": {"response": response}}]
    return {"status": status, "request": request, "response": {"responseParts": parts}}


def gemini_call(call_id, said, status="success", start=1, **more):
    ended = scheduled(call_id, said, status, **more)
    named = {"gen_ai.tool.name": "run_shell_command", "gen_ai.tool.call_id": call_id}
    return gemini("tool_call", f"of-{call_id}", ended["request"], ended, "plan", start, **named)


@pytest.mark.parametrize(
    ("said", "status", "expected"),
    [
        ("Output: built", "success", ("ok", "built", 0, None)),
        ("Output: no rule\nExit Code: 2", "success", ("error", "no rule", 2, None)),
        ("No such folder", "error", ("error", "No such folder", None, None)),
        ("Stopped", "cancelled", ("unknown", "Stopped", None, "cancelled")),
        (f"Output: {'x' * 10_000}\nExit Code: 2", "success", ("unknown", None, None, None)),
        ("x" * 10_000, "error", ("error", None, None, None)),
    ],
    ids=range(6),
)
def test_how_gemini_clis_call_went_is_in_its_content_not_its_status(said, status, expected):
    events = events_of(export(gemini_call("a", said, status)))
    assert pick(events, "action", "status", "output", "exit_code", "not_run") == [expected]
    assert pick(events, "intent", "task_id", "agent_id", "args", "call_id") == [
        ("s", None, {"command": "make"}, "a")
    ]


def test_gemini_clis_call_without_content_is_unknown():
    call = gemini("tool_call", "a", **{"gen_ai.tool.name": "write_file"})
    assert pick(events_of(export(call)), "action", "tool", "status") == [("write_file", "unknown")]


@pytest.mark.parametrize("read", [one_by_one, lambda *spans: events_of(export(*spans))])
def test_gemini_clis_calls_of_one_answer_are_a_batch_with_those_that_never_ran(read):
    ended = [scheduled("a", "Gone", "error"), scheduled("b", ""), scheduled("c", "Bad", "error")]
    events = read(
        gemini_call("a", "Gone", "error"),
        gemini_call("b", "Output: ", start=3),
        gemini("schedule_tool_calls", "plan", None, ended, start=4),
    )
    assert pick(events, "action", "call_id", "status", "batch_id") == [
        ("a", "error", "plan"),
        ("b", "ok", "plan"),
        ("c", "error", "plan"),
    ]


def test_only_the_user_and_gemini_clis_main_agent_are_heard():
    def asking(span_id, prompt_id, tools="[{}]"):
        parts = [{"text": "<session_context>Linux</session_context>"}, {"text": span_id}]
        answer = [{"text": "Hm.", "thought": True}, {"text": "On "}, {"text": "it."}]
        messages = [{"role": "user", "parts": parts}], [{"role": "model", "parts": answer}]
        named = {"gen_ai.prompt.name": prompt_id, "gen_ai.tool.definitions": tools}
        return gemini("llm_call", span_id, *messages, **named)

    errand = gemini_call("x", "Output: ", parentCallId="sent")
    events = one_by_one(
        asking("Route.", "s", "[]"), asking("Mend it.", "s#1"), asking("Look.", "errand#0"), errand
    )
    assert pick(events, "message", "agent_id", "text") == [(None, "Mend it."), (None, "On it.")]
    assert pick(events, "action", "agent_id") == ["sent"]


def ai(operation, span_id, start, parent="run", status=None, **attributes):
    attributes = {f"ai.{key.replace('_', '.')}": value for key, value in attributes.items()}
    attributes |= {"ai.operationId": f"ai.{operation}", "ai.telemetry.metadata.sessionId": "s"}
    return span(span_id, start, start + 1, attributes, parent, status=status)


def ai_call(call_id, start, **more):
    return ai(
        "toolCall",
        f"of-{call_id}",
        start,
        toolCall_name="look",
        toolCall_id=call_id,
        toolCall_args='{"at": 1}',
        **more,
    )


def test_the_ai_sdks_own_spans_become_a_task(tmp_path):
    asking = ai(
        "streamText.doStream",
        "ask",
        1,
        prompt_messages=json.dumps(
            [{"role": "user", "content": [{"type": "text", "text": "Go."}]}]
        ),
        response_text="Looking.",
        response_toolCalls=json.dumps([{"toolCallId": "a"}, {"toolCallId": "b"}]),
    )
    spans = [
        asking,
        ai_call("a", 3, status={"code": 2, "message": "boom"}),
        ai_call("b", 5, toolCall_result=json.dumps("Error: no\nsuch")),
        ai_call("c", 7, toolCall_result='{"found": 1}'),
        ai("generateText", "errand", 7, "of-c", telemetry_functionId="sub"),
        ai_call("d", 7, parent="errand", toolCall_result="4"),
        ai("streamText", "run", 1, None, telemetry_functionId="main", response_text="Again."),
    ]
    events = convert(tmp_path, export(*spans))
    assert pick(events, "message", "task_id", "text") == [("s", "Go."), ("s", "Looking.")]
    assert pick(events, "action", "agent_id", "args", "status", "output", "batch_id") == [
        (None, {"at": 1}, "error", "boom", "ask"),
        (None, {"at": 1}, "error", "Error: no\nsuch", "ask"),
        (None, {"at": 1}, "ok", '{"found": 1}', None),
        ("sub", {"at": 1}, "ok", "4", None),
    ]


@pytest.mark.parametrize(("scope", "batches"), [("gen_ai", ["1", "1", "2"]), ("mine", [None] * 3)])
def test_the_calls_of_one_step_of_the_ai_sdk_are_a_batch_in_any_export(scope, batches):
    def batch_of(call):
        resource = {"attributes": pairs({"telemetry.sdk.language": "nodejs"})}
        group = {"resource": resource, "scopeSpans": [{"scope": {"name": scope}, "spans": [call]}]}
        return events_of({"resourceSpans": [group]})[1].get("batch_id")

    assert [batch_of(tool(name, parent=name[0])) for name in ("1a", "1b", "2a")] == batches


def test_version_4_of_the_ai_sdk_is_one_task_though_its_tools_do_not_name_the_session():
    asking = ai("generateText.doGenerate", "ask", 1, prompt_format="prompt", response_text="Hm.")
    call = span("a", 2, 3, {"ai.toolCall.name": "look"}, "run", name="ai.toolCall")
    assert [event["task_id"] for event in one_by_one(asking, call)] == ["t1"] * 3
