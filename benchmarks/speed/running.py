"""A host that is started once, and is then given one backlog after another.

A load is taken in slices, each with a Kafka time of its own. So hosts that take different numbers
of slices at a time still get the same events at the same times, and must give the same cues.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from statistics import median
from typing import Final

from benchmarks.release import RELEASE
from benchmarks.speed import hosts
from benchmarks.speed.bench import Bench
from benchmarks.speed.load import Encoding, Load, Pool, Record
from benchmarks.speed.replay import microseconds
from benchmarks.speed.rig import Rig, pack, rig
from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.processes import Child

SLICE: Final = 12_000
SLICES: Final = 5
"""Of a backlog."""
_IDLE_SHARE: Final = 0.15


@dataclass(frozen=True)
class Run:
    events_a_second: float
    cpu: float
    """Seconds an event."""
    input_bytes: float
    written_bytes: float


def cpu_of(runs: Sequence[Run]) -> str:
    return microseconds(run.cpu for run in runs)


def speed_of(runs: Sequence[Run]) -> str:
    return f"{median(run.events_a_second for run in runs):,.0f} at {cpu_of(runs)} µs of CPU"


@dataclass
class Running:
    name: str
    bench: Bench
    on: Rig
    process: Child
    loads: dict[Encoding, Load]
    """The same events in each."""
    epoch: int
    """The Kafka time of the first slice, in milliseconds. Each next one has one more."""
    slices: int = 0
    start_seconds: float = 0
    """From its launch until it had committed a cue on every partition."""

    @property
    def load(self) -> Load:
        return next(iter(self.loads.values()))

    async def work_off(self, slices: int = SLICES, encoding: Encoding | None = None) -> Run:
        encoding, size = encoding or next(iter(self.loads)), self.bench.scaled(SLICE)
        taken = [self._slice(size, encoding) for _ in range(slices)]
        run = await self.time([records for records, _ in taken], taken[-1][1])
        self.bench.say(
            f"{self.name}, {len(self.load.workspaces):,} tasks, {encoding}: "
            f"{run.events_a_second:,.0f} events a second, {run.cpu * 1e6:.0f} µs of CPU each"
        )
        return run

    async def warm_up(self) -> None:
        size = max(
            min(self.bench.scaled(SLICE), 2 * len(self.load.workspaces)), len(self.load.opening)
        )
        records, probes = self._slice(size, next(iter(self.loads)))
        await self.time([records], probes)

    def _slice(self, size: int, encoding: Encoding) -> tuple[list[Record], list[Record]]:
        return {each: (load.take(size), load.probes()) for each, load in self.loads.items()}[
            encoding
        ]

    async def time(self, slices: list[list[Record]], probes: list[Record]) -> Run:
        """The clock runs from the first send until every partition's last cue can be read."""
        on, slices = self.on, [*slices[:-1], slices[-1] + probes]
        packed = [pack(each, (self.epoch + n) / 1000) for n, each in enumerate(slices, self.slices)]
        self.slices += len(slices)
        stored, cpu, began = on.bytes_stored(), hosts.cpu_seconds(self.process), time.time()
        for batches in packed:
            await on.send(batches)
        seconds = await on.answered(probes, self.process) - began
        cpu, events = hosts.cpu_seconds(self.process) - cpu, sum(map(len, slices))
        sizes = [(now - was) / events for now, was in zip(on.bytes_stored(), stored, strict=True)]
        await self._rest()
        return Run(events / seconds, cpu / events, *sizes)

    async def _rest(self) -> None:
        """Timers that waited for the backlog's end must not fall into the next measurement."""
        for _ in range(300 if self.name in (hosts.OURS, RELEASE) else 0):
            cpu = hosts.cpu_seconds(self.process)
            await asyncio.sleep(0.2)
            if hosts.cpu_seconds(self.process) - cpu < 0.2 * _IDLE_SHARE:
                return

    def cues(self, slices: int) -> dict[int, list[str]]:
        """The sorted ids of the first slices' cues, where only the first has the same probes."""
        found = defaultdict(list)
        for _, cue in sorted(self.on.cues, key=lambda each: each[1].cue_id):
            number = round(cue.created_at.timestamp() * 1000) - self.epoch
            if number < slices and (not number or cue.task_id.startswith("task-")):
                found[number].append(cue.cue_id)
        return found


@asynccontextmanager
async def running(
    bench: Bench,
    broker: LocalBroker,
    name: str,
    tasks: int,
    *,
    encodings: Sequence[Encoding] = (),
    pool: Pool | None = None,
    epoch: int | None = None,
) -> AsyncIterator[Running]:
    """It has its tasks' workspaces, and has been warmed up."""
    loads = {
        each: bench.released_load(tasks, each) if name == RELEASE else bench.load(tasks, each, pool)
        for each in encodings or bench.encodings[:1]
    }
    async with rig(broker) as on:
        process = await hosts.HOSTS[name](on, next(iter(loads.values())))
        launched = time.time()
        try:
            host = Running(name, bench, on, process, loads, epoch or new_epoch())
            probes, *_ = [load.probes() for load in loads.values()]
            await on.send(pack(probes, host.epoch / 1000))
            host.start_seconds = await on.answered(probes, process) - launched
            await host.warm_up()
            yield host
        finally:
            process.kill()


def new_epoch() -> int:
    return int(time.time() - 1) * 1000
