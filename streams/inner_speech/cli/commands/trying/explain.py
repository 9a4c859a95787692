"""`inner-speech explain`"""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Final

import typer

from inner_speech.cli.asking import LISTED, Files, OnlyFleet, OnlyRule, Since, Until, asking
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    AsJson,
    Broker,
    Data,
    Local,
    PolicyFile,
    Prefix,
    engine_for,
    was_typed,
)
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.analysis.questions.entries import ShownRecord
    from inner_speech.analysis.questions.source import Filter
    from inner_speech.analysis.questions.timeline import Timeline

_TASKS_SHOWN: Final = 5


def command(
    context: typer.Context,
    files: Files = None,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="The task to show: its id. In files and the local record, its start will do.",
        ),
    ] = None,
    local: Local = False,
    data: Data = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    fleet: OnlyFleet = None,
    rule: OnlyRule = None,
    since: Since = None,
    until: Until = None,
    brief: Annotated[
        bool, typer.Option("--brief", help="Leave out events in which no rule saw anything.")
    ] = False,
    as_json: AsJson = False,
    policy: PolicyFile = None,
) -> None:
    """Show a task's timeline: what each rule saw, what spoke, and why the rest was withheld.

    From Kafka it reads only the task's partition. There and in the local record each event meets
    the policy of its time, unless `--policy` names another. If more than five tasks are left to
    choose from, it lists them.

    Example: `inner-speech explain examples/runs.jsonl --task release --brief`
    """
    from inner_speech.analysis.questions.timeline import timelines
    from inner_speech.cli.views.timeline import as_json as json_of

    if not (task or files or local):
        raise CommandError("give files, --local, or for Kafka --task; `stuck` lists some tasks", 2)
    other = policy and not files and (local or was_typed(context, "policy"))
    with asking(context, any_policy=True) as asked:
        with asked.progress():
            found = timelines(asked.source, task, fleet, engine_for(policy) if other else None)
        if as_json:
            for each in found:
                for entry in _wanted(each, asked.only, brief):
                    display.print_json(json_of(each, entry))
                for note in each.notes:
                    display.warn(f"{display.task_name(each.fleet, each.task_id)}: {note}")
        elif len(found) > _TASKS_SHOWN:
            _list(found)
        else:
            _show(found, asked.only, brief)


def _wanted(timeline: "Timeline", only: "Filter", brief: bool) -> "list[ShownRecord]":
    return [
        entry
        for entry in timeline.entries
        if (entry.is_notable or not brief)
        and only.overlaps(entry.at.timestamp() if entry.at else None)
        and only.rule in (None, *(found.rule for found in entry.decision.findings))
    ]


def _cues(timeline: "Timeline") -> int:
    return sum(entry.decision.cue is not None for entry in timeline.entries)


def _totals(timeline: "Timeline") -> str:
    events = sum(entry.revision is not None for entry in timeline.entries)
    withheld = Counter(
        found.withheld
        for entry in timeline.entries
        for found in entry.decision.findings
        if found.withheld and found.withheld != "no-trigger"
    )
    reasons = ", ".join(f"{count} {reason}" for reason, count in withheld.most_common())
    totals = f"{display.counted(events, 'event')}, {display.counted(_cues(timeline), 'cue')}"
    return f"{totals}; withheld: {reasons}" if reasons else totals


def _show(timelines: "list[Timeline]", only: "Filter", brief: bool) -> None:
    from inner_speech.cli.views.timeline import view

    console = display.console()
    for number, each in enumerate(timelines):
        if number:
            console.print()
        name, version = display.task_name(each.fleet, each.task_id), 0
        console.print(f"{name}: {_totals(each)}", style="bold")
        for note in each.notes:
            console.print(f"{note[0].upper()}{note[1:]}.", style="yellow")
        for entry in _wanted(each, only, brief):
            if entry.policy_version != version:
                version = entry.policy_version
                console.print(f"       under version {version} of the policy", style="dim")
            for line in view(entry):
                console.print(line)


def _list(timelines: "list[Timeline]") -> None:
    console = display.console()
    console.print(f"{len(timelines):,} tasks. Choose one with --task; these have the most cues:")
    for each in sorted(timelines, key=_cues, reverse=True)[:LISTED]:
        name = display.task_name(each.fleet, each.task_id)
        console.print(f"  {name}  {_totals(each)}", soft_wrap=True)
