"""One long load, which serves memory, churn, restore and rebalance alike."""

import asyncio
import statistics
import time
from typing import Final

from benchmarks.speed import hosts
from benchmarks.speed.bench import Bench
from benchmarks.speed.load import PARTITIONS, Load
from benchmarks.speed.rig import Rig, pack, rig
from benchmarks.speed.steady import drain
from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.worker import LocalWorker

_EVENTS, _SECONDS = 5_000_000, 600
_ROUND_SECONDS: Final = 15
_SENDS_A_ROUND: Final = 60
# By default a finished task is kept for an hour, longer than this load lasts.
_POLICY: Final = "[workspace]\njoin_seconds = 2\n"


async def soak(bench: Bench, broker: LocalBroker) -> None:
    load, judge = bench.load(bench.many), bench.report.judge
    async with rig(broker) as on:
        (policy := on.folder / "policy.toml").write_text(_POLICY)
        arguments = ["--policy", str(policy)]
        with hosts.worker(on, "empty", arguments) as worker:
            await drain(on, load, worker)
            empty = hosts.resident_bytes(worker)
            await asyncio.to_thread(worker.stop)

        await hosts.store_workspaces(on, load)
        with hosts.worker(on, "loaded", arguments) as worker:
            await hosts.working(worker)
            began = time.monotonic()
            sizes, events = await _churn(bench, on, load, worker)
            lasted = time.monotonic() - began
            samples = await hosts.working(worker)
            await asyncio.to_thread(worker.stop)
        tasks, fifth = samples.total("live_tasks"), max(1, len(sizes) // 5)
        early, late = statistics.mean(sizes[fifth : 2 * fifth]), statistics.mean(sizes[-fifth:])
        stored = samples.total("state_bytes") / tasks
        detail = f"{tasks:,.0f} tasks, stored in {stored:,.0f} bytes each"
        judge("Memory a live task", (late - empty) / tasks / 1000, "under", 3, " KB", detail)
        evicted = samples.total("evictions_total")
        detail = f"{early / 1e6:,.0f} to {late / 1e6:,.0f} MB; {evicted:,.0f} tasks evicted"
        judge(f"Memory's growth over {events:,} events", late / early, "at most", 1.05, "x", detail)

        began = time.monotonic()
        with hosts.worker(on, "restored", arguments) as worker:
            await drain(on, load, worker)
            seconds = time.monotonic() - began
            samples = await hosts.working(worker)
            read = samples.total("restored_records_total")
            name = (
                f"Restore of {samples.total('live_tasks'):,.0f} tasks after {lasted:.0f} s of load"
            )
            judge(name, seconds, "under", 10, " s", f"from launch; {read:,.0f} records read")

            with hosts.worker(on, "joining", arguments) as joining:
                await hosts.working(joining, PARTITIONS // 2)
                await drain(on, load, joining)
                samples = await hosts.working(worker, PARTITIONS // 2)
            reread = samples.total("restored_records_total") - read
            judge("State reread in a rebalance, where it stays", reread, "at most", 0, " records")


async def _churn(bench: Bench, on: Rig, load: Load, worker: LocalWorker) -> tuple[list[int], int]:
    """The worker's resident bytes after each round, and the number of events.

    Each round waits until the worker has caught up, since only then may it evict. So a worker that
    is slower than the load makes the load last longer.
    """
    rounds = max(5, bench.scaled(_SECONDS // _ROUND_SECONDS))
    sends = rounds * _SENDS_A_ROUND
    each, pause = -(-bench.scaled(_EVENTS) // sends), _SECONDS * bench.scale / sends
    began, sizes = time.monotonic(), []
    for sent in range(1, sends + 1):
        await on.send(pack(load.take(each), time.time()))
        if not sent % _SENDS_A_ROUND:
            await drain(on, load, worker)
            on.cues.clear()
            sizes.append(hosts.resident_bytes(worker))
            if not len(sizes) % 4:
                bench.say(f"long load: {sent * each:,} events, {sizes[-1] / 1e6:,.0f} MB")
        await asyncio.sleep(began + sent * pause - time.monotonic())
    return sizes, sends * each
