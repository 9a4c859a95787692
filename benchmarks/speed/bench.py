"""What every part of the benchmark shares: its size, its pool of runs, and its results."""

import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from benchmarks import release
from benchmarks.speed import runs
from benchmarks.speed.load import Encoding, Load, Pool
from benchmarks.speed.peers.released_load import ReleasedLoad, ReleasedPool
from benchmarks.speed.report import Report

_T = TypeVar("_T")


@dataclass
class Bench:
    scale: float = 1.0
    seed: int = 0
    peers: tuple[str, ...] = ()
    encodings: tuple[Encoding, ...] = ("avro", "json")
    recorded: Path | None = None
    rounds: int = 3
    report: Report = field(default_factory=Report)
    _began: float = field(default_factory=time.monotonic)

    def scaled(self, full: int) -> int:
        return max(1, round(full * self.scale))

    @property
    def few(self) -> int:
        return self.scaled(10_000)

    @property
    def many(self) -> int:
        return self.scaled(100_000)

    @property
    def most(self) -> int:
        return self.scaled(1_000_000)

    @property
    def _runs(self) -> int:
        return min(1_000, max(40, self.scaled(4_000)))

    def in_turn(self, sides: Sequence[_T]) -> Iterator[_T]:
        """Each side once a round. Every other round is backwards, so a drift favours none."""
        for number in range(self.rounds):
            yield from reversed(sides) if number % 2 else sides

    @cached_property
    def released_pool(self) -> ReleasedPool:
        return ReleasedPool(self._runs, self.seed, release.environment())

    def released_load(self, tasks: int, encoding: Encoding) -> ReleasedLoad:
        return ReleasedLoad(self.released_pool, tasks, encoding, self.seed)

    @cached_property
    def pool(self) -> Pool:
        self.say("generating the fleet")
        return Pool(runs.generate(self._runs, self.seed))

    def load(self, tasks: int, encoding: Encoding | None = None, pool: Pool | None = None) -> Load:
        return Load(pool or self.pool, tasks, encoding or self.encodings[0], self.seed)

    def say(self, news: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self._began), 60)
        print(f"[{minutes:2}:{seconds:02}] {news}", file=sys.stderr, flush=True)
