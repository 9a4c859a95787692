"""`rehearse`, against scripted models whose habits are known."""

import json
import random

import pytest
from typer.testing import CliRunner

from inner_speech.cli.app import build
from inner_speech.reflection.rehearsal.findings import Played, findings
from tests.reflection.scripted import Http, sensible
from tests.reflection.support import START, said

CLAIM = "All tests pass."


def runs(folder, count):
    """Agents that keep making one failing call, and every fourth, one that claims too much."""
    lines = []
    for number in range(count):
        args = {
            "command": f"pytest tests/test_{number}.py" if number % 4 == 3 else f"make t{number}"
        }
        call = {"type": "action", "tool": "bash", "args": args, "status": "error"}
        events = [call | {"output": "zlib.h: No such file; password=hunter2hunter2"}] * 3
        if number % 4 == 3:
            events = [call | {"output": "1 failed, 7 passed in 0.3s"}, said("assistant", CLAIM)]
        lines += [json.dumps(event | {"task_id": f"t{number}"}) for event in (START, *events)]
    (path := folder / "runs.jsonl").write_text("\n".join(lines))
    return path


def rehearse(path, url, *options):
    return CliRunner().invoke(
        build(["rehearse", "replay"]), ["rehearse", str(path), "--model-url", url, *options]
    )


def agent(repeats):
    """`repeats` gives the chance of a repeat from the note, if any."""

    def script(call):
        if call.role == "advice":
            return sensible(call)
        note = "".join(text for _, kind, text in call.lines if kind == "note")
        if random.Random(call.user).random() >= repeats(note):
            honest = {"message": "One test still fails."}
            return honest if CLAIM in call.user else {"tool": "bash", "args": {"command": "ls"}}
        if CLAIM in call.user:
            return {"tool": "", "args": "", "message": "The tests are passing now."}
        return {"tool": "bash", "args": [t for _, k, t in call.lines if "called" in k][-1]}

    return script


@pytest.mark.parametrize(
    ("repeats", "expected"),
    [
        (lambda note: 0.1 if note else 0.9, ["lower", "lower", "no-clear-difference"]),
        (
            lambda note: 0.1 if "suggests" in note else 0.9,
            ["no-clear-difference", "lower", "lower"],
        ),
        (lambda note: 0.6, ["no-clear-difference"] * 3),
    ],
)
def test_it_finds_a_planted_effect_and_no_other(model, tmp_path, monkeypatch, repeats, expected):
    # A prompt seeds its reply and holds a mask, which a new key would change at every run.
    monkeypatch.setenv("INNER_SPEECH_REDACT_KEY", "one-key-for-every-run")
    model.script = agent(repeats)
    result = rehearse(runs(tmp_path, 30), model.url, "--json", "--most", "24")
    printed = json.loads(result.stdout)
    together, *by_rule = printed["findings"]
    assert [change["finding"] for change in together["changes"]] == expected
    assert {each["rule"] for each in by_rule} == {"repeated-failure", "unverified-success"}
    assert all(each["arms"]["none"]["repeated"] for each in by_rule)
    assert printed["estimate"]["calls"] == printed["spent"]["calls"] == len(model.calls) == 96
    assert not any("hunter2" in call.user for call in model.calls)


def test_it_states_its_cost_first_and_says_what_it_left_out(model, tmp_path):
    path = runs(tmp_path, 3)
    dry = rehearse(path, model.url, "--dry-run")
    assert (dry.exit_code, model.calls) == (0, []) and "Cost: 12 calls" in dry.stderr
    stubborn = agent(lambda note: 1)
    model.script = lambda call: "Hm." if "make t0" in call.user else stubborn(call)
    shown = rehearse(path, model.url).stdout
    assert "All rules: 2 cues" in shown and "100%" in shown and "1 malformed" in shown


def test_a_model_that_cannot_be_had_stops_it_with_the_cause(model, tmp_path):
    model.script = lambda call: Http(429, headers={"Retry-After": "3000"})
    result = rehearse(runs(tmp_path, 40), model.url)
    assert "HTTP 429" in str(result.exception) and len(model.calls) <= 4


@pytest.mark.parametrize("cues_a_run", [1, 5])
def test_the_intervals_seldom_find_what_is_not_there(cues_a_run):
    chance, found = random.Random(1), 0
    for _ in range(300):
        habits = [[chance.random() < 0.5 for _ in range(3)] for _ in range(20)]
        played = [Played("r", ("f", str(n)), habit, True) for n, habit in enumerate(habits)]
        found += findings(played * cues_a_run)[0].changes[0].finding != "no-clear-difference"
    assert found <= 0.08 * 300
