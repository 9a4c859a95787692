"""Whether an event and a task cost the same with more tasks, and with longer ones."""

from contextlib import AsyncExitStack
from statistics import median
from typing import Final

from benchmarks.speed import hosts
from benchmarks.speed.bench import Bench
from benchmarks.speed.load import Pool
from benchmarks.speed.running import Run, Running, cpu_of, running
from inner_speech.sandbox.broker import LocalBroker

_FLAT: Final = 1.3


async def scaling(bench: Bench, broker: LocalBroker) -> None:
    report, few, many, most = bench.report, bench.few, bench.many, bench.most
    async with AsyncExitStack() as stack:

        async def start(tasks: int, pool: Pool) -> Running:
            bench.say(f"restoring {tasks:,} tasks")
            starting = running(bench, broker, hosts.OURS, tasks, pool=pool)
            return await stack.enter_async_context(starting)

        # Made afresh, since the cues in an old pool's workspaces would all expire at the restore.
        fresh = bench.pool.chained(1)
        idle = await start(0, fresh)
        # Each runs next to the one that it is compared with.
        order = [await start(few, bench.pool.chained(10))]
        order += [await start(tasks, fresh) for tasks in (few, many, most)]
        runs: list[list[Run]] = [[] for _ in order]
        for number in bench.in_turn(range(len(order))):
            runs[number].append(await order[number].work_off())
        for name, larger, base in (
            ("tasks ten times as long", runs[0], runs[1]),
            (f"{many:,} tasks over {few:,}", runs[2], runs[1]),
            (f"{most:,} tasks over {many:,}", runs[3], runs[2]),
        ):
            ratios = [a.cpu / b.cpu for a, b in zip(larger, base, strict=True)]
            detail = f"{cpu_of(larger)} and {cpu_of(base)} µs"
            report.judge_median(f"CPU an event, {name}", ratios, "at most", _FLAT, detail)

        # Not the idle one's start, which also waited for a new broker to make its own topics.
        starts = {tasks: await _start_seconds(bench, broker, tasks, fresh) for tasks in (0, many)}
        starts[most] = order[3].start_seconds
        memory, restore = [], []
        for host, tasks in ((order[3], most), (order[2], many)):
            live = (await hosts.working(host.process)).total("live_tasks")
            report.require(f"Live tasks, of {tasks:,}", live >= tasks, f"{live:,.0f}", "all")
            report.note("  restored, from launch", f"{starts[tasks]:.1f} s")
            held = hosts.resident_bytes(host.process) - hosts.resident_bytes(idle.process)
            memory.append(held / live)
            restore.append((starts[tasks] - starts[0]) / tasks * 1e6)
    for name, (larger, base), unit in (("Memory", memory, "bytes"), ("Restore", restore, "µs")):
        name = f"{name} a task, {most:,} tasks over {many:,}"
        detail = f"{larger:,.0f} and {base:,.0f} {unit}"
        report.judge(name, larger / base, "at most", _FLAT, "x", detail)


async def _start_seconds(bench: Bench, broker: LocalBroker, tasks: int, pool: Pool) -> float:
    """A median, since one start varies by as much as a small restore takes."""
    seconds = []
    for _ in range(bench.rounds):
        async with running(bench, broker, hosts.OURS, tasks, pool=pool) as host:
            seconds.append(host.start_seconds)
    return median(seconds)
