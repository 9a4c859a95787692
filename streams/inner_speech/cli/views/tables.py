"""Shows an evaluation."""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import Final

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from inner_speech.analysis.evaluation import ChangedRun, Count, Evaluation, RunCounts
from inner_speech.cli.views import display

_CHANGES_LISTED: Final = 10


def show(policies: list[str], reports: list[Evaluation], changes: list[ChangedRun]) -> None:
    console = display.console()
    console.print(display.safe(f"Policy: {' -> '.join(policies)}"), style="bold", soft_wrap=True)
    groups = [
        (group or "(no group)", [report.groups[group] for report in reports])
        for group in reports[0].groups
        if group or len(reports[0].groups) > 1
    ]
    console.print()
    console.print(_table("group", [*groups, ("all", [report.total for report in reports])]))
    console.print()

    rules = {rule: [report.rules[rule] for report in reports] for rule in reports[0].rules}
    spoke = {r: ts for r, ts in rules.items() if any(t.failed.cued + t.successful.cued for t in ts)}
    if spoke:
        console.print(_table("rule", spoke.items()))
        console.print(
            "\nFirst cue: the median event of a cued run, and how far into the run it is."
        )
    if silent := [rule for rule in rules if rule not in spoke]:
        console.print(display.safe(f"Never spoke: {', '.join(silent)}."))
    if len(reports) > 1:
        _show_changes(console, changes)


def _table(heading: str, rows: Iterable[tuple[str, list[RunCounts]]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
    table.add_column(heading, overflow="fold")
    for outcome in ("failed", "successful"):
        table.add_column(f"{outcome}\nruns cued", justify="right")
        table.add_column("\nfirst cue", justify="right")
    table.add_column("\ncues", justify="right")
    for name, tallies in rows:
        table.add_row(Text(display.safe(name, 60)), *_cells(tallies[0]))
        if _cells(tallies[-1]) != _cells(tallies[0]):
            table.add_row("  would be", *_cells(tallies[-1]), style="bold")
    return table


def _cells(tally: RunCounts) -> list[str]:
    cells = []
    for count in (tally.failed, tally.successful):
        cells += [f"{count.cued:,} of {count.runs:,}", _first_cue(count)]
    return [*cells, f"{tally.failed.cues + tally.successful.cues:,}"]


def _first_cue(count: Count) -> str:
    if count.median_first_event is None:
        return "-"
    return f"{count.median_first_event:,.0f} ({count.median_first_share:.0%})"


def _show_changes(console: Console, changes: list[ChangedRun]) -> None:
    if not changes:
        console.print("\nThe two policies cue the same runs at the same events.", style="bold")
    kinds: dict[str, Callable[[ChangedRun], bool]] = {
        "Newly cued": lambda change: not change.before.cues,
        "No longer cued": lambda change: not change.after.cues,
        "Cued differently": lambda change: bool(change.before.cues and change.after.cues),
    }
    for kind, belongs in kinds.items():
        for failed, outcome in ((True, "failed run"), (False, "successful run")):
            found = [c for c in changes if belongs(c) and c.before.failed == failed]
            if not found:
                continue
            console.print(f"\n{kind}: {display.counted(len(found), outcome)}", style="bold")
            for change in found[:_CHANGES_LISTED]:
                name = display.task_name(change.before.fleet, change.before.task_id)
                console.print(
                    f"  {name}  {display.safe(_first_difference(change))}", soft_wrap=True
                )
            if len(found) > _CHANGES_LISTED:
                console.print(f"  and {len(found) - _CHANGES_LISTED:,} more; --json has them all")


def _first_difference(change: ChangedRun) -> str:
    pair = next(p for p in zip_longest(change.before.cues, change.after.cues) if p[0] != p[1])
    return " -> ".join(f"{cue[0]} at {cue[1]}" if cue else "silence" for cue in pair)
