"""What the workers have lately counted of the agents' events."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from typing import Final

from inner_speech.analysis.tallies import SKEW_SECONDS, SKEWS, Counts
from inner_speech.bus import Topic
from inner_speech.engine.decision import LEFT_OUT
from inner_speech.operations.activity import recent_counts
from inner_speech.operations.doctor.findings import Diagnosis, Subject, ok, some, unseen, warning

_MINUTES: Final = 10
_LATELY: Final = f"in the last {_MINUTES} minutes"
_LEFT_OUT: Final = LEFT_OUT | {"task": "a task was evicted to make room"}
_REMEDIES: Final = {
    "task": "add workers, or raise --max-tasks",
    "agent": "raise workspace.agents in the policy",
    "item": "raise workspace.items in the policy",
}


async def clocks(subject: Subject) -> AsyncIterator[Diagnosis]:
    if not _is_readable(subject):
        if Topic.TALLIES in subject.layout.existing or subject.layout.topics[Topic.TALLIES].hidden:
            yield unseen(subject.name(Topic.TALLIES))
        return
    skewed: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for (fleet, measure, _, detail), count in (await _counts(subject)).items():
        direction, _, within = detail.partition(" ")
        if measure == "skew" and within in SKEWS:
            skewed[fleet, direction][within] += count
    if not skewed:
        yield ok(f"workers read no event {_LATELY} with `at` over {SKEW_SECONDS} s off")
        return
    told = []
    for (fleet, direction), sizes in sorted(skewed.items(), key=lambda each: -each[1].total()):
        worst = max(sizes, key=SKEWS.__getitem__)
        size = "more than a day" if worst == "more" else worst
        size = size if sizes.keys() == {"more"} else f"up to {size}"
        told.append(f"{sizes.total():,} of fleet {fleet!a} {size} {direction}")
    yield warning(
        f"events' `at` differed from Kafka's clock {_LATELY}: {some(told)}",
        "set those agents' clocks, unless they were sending old events; they still get their cues",
    )


async def limits(subject: Subject) -> AsyncIterator[Diagnosis]:
    if not _is_readable(subject):
        return  # `clocks` has said so.
    fleets: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (fleet, measure, _, kind), count in (await _counts(subject)).items():
        if measure == "left-out" and kind in _LEFT_OUT:
            fleets[kind][fleet] += count
    for kind, counts in fleets.items():
        names = some([ascii(fleet) for fleet, _ in counts.most_common()])
        yield warning(
            f"{_LEFT_OUT[kind]}, {counts.total():,} time(s) {_LATELY}, in fleet {names}",
            _REMEDIES.get(kind, "see docs/reference/limits.md"),
        )
    if not fleets:
        yield ok(f"no limit left anything out {_LATELY}")


async def _counts(subject: Subject) -> Counts:
    if subject.counts is None:
        subject.counts = await recent_counts(subject.cluster.connection, _MINUTES)
    return subject.counts


def _is_readable(subject: Subject) -> bool:
    return Topic.TALLIES in subject.layout.existing and subject.may("Read", Topic.TALLIES)
