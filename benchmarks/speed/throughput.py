"""How fast each host works off the same backlogs, and what an event costs."""

from contextlib import AsyncExitStack
from statistics import median
from typing import Final

from benchmarks.release import RELEASE
from benchmarks.speed import replay
from benchmarks.speed.bench import Bench
from benchmarks.speed.hosts import OURS
from benchmarks.speed.load import interleave
from benchmarks.speed.report import Report
from benchmarks.speed.running import SLICES, Run, Running, cpu_of, new_epoch, running, speed_of
from inner_speech.sandbox.broker import LocalBroker

_TIMES_FASTER: Final = {"Faust": 5, "Quix Streams": 1.4, RELEASE: 0.95}
_QUICK_SLICES: Final = 2
_RUNTIME_EVENTS: Final = 100_000


async def peers(bench: Bench, broker: LocalBroker) -> None:
    # Ours runs in the middle, so that each ratio's sides are close in time.
    names = (*bench.peers[:1], OURS, *bench.peers[1:])
    for tasks in (bench.few, bench.many):
        async with AsyncExitStack() as stack:
            alike = {"encodings": bench.encodings, "epoch": new_epoch()}
            started = {
                name: await stack.enter_async_context(running(bench, broker, name, tasks, **alike))
                for name in names
            }
            for encoding in bench.encodings:
                runs: dict[str, list[Run]] = {name: [] for name in names}
                for name in bench.in_turn(names):
                    slices = 1 if name == "Faust" else SLICES
                    runs[name].append(await started[name].work_off(slices, encoding))
                _compare(bench.report, f"{tasks:,} tasks, {encoding}", runs.pop(OURS), runs)
            # The release has other rules, and so other cues.
            for name in (name for name in bench.peers if name != RELEASE):
                _compare_cues(bench.report, started[OURS], started[name])


def _compare(report: Report, case: str, ours: list[Run], others: dict[str, list[Run]]) -> None:
    report.note(f"Events a second, {case}", speed_of(ours))
    for name, runs in others.items():
        ratios = [a.events_a_second / b.events_a_second for a, b in zip(ours, runs, strict=True)]
        report.judge_median(
            f"  against {name}", ratios, "at least", _TIMES_FASTER[name], speed_of(runs)
        )
    written = [f"{runs[0].written_bytes:,.0f} by {name}" for name, runs in others.items()]
    report.note(
        "  broker's bytes an event",
        ", ".join([f"{ours[0].input_bytes:,.0f} in, {ours[0].written_bytes:,.0f} out", *written]),
    )


def _compare_cues(report: Report, ours: Running, peer: Running) -> None:
    theirs = peer.cues(peer.slices)
    agreed = bool(theirs) and theirs == ours.cues(peer.slices)
    count = f"{sum(map(len, theirs.values())):,}"
    report.require(f"Cues by {peer.name}", agreed, count, "the same as ours")


async def quick(bench: Bench, broker: LocalBroker) -> None:
    """For tuning. CPU time suffers less than speed does from a machine that is busy."""
    for tasks in (bench.few, bench.many):
        async with (
            running(bench, broker, RELEASE, tasks) as old,
            running(bench, broker, OURS, tasks) as new,
        ):
            runs: dict[str, list[Run]] = {OURS: [], RELEASE: []}
            for host in bench.in_turn((new, old)):
                runs[host.name].append(await host.work_off(_QUICK_SLICES))
        ratios = [a.cpu / b.cpu for a, b in zip(*runs.values(), strict=True)]
        name = f"CPU an event over {RELEASE}'s, {tasks:,} tasks, {bench.encodings[0]}"
        detail = f"{cpu_of(runs[OURS])} and {cpu_of(runs[RELEASE])} µs"
        bench.report.judge_median(name, ratios, "at most", 1.05, detail)
        bench.say(f"{name}: {median(ratios):.2f}")


async def runtime(bench: Bench, broker: LocalBroker) -> None:
    records = interleave(replay.lines_of(bench), bench.scaled(_RUNTIME_EVENTS), bench.seed)
    lines = [record.value for record in records]
    workers, costs = [], []
    for _ in range(bench.rounds):
        async with running(bench, broker, OURS, 0, encodings=["json"]) as host:
            workers.append(await host.time([records], host.load.probes()))
        costs.append(replay.cost_of(lines))
    bench.report.judge_median(
        "CPU that the worker adds to replay's, over json.loads",
        [(run.cpu - cost.replay) / cost.loads for run, cost in zip(workers, costs, strict=True)],
        "at most",
        4,
        f"{cpu_of(workers)} - {replay.microseconds(cost.replay for cost in costs)} µs, "
        f"over {replay.microseconds(cost.loads for cost in costs)}",
    )
