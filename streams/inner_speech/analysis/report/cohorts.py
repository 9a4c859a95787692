"""Figures for each model and each release, from the tallies' rows for cohorts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Final

from inner_speech.analysis.report.summary import Cohort, Verdicts

_LISTED: Final = 100


def cohorts(
    counts: Mapping[tuple[str, str, str], int], by: int, rated: bool, shown: Callable[[str], str]
) -> list[Cohort]:
    """From counts by model, release and measure. `by` is 0 for models and 1 for releases."""
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for key, count in counts.items():
        groups[key[by]][key[2]] += count
    if not any(groups):
        return []
    busiest = sorted(groups.items(), key=lambda group: (-group[1]["events"], group[0]))
    return [
        Cohort(
            name=shown(name) or None,
            events=sums["events"],
            cues=sums["cues"],
            finished_tasks=sums["cued"] + sums["never-cued"],
            never_cued_tasks=sums["never-cued"],
            failed_tasks=sums["failure"],
            tokens=sums["tokens"],
            seconds=sums["milliseconds"] / 1000,
            reported=Verdicts.of(sums, rated),
        )
        for name, sums in busiest[:_LISTED]
    ]
