"""Shows the answers to an operator's questions."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Final

import msgspec

from inner_speech.cli.views import display
from inner_speech.cli.views.display import counted, safe, say

if TYPE_CHECKING:
    from inner_speech.analysis.questions.backtest import ChangedCue
    from inner_speech.analysis.questions.review import CueFigures, Review
    from inner_speech.analysis.questions.stuck import Stuck
    from inner_speech.analysis.questions.troubles import GroupShare, RecurringTrouble

_SHARES: Final = 4


def print_all(answers: Iterable[object]) -> None:
    for answer in answers:
        display.print_json(msgspec.json.encode(answer))


def show_stuck(found: "list[Stuck]", limit: int) -> None:
    if not found:
        say("No task is stuck.")
        return
    say(f"{counted(len(found), 'stuck task')}, worst first.", "bold")
    rows = [
        (
            (
                *(display.task_name(each.fleet, each.task_id, each.agent_id), each.rule),
                *(display.lasting(each.seconds), each.calls, each.tokens),
                None if each.idle_seconds is None else display.lasting(each.idle_seconds),
            ),
            [each.trouble, _what_was_said(each)],
        )
        for each in found[:limit]
    ]
    _table(("task", "rule", "for", "calls since", "tokens since", "idle"), rows, 2)
    _more(len(found) - limit)
    say("`inner-speech explain --task ID` shows a task's timeline.", "dim")


def _what_was_said(stuck: "Stuck") -> str:
    if not stuck.said:
        return f"nothing was said ({stuck.silence})" if stuck.silence else "nothing was said"
    last, count = stuck.said[-1], len(stuck.said)
    how = last.status + (", delivered" if last.delivered else "")
    return f"{f'last of {count} cues' if count > 1 else 'cue'} ({how}): {last.cue}"


def show_troubles(found: "list[RecurringTrouble]", limit: int) -> None:
    if not found:
        say("No error recurs across tasks.")
        return
    rows = [
        (
            (
                *(each.tool, each.error, f"{each.tasks:,} of {each.of_tasks:,}"),
                *(each.calls, each.tokens, each.seconds and display.lasting(round(each.seconds))),
                *(each.first_seen and f"{each.first_seen:%Y-%m-%d %H:%M}", each.trend),
            ),
            [
                *_shares("release", each.releases),
                *_shares("model", each.models),
                *(
                    f"{display.task_name(e.fleet, e.task_id)}, event {e.workspace_revision}"
                    f"{f', and {e.tasks - 1:,} more' if e.tasks > 1 else ''}: {e.text}"
                    for e in each.examples[:2]
                ),
            ],
        )
        for each in found[:limit]
    ]
    _table(("tool", "error", "tasks", "calls", "tokens", "time", "first seen", "trend"), rows, 2)
    _more(len(found) - limit)


def _shares(name: str, shares: "list[GroupShare]") -> list[str]:
    parts = [
        f"{each.name or 'none'} {each.tasks:,} of {each.of_tasks:,}"
        + (" (stands out)" if each.stands_out else "")
        for each in shares[:_SHARES]
    ]
    return [f"by {name}: {', '.join(parts)}"] if parts else []


def show_backtest(changes: "Iterable[ChangedCue]", limit: int) -> None:
    from inner_speech.analysis.questions.backtest import Totals

    totals = Totals()
    helped: list[ChangedCue] = []
    others: list[ChangedCue] = []
    for change in changes:
        totals.add(change)
        kept = helped if change.verdict == "helpful" else others
        if change.change != "same" and len(kept) < limit:
            kept.append(change)
    every = totals.all
    if not every:
        say("Nothing was said, and nothing would be.")
        return
    columns = ("same", "gone", "new", "helpful", "misleading")
    rows = [
        ((rule, *(each[c] for c in columns)), ()) for rule, each in sorted(totals.rules.items())
    ]
    _table(("rule", "stay", "go", "come", "go, judged helpful", "go, judged misleading"), rows, 1)
    say(
        f"{counted(every['same'], 'cue')} would stay, {every['gone']:,} go and "
        f"{every['new']:,} come. Of those that go, {every['helpful']:,} were judged helpful.",
        "bold",
    )
    for each in (helped + others)[:limit]:
        whose = display.task_name(each.fleet, each.task_id, each.agent_id)
        judged = f"  judged {each.verdict}" if each.verdict else ""
        say(f"{each.change:<4}  {whose}  event {each.workspace_revision}  {each.rule}{judged}")
        say(f"      {each.cue}", "dim")
    _more(every["gone"] + every["new"] - limit)


def show_review(review: "Review") -> None:
    if not review.rules:
        say("There are no cues to judge.")
        return
    console = display.console()
    for told in review.queue:
        cue = told.cue
        console.print(display.cue_view(cue.model_copy(update={"status": "proposed"})))
        fate = cue.withheld or ("delivered" if told.delivered else "not delivered")
        say(f"  {cue.cue_id}  {fate}", "dim")
        console.print()
    rows = [
        (
            (
                *(each.rule, "shadow" if each.withheld else "sent", each.cues),
                *(each.helpful, each.neutral, each.misleading, _helpfulness(each)),
            ),
            (),
        )
        for each in review.rules
    ]
    _table(("rule", "", "cues", "helpful", "neutral", "misleading", "helpfulness (95%)"), rows, 2)
    say(f"No verdict yet on {counted(review.waiting, 'cue')}.", "bold")
    if review.queue:
        say("To give one: inner-speech judge CUE helpful|neutral|misleading", "dim")


def _helpfulness(figures: "CueFigures") -> str | None:
    if figures.interval is None:
        return None
    return f"{figures.helpfulness:.0%} ({figures.interval[0]:.0%} to {figures.interval[1]:.0%})"


def _table(
    heading: tuple[str, ...], rows: Iterable[tuple[tuple[object, ...], Sequence[str]]], names: int
) -> None:
    """Each row has lines beneath it. The first `names` columns are text, and are never cut."""
    from rich.cells import cell_len
    from rich.text import Text

    lines = [([_cell(cell) for cell in row], under) for row, under in ((heading, ()), *rows)]
    widths = [max(cell_len(cells[n]) for cells, _ in lines) for n in range(len(heading))]
    console = display.console()
    for number, (cells, under) in enumerate(lines):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
        padded = (c + gaps[n] if n < names else gaps[n] + c for n, c in enumerate(cells))
        console.print("  ".join(padded).rstrip(), style=None if number else "bold", soft_wrap=True)
        for line in under:
            console.print(display.Indented(Text(safe(line), "dim"), 4))


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else safe(value)


def _more(count: int) -> None:
    if count > 0:
        say(f"And {count:,} more; give --limit, or --json for all.", "dim")
