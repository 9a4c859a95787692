"""How soon cues come under a steady load, from our worker and from the release's."""

import asyncio
import statistics
import time
from contextlib import AsyncExitStack
from itertools import chain
from typing import Final

from benchmarks.release import RELEASE
from benchmarks.speed import cores
from benchmarks.speed.bench import Bench
from benchmarks.speed.hosts import OURS
from benchmarks.speed.report import Report
from benchmarks.speed.rig import pack
from benchmarks.speed.running import Running, running
from benchmarks.speed.steady import TICK_SECONDS, drain
from inner_speech.sandbox.broker import LocalBroker

_TIMED_SECONDS, _UNTIMED_SECONDS = 12, 1
_COLD_SECONDS: Final = 45
"""Until the broker's JVM has compiled the code that commits, the compiler takes up a core."""
_CALM, _BUSY = 0.25, 0.5
"""Shares of our worker's top speed."""


async def latency(bench: Bench, broker: LocalBroker) -> None:
    names = [OURS, RELEASE] if RELEASE in bench.peers else [OURS]
    async with AsyncExitStack() as stack:
        started = [
            await stack.enter_async_context(running(bench, broker, name, bench.few))
            for name in names
        ]
        rate = _CALM * (await started[0].work_off(1)).events_a_second
        bench.say("warming the broker up")
        cold = max(2, bench.scaled(_COLD_SECONDS))
        await asyncio.gather(*(_waits(host, rate, cold) for host in started))
        stack.enter_context(cores.shared_out(broker))
        for host in started:
            cores.set_apart(host.process)
        tops = [(await started[0].work_off()).events_a_second for _ in range(bench.rounds)]
        for share in (_CALM, _BUSY):
            rate, rounds = share * statistics.median(tops), {name: [] for name in names}
            for host in bench.in_turn(started):
                waits = await _waits(host, rate, max(2, bench.scaled(_TIMED_SECONDS)))
                rounds[host.name].append(waits)
                bench.say(f"{host.name}, {rate:,.0f} events a second: {_summary(waits)}")
            case = f"{share:.0%} of top speed, {rate:,.0f} events a second"
            _judge(bench.report, case, rounds)


def _judge(report: Report, case: str, rounds: dict[str, list[list[float]]]) -> None:
    pooled = {name: list(chain(*each)) for name, each in rounds.items()}
    report.note(f"Send to committed cue at {case}", _summary(pooled[OURS]))
    for name, centile, bound in (("median", 50, 40), ("p99", 99, 150)):
        figures = [_centile(waits, centile) for waits in rounds[OURS]]
        report.judge_median(f"  {name}", figures, "under", bound, "by round", " ms")
        if RELEASE in pooled:
            ours, theirs = (_centile(pooled[each], centile) for each in (OURS, RELEASE))
            detail = f"{ours:.1f} and {theirs:.1f} ms"
            report.judge(f"  {name} over {RELEASE}'s", ours / theirs, "at most", 1.05, "x", detail)


def _centile(waits: list[float], centile: int) -> float:
    return statistics.quantiles(waits, n=100, method="inclusive")[centile - 1]


def _summary(waits: list[float]) -> str:
    middle, tail = _centile(waits, 50), _centile(waits, 99)
    return f"median {middle:.1f} ms, p99 {tail:,.0f} ms; {len(waits):,} cues"


async def _waits(host: Running, rate: float, seconds: float) -> list[float]:
    """The milliseconds from when each cued event was due to be sent."""
    on, start, each = host.on, time.time(), round(rate * TICK_SECONDS)
    count = round((_UNTIMED_SECONDS + seconds) / TICK_SECONDS)
    # Packed beforehand, since agents do that on machines of their own. So a record's Kafka time
    # says when it is due, counted from `start`.
    ticks = [pack(host.load.take(each), start + n * TICK_SECONDS) for n in range(count)]
    await asyncio.sleep(0)  # Any other host's ticks are packed now, too.
    began = time.time()
    for number, batches in enumerate(ticks):
        await asyncio.sleep(began + number * TICK_SECONDS - time.time())
        await on.send(batches)
    await drain(on, host.load, host.process)
    return [
        (when - began - due) * 1000
        for when, cue in on.cues
        if (due := cue.created_at.timestamp() - start) >= _UNTIMED_SECONDS
        and cue.task_id.startswith("task-")
    ]
