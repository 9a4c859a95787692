"""Shows a rehearsal."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

from rich import box
from rich.table import Table

from inner_speech.cli.views import display
from inner_speech.reflection.models.settings import ModelSettings
from inner_speech.reflection.rehearsal.findings import Findings, Played
from inner_speech.reflection.rehearsal.moments import Moments
from inner_speech.reflection.rehearsal.playing import Cost, Rehearsal

_ARMS: Final = {"none": "no cue", "rule": "the rule's cue", "advice": "advice"}
_FINDINGS: Final = {
    "lower": "fewer repeats",
    "higher": "more repeats",
    "no-clear-difference": "no clear difference",
}


def show_cost(moments: Moments, chosen: int, cost: Cost, settings: ModelSettings) -> None:
    lines = [
        f"Rehearsing {chosen:,} of {display.counted(moments.cues, 'cue')} with {settings.name} at "
        f"{settings.url}.",
        f"Cost: {cost.calls:,} calls, about {cost.input_tokens:,} input tokens, and up to "
        f"{cost.output_tokens:,} output tokens.",
    ]
    if settings.reply_tokens is None:
        lines[-1] += " A model that reasons first may take more, unless --reply-tokens is set."
    if moments.passed_over:
        lines.append(f"About no call or claim that it could repeat: {_tally(moments.passed_over)}.")
    for line in lines:
        display.say(line, stderr=True)


@contextmanager
def progress(answers: list[Played | None], total: int) -> Iterator[Callable[[Played | None], None]]:
    def done(played: Played | None) -> None:
        answers.append(played)
        draw(f"{len(answers):,} of {total:,}")

    def draw(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield done
    finally:
        draw("")


def show(found: list[Findings], rehearsal: Rehearsal) -> None:
    for each in found:
        display.say(f"{each.rule or 'All rules'}: {display.counted(each.moments, 'cue')}", "bold")
        display.console().print(_table(each))
        display.say("")
    if found and (unadvised := found[0].moments - found[0].advised):
        display.say(f"At {unadvised:,} there was no usable advice, so the rule's cue stood in.")
    if rehearsal.lost:
        display.say(f"Left out, for want of a usable step: {_tally(rehearsal.lost)}.")
    calls, read, written = rehearsal.spent
    display.say(f"Spent: {calls:,} calls, {read:,} input and {written:,} output tokens.")
    if found:
        display.say("A step that is no repeat may still be wrong. A holdout measures success.")


def _table(found: Findings) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
    table.add_column("with")
    for heading in ("repeated", "95% interval"):
        table.add_column(heading, justify="right")
    table.add_column("")
    for arm, share in found.arms.items():
        table.add_row(_ARMS[arm], f"{share.share:.0%}", f"{share.low:.0%} to {share.high:.0%}")
    for change in found.changes:
        low, estimate, high = (
            f"{100 * x:+.0f}" for x in (change.low, change.estimate, change.high)
        )
        name = f"{_ARMS[change.arm]} - {_ARMS[change.against]}"
        table.add_row(name, f"{estimate} points", f"{low} to {high}", _FINDINGS[change.finding])
    return table


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
