"""`inner-speech hooks`"""

import json
import re

import pytest
import typer
from typer.testing import CliRunner

from inner_speech.cli.commands.connecting import hooks
from inner_speech.cli.errors import CommandError
from inner_speech.client.adapters.hooks import VENDORS


def run(*arguments):
    app = typer.Typer()
    app.command()(hooks.command)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def printed(*arguments):
    return {name: m[0]["hooks"][0] for name, m in json.loads(run(*arguments))["hooks"].items()}


def test_every_hook_goes_to_the_local_gateway_with_a_short_timeout():
    url = "http://127.0.0.1:8787/v1/hooks/claude-code?wait=1.5&batches=true"
    assert list(printed().values()) == [{"type": "http", "url": url, "timeout": 4}] * 9


def test_the_two_ways_to_report_calls_cover_all_that_is_read():
    by_batch, by_call = printed().keys(), printed("--by-call").keys()
    assert by_batch | by_call == VENDORS["claude-code"].hooks.keys()
    assert by_batch - by_call == {"PostToolBatch", "PostCompact"}


def test_the_error_flag_is_asked_for_of_each_tool_whose_text_does_not_tell():
    hooks = json.loads(run())["hooks"]
    for name in "PostToolUse", "PostToolUseFailure":
        tools = ("Bash", "Read", "BashOutput", "Edit", "mcp__pay__charge")
        assert [t for t in tools if re.search(hooks[name][0]["matcher"], t)] == list(tools[2:])
    assert "matcher" not in json.loads(run("--by-call"))["hooks"]["PostToolUse"][0]


def test_a_token_is_named_and_never_printed(monkeypatch):
    monkeypatch.setenv("INNER_SPEECH_TOKEN", "s3cret-0123456789")
    assert "s3cret" not in run()
    assert printed()["Stop"]["headers"] == {"Authorization": "Bearer $INNER_SPEECH_TOKEN"}
    assert printed("--token-variable", "MINE")["Stop"]["allowedEnvVars"] == ["MINE"]


def test_a_gateway_on_another_machine_gets_a_token_and_the_options():
    options = ("--check-finish", "--answers", "--fleet", "a b", "--wait", "0")
    hook = printed("--gateway", "https://cues.example.com/x/", *options)["Stop"]
    query = "wait=0&fleet=a+b&check_finish=true&answers=true&batches=true"
    assert hook["url"] == f"https://cues.example.com/x/v1/hooks/claude-code?{query}"
    assert hook["allowedEnvVars"] == ["INNER_SPEECH_TOKEN"]


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--gateway", "localhost:8787"),
        ("--gateway", "http://u:s3cret@example.com"),
        ("--gateway", "http://example.com:s3cret"),
        ("--token-variable", "s3cret-0123456789"),
    ],
)
def test_a_bad_option_is_named_and_its_value_is_not(option, value):
    with pytest.raises(CommandError, match=option) as refusal:
        run(option, value)
    assert "s3cret" not in str(refusal.value)
