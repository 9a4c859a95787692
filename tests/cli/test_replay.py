import gzip
import os
import pty
import subprocess
import sys
import threading

from inner_speech.cli import inputs
from inner_speech.cli.views.display import safe
from inner_speech.engine.rules.effort.repeated_failure import RepeatedFailure
from tests.cli.support import MUTE, calm, parsed, stuck
from tests.formats.support import lines, save
from tests.formats.test_chat import assistant, call, result, user

RUNS = lines(*stuck("a"), *calm("b"))


def test_json_prints_each_cue_once_as_proposed_and_nothing_else(cli, tmp_path):
    finished = lines({"task_id": "a", "type": "task_finished"})
    status, out, err = cli("replay", save(tmp_path, RUNS + finished), "--json")
    [cue] = parsed(out)
    assert (status, err) == (0, "")
    assert (cue["task_id"], cue["status"], cue["workspace_revision"]) == ("a", "proposed", 4)


def test_a_bad_line_goes_to_standard_error_and_sets_the_status(cli, tmp_path):
    save(tmp_path, lines({"task_id": "a", "type": "phase"}) + RUNS, "runs.jsonl")
    status, out, err = cli("replay", "runs.jsonl", "--json")
    assert (status, len(parsed(out))) == (1, 1)
    assert err.startswith("inner-speech: runs.jsonl: line 1: name")


def test_the_readable_form_ends_with_a_summary(cli, tmp_path):
    out = cli("replay", save(tmp_path, RUNS)).out
    assert out.startswith("a  event 4  repeated-failure")
    assert "5 events in 2 tasks: 1 cue for 1 task, silence rate 80.0%." in out


def test_a_policy_applies(cli, tmp_path):
    out = cli("replay", save(tmp_path, RUNS), "--policy", save(tmp_path, MUTE, "mute")).out
    assert out == "5 events in 2 tasks: no cues.\n"


def test_fleets_keep_their_tasks_apart(cli, tmp_path):
    runs = lines(*stuck("a", 2, fleet="eu"), *stuck("a", 2, fleet="us"))
    assert cli("replay", save(tmp_path, runs), "--json") == (0, "", "")


def test_converted_events_give_the_same_cues_as_their_transcript(cli, tmp_path):
    chat = save(tmp_path, [user("Go."), *[assistant(None, call("a")), result("a", "Error: x")] * 3])
    events = save(tmp_path, cli("replay", chat, "--events").out, "events")
    direct = cli("replay", chat, "--json")
    assert len(parsed(direct.out)) == 1
    assert cli("replay", events, "--json") == direct
    assert f"in {chat}" in cli("replay", chat).out


def test_a_rule_that_raises_is_reported(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(RepeatedFailure, "propose", lambda self, view: 1 / 0)
    assert "repeated-failure raised ZeroDivisionError" in cli("replay", save(tmp_path, RUNS)).err


def test_peoples_text_is_neither_an_escape_sequence_nor_markup(cli, tmp_path):
    runs = save(tmp_path, lines(*stuck("[red]\x1b[2J\x9b\u202e:smile:", output="\x1b]0;title\x07")))
    for command in ("replay", "explain"):
        status, out, err = cli(command, runs, "gone\x1b[2J")
        assert status == 1
        assert r"[red]\x1b[2J\x9b\u202e:smile:" in out
        assert (out + err).replace("\n", "").isprintable()


def test_safe_text_keeps_to_its_limit():
    assert safe("東京\u3000駅") == "東京\u3000駅"
    assert safe("héllo wörld", 6) == "héllo…"
    assert safe("\0" * 5, 6) == "\\x00\\…"


def test_standard_input_is_read_and_json_loads_no_converter_and_no_rich():
    script = (
        "import atexit, sys; from inner_speech.cli import main; "
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "replay", "-", "--json"],
        input=gzip.compress(RUNS.encode()),
        capture_output=True,
        check=True,
    )
    assert len(parsed(done.stdout)) == 1
    loaded = set(done.stderr.decode().split())
    assert "inner_speech.formats" in loaded
    assert not loaded & {"rich.console", "inner_speech.formats.content"}


def test_long_work_shows_a_bar_on_a_terminal_and_takes_it_away(tmp_path, monkeypatch):
    monkeypatch.setattr("inner_speech.cli.views.progress._AFTER_SECONDS", 0)
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        files = inputs.Inputs([str(save(tmp_path, RUNS))])
        seen = b""
        with files.progress():
            list(files)
            while b"100%" not in seen:
                seen += shown.read(1_000)
        os.write(terminal, b"$")
        while not seen.endswith(b"$"):
            seen += shown.read(1_000)
    assert seen.endswith(b"\r\x1b[K$")


def test_no_bar_is_started_without_a_terminal(tmp_path, capsys):
    before = set(threading.enumerate())
    with inputs.Inputs([str(save(tmp_path, RUNS))]).progress():
        assert set(threading.enumerate()) <= before
