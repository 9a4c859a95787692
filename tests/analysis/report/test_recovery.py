"""Helpfulness and recovery in a report of what workers counted."""

from contextlib import closing

from inner_speech.analysis.recovery import Followed
from inner_speech.analysis.report.ledger import ReportLedger
from inner_speech.analysis.report.page import render
from inner_speech.analysis.report.summary import ReportScope
from tests.analysis.report.support import Page, trials

ALL = ReportScope()


def followed(arm, recovered, cues, fleet="ops", rule="loop"):
    return {
        (fleet, "recovered", rule, arm): recovered,
        (fleet, "not-recovered", rule, arm): cues - recovered,
    }


def reported(*counts, scope=ALL, ends=()):
    with closing(ReportLedger(scope)) as ledger:
        for each in counts:
            ledger.add_counts(each, 0)
        for trial in ends:
            ledger.add_trial(trial, 0)
        summary = ledger.summary("kafka", "here")
    return summary, Page(render(summary)).text


def test_recovery_is_no_helpfulness_and_says_when_it_has_no_baseline():
    summary, page = reported(followed("delivered", 52, 100))

    [recovery] = summary.recovery
    assert (recovery.delivered, recovery.baseline) == (Followed(100, 52), None)
    assert (summary.reported.judged, summary.reported.helpfulness) == (0, None)
    assert "52.0%52 of 100 cues deliveredno baseline" in page
    assert "Helpfulnessn/a" in page and page.count("52.0%") == 1


def test_held_out_and_shadow_cues_are_the_baseline():
    arms = followed("delivered", 8, 10), followed("holdout", 1, 5), followed("shadow", 2, 5)
    summary, page = reported(*arms)

    [recovery] = summary.recovery
    assert (recovery.baseline, recovery.withheld_by) == (Followed(10, 3), ["holdout", "shadow"])
    assert "80.0%8 of 10 cues delivered30.0%3 of 10 cues held out or in shadow" in page
    assert "no baseline" not in page


def test_another_rule_or_fleet_is_no_baseline():
    counts = (
        followed("delivered", 90, 100),
        followed("shadow", 5, 50, rule="drift"),
        followed("holdout", 2, 20, fleet="shop"),
        followed("delivered", 1, 2, fleet="shop"),
    )

    found = [(r.fleet, r.rule, r.delivered, r.baseline) for r in reported(*counts)[0].recovery]
    assert found == [
        ("shop", "loop", Followed(2, 1), Followed(20, 2)),
        ("ops", "loop", Followed(100, 90), None),
        ("ops", "drift", None, Followed(50, 5)),
    ]
    assert [r.fleet for r in reported(*counts, scope=ReportScope("shop"))[0].recovery] == ["shop"]


def test_a_page_with_many_fleets_keeps_those_that_have_a_baseline():
    alone = (followed("delivered", 9, 10, fleet=f"f{n}") for n in range(60))
    _, page = reported(*alone, followed("holdout", 0, 1, fleet="f59"))

    assert "0 of 1 cue held out" in page and "20 more are in the JSON" in page


def test_a_resumed_task_is_in_its_trial_once_as_it_last_ended():
    ends = trials("cued", 20, 0) + trials("withheld", 20, 5) + trials("cued", 20, 15)

    [lift] = reported(ends=ends)[0].lift
    assert (lift.cued.tasks, lift.success.cued, lift.success.withheld) == (20, 0.75, 0.25)
