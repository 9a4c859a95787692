"""The summary as one HTML page, which runs no script and fetches nothing."""

from datetime import timedelta
from importlib.resources import files
from typing import Any, Final

from inner_speech.analysis.report import charts
from inner_speech.analysis.report.cohort_section import cohort_section
from inner_speech.analysis.report.lift_section import lift_section
from inner_speech.analysis.report.markup import Content, Html, note, section, table, tag, theirs
from inner_speech.analysis.report.recovery_section import recovery_section
from inner_speech.analysis.report.shadow_section import shadow_section
from inner_speech.analysis.report.spending_section import spending_section
from inner_speech.analysis.report.summary import Summary, Verdicts
from inner_speech.analysis.report.wording import helpfulness, moment, percent, plural

_ALLOWED: Final = "default-src 'none'; style-src 'unsafe-inline'"
_LEAST_PERIODS: Final = 4
_VERDICTS: Final = ("helpful", "neutral", "misleading")
REASONS: Final = {
    "low-risk": "The call only looked, or could be taken back",
    "repeats-instructions": "The cue would only repeat what the agent had been told",
    "no-material-change": "The agent would have done nothing differently",
    "recently-rejected": "The agent had rejected the cue",
    "waiting": "The agent was waiting",
    "not-worth-the-cost": "The cue was not worth an interruption",
    "cooldown": "The rule had just spoken",
    "deferred": "The agent had put the cue off",
    "budget": "The task had had all its cues",
    "incident": "The failure was part of a fleet incident",
    "off": "The rule was switched off",
    "shadow": "The rule was in shadow",
    "holdout": "The task was in the rule's holdout",
    "delegated": "A model was asked, to advise or to speak instead",
}
_SOURCES: Final = {
    "kafka": (
        "What the workers committed to ",
        "Check the prefix and the filters, and that a worker is running.",
    ),
    "local": ("What agents were told, by ", "Check the filters, and that an agent is connected."),
    "replay": (
        "A replay of ",
        "Check the files and the filters; events with no time fall outside every period.",
    ),
}
"""How each is introduced, and what to do if it has no events."""


def render(summary: Summary) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    head = (
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_ALLOWED),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"inner-speech report, {moment(summary.made_at)}"),
        tag("style", Html(style)),
    )
    effects = (lift_section, recovery_section) if summary.source != "replay" else ()
    parts = (
        _headlines,
        shadow_section,
        _activity,
        *effects,
        _proposals,
        _rules,
        cohort_section,
        _verdicts,
        _spending,
        _silence,
    )
    # Only workers pool what many tasks meet.
    absent = (_proposals, _incidents) if summary.source == "local" else ()
    sections = [part(summary) for part in (*parts, _incidents, _noisiest) if part not in absent]
    body = tag("main", _header(summary), sections)
    return f"<!doctype html>\n{tag('html', tag('head', head), tag('body', body), lang='en')}\n"


def _header(summary: Summary) -> Content:
    scope, replayed = summary.scope, summary.source == "replay"
    facts: list[Content] = [
        (_SOURCES[summary.source][0], theirs(summary.origin)),
        "all fleets" if scope.fleet is None else ("fleet ", theirs(scope.fleet)),
        f"from {moment(scope.since)}" if scope.since else None,
        f"until {moment(scope.until)}" if scope.until else None,
        f"made {moment(summary.made_at)}",
    ]
    notices = []
    if replayed:
        notices.append(
            "This is what the policy would have said. A replay sends nothing to any agent, so it "
            "cannot show whether these cues would help. A holdout on a running fleet can."
        )
    if shadow := summary.shadow:
        notices.append(
            f"In shadow, {plural(shadow.cues, 'cue')} for {plural(shadow.tasks, 'task')} "
            f"{'were' if shadow.cues > 1 else 'was'} recorded and not sent."
        )
    if not summary.events:
        notices.append(f"No events were found. {_SOURCES[summary.source][1]}")
    if summary.unreadable_records:
        notices.append(f"Left out as unreadable: {plural(summary.unreadable_records, 'record')}.")
    return tag(
        "header",
        tag("h1", "inner-speech report"),
        tag("p", (tag("span", fact) for fact in facts if fact), class_="facts"),
        (tag("p", notice, class_="notice") for notice in notices),
    )


def _headlines(summary: Summary) -> Content:
    events, cues, reported = summary.events, summary.cues, summary.reported
    tiles = [
        ("Silence rate", events - cues, events, "events"),
        ("Never cued", summary.never_cued_tasks, summary.finished_tasks, "finished tasks"),
    ]
    if shadow := summary.shadow:
        said = shadow.reported
        quiet = max(0, events - cues - shadow.cues)
        would = [("Silence rate, if all were live", quiet, events, "events")]
        if summary.source != "replay":
            would.append(("Helpfulness in shadow", said.helpful, said.judged, "reported verdicts"))
        # With nothing sent, the other figures would only say so, as if all had been well.
        tiles = [*tiles, *would] if cues else would
    if summary.source != "replay" and (cues or not shadow):
        withheld = sum(rule.held_out + rule.shadowed for rule in summary.rules)
        tiles += [
            ("Held out or in shadow", withheld, withheld + cues, "cues made"),
            ("Helpfulness", reported.helpful, reported.judged, "reported verdicts"),
            ("Got a verdict", reported.judged, cues, "cues sent"),
            ("Delivered", summary.delivered, cues, "cues sent"),
        ]
    shown = (
        tag(
            "div",
            tag("dt", name),
            tag("dd", percent(part, whole), class_="figure" if whole else "figure muted"),
            tag("dd", f"{part:,} of {whole:,} {things}" if whole else f"no {things}"),
        )
        for name, part, whole, things in tiles
    )
    return tag("dl", shown, class_="tiles")


def _activity(summary: Summary) -> Content:
    if len(summary.timeline) < _LEAST_PERIODS:
        return None
    step, periods = timedelta(seconds=summary.period_seconds), summary.timeline
    known, first = {period.start: period for period in periods}, periods[0].start
    starts = [first + step * n for n in range((periods[-1].start - first) // step + 1)]
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60))
    unit, seconds = next(each for each in units if summary.period_seconds >= each[1])
    width = plural(summary.period_seconds // seconds, unit)
    drawn = []
    for kind in ("events", "cues"):
        values = [(moment(start), getattr(known.get(start), kind, 0)) for start in starts]
        peak = f"at most {max(value for _, value in values):,} in {width}"
        drawn += [tag("h3", f"{kind.title()} ", tag("small", peak)), charts.columns(values, kind)]
    ends = (tag("span", moment(start)) for start in (first, starts[-1]))
    return section("Activity", drawn, tag("p", ends, class_="ends"))


def _proposals(summary: Summary) -> Content:
    if not summary.pending_proposals:
        return section("Pending proposals", note("No change of policy waits for review."))
    how: Content = "A worker would have raised these. A replay publishes nothing."
    if summary.source != "replay":
        how = ("Nothing changes until a review: see ", tag("code", "inner-speech proposals"), ".")
    return section("Pending proposals", note(how), map(_proposal, summary.pending_proposals))


def _proposal(proposal: dict[str, Any]) -> Html:
    raised = f", raised {moment(proposal['raised_at'])}" if "raised_at" in proposal else ""
    return tag(
        "article",
        tag("h3", theirs(proposal["change"], 600)),
        tag("p", theirs(proposal["expected_benefit"], 600)),
        tag("p", "Risk: ", theirs(proposal["risk"], 600)),
        note(
            tag("code", theirs(proposal["proposal_id"])),
            f", against policy version {proposal['policy_version']}{raised}",
        ),
    )


def _rules(summary: Summary) -> Content:
    if not summary.rules:
        return section("Cues by rule", note("No rule had anything to say."))
    most = max(rule.cues + rule.held_out + rule.shadowed for rule in summary.rules)
    live = summary.source != "replay"
    rows = []
    for rule in summary.rules:
        if live:
            counts = {"Sent": rule.cues, "Delivered": rule.delivered}
            parts = {"delivered": rule.delivered, "undelivered": max(rule.cues - rule.delivered, 0)}
        else:
            counts, parts = {"Would be sent": rule.cues}, {"cues": rule.cues}
        counts |= {"Held out": rule.held_out, "In shadow": rule.shadowed}
        parts["withheld"] = rule.held_out + rule.shadowed
        numbers = (f"{count:,}" for count in counts.values())
        rows.append((theirs(rule.rule), charts.bar(parts, most), *numbers))
    columns = {"Rule": "name", "": "chart"} | dict.fromkeys(counts, "number")
    return section("Cues by rule", _legend(*parts), table(columns, rows))


def _verdicts(summary: Summary) -> Content:
    live, shown = summary.source != "replay", []
    if rows := [
        (theirs(rule.rule), *_verdict_cells(rule.reported))
        for rule in summary.rules
        if rule.reported.judged
    ]:
        meaning = (
            "What agents or people said of their cues."
            if live
            else "Given when the runs were recorded, on those cues that this policy makes again. "
            "The wording may have differed, so they are counted, and make no rate."
        )
        figures = [*map(str.title, _VERDICTS), *["Helpfulness"] * live]
        columns = {"Rule": "name", "": "chart"} | dict.fromkeys(figures, "number")
        shown += [note(meaning), _legend(*_VERDICTS), table(columns, rows)]
    elif live:
        which = "a cue that was sent" if summary.shadow else "a cue"
        shown.append(note(f"No agent or person has judged {which}."))
    if unknown := summary.reported.unknown:
        shown.append(note(f"Not counted: {plural(unknown, 'verdict')} of unknown."))
    if summary.orphans:
        shown.append(note(f"Orphans: {plural(summary.orphans, 'outcome')} whose cue never came."))
    return section("Verdicts", shown) if shown else None


def _verdict_cells(verdicts: Verdicts) -> list[Content]:
    counts = {kind: getattr(verdicts, kind) for kind in _VERDICTS}
    cells: list[Content] = [charts.bar(counts, verdicts.judged)]
    cells += (f"{count:,}" for count in counts.values())
    if verdicts.interval:
        cells.append(helpfulness(verdicts))
    return cells


def _spending(summary: Summary) -> Content:
    return spending_section(summary.spending)


def _silence(summary: Summary) -> Content:
    if not summary.silences:
        return section("Silence", note("No event was met with silence."))
    reasons = dict(summary.silences)
    quiet = reasons.pop("no-trigger", 0)
    most = max(reasons.values(), default=0)
    rows = [
        (theirs(name), charts.bar({"events": count}, most), f"{count:,}", REASONS.get(name))
        for name, count in reasons.items()
    ]
    rest = "In the other silent events a rule did, and its cue was kept back:" if rows else ""
    return section(
        "Silence",
        note(
            f"In {quiet:,} of {plural(summary.events, 'event')} ({percent(quiet, summary.events)}) "
            f"no rule saw anything. {rest}"
        ),
        table({"Reason": "name", "": "chart", "Events": "number", "Meaning": "prose"}, rows)
        if rows
        else None,
    )


def _incidents(summary: Summary) -> Content:
    if not summary.incidents:
        timeless = summary.events and not summary.timeline
        why = (
            "These events have no times, so none can be raised." if timeless else "None was raised."
        )
        return section("Incidents", note(why))
    columns = {"Failure": "name", "Fleet": "text", "Raised": "text", "Cleared": "text"}
    rows = (
        (
            (theirs(incident["kind"]), tag("small", theirs(incident["approach"], 120))),
            theirs(incident["fleet"]),
            moment(incident["raised_at"]),
            moment(incident["cleared_at"])
            if "cleared_at" in incident
            else tag("b", "still open", class_="alarm"),
            f"{incident['tasks']:,}" + "+" * ("cleared_at" not in incident),
        )
        for incident in summary.incidents
    )
    more = summary.incident_count - len(summary.incidents)
    earlier = note(f"And {more:,} earlier.") if more else None
    return section("Incidents", table(columns | {"Tasks": "number"}, rows), earlier)


def _noisiest(summary: Summary) -> Content:
    live = summary.source == "kafka"
    kept = note("Among the cues that Kafka still holds: 7 days' by default.") if live else None
    if summary.shadow and not summary.cues:
        return None
    if not summary.noisiest_tasks:
        return section("Noisiest tasks", note("No cue was found."), kept if summary.cues else None)
    rows = (
        (
            (theirs(task.task_id), tag("small", theirs(task.fleet))),
            f"{task.cues:,}",
            (theirs(task.latest_cue), tag("small", theirs(", ".join(task.rules)))),
        )
        for task in summary.noisiest_tasks
    )
    columns = {"Task": "name", "Cues": "number", "Latest cue, and all rules": "prose"}
    return section("Noisiest tasks", kept, table(columns, rows))


def _legend(*kinds: str) -> Html:
    return tag("p", (tag("span", tag("i", class_=kind), kind) for kind in kinds), class_="legend")
