import pytest

from inner_speech.formats.results import status_of, unwrapped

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
    assert status_of(output) == "error"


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
    assert status_of(output) == "ok"


def test_a_flag_outweighs_the_text():
    assert status_of("Error: shown on purpose", is_error=False) == "ok"
    assert status_of("all fine", is_error=True) == "error"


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
    assert status_of(output, flag) == "running"


def test_a_command_in_the_background_has_not_succeeded_yet():
    assert status_of("Command running in background with ID: b1", is_error=False) == "running"


def test_wrappers_give_up_their_text_and_flag():
    mcp = '{"content": [{"type": "text", "text": "no table"}], "isError": true}'
    langchain = {"type": "tool", "data": {"content": "4", "tool_call_id": "c", "status": "success"}}
    assert unwrapped(mcp) == ("no table", True)
    assert unwrapped(langchain) == ("4", None)
    assert unwrapped('{"content": [], "title": "A"}') == ('{"content": [], "title": "A"}', None)
