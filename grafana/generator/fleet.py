"""For whoever owns the agents: how seldom we speak, and whether it helps when we do."""

from grafana_foundation_sdk.models import dashboard, units

from grafana.generator.panels import (
    SHARE,
    Column,
    Panel,
    bars,
    figure,
    frame,
    graph,
    leading_to,
    rows,
)
from grafana.generator.queries import (
    TREND,
    Count,
    counted,
    lately,
    of_owner,
    or_zero,
    over,
    per_minute,
    series,
    share,
    total,
)
from inner_speech.analysis.lift import LEAST_TASKS

_SMOOTHED = f"Each point covers the {TREND} before it."
_HELPFUL = "Helpful verdicts, of the helpful, misleading and neutral that agents or people gave."
_NO_VERDICTS = "No verdicts"
_ALIKE = "fleet, rule"
"""Each may withhold a different share, so taking any together could fake an effect."""


def build() -> dashboard.Dashboard:
    sections = {
        "In this time range": _headlines(),
        "Tasks in trouble": _stuck(),
        "Silence": _silence(),
        "Cues": _cues(),
        "Acceptance and helpfulness": _answers(),
        "Recovery and lift": [_recovery(), _lift()],
        "Incidents and proposals": _attention(),
    }
    return frame("Fleet", "How seldom agents are cued, and whether it helps.", sections)


def _silence_rate(count: Count, by: str = "") -> str:
    return f"1 - {share(count('cues_total', by), count('events_total', by))}"


def _never_cued(count: Count, by: str = "") -> str:
    name = "tasks_finished_total"
    return share(count(name, by, 'cued="never-cued"'), count(name, by))


def _acceptance(count: Count, by: str = "") -> str:
    name = "cue_statuses_total"
    return share(
        count(name, by, 'status="accepted"'), count(name, by, 'status=~"accepted|rejected"')
    )


def _verdicts(count: Count, verdict: str, by: str = "") -> str:
    name, said = "verdicts_total", 'source="reported"'
    return share(
        count(name, by, f'{said}, verdict="{verdict}"'),
        count(name, by, f'{said}, verdict!="unknown"'),
    )


def _of_cues(name: str, where: str = "", by: str = "") -> str:
    return share(total(name, by, where), total("cues_total", by))


def _headlines() -> list[Panel]:
    return [
        figure(
            "Silence rate",
            "1 - cues sent / events applied. It always looks high, so read it beside Never cued. "
            "With rules chosen, only their cues count, against all events.",
            SHARE,
            _silence_rate(total),
            width=6,
        ),
        figure(
            "Never cued",
            "Of the tasks that finished, those that had no cue from any rule.",
            SHARE,
            _never_cued(total),
            width=6,
        ),
        leading_to(
            "rules",
            figure(
                "Helpfulness",
                f"{_HELPFUL} Read it beside Got a verdict.",
                SHARE,
                _verdicts(total, "helpful"),
                width=6,
                empty=_NO_VERDICTS,
            ),
        ),
        leading_to(
            "review",
            figure(
                "Got a verdict",
                "Verdicts that agents reported, as a share of the cues sent.",
                SHARE,
                _of_cues("verdicts_total", 'source="reported"'),
                width=6,
                empty="No cues",
            ),
        ),
        leading_to(
            "review",
            figure(
                "Cues sent",
                "Those in shadow or held out are not counted.",
                units.Short,
                counted("cues_total"),
                width=6,
            ),
        ),
        figure(
            "Cues withheld",
            "Those in shadow or held out. Without any, recovery has no baseline.",
            units.Short,
            counted("unsent_cues_total"),
            width=6,
        ),
        figure(
            "Delivered",
            "Of the cues sent, those known to have been put before a model.",
            SHARE,
            _of_cues("cues_delivered_total"),
            width=6,
            empty="No cues",
        ),
        figure(
            "Acceptance",
            "Of the cues that agents accepted or rejected, those that they accepted.",
            SHARE,
            _acceptance(total),
            width=6,
            empty="No answers",
        ),
    ]


def _stuck() -> list[Panel]:
    stuck = over("sum", series("stuck_tasks"), "fleet")
    what = "Tasks whose trouble is still going on, whether or not they were cued."
    how = "Click for the console's list, or run `inner-speech stuck`."
    now = bars("Stuck now", f"{what} {how}", units.Short, "{{fleet}}", stuck, empty="No data")
    course = graph("Stuck tasks", what, units.Short, {"{{fleet}}": stuck}, width=16, stacked=True)
    return [leading_to("stuck", now), leading_to("stuck", course)]


def _silence() -> list[Panel]:
    return [
        graph(
            "Silence rate by fleet",
            f"1 - cues sent / events applied. {_SMOOTHED}",
            SHARE,
            {"{{fleet}}": _silence_rate(lately, "fleet")},
            width=12,
            from_zero=False,
        ),
        leading_to(
            "troubles",
            graph(
                "Never cued by fleet",
                f"Of the tasks that finished, those that had no cue from any rule. {_SMOOTHED}",
                SHARE,
                {"{{fleet}}": _never_cued(lately, "fleet")},
                width=12,
            ),
        ),
        bars(
            "Reasons for silence",
            "Events that got no cue. With no-trigger no rule saw anything; any other reason is "
            "the gate that held a rule back.",
            units.Short,
            "{{reason}}",
            counted("silences_total", "reason"),
            width=12,
        ),
        bars(
            "Withheld by rule and reason",
            "What rules would have said, by the gate that withheld it.",
            units.Short,
            "{{rule}}: {{reason}}",
            counted("withheld_total", "rule, reason"),
            width=12,
        ),
    ]


def _cues() -> list[Panel]:
    return [
        *(
            leading_to(
                "review",
                graph(
                    f"Cues by {label}",
                    f"Cues sent a minute, by their {label}.",
                    units.CountsPerMinute,
                    {f"{{{{{label}}}}}": per_minute("cues_total", label)},
                    stacked=True,
                    empty="No cues",
                ),
            )
            for label in ("rule", "mode")
        ),
        leading_to(
            "review",
            bars(
                "Recorded and not sent",
                "Cues of a rule in shadow, or withheld for a holdout.",
                units.Short,
                "{{rule}}: {{reason}}",
                counted("unsent_cues_total", "rule, reason"),
            ),
        ),
    ]


def _answers() -> list[Panel]:
    reported = 'source="reported", verdict!="unknown"'
    return [
        graph(
            "Acceptance by rule",
            f"Accepted cues, of those accepted or rejected. {_SMOOTHED}",
            SHARE,
            {"{{rule}}": _acceptance(lately, "rule")},
            empty="No answers",
        ),
        leading_to(
            "rules",
            graph(
                "Helpfulness by rule",
                f"{_HELPFUL} {_SMOOTHED}",
                SHARE,
                {"{{rule}}": _verdicts(lately, "helpful", "rule")},
                empty=_NO_VERDICTS,
            ),
        ),
        bars(
            "What became of cues",
            "Changes of status. A cue can have several, as when it is accepted and then satisfied.",
            units.Short,
            "{{status}}",
            counted("cue_statuses_total", "status"),
        ),
        rows(
            "Rules",
            "Each rule in this time range. Helpful and Misleading are shares of the reported "
            "verdicts, so see how many those are.",
            Column("Cues", units.Short, counted("cues_total", "rule")),
            Column("Delivered", SHARE, _of_cues("cues_delivered_total", by="rule")),
            Column("Acceptance", SHARE, _acceptance(total, "rule")),
            Column("Reported verdicts", units.Short, counted("verdicts_total", "rule", reported)),
            Column("Helpful", SHARE, _verdicts(total, "helpful", "rule")),
            Column("Misleading", SHARE, _verdicts(total, "misleading", "rule")),
        ),
    ]


def _baseline(title: str, withheld: str, heard: str) -> Column:
    """A query with no result has no column, and the want of a baseline must show."""
    query = f"round({withheld}) > 0 or 0 * (round({heard}) > 0)"
    return Column(title, units.Short, query, zero="No baseline")


def _recovery() -> Panel:
    name, arms = "cue_recoveries_total", ('arm="delivered"', 'arm=~"holdout|shadow"')
    delivered, withheld = (total(name, _ALIKE, arm) for arm in arms)
    recovered = [total(name, _ALIKE, f'{arm}, recovered="yes"') for arm in arms]
    return rows(
        "Recovery beside its baseline",
        "Of the cues whose course is known, those whose trouble cleared. Agents also recover "
        "unaided, so it says nothing of a cue without a baseline: the same rule's cues that were "
        "held out or in shadow, in the same fleet. It is no verdict.",
        Column("Delivered cues", units.Short, f"round({delivered}) > 0"),
        Column("Recovered, delivered", SHARE, share(recovered[0], delivered)),
        _baseline("Withheld cues", withheld, delivered),
        Column("Recovered, withheld", SHARE, share(recovered[1], withheld)),
    )


def _tasks(arm: str, where: str = "") -> str:
    return total("trials_total", _ALIKE, ", ".join(filter(None, [f'arm="{arm}"', where])))


def _difference(cued: str, withheld: str, among: str = "") -> str:
    enough = (f"round({_tasks(arm, among)}) >= {LEAST_TASKS}" for arm in ("cued", "withheld"))
    return " and ".join([f"({cued} - {withheld})", *enough])


def _lift() -> Panel:
    arms, followed = ("cued", "withheld"), 'recovered!="not-applicable"'
    recovered = [share(_tasks(arm, 'recovered="yes"'), _tasks(arm, followed)) for arm in arms]
    succeeded = [share(_tasks(arm, 'outcome="success"'), _tasks(arm)) for arm in arms]
    steps = [
        f"""{total("trial_steps_total", _ALIKE, f'arm="{arm}"')} / {_tasks(arm)}""" for arm in arms
    ]
    return rows(
        "Lift of rules with a holdout",
        "Tasks that were cued, minus tasks from which the same cue was withheld, in percentage "
        f"points or calls. Blank until each arm has {LEAST_TASKS} tasks. Choose a time range "
        "in which the holdout's share did not change. A small difference may be chance: "
        "`inner-speech report` gives the interval.",
        Column("Tasks cued", units.Short, f"round({_tasks('cued')}) > 0"),
        _baseline("Tasks withheld", _tasks("withheld"), _tasks("cued")),
        Column("Recovered, cued", SHARE, recovered[0]),
        Column("Recovered, withheld", SHARE, recovered[1]),
        Column("Lift in recovery", SHARE, _difference(recovered[0], recovered[1], followed)),
        Column("Lift in success", SHARE, _difference(succeeded[0], succeeded[1])),
        Column("Change in calls", units.Short, _difference(steps[0], steps[1])),
    )


def _attention() -> list[Panel]:
    incidents = of_owner("open_incidents", "fleet, kind")
    return [
        figure(
            "Open incidents",
            "Outages that many tasks are meeting now. Their cues are withheld meanwhile.",
            units.Short,
            or_zero(over("sum", incidents)),
            width=8,
            bad_from=1,
        ),
        figure(
            "Incidents opened",
            "In this time range. `inner-speech tail incidents --from-start` shows each.",
            units.Short,
            counted("incidents_total", where='status="open"'),
            width=8,
        ),
        figure(
            "Proposals raised",
            "In this time range, reviewed or not. `inner-speech proposals list --pending` shows "
            "those that wait.",
            units.Short,
            counted("proposals_total"),
            width=8,
        ),
        leading_to(
            "troubles",
            graph(
                "Incidents",
                "Open incidents, by fleet and kind of failure.",
                units.Short,
                {"{{fleet}}: {{kind}}": incidents},
                stacked=True,
                empty="No incidents",
            ),
        ),
        leading_to(
            "troubles",
            graph(
                "Signs of an outage",
                "Tasks' failures of a kind that an outage causes. Enough alike make an incident.",
                units.CountsPerMinute,
                {"{{fleet}}: {{kind}}": per_minute("signals_total", "fleet, kind")},
                empty="No such failures",
            ),
        ),
        leading_to(
            "review",
            bars(
                "Proposals by rule",
                "Changes of policy proposed because agents called a rule misleading.",
                units.Short,
                "{{fleet}}: {{rule}}",
                counted("proposals_total", "fleet, rule"),
            ),
        ),
    ]
