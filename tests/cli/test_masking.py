import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from inner_speech.analysis.tallies import Counts, RunningTally
from inner_speech.bus import Topic
from inner_speech.cli.views import masking, records
from inner_speech.formats import content
from inner_speech.protocol.dead_letters import DeadLetter, Header
from tests.cli.support import parsed, stuck
from tests.redaction.test_secrets import RANDOM, shown


@pytest.fixture
def run(tmp_path):
    goal = {"task_id": "t", "type": "task_started", "goal": f"Use {RANDOM} as the password."}
    calls = stuck("t", args={"token": RANDOM}, output=f"ENV API_TOKEN {RANDOM}\n" + "x " * 50_000)
    path = tmp_path / "run.jsonl"
    path.write_text("".join(json.dumps(event) + "\n" for event in [goal, *calls[1:]]))
    return path


@pytest.mark.parametrize("command", ["explain", "explain --json", "replay --events"])
def test_no_command_prints_a_files_secret(cli, run, command):
    result = cli(*command.split(), run)
    assert result.status == 0
    assert "REDACTED_" in result.out
    assert RANDOM[:8] not in result.out


def test_the_printed_events_are_whole_and_replay_to_the_same_cues(cli, run, tmp_path):
    events = cli("replay", run, "--events").out
    assert "TRIMMED" not in events
    (tmp_path / "masked.jsonl").write_text(events)
    assert (
        parsed(cli("replay", "masked.jsonl", "--json").out)
        == parsed(cli("replay", run, "--json").out)
        != []
    )


def test_troubles_shows_no_part_of_a_secret_that_an_errors_line_is_cut_in(cli, tmp_path):
    line = f"{'ERROR: refused':275}postgres://app:{RANDOM}@db/shop"
    call = {"tool": "bash", "args": {"command": "./migrate"}, "status": "error", "output": line}
    events = [{"task_id": task, "type": "action", **call} for task in "ab"]
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, events)))
    printed = cli("troubles", "run.jsonl").out
    assert "postgres://app:REDACTED" in printed
    assert RANDOM[:8] not in printed


@pytest.mark.parametrize("command", ["replay", "report"])
def test_a_users_own_patterns_are_masked_in_a_cue(cli, tmp_path, monkeypatch, request, command):
    monkeypatch.setenv("INNER_SPEECH_REDACT_PATTERNS", r"CUST-\d{6}")
    masking.redactor.cache_clear()
    request.addfinalizer(masking.redactor.cache_clear)
    goal = {"type": "task_started", "goal": "Refund CUST-471100.", "constraints": ["Be brief."]}
    events = [goal | {"task_id": "t"}, {"task_id": "t", "type": "handoff", "summary": "Go on."}]
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, events)))
    printed = cli(command, "run.jsonl", "--json").out
    assert "Refund REDACTED" in printed and "471100" not in printed


def test_no_part_of_a_secret_is_printed_where_a_transcripts_text_is_cut(cli, tmp_path):
    text = f"{'':{content.TEXT_CHARACTERS // 2 - 23}}postgres://app:{RANDOM}@db/shop"
    (tmp_path / "chat.json").write_text(json.dumps([{"role": "user", "content": text * 3}]))
    printed = cli("replay", "chat.json", "--events").out
    assert "characters left out" in printed
    assert RANDOM[:8] not in printed


def test_troubles_masks_an_output_that_only_its_call_gives_away(cli, tmp_path):
    call = {"tool": "bash", "args": "printenv DB_PASSWORD", "status": "error", "output": RANDOM}
    events = [{"task_id": task, "type": "action", **call} for task in "ab"]
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, events)))
    (trouble,) = parsed(cli("troubles", "run.jsonl", "--json").out)
    assert [shown(example["text"]) for example in trouble["examples"]] == ["§"]


def test_an_error_masks_the_argument_that_it_quotes(cli):
    result = cli("replay", f"https://me:{RANDOM}@files.example.test/run.jsonl")
    assert "https://me:REDACTED@files.example.test/run.jsonl: cannot be read" in result.err


def test_a_dead_letter_is_masked_as_its_event_would_have_been():
    call = {"args": "printenv DB_PASSWORD", "output": RANDOM + "\n"}
    header = Header(name="ghp_" + RANDOM, value=b"1")
    letter = DeadLetter.model_construct(key=None, value=json.dumps(call).encode(), headers=[header])
    fields = records.letter_fields(letter)
    assert json.loads(shown(fields["value"])) == call | {"output": "§\n"}
    assert shown(fields["headers"][0]["name"]) == "§"


def test_tail_masks_the_names_in_a_tally():
    counts = Counts({("default", "cohort events", "m", f"token={RANDOM}"): 12345})
    key, value = RunningTally(0).add(counts, 60)
    printed = records.as_json(Topic.TALLIES, SimpleNamespace(key=key, value=value))
    (row,) = json.loads(shown(printed.decode()))["counts"]
    assert row == ["default", "cohort events", "m", "token=§", 12345]


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_services_log_masks_what_it_quotes(form):
    program = f"""
import logging
from inner_speech.service import logs, settings
logs.configure(settings.ServiceSettings(log_format="{form}"))
logs.log.warning("an incident", fleet="{RANDOM}", task="ghp_{RANDOM}", broker="10.0.0.5:9092")
logging.getLogger("inner_speech.client").warning("%s", "https://me:{RANDOM}@registry.test")
"""
    logged = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert logged.count("REDACTED") == 3 and "10.0.0.5:9092" in logged
    assert RANDOM[:8] not in logged


async def test_the_mcp_server_repeats_no_secret_from_a_note():
    key = "ghp_" + RANDOM
    note = {"kind": "doubt", "name": key, "statement": key}
    server = StdioServerParameters(command=sys.executable, args=["-m", "inner_speech", "mcp"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        for given in note, note | {"kind": key}, note | {"rests_on": key}, {"statement": key}:
            reply = await session.call_tool("take_note", given)
            assert reply.is_error == (given is not note)
            assert RANDOM[:8] not in reply.model_dump_json()
