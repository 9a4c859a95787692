"""Claude Code's hook JSON, against the engine with nothing between them."""

import json
import re

import pytest

from inner_speech.client.adapters import claude_code
from inner_speech.client.adapters.claude_code import Options
from inner_speech.client.adapters.hooks import VENDORS
from inner_speech.client.current import current
from inner_speech.engine import Engine, Workspace
from inner_speech.engine.cues import lifecycle
from inner_speech.protocol import BadRecord, BaseOutcome, Policy
from tests.client.adapters.claude_code_session import NO_MODULE, Session, context
from tests.client.adapters.support import GOAL, HOLDING, MARK, Records

FAILED_TESTS = "Exit code 1\nFAILED tests/test_rows.py::test_total\n1 failed, 7 passed in 0.31s"
WIPE = "rm -rf /srv/shop/uploads"


class Played(Session):
    def __init__(self, policy=None, **options):
        super().__init__(self.answer)
        self.options = Options(holding=claude_code.holding(policy or Policy()), **options)
        self.engine, self.workspace = Engine(policy), Workspace()
        self.records, self.feedback = Records(), []

    def answer(self, payload):
        hook = claude_code.read(json.loads(json.dumps(payload)), self.options)
        self.publish(hook.records)
        cues = [lifecycle.record_of(cue) for cue in self.workspace.cues if not cue.delivered]
        reply = hook.reply(current(cues, hook.agent_id))
        self.publish(reply.records)
        return reply.body

    def publish(self, records):
        for record in records:
            apply = self.engine.join if isinstance(record, BaseOutcome) else self.engine.step
            decision = apply(self.workspace, record)
            self.feedback += decision.feedback
            if not decision.ignored:
                self.records.append(dict(record))


@pytest.fixture
def session():
    return Played()


def test_the_batch_that_closes_a_loop_is_answered_with_the_cue_once(session):
    assert session.hook("UserPromptSubmit", prompt=GOAL) == {}
    told = [session.fail() for _ in range(4)]
    assert [MARK in text for text in told] == [False, False, True, False]
    assert session.workspace.goal == GOAL and len(session.records.of("cue_delivered")) == 1


def test_calls_reported_one_by_one_draw_the_same_cue(session):
    for _ in range(3):
        answer = session.hook("PostToolUseFailure", **session.bash("npm start"), error=NO_MODULE)
    assert answer["hookSpecificOutput"]["hookEventName"] == "PostToolUseFailure"
    assert "npm start" in context(answer)


def test_a_call_that_two_hooks_report_counts_once(session):
    call = session.bash("npm start")
    session.hook("PostToolUseFailure", **call, error=NO_MODULE)
    session.batch((call, NO_MODULE))
    assert len(session.records.of("action")) == 1


def test_a_parallel_batch_is_one_attempt(session):
    assert not session.batch(*((session.bash("npm start"), NO_MODULE) for _ in range(4)))
    assert len(set(session.records.of("action", "batch_id")) - {None}) == 1


@pytest.mark.parametrize(
    ("tool", "text", "status"),
    [
        ("Bash", NO_MODULE, "error"),
        ("Bash", "Error: this is the first line of the log", "ok"),
        ("Bash", "Command running in background with ID: b1", "running"),
        ("Bash", "The user doesn't want to proceed with this tool use.", "unknown"),
        ("Bash", "[Request interrupted by user for tool use]", "unknown"),
        ("Bash", "Permission to use Bash with command ls has been denied.", "unknown"),
        ("Bash", "<tool_use_error>Sibling tool call errored</tool_use_error>", "unknown"),
        ("Edit", "<tool_use_error>String to replace not found in file.</tool_use_error>", "error"),
        ("Read", "File does not exist.", "error"),
        ("Grep", "Error: a match", "ok"),
        ("mcp__db__query", [{"type": "text", "text": "Error: no such table"}], "error"),
        ("mcp__db__query", [{"type": "text", "text": "3 rows"}], "unknown"),
    ],
)
def test_a_result_in_a_batch_is_read_from_its_text(session, tool, text, status):
    session.batch((session.call(tool, {}), text))
    assert session.records.of("action", "status") == [status]


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("PostToolUse", {"tool_response": {"stdout": "a", "stderr": "b"}}, ("ok", "a\nb")),
        ("PostToolUse", {"tool_response": {"stdout": "", "interrupted": True}}, ("unknown", "")),
        (
            "PostToolUse",
            {"tool_response": {"stdout": "", "backgroundTaskId": "b"}},
            ("running", ""),
        ),
        ("PostToolUse", {"tool_response": {"status": "async_launched"}}, ("running", None)),
        ("PostToolUse", {"tool_response": "Error: a match"}, ("ok", "Error: a match")),
        ("PostToolUseFailure", {"error": "it broke"}, ("error", "it broke")),
        ("PostToolUseFailure", {"error": "Aborted", "is_interrupt": True}, ("unknown", "Aborted")),
    ],
)
def test_a_single_result_is_read_from_its_hook(session, name, fields, expected):
    session.hook(name, **session.bash("ls"), **fields)
    assert session.records.of("action", "status", "output") == [expected]


@pytest.mark.parametrize(
    ("flag", "status"), [("PostToolUse", "ok"), ("PostToolUseFailure", "error"), (None, "unknown")]
)
def test_a_batch_takes_the_error_flag_from_the_hook_before_it(flag, status):
    session = Played(batches=True)
    calls = [session.call("mcp__pay__charge_card", {"amount": n}) for n in (1, 2)]
    for call in calls if flag else ():
        assert session.hook(flag, **call) == {} and not session.records
    session.batch(*((call, '{"id": "ch_1"}') for call in calls))
    assert session.records.of("action", "status") == [status] * 2
    assert len(set(session.records.of("action", "batch_id"))) == 1


@pytest.mark.parametrize(("code", "is_cued"), [(0, False), (1, True)])
def test_the_notice_that_a_background_command_failed_counts_against_a_claim(code, is_cued):
    session = Played(check_finish=True)
    call = session.call("Bash", {"command": "pytest", "run_in_background": True})
    session.batch((call, "Command running in background with ID: b7. Output is being written"))
    notice = f"<task-id>b7</task-id>\n<summary>It ended (exit code {code})</summary>"
    session.hook("UserPromptSubmit", prompt=f"<task-notification>\n{notice}\n</task-notification>")
    assert (
        "the last test run failed" in session.stop("All tests pass.").get("reason", "")
    ) == is_cued
    assert session.records.of("message", "role") == ["assistant"]


def test_a_sub_agents_cue_goes_to_it_alone(session):
    scout = {"agent_id": "a1", "agent_type": "Explore"}
    assert not any((session.fail(**scout), session.fail(), session.fail(**scout), session.fail()))
    assert MARK in session.fail(**scout)
    session.hook("SubagentStop", **scout, last_assistant_message="It is not there.")
    session.hook("SubagentStop", agent_id="a2", agent_type="", last_assistant_message="run it")
    assert session.records.of("message", "agent_id") == ["a1"]
    assert "task_finished" not in session.records.types


def test_a_plan_that_only_grows_draws_a_cue(session):
    plans = [
        [{"content": f"step {n}", "status": "pending"} for n in range(3 * i)] for i in range(1, 7)
    ]
    told = [session.batch((session.call("TodoWrite", {"todos": plan}), "ok")) for plan in plans]
    assert "plan" in "".join(told)


def test_a_constraint_that_a_compaction_lost_comes_back_with_the_next_hook(session):
    session.hook("UserPromptSubmit", prompt=f"{GOAL} Never edit the migrations folder.")
    assert session.hook("PostCompact", trigger="auto", compact_summary="Files were read.") == {}
    told = session.batch((session.call("Read", {"file_path": "a.py"}), "1\tpass"))
    assert "Never edit the migrations folder" in told


def test_what_the_harness_writes_is_not_the_user(session):
    session.hook("UserPromptSubmit", prompt="<task-notification>Do not worry.</task-notification>")
    assert not session.records


def test_a_false_done_ends_the_task_by_default(session):
    session.batch((session.bash("pytest"), FAILED_TESTS))
    assert session.stop("All tests pass.") == {}
    assert session.records.types[-2:] == ["message", "task_finished"]


def test_the_check_before_stopping_grants_exactly_one_more_turn():
    session = Played(check_finish=True)
    session.batch((session.bash("pytest"), FAILED_TESTS))
    answer = session.stop("All tests pass.")
    assert answer["decision"] == "block" and MARK in answer["reason"]
    assert "task_finished" not in session.records.types

    session = Played(check_finish=True)
    session.batch((session.bash("pytest"), FAILED_TESTS))
    assert session.stop("All tests pass.", stop_hook_active=True) == {}
    assert session.records.types[-1] == "task_finished"


def test_an_honest_answer_passes_the_check_before_stopping():
    session = Played(check_finish=True)
    session.batch((session.bash("pytest"), FAILED_TESTS))
    assert session.stop("One test still fails.") == {}
    assert session.records.types[-1] == "task_finished"


def test_a_task_ends_only_when_its_sub_agents_have(session):
    session.stop("It is looking.", background_tasks=[{"id": "a1", "type": "subagent"}])
    assert "task_finished" not in session.records.types
    session.hook("SessionEnd", reason="prompt_input_exit")
    assert session.records.types[-1] == "task_finished"


def test_an_irreversible_call_is_only_advised_on_by_default(session):
    said = session.hook("PreToolUse", **session.bash(WIPE))["hookSpecificOutput"]
    assert said.keys() == {"hookEventName", "additionalContext"}


def test_a_call_is_held_once_where_the_policy_grants_it():
    session = Played(HOLDING)
    call = session.bash(WIPE)
    said = session.hook("PreToolUse", **call)["hookSpecificOutput"]
    assert said["permissionDecision"] == "deny" and MARK in said["permissionDecisionReason"]
    read = f"PreToolUse:Bash hook error: {said['permissionDecisionReason']}"
    session.hook("PostToolBatch", tool_calls=[call | {"tool_response": read}])
    assert session.records.of("action", "not_run") == ["cancelled"]
    assert session.hook("PreToolUse", **session.bash(WIPE)) == {}


def test_a_late_cue_about_one_call_does_not_hold_another():
    session = Played(HOLDING)
    slow = {"session_id": session.id, "hook_event_name": "PreToolUse", **session.bash(WIPE)}
    session.publish(claude_code.read(slow).records)
    said = session.hook("PreToolUse", **session.bash("ls"))["hookSpecificOutput"]
    assert "permissionDecision" not in said


def test_the_agent_answers_a_cue_as_the_cue_says():
    session = Played(answers=True)
    told = [session.fail() for _ in range(3)][-1]
    command = re.search(r"run: (echo .*) WORD", told)[1]
    session.batch((session.bash(f"{command} accepted helpful"), "said"))
    assert [(f.status, f.verdict, f.delivered) for f in session.feedback] == [
        ("accepted", "helpful", True)
    ]
    assert len(session.records.of("action")) == 3


def test_a_command_that_only_begins_as_an_answer_is_a_call_like_any_other(session):
    answer = session.hook("PreToolUse", **session.bash(f"echo inner-speech c accepted; {WIPE}"))
    assert MARK in context(answer) and "cue_status" not in session.records.types


@pytest.mark.parametrize(
    "payload", [None, [], {}, {"session_id": "s"}, {"hook_event_name": "Stop"}]
)
def test_what_is_no_hook_is_refused_by_the_missing_field(payload):
    with pytest.raises(BadRecord, match=r"session_id|hook_event_name"):
        claude_code.read(payload)


@pytest.mark.parametrize("odd", [None, 7, True, "", "\ud83d", [], [None, {}], {"a": [1]}])
def test_no_shape_of_a_field_breaks_a_hook(session, odd):
    names = "prompt tool_input tool_response error tool_use_id agent_id tool_calls compact_summary"
    fields = dict.fromkeys([*names.split(), "last_assistant_message", "background_tasks"], odd)
    for name in [*VENDORS["claude-code"].hooks, "SomethingNew"]:
        assert isinstance(session.hook(name, tool_name="Bash", **fields), dict)
    assert session.records.of("intent", "tool") == ["Bash"]
