"""Reports by model and release, a person's late verdicts, and how near a proposal is."""

import pytest

from inner_speech.analysis import tallies
from inner_speech.analysis.lift import lifts, lifts_by
from inner_speech.analysis.proposals import Evidence, distance, weigh
from inner_speech.engine import Engine
from inner_speech.protocol import Trial
from tests.engine.support import Task
from tests.questions.support import END, PAYING, ask, check_report, planted, saved, task
from tests.record.support import failure


def trials(count, **fields):
    given = {"task_id": "t", "fleet": "f", "rule": "r", "holdout": 50, "finished": True, "steps": 3}
    given |= {"cue_id": "c", "delivered": True, "outcome": "success"}
    return [Trial(**given | fields) for _ in range(count)]


def test_a_report_of_files_splits_by_model_and_release(cli, tmp_path):
    runs = saved(tmp_path, planted())
    check_report(ask(cli, "report", runs)[0])
    assert "Models and releases" in cli("report", runs, "-o", "-").out


def test_a_tasks_early_events_count_under_the_model_that_it_names_later(cli, user):
    spending = PAYING | {"model": "large", "usage": {"output_tokens": 5, "seconds": 0.25}}
    user.start().post(*task("t", *[spending] * 3, END | {"outcome": "failure"}))
    [large] = ask(cli, "report", "--local")[0]["models"]
    del large["reported"]
    assert large == {
        "name": "large",
        "events": 5,
        "cues": 1,
        "tokens": 15,
        "seconds": 0.75,
        "finished_tasks": 1,
        "never_cued_tasks": 0,
        "failed_tasks": 1,
    }


def test_a_tally_names_a_bounded_number_of_cohorts():
    counts = tallies.Counts({("f", "cohort events", f"m{n}", ""): 1 for n in range(500)})
    rows = tallies.read_tally(tallies.RunningTally(0).add(counts, 0)[1]).counts
    assert (len(rows), sum(row[4] for row in rows)) == (tallies.COHORTS + 1, 500)


def test_a_verdict_after_the_task_is_forgotten_counts_once_and_is_no_orphan(cli, user, clock):
    user.start().post(*[failure()] * 3)
    clock.now += 86_400
    [cue] = ask(cli, "review", "--local")
    assert cli("judge", cue["cue_id"], "neutral", "--local").status == 0
    for _ in "while it waits", "once it is given up":
        [report] = ask(cli, "report", "--local")
        reported = report["rules"][0]["reported"]
        assert (reported["neutral"], report["orphans"]) == (1, 0)
        assert reported["interval"] == pytest.approx([0, 0.79], abs=0.01)
        clock.now += 86_400


def test_lift_is_split_by_release_and_counts_tokens():
    found = [
        *trials(20, arm="cued", release="r1", tokens=100),
        *trials(20, arm="withheld", release="r1", tokens=900, outcome="failure"),
        *trials(20, arm="cued", release="r2"),
        *trials(20, arm="withheld", release="r2"),
    ]
    one, two = lifts_by("release", found)
    assert (one.release, one.success.finding, one.tokens.estimate) == ("r1", "higher", -800)
    assert (two.release, two.success.finding, two.tokens) == ("r2", "no-clear-difference", None)
    assert lifts_by("model", found) == []


def test_with_no_delivery_lift_measures_nothing():
    [lift] = lifts(t for arm in ("cued", "withheld") for t in trials(20, arm=arm, delivered=False))
    assert {each.finding for each in (lift.recovery, lift.success, lift.steps)} == {
        "nothing-measured"
    }


@pytest.mark.parametrize("content", [0, 30])
def test_the_distance_to_a_proposal_is_the_verdicts_that_then_raise_it(content):
    book, evidence = Engine().rulebook(None), Evidence("default", "repeated-failure")

    def vote(name, verdict):
        one = Task(task_id=name)
        [feedback] = one.send(
            type="cue_outcome", cue_id=one.cued().cue_id, verdict=verdict
        ).feedback
        return weigh(evidence, feedback, book, book, 100)

    for n in range(content + 2):
        vote(f"early-{n}", "helpful" if n < content else "misleading")
    near = distance(evidence, book, 100)
    assert (near.misled, near.judged) == (2, content + 2)
    assert distance(evidence, book, 100 + 8 * 86_400) is None
    raised = [bool(vote(f"late-{n}", "misleading")) for n in range(near.more)]
    assert raised == [False] * (near.more - 1) + [True]
    assert distance(evidence, book, 100) is None


def test_a_trial_has_its_tasks_release_and_tokens():
    one = Task("rules.repeated-failure.holdout = 50")
    [trial] = one.send(*[PAYING] * 3, END, release="r2").trials
    assert (trial.release, trial.model, trial.tokens) == ("r2", None, 300)
