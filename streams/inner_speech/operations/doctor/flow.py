"""Whether records move: the workers' lag, and transactions that hold readers back."""

import time
from collections.abc import AsyncIterator, Mapping
from typing import Final

from inner_speech.bus import Reader
from inner_speech.bus.cluster import END, START, Place
from inner_speech.bus.topics import POOLING, Stage, declaration
from inner_speech.operations.doctor.findings import Diagnosis, Subject, ok, problem, unseen, warning

_HANGING_SECONDS: Final = 120
"""Kafka aborts one of ours after 30 s, and looks for such every 10 s."""


async def lag(subject: Subject) -> AsyncIterator[Diagnosis]:
    for stage in declaration().tasks, POOLING:
        async for finding in _lag_of(subject, stage):
            # The pools are run by the same workers, so they are worth a line only when behind.
            if stage is not POOLING or finding.status == "problem":
                yield finding


async def _lag_of(subject: Subject, stage: Stage) -> AsyncIterator[Diagnosis]:
    cluster, name = subject.cluster, subject.cluster.connection.group_of(stage)
    group = await cluster.group(name, subject.layout)
    if group.allowed == frozenset() or not all(subject.may("Read", t) for t in stage.inputs):
        yield unseen(f"the group {name}")
        return
    leaders = subject.layout.leaders(stage.inputs)
    starts = await cluster.offsets(leaders, START)
    ends = await cluster.offsets(leaders, END, committed=True)
    # Read last, so that what the workers did meanwhile is not counted against them.
    done: dict[Place, int] = {}
    if group.coordinator is not None and leaders:
        done = await cluster.group_offsets(name, leaders)

    spans = {place: range(max(done.get(place, 0), starts[place]), ends[place]) for place in ends}
    waiting = sum(map(len, spans.values()))
    if lost := [place for place, offset in done.items() if offset < starts[place]]:
        yield problem(
            f"retention removed records that {name} had not read from {subject.places(lost)}",
            "they are gone; add workers, or lengthen retention.ms in an --overrides file",
        )
    count = f"{waiting:,} waiting"
    if not group.members:
        yield (problem if waiting else warning)(
            f"no worker is in the group {name}; {count}", "start one: `inner-speech worker`"
        )
    elif late := await _late(subject, spans):
        yield problem(
            f"records have waited up to {max(late.values()):,.0f} s in "
            f"{subject.places(list(late))}; {count}",
            "read the workers' logs for a stalled partition; if they are only busy, add workers",
        )
    else:
        workers = f"{len(group.members)} worker{'s' * (len(group.members) > 1)}"
        yield ok(f"{workers}; {count}, none for over {subject.max_lag:g} s")


async def _late(subject: Subject, spans: Mapping[Place, range]) -> dict[Place, float]:
    """The age of the next record, wherever that is too great."""
    late, now = {}, time.time()
    for topic in dict.fromkeys(topic for (topic, _), span in spans.items() if span):
        own = {number: span for (t, number), span in spans.items() if t is topic and span}
        async with Reader(subject.cluster.connection, topic, partitions=own) as reader:
            for number, at in sorted((await reader.first_times(own)).items()):
                if now - at > subject.max_lag:
                    late[topic, number] = now - at
    return late


async def transactions(subject: Subject) -> AsyncIterator[Diagnosis]:
    cluster, existing = subject.cluster, subject.layout.existing
    readable = [topic for topic in existing if subject.may("Read", topic)]
    held = await cluster.open_transactions(subject.layout.leaders(readable))
    since = (time.time() - _HANGING_SECONDS) * 1000
    if hanging := [place for place, (_, at) in held.items() if at < since]:
        yield problem(
            f"a transaction has been open for over {_HANGING_SECONDS} s in "
            f"{subject.places(hanging)}; readers of the first stop at offset {held[hanging[0]][0]}",
            "start a worker, which settles the workers' own; if it stays, stop the program that "
            "wrote it, or see `a transaction hangs` in docs/operate.md",
        )
    elif readable:
        yield ok(f"none hangs in the {len(readable)} topics that this user may read")
