from math import comb
from random import Random

import pytest

from inner_speech.analysis.intervals import Sample, for_counts, for_shares
from inner_speech.analysis.lift import lifts
from tests.analysis.report.support import trials


@pytest.mark.parametrize(
    ("first", "second", "published"),
    [
        ((70, 56), (80, 48), (0.0528, 0.3382)),
        ((10, 9), (10, 3), (0.1700, 0.8406)),
        ((10, 0), (20, 0), (-0.1658, 0.2844)),
        ((10, 10), (20, 0), (0.7156, 1)),
    ],
)
def test_one_stratum_gives_the_known_miettinen_nurminen_interval(first, second, published):
    assert for_shares([(Sample(*first), Sample(*second))]) == pytest.approx(published, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("p", "q"), [(0.5, 0.5), (0.9, 0.3), (0.95, 0.95), (0.1, 0.2)])
def test_shares_are_covered_with_ten_tasks_against_ninety(p, q):
    def chance(size, total, share):
        return comb(size, total) * share**total * (1 - share) ** (size - total)

    covered = 0
    for one in range(91):
        for other in range(11):
            low, high = for_shares([(Sample(90, one), Sample(10, other))])
            covered += chance(90, one, p) * chance(10, other, q) * (low <= p - q <= high)
    assert 0.935 < covered < 0.99


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(200, 10), (10, 200), (12, 12), (300, 100)])
@pytest.mark.parametrize("times", [1, 3])
def test_skewed_steps_are_covered_in_small_and_lopsided_arms(sizes, times):
    chance, covered = Random(f"{sizes}{times}"), 0
    for _ in range(1_000):
        arms = []
        for size, scale in zip(sizes, (10, 10 * times), strict=True):
            steps = [scale * chance.lognormvariate(-0.5, 1) for _ in range(size)]
            arms.append(Sample(size, sum(steps), sum(step**2 for step in steps)))
        low, high = for_counts([tuple(arms)])
        covered += low <= 10 - 10 * times <= high
    assert 930 <= covered <= 995


def test_a_share_that_changed_with_the_work_fakes_no_effect():
    easy = trials("cued", 900, 810, holdout=10) + trials("withheld", 100, 90, holdout=10)
    hard = trials("cued", 500, 100, steps=40) + trials("withheld", 500, 100, steps=40)
    [lift] = lifts(easy + hard)
    for difference in (lift.recovery, lift.success, lift.steps):
        assert difference.estimate == pytest.approx(0)
        assert difference.finding == "no-clear-difference"


def test_tasks_count_as_assigned_and_harm_shows_as_lower():
    cued = trials("cued", 39, 8, delivered=False) + trials("cued", 1, 0)
    [lift] = lifts(cued + trials("withheld", 40, 32, steps=9))
    assert (lift.cued.tasks, lift.cued.delivered) == (40, 1)
    assert (lift.success.finding, lift.success.estimate) == ("lower", pytest.approx(-0.6))
    assert (lift.steps.finding, lift.steps.estimate) == ("lower", -5)


def test_too_few_tasks_give_no_figure_and_those_with_no_match_do_not_make_up_the_number():
    unmatched = trials("withheld", 500, 0, holdout=100)
    [lift] = lifts(trials("cued", 500, 500) + trials("withheld", 9, 0) + unmatched)
    assert (lift.withheld.tasks, lift.unmatched_tasks) == (9, 500)
    for difference in (lift.recovery, lift.success, lift.steps):
        assert (difference.finding, difference.estimate) == ("not-enough-data", None)


def test_unknown_outcomes_stay_in_and_bound_the_estimate():
    lost = trials("withheld", 20, 0, outcome="unknown", finished=False)
    [lift] = lifts(trials("cued", 40, 30) + trials("withheld", 20, 15) + lost)
    assert (lift.withheld.unknown_outcomes, lift.withheld.unfinished) == (20, 20)
    assert lift.success.estimate == pytest.approx(0.375)
    assert lift.success_bounds == pytest.approx((-0.125, 0.375))


def test_what_was_never_observed_is_not_called_equal():
    blind = {"outcome": "unknown", "recovered": None}
    [lift] = lifts(trials("cued", 40, 0, **blind) + trials("withheld", 40, 0, **blind))
    assert (lift.recovery.finding, lift.success.finding) == ("not-applicable", "not-enough-data")
    assert lift.steps.low < 0 < lift.steps.high


@pytest.mark.parametrize(("withheld", "unbalanced"), [(100, False), (110, False), (60, True)])
def test_an_arm_whose_tasks_have_not_all_ended_is_noticed(withheld, unbalanced):
    ended = trials("cued", 900, 0, holdout=10) + trials("withheld", withheld, 0, holdout=10)
    assert lifts(ended)[0].unbalanced == unbalanced


def test_fleets_are_given_together_and_apart():
    ops = trials("cued", 30, 30) + trials("withheld", 30, 0)
    dev = trials("cued", 30, 15, fleet="dev") + trials("withheld", 30, 15, fleet="dev")
    found = [(lift.fleet, lift.recovery.estimate) for lift in lifts(ops + dev)]
    assert found == [(None, 0.5), ("dev", 0), ("ops", 1)]


# 200 trials of a true 95% give 182 to 197 in 99 runs of 100. Steps' interval is a little cautious.
