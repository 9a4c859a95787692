"""`inner-speech explain`"""

from collections import Counter
from typing import Annotated, Final

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.cli.inputs import PathsUnlessLocal, inputs_of
from inner_speech.cli.options import AsJson, Data, Local, PolicyFile
from inner_speech.cli.views import display, timeline

_TASKS_SHOWN: Final = 5
_TASKS_LISTED: Final = 20

_Timelines = dict[tuple[str, str], list[timeline.Entry]]


def command(
    context: typer.Context,
    files: PathsUnlessLocal = None,
    local: Local = False,
    data: Data = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The task to show: its id, or how that begins."),
    ] = None,
    brief: Annotated[
        bool, typer.Option("--brief", help="Leave out events in which no rule saw anything.")
    ] = False,
    as_json: AsJson = False,
    policy: PolicyFile = None,
) -> None:
    """Show a task's timeline: what each rule saw, what spoke, and why the rest was withheld.

    Reads whatever `replay` reads. If more than five tasks are left to choose from, it lists them.

    Example: `inner-speech explain runs.jsonl --task build-42 --brief`
    """
    inputs = inputs_of(context, files, data)
    replay = inputs.replay(policy)
    timelines: _Timelines = {}
    others: set[str] = set()
    with inputs.progress():
        for record in inputs:
            if task and not any(name.startswith(task) for name in _names(record.task)):
                others.add(record.task_id)
                continue
            decision = replay.apply(record, explain=True)
            entry = timeline.entry_of(record, replay.workspaces[record.task].revision, decision)
            timelines.setdefault(record.task, []).append(entry)

    if task and others and not timelines:
        from difflib import get_close_matches

        nearest = get_close_matches(task, others, n=1, cutoff=0)[0]
        raise CommandError(display.safe(f"no task is called {task}; the nearest is {nearest}"))
    timelines = {key: each for key, each in timelines.items() if task in _names(key)} or timelines
    if as_json:
        for key, entries in timelines.items():
            for entry in entries:
                if entry.is_notable or not brief:
                    display.print_json(timeline.as_json(key, entry))
    elif len(timelines) > _TASKS_SHOWN:
        _list(timelines)
    else:
        _show(timelines, brief)
    inputs.finish(replay)


def _names(task: tuple[str, str]) -> tuple[str, str]:
    return task[1], "/".join(task)


def _totals(entries: list[timeline.Entry]) -> str:
    events = sum(entry.revision is not None for entry in entries)
    cues = sum(entry.decision.cue is not None for entry in entries)
    withheld = Counter(
        found.withheld
        for entry in entries
        for found in entry.decision.findings
        if found.withheld and found.withheld != "no-trigger"
    )
    reasons = ", ".join(f"{count} {reason}" for reason, count in withheld.most_common())
    totals = f"{display.counted(events, 'event')}, {display.counted(cues, 'cue')}"
    return f"{totals}; withheld: {reasons}" if reasons else totals


def _show(timelines: _Timelines, brief: bool) -> None:
    console = display.console()
    for number, (task, entries) in enumerate(timelines.items()):
        if number:
            console.print()
        console.print(f"{display.task_name(*task)}: {_totals(entries)}", style="bold")
        for entry in entries:
            if entry.is_notable or not brief:
                for line in timeline.view(entry):
                    console.print(line)


def _list(timelines: _Timelines) -> None:
    def cues(task: tuple[str, str]) -> int:
        return sum(entry.decision.cue is not None for entry in timelines[task])

    console = display.console()
    console.print(f"{len(timelines):,} tasks. Choose one with --task; these have the most cues:")
    for task in sorted(timelines, key=cues, reverse=True)[:_TASKS_LISTED]:
        console.print(f"  {display.task_name(*task)}  {_totals(timelines[task])}", soft_wrap=True)
