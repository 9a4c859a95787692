import csv
import io

import pytest

from inner_speech.sandbox.processes import free_port
from tests.questions.support import (
    END,
    PAYING,
    SECRET,
    STRICTER,
    ask,
    check_planted,
    planted,
    saved,
    task,
    traffic,
)
from tests.record.support import failure

SHADOW = 'rules.repeated-failure.rollout.state = "shadow"'


@pytest.fixture
def runs(tmp_path):
    return saved(tmp_path, planted())


def test_files_answer(cli, tmp_path):
    check_planted(cli, saved(tmp_path, traffic()))


def test_the_local_record_answers_and_takes_a_verdict(cli, user, clock, tmp_path):
    running = user.start()
    running.post(*planted())
    cue_id = check_planted(cli, "--local")
    assert cli("judge", cue_id, "helpful", "--local", "--note", f"see {SECRET}").status == 0
    [row] = ask(cli, "export", "feedback", "--local")
    assert (row["cue_id"], row["verdict"], SECRET in row["outcome"]) == (cue_id, "helpful", False)
    assert ask(cli, "report", "--local")[0]["reported"]["helpful"] == 1
    (tmp_path / "p.toml").write_text(STRICTER)
    assert "1 were judged helpful" in cli("backtest", "p.toml", "--local").out
    clock.now += 7 * 3600
    assert cli("stuck", "--local").out == "No task is stuck.\n"


def test_a_task_that_is_stuck_now_is_listed_though_its_clock_is_slow(cli, user, clock):
    user.start().post(*[failure(at=clock.now - 7 * 3600)] * 3)
    assert [each["task_id"] for each in ask(cli, "stuck", "--local", "--since", "1h")] == ["t"]
    assert not ask(cli, "stuck", "--local", "--since", "2999-01-01T00:00")


def test_shadow_cues_are_reviewed_in_a_stable_order_and_counted_apart(cli, user):
    user.policy.write_text(SHADOW)
    user.start().post(*(failure(f"t{n}") for n in range(6) for _ in range(3)))
    first, *rest = ask(cli, "review", "--local")
    assert len(rest) == 5 and first["withheld"] == "shadow"
    cli("judge", first["cue_id"], "misleading", "--local")
    assert ask(cli, "review", "--local") == rest
    shown = " ".join(cli("review", "--local").out.split())
    assert "repeated-failure shadow 6 0 0 1 0% (0% to 79%)" in shown
    assert "no cue's id starts" in cli("judge", "cue-x", "neutral", "--local").err


def test_a_backtest_tells_what_stays_goes_and_comes(cli, runs, tmp_path):
    (tmp_path / "p.toml").write_text(STRICTER)
    (tmp_path / "eager.toml").write_text("rules.repeated-failure.same_error = 2")

    def changes(*arguments):
        found = ask(cli, "backtest", *arguments, runs)
        return sorted((c["task_id"], c["workspace_revision"], c["change"]) for c in found)

    assert changes("p.toml") == [("mended", 4, "gone"), ("stuck", 4, "gone"), ("stuck", 6, "same")]
    assert changes("p.toml", "--policy", "p.toml") == [("stuck", 6, "same")]
    assert ("mended", 3, "new") in changes("eager.toml")
    assert changes("p.toml", "--rule", "edit-undo") == []


def test_every_question_is_filtered_by_fleet_rule_and_time(cli, runs):
    for question in ("stuck",), ("troubles",), ("review",), ("export", "tasks"), ("export", "cues"):
        assert ask(cli, *question, runs, "--fleet", "shop", "--rule", "repeated-failure")
        for none in ("--fleet", "x"), ("--rule", "edit-undo"), ("--until", "2020-01-01"):
            assert ask(cli, *question, runs, *none) == []
    [card] = ask(cli, "troubles", runs, "--rule", "repeated-failure")
    assert card["tool"] == "charge_card"


def test_tables_show_agents_text_as_text(cli, runs):
    for question in ("stuck",), ("troubles",), ("review",), ("explain", "--task", "stuck"):
        status, out, _ = cli(*question, runs)
        assert status == 0 and "charge_card" in out
        assert SECRET not in out and "\x1b" not in out
    assert "by release: r2 18 of 24 (stands out), r1 0 of 24" in cli("troubles", runs).out


def test_a_csv_keeps_text_as_text(cli, tmp_path):
    odd = ' =cmd|"a",\nb\x1b'
    runs = saved(tmp_path, task(odd, PAYING, END, model="-m"))
    out = cli("export", "tasks", runs).out
    [row] = csv.DictReader(io.StringIO(out.removeprefix("\ufeff")))
    assert out[0] == "\ufeff" and row["task_id"] == '\' =cmd|"a",\\nb\\x1b'
    assert (row["goal"], row["model"]) == ("'=Serve the customer.", "'-m")
    counts = [row[key] for key in ("events", "calls", "failed_calls", "tokens", "outcome")]
    assert counts == ["3", "1", "1", "100", "success"]
    assert ask(cli, "export", "tasks", runs)[0]["task_id"] == odd


def test_a_task_becomes_a_scenario_that_passes_until_the_policy_changes(cli, tmp_path):
    odd = PAYING | {"args": {"a b": [1.5, None, "\U0001f600\x7f{n}"], "gone": None}}
    runs = saved(tmp_path, task("t", *[odd] * 6, fleet="default") + task("t2"))
    text = cli("export", "scenario", runs, "--task", "t").out
    assert SECRET not in text and text.count('expect = "cue"') == 2
    (tmp_path / "s.toml").write_text(text)
    for policy, status in ("", 0), (STRICTER, 1):
        (tmp_path / "p.toml").write_text(policy)
        assert cli("policy", "check", "p.toml", "s.toml").status == status


def test_a_task_whose_start_was_pruned_is_not_shown_as_whole(cli, user, clock):
    running = user.start()
    running.post(*[failure()] * 2)
    clock.now += 86_401 // 4 - 1
    running = user.start(record_days=1)
    running.post(failure())
    user.files()[0].unlink()
    assert "its first 2 events left retention" in cli("explain", "--local", "--task", "t").out
    assert "not the whole task" in cli("export", "scenario", "--local", "--task", "t").err


def test_a_bad_line_is_reported_and_the_rest_answered(cli, runs):
    runs.write_text(runs.read_text() + "{oops\n")
    status, out, err = cli("stuck", runs)
    assert status == 1 and "shop/stuck" in out and "line 205" in err
    assert cli("stuck", "missing.jsonl")[:2] == (1, "")


def test_a_broker_that_is_away_gets_one_line(cli, monkeypatch):
    monkeypatch.setattr("inner_speech.operations.questions.scans._BROKER_SECONDS", 0)
    broker = f"127.0.0.1:{free_port()}"
    status, out, err = cli("export", "cues", "--broker", broker)
    assert (status, out, err.count("\n")) == (1, "", 1) and broker in err


def test_a_conversation_that_resumes_after_it_was_forgotten_is_exported_whole(cli, user, clock):
    running = user.start()
    running.post(*task("t", PAYING, END))
    clock.now += 86_400
    running.post(task("t", PAYING)[1])
    [row] = ask(cli, "export", "tasks", "--local")
    assert [row[key] for key in ("events", "calls", "tokens", "outcome")] == [4, 2, 200, None]
    assert row["goal"] == "=Serve the customer."


def test_a_task_of_a_fleet_becomes_a_scenario_of_that_fleet(cli, runs, tmp_path):
    (tmp_path / "p.toml").write_text(STRICTER.replace("[rules", "[fleets.shop.rules"))
    exported = cli("export", "scenario", runs, "--task", "stuck", "--policy", "p.toml")
    (tmp_path / "s.toml").write_text(exported.out)
    assert cli("policy", "check", "p.toml", "s.toml").status == 0


def test_a_verdict_reaches_a_task_whose_id_looks_like_a_secret(cli, user):
    user.start().post(*[failure(SECRET)] * 3)
    [cue] = ask(cli, "review", "--local")
    assert cli("judge", cue["cue_id"], "helpful", "--local").status == 0
    assert ask(cli, "review", "--local") == []
