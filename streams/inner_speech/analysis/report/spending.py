"""What each producer that uses a model has spent, beside what came of it."""

from collections import Counter
from typing import Final

from msgspec import Struct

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
