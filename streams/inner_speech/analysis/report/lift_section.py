"""The page's section on lift."""

from typing import Final

from inner_speech.analysis.lift import LEAST_TASKS, Difference, Lift
from inner_speech.analysis.report import charts, wording
from inner_speech.analysis.report.markup import Content, Html, note, section, tag, theirs
from inner_speech.analysis.report.summary import Summary

_SHOWN: Final = 40
_UNBALANCED: Final = (
    "The arms' sizes do not fit the holdout share. More of one arm's tasks may still be running, "
    "which would bias these figures: look again once they have ended."
)


def lift_section(summary: Summary) -> Html:
    if not summary.lift:
        remedy = (
            "No task has ended in a holdout here, so nothing shows whether the cues help. To find "
            "out, set ",
            tag("code", "holdout = 10"),
            " for a rule in the policy: one task in ten then goes without that rule's cues.",
        )
        return section("Lift", note(remedy))
    # Each rule's own figures come first, if there is not room for every fleet's.
    pooled = {lift.rule for lift in summary.lift if lift.fleet is None}
    shown = sorted(summary.lift, key=lambda lift: -lift.cued.tasks - lift.withheld.tasks)
    shown.sort(key=lambda lift: lift.fleet is not None and lift.rule in pooled)
    shown += summary.lift_by_cohort
    more = len(shown) - _SHOWN
    return section(
        "Lift",
        note(
            "Tasks that were cued, minus tasks from which the same cue was withheld by lot, with "
            "95% intervals. An interval that crosses the upright line at zero shows no clear "
            "difference. Where there is none, one in twenty still misses zero by chance. Fewer "
            "steps can also mean giving up, so read them beside success. A task counts once it has "
            "ended, so a young trial leans towards short tasks."
        ),
        map(_card, shown[:_SHOWN]),
        note(f"{more:,} more are in the JSON; or choose one fleet.") if more > 0 else None,
    )


def _card(lift: Lift) -> Html:
    cued, withheld = lift.cued, lift.withheld
    return tag(
        "article",
        tag("h3", theirs(lift.rule), " ", tag("small", _whose(lift))),
        note(
            f"{wording.plural(cued.tasks, 'task')} cued ({cued.delivered:,} delivered), "
            f"{withheld.tasks:,} withheld."
        ),
        _measures(lift),
        tag("p", _UNBALANCED, class_="notice") if lift.unbalanced else None,
        note(" ".join(caveats)) if (caveats := _caveats(lift)) else None,
    )


def _whose(lift: Lift) -> Content:
    for kind in "fleet", "model", "release":
        if name := getattr(lift, kind):
            return f"{kind} ", theirs(name)
    return "all fleets"


def _measures(lift: Lift) -> Content:
    if lift.steps.finding == "nothing-measured":
        return tag("p", "Nothing was measured: no cue was delivered, so the arms were alike.")
    if lift.steps.finding == "not-enough-data":
        return tag("p", f"Not enough data: each arm needs at least {LEAST_TASKS} tasks.")
    costs = {"tokens": lift.tokens, "seconds": lift.seconds}
    return (
        (_row(*measure) for measure in wording.measures(lift)),
        (_row(f"{unit.title()} a task", each, False, unit) for unit, each in costs.items() if each),
    )


def _row(name: str, difference: Difference, is_share: bool, unit: str = "steps") -> Html:
    finding = wording.FINDINGS[difference.finding]
    low, estimate, high = difference.low, difference.estimate, difference.high
    if low is None or estimate is None or high is None:
        return tag("div", tag("b", name), tag("span", finding, class_="muted"), class_="measure")
    shape = ".0%" if is_share else ",.1f"
    arms = f"{difference.cued:{shape}} cued, {difference.withheld:{shape}} withheld"
    reach = 1 if is_share else 1.25 * max(abs(low), abs(high))
    between = wording.interval(difference, is_share)
    tone = "unclear" if difference.finding == "no-clear-difference" else "clear"
    if is_share and tone == "clear":
        tone = difference.finding
    cells: Content = (
        tag("div", tag("b", name), tag("small", arms)),
        charts.interval(low, estimate, high, reach, f"{name}: {between}, {finding}"),
        tag(
            "div",
            tag("b", wording.estimate(difference, is_share, unit), class_="estimate"),
            f" {finding}",
            tag("small", f"95% interval {between}"),
        ),
    )
    return tag("div", cells, class_=f"measure {tone}")


def _caveats(lift: Lift) -> list[str]:
    cued, withheld, said = lift.cued, lift.withheld, []
    if cued.unknown_outcomes or withheld.unknown_outcomes:
        said.append(
            f"The outcome is unknown for {cued.unknown_outcomes:,} cued and "
            f"{withheld.unknown_outcomes:,} withheld tasks, which count as not successful."
        )
    if lift.success_bounds:
        least, most = (wording.signed(bound, True) for bound in lift.success_bounds)
        said.append(
            f"Were they known, the difference in success could be {least} to {most} points."
        )
    if lift.unmatched_tasks:
        said.append(
            f"Left out: {wording.plural(lift.unmatched_tasks, 'task')} with none in the other arm "
            "for the same fleet and holdout share."
        )
    return said
