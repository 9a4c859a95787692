import pytest

from inner_speech.formats.results import ResultFields, judge, unwrapped

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 3'


@pytest.mark.parametrize(
    "output",
    [
        "Error: no seat is free",
        "ERROR:\nThe path does not exist",
        "Error executing tool lookup: timeout",
        "error[E0308]: mismatched types",
        "An error occurred while running the tool. Please try again.",
        "requests.exceptions.ConnectionError: refused",
        "ValueError('bad date')",
        "Failed to open the socket",
        "HTTP 503 from upstream",
        TRACEBACK,
        f"loading\n{TRACEBACK}\nme@box:/app#",
        "bash: jq: command not found",
        "cc -c a.c\nmake: *** [a.o] Error 1",
        "..F\n===== 1 failed, 2 passed in 0.31s =====",
        "Exit code: 2\nWall time: 1 seconds\nOutput:\nno",
        "<returncode>1</returncode>\n<output></output>",
        "some text\n[Command finished with exit code 127]",
        '{"error": {"code": 9}}',
        "{'error': 'no such user'}",
        '{"success": false}',
        '{"output": "", "metadata": {"exit_code": 1}}',
        '{"status": "failed", "reason": "card declined"}',
        '{"errors": [{"message": "bad field"}], "data": null}',
        '{"status_code": 404, "body": ""}',
    ],
)
def test_a_tool_that_says_it_failed_has_failed(output):
    assert judge(output).status == "error"


@pytest.mark.parametrize(
    "output",
    [
        None,
        "",
        "[]",
        "No results found",
        "Errors: 0",
        "Failed: 0, Passed: 12",
        "Error handling in Rust, chapter 9",
        "Error rate is 0.2%",
        "app.py:12: raise ValueError('bad date')",
        f"10:01 started\n{TRACEBACK}\n10:02 recovered",
        "Error: shown on purpose\n[Command finished with exit code 0]",
        "===== 12 passed in 0.31s =====",
        '{"error": null, "rows": 3}',
        '{"error": 0.03, "estimate": 4.1}',
        '{"exit_code": 0, "error": "a warning on stderr"}',
        '{"build": 81, "status": "failed"}',
        '[{"error": "an entry of the log"}]',
    ],
)
def test_text_that_only_mentions_an_error_is_no_failure(output):
    assert judge(output).status != "error"


@pytest.mark.parametrize(
    "output",
    [
        None,
        "",
        "Your balance is too low.",
        "The message was not sent.",
        "Order 7 is already paid",
        '{"id": 4, "status": "declined"}',
        '{"state": "not_delivered"}',
        "still compiling\n[Command finished with exit code -1]",
    ],
)
def test_a_result_that_does_not_say_is_no_success(output):
    assert judge(output).status == "unknown"


@pytest.mark.parametrize(
    "output", ["Sent to ann", "OK", '{"id": 4, "seat": "2A"}', "[]", "built\nExit code: 0"]
)
def test_a_receipt_or_a_record_is_a_success(output):
    assert judge(output).status == "ok"


def test_what_the_source_states_outweighs_the_text():
    assert judge("Error: shown on purpose", False).status == "ok"
    assert judge("all fine", True).status == "error"
    assert judge("Error: shown on purpose", exit_code=0) == (
        "ok",
        "Error: shown on purpose",
        0,
        None,
        None,
    )
    assert judge("done", False, exit_code=3) == ResultFields("error", "done", 3)
    assert judge("done", exit_code=10**30) == ResultFields("error", "done")
    assert judge("", job_id="7") == ResultFields("running", "", job_id="7")


def test_a_function_that_returns_has_worked_unless_its_words_raise_a_doubt():
    assert [judge(text, returned=True).status for text in (None, "ticket 17")] == ["ok", "ok"]
    assert judge("The card was declined.", returned=True).status == "unknown"
    assert judge("Error: no seat", returned=True).status == "error"


def test_our_own_text_is_no_part_of_a_result():
    cue = '<inner-speech-cue id="c">\nError: three failures\n</inner-speech-cue>'
    assert judge(f"Sent\n\n{cue}") == ResultFields("ok", "Sent")
    assert judge(f"No: This call was held and has not run.\n{cue}", True).not_run == "cancelled"


@pytest.mark.parametrize("flag", [True, None])
@pytest.mark.parametrize(
    "output",
    [
        "The user doesn't want to proceed with this tool use.",
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "<tool_use_error>Cancelled: parallel tool call Bash(ls) errored</tool_use_error>",
        "[Request interrupted by user for tool use]",
        "Tool execution was not approved.",
    ],
)
def test_a_call_that_never_ran_is_neither_failure_nor_success(output, flag):
    result = judge(output, flag)
    assert result.status == "unknown" and result.not_run


def test_a_command_in_the_background_has_not_succeeded_yet():
    assert judge("Command running in background with ID: b1", False).status == "running"


def test_wrappers_give_up_their_text_and_flag():
    mcp = '{"content": [{"type": "text", "text": "no table"}], "isError": true}'
    langchain = {"type": "tool", "data": {"content": "4", "tool_call_id": "c", "status": "success"}}
    assert unwrapped(mcp) == ("no table", True)
    assert unwrapped(langchain) == ("4", None)
    assert unwrapped('{"content": [], "title": "A"}') == ('{"content": [], "title": "A"}', None)
