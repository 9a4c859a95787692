"""Gemini CLI's chat files and its hooks."""

from itertools import count

import pytest

from inner_speech.engine import parse_policy
from inner_speech.engine.cues.switches import Switches
from inner_speech.formats.agents import gemini_cli
from inner_speech.formats.results import ResultFields
from tests.agents.support import MARK, Live
from tests.formats.support import convert, lines, pick, read_all, save

_ticks = count()
SHELL = "run_shell_command"
NO_ROUTE = "<untrusted_context>\nOutput: no route\nExit Code: 7\n</untrusted_context>"


def message(kind, content, *calls, id_=None):
    stamps = {
        "id": id_ or f"m{next(_ticks)}",
        "timestamp": f"2026-02-03T04:05:06.{next(_ticks):06}Z",
    }
    return stamps | {"type": kind, "content": content, "toolCalls": list(calls)}


def call(call_id, status="scheduled", name=SHELL, args=None, **response):
    result = [{"functionResponse": {"id": call_id, "response": response}}] if response else None
    args = args or {"command": "curl db"}
    return {"id": call_id, "name": name, "args": args, "status": status, "result": result}


HEAD = {"sessionId": "s1", "projectHash": "p"}
CHAT = [
    HEAD,
    message("user", [{"text": "<session_context>\nLinux</session_context>"}]),
    message("user", [{"text": "Mend it."}, {"text": "<hook_context>a note</hook_context>"}]),
    message("gemini", "Looking.", call("a"), call("b"), id_="twice"),
    {"$set": {"lastUpdated": "2026-02-03T04:05:07Z"}},
    message(
        "gemini",
        "Looking.",
        call("a", "success", output=NO_ROUTE),
        call("b", "cancelled", error="[Operation Cancelled] Reason: User denied execution."),
        id_="twice",
    ),
    message("user", [{"text": "<state_snapshot>So far.</state_snapshot>"}]),
    message("gemini", [{"text": "Got it."}]),
    message("user", [{"text": "Mend it."}]),
    message("user", [{"text": f'{MARK} id="c">\nLook again.\n</inner-speech-cue>'}]),
    message("gemini", "It is down."),
]


def test_a_chat_becomes_a_task(tmp_path):
    events = convert(tmp_path, lines(*CHAT))
    assert pick(events, "action", "task_id", "status", "exit_code", "not_run", "batch_id") == [
        ("s1", "error", 7, None, "batch-1"),
        ("s1", "unknown", None, "refused", "batch-1"),
    ]
    assert pick(events, "message", "text") == ["Mend it.", "Looking.", "It is down."]
    assert pick(events, "handoff", "summary") == [
        "<state_snapshot>So far.</state_snapshot>\nMend it."
    ]


def test_a_chat_saved_as_one_document_is_the_same(tmp_path):
    document = HEAD | {"messages": [*CHAT[1:3], *CHAT[5:]]}
    assert convert(tmp_path, document) == convert(tmp_path, lines(*CHAT))


def test_calls_in_a_message_of_an_unknown_kind_are_reported(tmp_path):
    _, (problem,) = read_all(save(tmp_path, lines(HEAD, message("twin", "", call("a"), call("b")))))
    assert "2 " in problem.cause and "twin" in problem.cause


def test_the_log_of_prompts_beside_the_chats_is_passed_over(tmp_path):
    save(tmp_path, lines(*CHAT), "session.jsonl")
    save(
        tmp_path,
        [{"sessionId": "s1", "messageId": 0, "type": "user", "message": "Go."}],
        "logs.json",
    )
    events, problems = read_all(tmp_path)
    assert not problems and len(pick(events, "task_started", "goal")) == 1


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("Output: Error: shown\nProcess Group PGID: 9", ResultFields("ok", "Error: shown", 0)),
        ("Output: (empty)\nExit Code: 3\nProcess Group PGID: 9", ResultFields("error", "", 3)),
        ("Output: a\nSignal: 9\nProcess Group PGID: 9", ResultFields("error", "a\nSignal: 9")),
        ("Command moved to background (PID: 12).", ResultFields("running", job_id="12")),
        ("Command was cancelled by user before it", ResultFields("unknown", not_run="interrupted")),
        ("Command was automatically cancelled because", ResultFields("error")),
        ("words that a later version has", ResultFields("unknown")),
    ],
)
def test_a_commands_ending_is_read_from_its_text(text, result):
    output = text if result.output is None else result.output
    assert gemini_cli.result(SHELL, text, False) == result._replace(output=output)


def run(live, command="curl db"):
    asked = {"tool_name": SHELL, "tool_input": {"command": command}}
    before = live.hook("BeforeTool", **asked)
    return before, live.hook("AfterTool", **asked, tool_response={"llmContent": NO_ROUTE})


def test_calls_made_together_are_one_batch_though_their_hooks_come_in_turn():
    live = Live("gemini-cli")
    live.file.append(message("gemini", "", *map(call, "abcd")))
    assert [run(live) for _ in "abcd"] == [({}, {})] * 4
    assert pick(live.events, "action", "call_id", "batch_id") == [(id_, "a") for id_ in "abcd"]


@pytest.mark.parametrize(("helpers", "cues"), [("a", 1), ("abc", 0)])
def test_a_sub_agents_calls_are_its_own_and_those_side_by_side_are_no_repeats(helpers, cues):
    live = Live("gemini-cli")
    live.file.append(message("gemini", "", *(call(id_, name="invoke_agent") for id_ in helpers)))
    assert str([run(live) for _ in range(3)]).count(MARK) == cues
    assert set(pick(live.events, "action", "agent_id")) == {"a"}


def test_advice_waits_for_the_hook_that_can_carry_it_and_a_hold_does_not():
    before, _ = run(
        Live("gemini-cli", parse_policy("[rules.irreversible-action]\nhold = true")), "rm -rf /srv"
    )
    assert before["decision"] == "deny" and MARK in before["reason"]

    live = Live("gemini-cli")
    before, after = run(live, "rm -rf /srv")
    assert before == {} and MARK in after["hookSpecificOutput"]["additionalContext"]
    assert [cue.delivered for cue in live.workspace.cues] == [True] and run(live, "ls") == ({}, {})


def test_each_of_two_calls_under_way_gets_its_own_warning_unless_cues_are_off_by_then():
    def after(call):
        return str(live.hook("AfterTool", **call, tool_response={"llmContent": "Done."}))

    live, commands = Live("gemini-cli"), ("rm -rf /srv", "git push -f origin main", "dropdb shop")
    calls = [{"tool_name": SHELL, "tool_input": {"command": each}} for each in commands]
    assert not any(live.hook("BeforeTool", **call) for call in calls)
    assert "`rm`" in after(calls[0]) and "`git push`" in after(calls[1])
    live.switches = Switches.read({"rollout": {"state": "off"}})
    assert MARK not in after(calls[2])


def test_a_call_that_was_held_is_held_again_once_the_user_has_said_no():
    def is_held():
        call = {"tool_name": SHELL, "tool_input": {"command": "rm -rf /srv"}}
        return live.hook("BeforeTool", **call).get("decision") == "deny"

    live = Live("gemini-cli", parse_policy("[rules.irreversible-action]\nhold = true"))
    assert is_held()
    live.hook("BeforeAgent", prompt="No, wait.")
    assert is_held() and not is_held()


def test_the_final_message_is_the_files_last_and_not_all_of_the_turns():
    live = Live("gemini-cli")
    live.file += [message("gemini", "One fails."), message("gemini", "Now it is mended.")]
    live.hook("AfterAgent", prompt_response="One fails.\nNow it is mended.")
    assert pick(live.events, "message", "text") == ["One fails.", "Now it is mended."]
