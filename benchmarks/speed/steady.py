"""A worker under a steady load: how soon work resumes after `kill -9`."""

import asyncio
import time
from contextlib import ExitStack
from typing import Final

from benchmarks.speed import hosts
from benchmarks.speed.bench import Bench
from benchmarks.speed.load import PARTITIONS, Load
from benchmarks.speed.rig import Rig, pack, rig
from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.processes import Child

TICK_SECONDS: Final = 0.01
_WARM_UP_SECONDS: Final = 3


async def _feed(on: Rig, load: Load, rate: float, seconds: float) -> None:
    """Sends at each tick what has fallen due, stamped with that tick.

    A sender that is late sends more at once, under the stamp of the first tick that it missed. So
    neither the rate nor the latency is flattered by a stall.
    """
    began, sent = time.time(), 0
    due = began
    while due < began + seconds:
        due += TICK_SECONDS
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
