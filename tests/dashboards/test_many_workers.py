"""The panels' arithmetic, on series that promtool is given."""

import re
from itertools import accumulate, product
from random import Random

import pytest
import yaml

from grafana.generator.queries import declared
from tests.dashboards.files import QUERIES, SELECTOR, filled, query_of
from tests.dashboards.prometheus import promtool

pytestmark = pytest.mark.programs

END = 120
"""Samples are 15 s apart, and queries are asked at this one."""
RESET, MOVE = END - 12, END - 8
"""Both are within the shortest window."""
VALUES = {
    "verdict": ["helpful", "misleading", "unknown"],
    "source": ["reported", "inferred"],
    "status": ["accepted", "rejected", "open"],
    "cued": ["cued", "never-cued"],
    "arm": ["cued", "withheld", "delivered", "holdout"],
    "recovered": ["yes", "no"],
    "outcome": ["success", "failure"],
    "partition": ["0", "1"],
    "le": ["0.1", "1", "10", "+Inf"],
}
OWNED = re.compile(r"lag_records|behind_seconds|open_incidents")
SHARED = re.compile(r"policy_version")
COUNT_PROCESSES = {"Workers", "Gateways", "Alerts firing"}
LIFT = "Lift of rules with a holdout"
RECOVERY = "Recovery beside its baseline"


def given(name, values, **labels):
    matchers = ", ".join(f'{label}="{value}"' for label, value in labels.items())
    return {"series": f"{name}{{{matchers}}}", "values": " ".join(map(str, values))}


def expect(tmp_path, series, expected):
    """Each expression gives that one number."""
    checks = [
        {"expr": expr, "eval_time": f"{15 * END}s", "exp_samples": [{"value": value}]}
        for expr, value in expected.items()
    ]
    test = {"interval": "15s", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")


def fill(expr):
    return filled(expr, span="25m", rate_interval="5m")


def counter(parts):
    """`b` restarts, and `d` takes over from `c`."""
    a, b, c = parts
    return {
        "a": [9e6 + a * n for n in range(END + 1)],
        "b": [5e6 + b * n if n < RESET else b * (n - RESET + 1) for n in range(END + 1)],
        "c": [*(c * n for n in range(MOVE + 1)), "stale"],
        "d": ["_"] * MOVE + [c * n for n in range(END - MOVE + 1)],
    }


def gauge(name, parts):
    def held(value):
        return [value] * (END + 1)

    if OWNED.search(name):
        # `a` has given it up, and `b` has yet to notice that it has lost it to `d`.
        shown = {"a": held(0), "b": held(sum(parts)), "d": held(sum(parts))}
    else:
        levels = [sum(parts)] * 3 if SHARED.search(name) else parts
        shown = dict(zip("abd", map(held, levels), strict=True))
    return shown | {"c": [sum(parts)] * MOVE + ["stale"]}


def both_worlds():
    """The same work, done by one process and spread unevenly over several."""
    series = []
    for name, labels in declared().items():
        chance, below = Random(name), [0, 0, 0]
        for values in product(*(VALUES.get(label, ["x"]) for label in labels)):
            named = dict(zip(labels, values, strict=True))
            scale = 40 if name.endswith("_events_total") else 1
            parts = [scale * chance.randint(1, most) for most in (60, 30, 10)]
            if "le" in named:
                parts = below = [sum(pair) for pair in zip(below, parts, strict=True)]
            if name.endswith(("_total", "_count", "_sum", "_bucket")):
                one, many = list(accumulate([sum(parts)] * (END + 1))), counter(parts)
            else:
                one, many = [sum(parts)] * (END + 1), gauge(name, parts)
            series.append(given(name, one, world="one", instance="a", **named))
            series += [given(name, v, world="many", instance=i, **named) for i, v in many.items()]
    return series


def agreeing(expr):
    """Gives 1 if each result of the one process is there for the many, and about the same."""

    def within(world):
        def narrowed(found):
            return f'{found[1]}{{world="{world}", {found[2] or ""}}}'

        return f"sum without (instance) ({SELECTOR.sub(narrowed, fill(expr))})"

    one, many = within("one"), within("many")
    close = f"abs({one} - {many}) <= 0.02 * abs({one}) + 0.005"
    return f"count({close}) / count({one} or {many})"


def test_every_panel_shows_the_same_for_many_workers_that_restart_as_for_one(tmp_path):
    queries = [query for query in QUERIES if query.panel not in COUNT_PROCESSES]

    expect(tmp_path, both_worlds(), {agreeing(query.expr): 1 for query in queries})


@pytest.mark.parametrize(
    "naive",
    [
        "rate(sum(inner_speech_events_total)[5m:15s])",
        "sum(delta(inner_speech_events_total[5m]))",
        "sum(inner_speech_lag_records)",
        "avg(sum by (instance) (rate(inner_speech_cues_delivered_total[5m]))"
        " / sum by (instance) (rate(inner_speech_cues_total[5m])))",
    ],
)
def test_the_usual_mistakes_fail_that_check(tmp_path, naive):
    used = tuple(name + "{" for name, _ in SELECTOR.findall(naive))
    series = [each for each in both_worlds() if each["series"].startswith(used)]

    with pytest.raises(AssertionError, match="got: nil"):
        expect(tmp_path, series, {agreeing(naive): 1})


def jump(name, count, **labels):
    """Counted all at once, just after the series was first shown."""
    values = ["_"] * 60 + [0] + [count] * (END - 60)
    return given(f"inner_speech_{name}", values, **{"fleet": "shop", "instance": "a"} | labels)


def percent(panel, legend=None):
    return f"round(100 * ({fill(query_of(panel, legend).expr)}))"


def test_the_headline_figures_are_as_the_manual_defines_them(tmp_path):
    reported = {"helpful": 6, "misleading": 3, "neutral": 1, "unknown": 2}
    statuses = {"accepted": 9, "rejected": 3, "deferred": 2, "satisfied": 8, "expired": 5}
    series = [
        jump("events_total", 100),
        jump("events_total", 900, instance="b"),
        jump("cues_total", 40),
        jump("unsent_cues_total", 500),
        jump("cues_delivered_total", 30),
        jump("tasks_finished_total", 10, cued="cued"),
        jump("tasks_finished_total", 40, cued="never-cued", instance="b"),
        *(jump("verdicts_total", n, source="reported", verdict=v) for v, n in reported.items()),
        jump("verdicts_total", 20, source="inferred", verdict="neutral"),
        *(jump("cue_statuses_total", n, status=status) for status, n in statuses.items()),
    ]
    expected = {
        "Silence rate": 96,
        "Never cued": 80,
        "Helpfulness": 60,
        "Delivered": 75,
        "Acceptance": 75,
        "Got a verdict": 30,
    }

    expect(tmp_path, series, {percent(panel): value for panel, value in expected.items()})


def test_a_fleet_never_cued_is_all_silent_and_no_worker_is_not_calm(tmp_path):
    unknown = f"count(absent({fill(query_of('Dead letters').expr)}))"

    expect(tmp_path, [jump("events_total", 5)], {percent("Silence rate"): 100, unknown: 1})


def followed(fleet, rule, arm, yes, no):
    named = {"fleet": fleet, "rule": rule, "arm": arm}
    counts = {"yes": yes, "no": no}
    return [jump("cue_recoveries_total", n, recovered=r, **named) for r, n in counts.items() if n]


def test_recovery_stands_beside_that_of_the_same_rule_and_fleet_or_has_no_baseline(tmp_path):
    series = followed("shop", "r", "delivered", 8, 2)
    series += followed("shop", "r", "holdout", 0, 6) + followed("shop", "r", "shadow", 1, 3)
    series += followed("shop", "alone", "delivered", 5, 0) + followed("ops", "r", "delivered", 5, 0)
    delivered, withheld = (percent(RECOVERY, f"Recovered, {a}") for a in ("delivered", "withheld"))
    baseline = fill(query_of(RECOVERY, "Withheld cues").expr)
    expected = {
        f"sum({delivered} and {withheld})": 80,
        f"sum({withheld})": 10,
        f"count({delivered})": 3,
        f"count(({baseline}) == 0 unless {withheld})": 2,
    }

    expect(tmp_path, series, expected)


def trial(fleet, arm, yes, no, **more):
    named = {"fleet": fleet, "rule": "r", "arm": arm}
    counts = {"yes": yes, "no": no} | more
    return [jump("trials_total", n, recovered=how, **named) for how, n in counts.items() if n]


def lift_of(series, tmp_path, expected):
    lift = percent(LIFT, "Lift in recovery")
    expect(tmp_path, series, {expr.replace("LIFT", lift): v for expr, v in expected.items()})


def test_fleets_with_different_holdouts_fake_no_lift(tmp_path):
    easy = trial("easy", "cued", 810, 90) + trial("easy", "withheld", 90, 10)
    hard = trial("hard", "cued", 50, 450) + trial("hard", "withheld", 50, 450)

    lift_of(easy + hard, tmp_path, {"count(LIFT == 0)": 2, "count(LIFT)": 2})


def test_lift_shows_when_an_arm_never_recovers_and_ignores_what_cannot_clear(tmp_path):
    cued = trial("shop", "cued", 12, 8, **{"not-applicable": 80})

    lift_of(cued + trial("shop", "withheld", 0, 10), tmp_path, {"sum(LIFT)": 60})


def test_there_is_no_lift_with_too_few_tasks_in_an_arm(tmp_path):
    series = trial("shop", "cued", 120, 80) + trial("shop", "withheld", 1, 8)

    lift_of(series, tmp_path, {"count(absent(LIFT))": 1})
