"""What each producer that uses a model has spent, beside what came of it."""

from collections import Counter
from typing import Final

from msgspec import Struct

from inner_speech.analysis.report.markup import Content, note, section, table
from inner_speech.analysis.report.wording import percent

_PRODUCERS: Final = ("monologue", "advice", "observer")
_VERDICTS: Final = ("helpful", "neutral", "misleading")


class Spending(Struct):
    """The observer's cues count under their rules alone, so its other figures are None."""

    producer: str
    calls: int
    tokens: int
    cues: int | None = None
    delivered: int | None = None
    held_out: int | None = None
    shadowed: int | None = None
    helpful: int | None = None
    neutral: int | None = None
    misleading: int | None = None


def spending_of(counts: Counter[tuple[str, str, str]]) -> list[Spending]:
    """From the tallies, by measure, rule and detail. One for each that has done anything."""

    def own(producer: str, *details: str) -> list[int]:
        return [counts["model", "", f"{producer} {detail}"] for detail in details]

    results = {
        "monologue": [
            *(counts[measure, "monologue", ""] for measure in ("cues", "delivered")),
            *(counts["withheld", "monologue", arm] for arm in ("holdout", "shadow")),
            *(counts["reported", "monologue", verdict] for verdict in _VERDICTS),
        ],
        "advice": [
            *own("advice", "cues", "delivered", "holdout"),
            counts["withheld", "advice", "shadow"],
            *own("advice", *_VERDICTS),
        ],
    }
    figures = {name: own(name, "calls", "tokens") + results.get(name, []) for name in _PRODUCERS}
    return [Spending(name, *numbers) for name, numbers in figures.items() if any(numbers)]


def spending_section(lines: list[Spending]) -> Content:
    if not lines:
        return None
    columns = ("Calls", "Tokens", "Sent", "Delivered", "Held out", "In shadow", "Helpfulness")
    return section(
        "Spending on models",
        note(
            "Tokens are as the server reported them, or estimated if it did not. A cue with "
            "advice, or in the observer's words, also counts under its rule."
        ),
        table({"Producer": "name"} | dict.fromkeys(columns, "number"), map(_row, lines)),
    )


def _row(line: Spending) -> list[Content]:
    counts = (line.calls, line.tokens, line.cues, line.delivered, line.held_out, line.shadowed)
    judged = sum(count or 0 for count in (line.helpful, line.neutral, line.misleading))
    rate = f"{percent(line.helpful or 0, judged)} of {judged:,}" if judged else ""
    return [line.producer, *("" if count is None else f"{count:,}" for count in counts), rate]
