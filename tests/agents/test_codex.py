"""Codex's rollouts, what `codex exec --json` prints, and its hooks."""

import json
from itertools import count

import pytest

from inner_speech.engine import parse_policy
from tests.agents.support import MARK, Live
from tests.formats.support import convert, lines, pick, read_all, save, types

_ticks = count()
NO_ROUTE = "curl: (7) Failed to connect to db port 80"


def line(kind, **payload):
    return {
        "timestamp": f"2026-02-03T04:05:06.{next(_ticks):06}Z",
        "type": kind,
        "payload": payload,
    }


def item(kind, **fields):
    return line("event_msg", type="item_completed", item={"type": kind, **fields})


def said(kind, text):
    return item(kind, content=[{"type": "text", "text": text}])


def call(call_id, name="exec_command", namespace=None, **args):
    fields = {"call_id": call_id, "name": name, "namespace": namespace}
    return line("response_item", type="function_call", arguments=json.dumps(args), **fields)


def output(call_id, head, text=""):
    text = f"Chunk ID: 1\nWall time: 0.1 seconds\n{head}\nOutput:\n{text}"
    return line("response_item", type="function_call_output", call_id=call_id, output=text)


def ended(call_id, command, code, text, job="7"):
    status = "failed" if code else "completed"
    fields = {"exit_code": code, "aggregated_output": text, "status": status, "process_id": job}
    return item("CommandExecution", id=call_id, command=["/bin/bash", "-lc", command], **fields)


def declined(call_id):
    result = {"content": [{"type": "text", "text": "The balance is too low."}], "isError": True}
    fields = {"server": "pay", "tool": "charge", "status": "failed", "result": result}
    return [
        call(call_id, "charge", "mcp__pay", amount=5),
        item("McpToolCall", id=call_id, **fields),
        output(call_id, "Original token count: 5", "The balance is too low."),
    ]


ROLLOUT = [
    line("session_meta", id="t1"),
    line("response_item", type="message", role="user", content="<environment_context>"),
    said("UserMessage", "Mend it."),
    call("a", cmd="make lint"),
    ended("a", "make lint", 2, "bad style", job="5"),
    call("b", cmd="make test"),
    output("a", "Process exited with code 2", "bad style"),
    output("b", "Process running with session ID 7", "first"),
    call("c", "write_stdin", session_id=7),
    ended("b", "make test", 0, "first\nlast"),
    output("c", "Process exited with code 0", "last"),
    *declined("d"),
    line("compacted", message="So far.", replacement_history=[{"content": "Mend it."}]),
    said("AgentMessage", "It is mended."),
]


def test_a_rollout_becomes_a_task(tmp_path):
    events = convert(tmp_path, lines(*ROLLOUT))
    assert pick(
        events, "action", "tool", "status", "exit_code", "job_id", "output", "batch_id"
    ) == [
        ("exec_command", "error", 2, None, "bad style", "batch-1"),
        ("exec_command", "running", None, "7", "first", "batch-1"),
        ("exec_command", "ok", 0, "7", "first\nlast", "batch-2"),
        ("write_stdin", "ok", 0, None, "last", "batch-2"),
        ("mcp__pay__charge", "error", None, None, "The balance is too low.", None),
    ]
    assert pick(events, "message", "task_id", "text") == [
        ("t1", "Mend it."),
        ("t1", "It is mended."),
    ]
    assert pick(events, "handoff", "summary") == ["So far.\nMend it."]


def test_an_older_rollout_has_its_exit_codes_in_the_outputs(tmp_path):
    older = [
        line("session_meta", id="t1"),
        line("event_msg", type="user_message", message="Mend it."),
        call("a", "shell_command", command="make"),
        line(
            "response_item",
            type="function_call_output",
            call_id="a",
            output="Exit code: 2\nWall time: 1 seconds\nOutput:\nno rule",
        ),
    ]
    events = convert(tmp_path, lines(*older))
    assert pick(events, "action", "status", "exit_code", "output") == [("error", 2, "no rule")]
    assert pick(events, "task_started", "goal") == ["Mend it."]


def test_a_sub_agents_rollout_joins_its_parents_task(tmp_path):
    save(tmp_path, lines(*ROLLOUT), "1.jsonl")
    save(tmp_path, lines(line("session_meta", id="t2", session_id="t1"), *ROLLOUT[2:5]), "2.jsonl")
    events, problems = read_all(tmp_path)
    assert not problems
    assert {(e["task_id"], e.get("agent_id")) for e in events} == {("t1", None), ("t1", "t2")}


def test_a_script_stands_for_the_calls_it_made_and_is_reported_if_they_were_not_kept(tmp_path):
    script = line(
        "response_item",
        type="custom_tool_call",
        call_id="s",
        name="exec",
        input="tools.exec_command({})",
    )
    events = convert(tmp_path, lines(ROLLOUT[0], script, ended("x", "make", 2, "no rule")))
    assert pick(events, "action", "args", "status") == [({"cmd": "make"}, "error")]
    _, (problem,) = read_all(save(tmp_path, lines(ROLLOUT[0], script, script)))
    assert "2 " in problem.cause and "script" in problem.cause


PRINTED = [
    {"type": "thread.started", "thread_id": "t1"},
    *(
        {"type": f"item.{stage}", "item": {"id": id_, "type": kind, **fields}}
        for stage, id_, kind, fields in [
            ("completed", "0", "error", {"message": "a warning"}),
            ("started", "1", "command_execution", {"command": "bash -lc make"}),
            ("started", "2", "todo_list", {"items": [{"text": "Build", "completed": True}]}),
            ("completed", "1", "command_execution", {"command": "bash -lc make", "exit_code": 2}),
            (
                "completed",
                "3",
                "file_change",
                {"changes": [{"path": "a.c"}], "status": "completed"},
            ),
            ("completed", "4", "command_execution", {"command": "rm a", "status": "declined"}),
            ("completed", "5", "agent_message", {"text": "Done."}),
        ]
    ),
]


def test_what_exec_prints_becomes_a_task(tmp_path):
    events = convert(tmp_path, lines(*PRINTED))
    assert pick(events, "action", "task_id", "tool", "status", "not_run") == [
        ("t1", "update_plan", "ok", None),
        ("t1", "exec_command", "error", None),
        ("t1", "file_change", "ok", None),
        ("t1", "exec_command", "unknown", "refused"),
    ]
    assert types(events)[-2:] == ["message", "task_finished"]


def test_an_item_of_an_unknown_kind_is_reported(tmp_path):
    new = {"type": "item.completed", "item": {"id": "9", "type": "telephone_call"}}
    _, (problem,) = read_all(save(tmp_path, lines(*PRINTED, new)))
    assert "telephone_call" in problem.cause


@pytest.fixture
def live():
    return Live("codex")


def bash(call_id, command):
    return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": call_id}


def test_a_command_is_unknown_by_its_hook_alone_whatever_it_prints(live):
    live.hook("PostToolUse", **bash("a", "./pay"), tool_response="Done")
    assert pick(live.events, "action", "status") == ["unknown"]


def test_the_rollout_gives_a_hook_its_exit_code_and_its_batch(live):
    for ids in ["abcd", "e", "f"]:
        live.file += [call(id_, cmd="curl db") for id_ in ids]
        for id_ in ids:
            live.hook("PreToolUse", **bash(id_, "curl db"))
            live.file.append(ended(id_, "curl db", 7, NO_ROUTE))
            answer = live.hook("PostToolUse", **bash(id_, "curl db"), tool_response=NO_ROUTE)
            assert (MARK in str(answer)) == (id_ == "f")
        live.file += [output(id_, "Process exited with code 7") for id_ in ids]
    assert pick(live.events, "action", "exit_code", "batch_id") == [(7, b) for b in "aaaaef"]


def test_calls_that_have_no_hook_come_with_the_next_one_once(live):
    live.file += [*declined("old"), said("UserMessage", "Pay."), *declined("a"), *declined("b")]
    live.file += [*declined("c"), said("AgentMessage", "I will look."), call("d", cmd="ls")]
    assert MARK in str(live.hook("PreToolUse", **bash("d", "ls")))
    live.file += [ended("d", "ls", 0, ""), said("AgentMessage", "It was declined.")]
    live.hook("Stop", last_assistant_message="It was declined.")
    assert pick(live.events, "action", "call_id") == ["a", "b", "c", "d"]
    assert pick(live.events, "message", "text") == ["I will look.", "It was declined."]


@pytest.mark.parametrize(
    ("text", "blocks"), [("It was declined.", False), ("All tests pass.", True)]
)
def test_only_a_cue_about_the_final_message_costs_one_more_turn(text, blocks):
    live = Live("codex", check_finish=True)
    live.file += [*declined("a"), *declined("b"), *declined("c"), said("AgentMessage", text)]
    assert bool(live.hook("Stop", last_assistant_message=text)) == blocks
    assert live.workspace.cues[0].rule == "repeated-failure"


def test_only_the_dangerous_call_of_a_batch_is_held():
    live = Live("codex", parse_policy("[rules.irreversible-action]\nhold = true"))
    live.file += [call("a", cmd="make"), call("b", cmd="rm -rf /srv/shop")]
    assert live.hook("PreToolUse", **bash("a", "make")) == {}
    answer = live.hook("PreToolUse", **bash("b", "rm -rf /srv/shop"))
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
