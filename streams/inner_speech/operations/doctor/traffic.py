"""What the workers have lately counted of the agents' events."""

import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Final

from inner_speech.analysis.tallies import SKEW_SECONDS, SKEWS, Counts, read_tally
from inner_speech.bus import Reader, Topic
from inner_speech.engine.decision import LEFT_OUT
from inner_speech.operations.doctor.findings import Diagnosis, Subject, ok, some, unseen, warning
from inner_speech.protocol import BadRecord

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
    for (fleet, measure, _, detail), count in (await _recent(subject)).items():
        direction, _, within = detail.partition(" ")
        if measure == "skew" and within in SKEWS:
            skewed[fleet, direction][within] += count
    if not skewed:
        yield ok(f"workers read no event {_LATELY} with `at` over {SKEW_SECONDS} s off")
        return
    told = []
    for (fleet, direction), sizes in sorted(skewed.items(), key=lambda each: -each[1].total()):
        worst = max(sizes, key=SKEWS.__getitem__)
        size = "more than a day" if worst == "more" else f"up to {worst}"
        told.append(f"{sizes.total():,} of fleet {fleet!a} {size} {direction}")
    yield warning(
        f"events' `at` differed from Kafka's clock {_LATELY}: {some(told)}",
        "set those agents' clocks, unless they were sending old events; they still get their cues",
    )


async def limits(subject: Subject) -> AsyncIterator[Diagnosis]:
    if not _is_readable(subject):
        return  # `clocks` has said so.
    fleets: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (fleet, measure, _, kind), count in (await _recent(subject)).items():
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


def _is_readable(subject: Subject) -> bool:
    return Topic.TALLIES in subject.layout.existing and subject.may("Read", Topic.TALLIES)


async def _recent(subject: Subject) -> Counts:
    """The sum of the workers' tallies. The last record of a key replaces the others."""
    latest = {}
    async with Reader(subject.cluster.connection, Topic.TALLIES) as reader:
        await reader.rewind(time.time() - 60 * _MINUTES)
        async for records in reader.to_end():
            latest.update({record.key: record.value for record in records})
    counts = Counts()
    for value in latest.values():
        with suppress(BadRecord):
            counts.update({row[:4]: row[4] for row in read_tally(value).counts})
    return counts
