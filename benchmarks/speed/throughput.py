"""How fast each host works off the same backlog, and what an event costs."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from statistics import median
from typing import Final

from benchmarks.speed import hosts, replay
from benchmarks.speed.bench import Bench
from benchmarks.speed.interleaved import interleave
from benchmarks.speed.load import Load, Record
from benchmarks.speed.report import Report
from benchmarks.speed.rig import pack, rig
from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.processes import Child

OURS: Final = "inner-speech"
_WARM_UP, _SHORT, _REST = 10_000, 30_000, 120_000
_TIMES_FASTER: Final = {"Faust": 5, "Quix Streams": 1.4}


class Stretch:
    """Some of a load, packed once for all hosts. Its Kafka time tells its cues from others'."""

    def __init__(self, records: list[Record], probes: list[Record], at: int) -> None:
        self.probes = probes
        self.events = len(records) + len(probes)
        self.at = at
        self.batches = pack(records + probes, at)


@dataclass(frozen=True)
class Run:
    events_a_second: float
    cpu: float
    """Seconds an event."""
    input_bytes: float
    written_bytes: float
    cues: dict[int, list[str]]
    """The sorted ids of each stretch's cues."""


class Backlog:
    def __init__(self, bench: Bench, load: Load, parts: list[list[Record]] | None = None) -> None:
        """`parts` take the place of the load's own events. The first is the warm-up."""
        self._bench, self._load = bench, load
        warm_up = max(bench.scaled(_WARM_UP), len(load.opening))
        parts = parts or list(map(load.take, (warm_up, bench.scaled(_SHORT), bench.scaled(_REST))))
        times = enumerate(parts, int(time.time()) - 3)
        self._stretches = [Stretch(records, load.probes(), at) for at, records in times]

    async def work_off(
        self, broker: LocalBroker, name: str, on_start: Callable[[Child], None] = lambda _: None
    ) -> Run:
        """The clock runs from the first send until every partition's last cue can be read."""
        warm_up, *timed = self._stretches[:2] if name == "Faust" else self._stretches
        events = sum(stretch.events for stretch in timed)
        async with rig(broker) as on:
            host = await hosts.HOSTS[name](on, self._load, warm_up.events + events)
            try:
                on_start(host)
                await on.send(warm_up.batches)
                await on.answered(warm_up.probes, host)
                stored, cpu, began = on.bytes_stored(), hosts.cpu_seconds(host), time.time()
                for stretch in timed:
                    await on.send(stretch.batches)
                seconds = await on.answered(timed[-1].probes, host) - began
                cpu = hosts.cpu_seconds(host) - cpu
            finally:
                host.kill()
            sizes = [
                (now - was) / events for now, was in zip(on.bytes_stored(), stored, strict=True)
            ]
        cues = {
            stretch.at: sorted(
                cue.cue_id for _, cue in on.cues if cue.created_at.timestamp() == stretch.at
            )
            for stretch in (warm_up, *timed)
        }
        self._bench.say(
            f"{name}, {len(self._load.workspaces):,} stored tasks, {self._load.encoding}: "
            f"{events / seconds:,.0f} events a second, {cpu / events * 1e6:.0f} µs of CPU each"
        )
        return Run(events / seconds, cpu / events, *sizes, cues)


async def peers(bench: Bench, broker: LocalBroker) -> None:
    # Ours runs between the others, so that each ratio's sides are close in time.
    names = (*bench.peers[:1], OURS, *bench.peers[1:])
    for tasks in (bench.few, bench.many):
        for encoding in bench.encodings:
            backlog = Backlog(bench, bench.load(tasks, encoding))
            runs: dict[str, list[Run]] = {name: [] for name in names}
            for name in names * bench.rounds:
                runs[name].append(await backlog.work_off(broker, name))
            ours = runs.pop(OURS)
            _compare(bench.report, f"{tasks:,} tasks, {encoding}", ours, runs)


def _compare(report: Report, case: str, ours: list[Run], others: dict[str, list[Run]]) -> None:
    report.note(f"Events a second, {case}", _speed(ours))
    for name, runs in others.items():
        ratios = [a.events_a_second / b.events_a_second for a, b in zip(ours, runs, strict=True)]
        report.judge_median(
            f"  against {name}", ratios, "at least", _TIMES_FASTER[name], _speed(runs)
        )
    our = ours[0]
    if others:
        agreed = all(run.cues.items() <= our.cues.items() for run in chain(ours, *others.values()))
        counts = [f"{sum(map(len, r[0].cues.values())):,} by {name}" for name, r in others.items()]
        report.require("  cues", agreed, ", ".join(counts), "the same as ours")
    written = [f"{runs[0].written_bytes:,.0f} by {name}" for name, runs in others.items()]
    report.note(
        "  broker's bytes an event",
        ", ".join([f"{our.input_bytes:,.0f} in", f"{our.written_bytes:,.0f} out", *written]),
    )


def _speed(runs: list[Run]) -> str:
    return f"{median(run.events_a_second for run in runs):,.0f} at {_cpu(runs)} µs of CPU"


def _cpu(runs: list[Run]) -> str:
    return replay.microseconds(run.cpu for run in runs)


async def runtime(bench: Bench, broker: LocalBroker) -> None:
    records = interleave(replay.lines_of(bench), bench.scaled(_SHORT + _REST), bench.seed)
    lines = [record.value for record in records]
    backlog = Backlog(bench, bench.load(0, "json"), [[], records])
    workers, costs = [], []
    for _ in range(bench.rounds):
        workers.append(await backlog.work_off(broker, OURS))
        costs.append(replay.cost_of(lines))
    bench.report.judge_median(
        "CPU that the worker adds to replay's, over json.loads",
        [(run.cpu - cost.replay) / cost.loads for run, cost in zip(workers, costs, strict=True)],
        "at most",
        4,
        f"{_cpu(workers)} - {replay.microseconds(cost.replay for cost in costs)} µs, "
        f"over {replay.microseconds(cost.loads for cost in costs)}",
    )


async def scaling(bench: Bench, broker: LocalBroker) -> None:
    loads = {
        "ten times the tasks": bench.load(bench.many),
        "": bench.load(bench.few),
        "tasks ten times as long": bench.load(bench.few, pool=bench.pool.chained(10)),
    }
    backlogs = {name: Backlog(bench, load) for name, load in loads.items()}
    runs: dict[str, list[Run]] = {name: [] for name in loads}
    for name in [*loads] * bench.rounds:
        runs[name].append(await backlogs[name].work_off(broker, OURS))
    base = runs.pop("")
    for name, larger in runs.items():
        ratios = [a.cpu / b.cpu for a, b in zip(larger, base, strict=True)]
        detail = f"{_cpu(larger)} and {_cpu(base)} µs"
        bench.report.judge_median(f"CPU an event, {name}", ratios, "at most", 1.3, detail)
