"""A worker under a steady load: how soon cues come, and how soon work resumes after `kill -9`."""

import asyncio
import statistics
import time
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Final

from benchmarks.speed import cores, hosts, throughput
from benchmarks.speed.bench import Bench
from benchmarks.speed.load import PARTITIONS, Load
from benchmarks.speed.rig import Batches, Rig, pack, rig
from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.processes import Child

_TICK_SECONDS: Final = 0.01
_WARM_UP_SECONDS: Final = 3
_COLD_SECONDS: Final = 90
"""Until the broker's JVM has compiled the code that commits, the compiler takes up a core."""
_COLD_SHARE: Final = 0.25
_CALMER_SHARES: Final = 0.4, 0.25


@dataclass(frozen=True)
class _Waits:
    rate: float
    median: float
    p99: float
    cues: int
    busy: float
    """The worker's share of a core."""

    def __str__(self) -> str:
        return (
            f"median {self.median:,.0f} ms, p99 {self.p99:,.0f} ms; {self.cues:,} cues at "
            f"{self.rate:,.0f} events a second, {self.busy:.0%} of a core"
        )


async def _feed(on: Rig, load: Load, rate: float, seconds: float) -> None:
    """Sends at each tick what has fallen due, stamped with that tick.

    A sender that is late sends more at once, under the stamp of the first tick that it missed. So
    neither the rate nor the latency is flattered by a stall.
    """
    began, sent = time.time(), 0
    due = began
    while due < began + seconds:
        due += _TICK_SECONDS
        upto = max(due, time.time())
        events = round((upto - began) * rate) - sent
        batches = pack(load.take(events), due)
        await asyncio.sleep(due - time.time())
        await on.send(batches)
        due, sent = upto, sent + events


async def drain(on: Rig, load: Load, host: Child) -> float:
    """When all that has been sent so far was committed, on every partition."""
    probes = load.probes()
    await on.send(pack(probes, time.time()))
    return await on.answered(probes, host)


async def _play(on: Rig, ticks: list[Batches]) -> float:
    """Sends each when it is due, or as soon after as it can. Returns when the first was due."""
    began = time.time()
    for number, batches in enumerate(ticks):
        await asyncio.sleep(began + number * _TICK_SECONDS - time.time())
        await on.send(batches)
    return began


async def latency(bench: Bench, broker: LocalBroker) -> None:
    backlog = throughput.Backlog(bench, bench.load(bench.few))
    timed = max(2, bench.scaled(30))
    bench.say("warming the broker up")
    cold_rate = _COLD_SHARE * (await backlog.work_off(broker, throughput.OURS)).events_a_second
    await _stretch(bench, broker, cold_rate, max(2, bench.scaled(_COLD_SECONDS)))
    rounds = []
    for _ in range(bench.rounds):
        with cores.shared_out(broker):
            top = await backlog.work_off(broker, throughput.OURS, cores.set_apart)
            rounds.append(await _stretch(bench, broker, top.events_a_second / 2, timed))
    rate = statistics.median(each.rate for each in rounds)
    busy = statistics.median(each.busy for each in rounds)
    detail = f"{rate:,.0f} events a second, {busy:.0%} of a core"
    medians, p99s = [each.median for each in rounds], [each.p99 for each in rounds]
    judge = bench.report.judge_median
    judge("Send to committed cue, median", medians, "under", 40, detail, " ms")
    judge(
        "Send to committed cue, p99",
        p99s,
        "under",
        150,
        f"{sum(e.cues for e in rounds):,} cues",
        " ms",
    )
    for share in _CALMER_SHARES:
        with cores.shared_out(broker):
            calmer = await _stretch(bench, broker, 2 * rate * share, timed)
        bench.report.note(f"  at {share:.0%} of top speed", str(calmer))


def _ticks(load: Load, rate: float, start: float, seconds: float) -> list[Batches]:
    return [
        pack(load.take(round(rate * _TICK_SECONDS)), start + number * _TICK_SECONDS)
        for number in range(round(seconds / _TICK_SECONDS))
    ]


async def _stretch(bench: Bench, broker: LocalBroker, rate: float, seconds: float) -> _Waits:
    """A new worker under that load. Its first seconds are not timed."""
    load, untimed = bench.load(bench.few), bench.scaled(_WARM_UP_SECONDS)
    # Packed beforehand, since agents do that on machines of their own. So a record's Kafka time
    # says when it is due, counted from `start`.
    start = time.time() - 1
    ticks = _ticks(load, rate, start, untimed + seconds)
    async with rig(broker) as on:
        await hosts.store_workspaces(on, load)
        with hosts.worker(on) as worker:
            cores.set_apart(worker)
            await drain(on, load, worker)
            cpu = hosts.cpu_seconds(worker)
            delay = await _play(on, ticks) - start
            busy = (hosts.cpu_seconds(worker) - cpu) / (untimed + seconds)
            await drain(on, load, worker)
    waits = [
        (when - cue.created_at.timestamp() - delay) * 1000
        for when, cue in on.cues
        if cue.created_at.timestamp() >= start + untimed and cue.task_id.startswith("task-")
    ]
    centiles = statistics.quantiles(waits, n=100, method="inclusive")
    found = _Waits(rate, centiles[49], centiles[98], len(waits), busy)
    bench.say(str(found))
    return found


async def resume(bench: Bench, broker: LocalBroker) -> None:
    load = bench.load(bench.few)
    bench.say("killing workers")
    async with rig(broker) as on:
        await hosts.store_workspaces(on, load)
        with ExitStack() as started:

            def start(name: str):
                return started.enter_context(hosts.worker(on, name))

            first, second = start("first"), start("second")
            for worker in (first, second):
                await hosts.working(worker, PARTITIONS // 2)
            cases = (
                ("another worker takes over", first, lambda: second),
                ("the only worker is started again", second, lambda: start("third")),
            )
            for case, victim, heir in cases:
                feeding = asyncio.create_task(_feed(on, load, 1_000, 600))
                try:
                    await asyncio.sleep(_WARM_UP_SECONDS)
                    killed = time.time()
                    victim.kill()
                    seconds = await drain(on, load, heir()) - killed
                finally:
                    feeding.cancel()
                name = f"Caught up after kill -9, {bench.few:,} tasks: {case}"
                bench.report.judge(name, seconds, "at most", 15, " s")
