"""Serves metrics so that Prometheus sees every counter start from 0.

`rate` and `increase` take a series' first sample as their baseline, so they miss whatever was
counted before it: a rule's only cue, the first dead letter, all of a new worker's restores.
Declaring every series in advance would take a fleet's name before it is known, and would still
miss what a process counts before its first scrape. So a new series reads 0 for one scrape.

Invariants:
- Only a series that is known to be new reads 0: it was born since this scraper's last visit, or
  since the process started, and that was recently. Otherwise old counts would pass for new ones.
- A series reads 0 in this way at most once for each scraper, and is never held back again.
- Gauges, and readers other than a scraper, always get the present value.
"""

import copy
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Final

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

SCRAPER_HEADER: Final = "X-Prometheus-Scrape-Timeout-Seconds"
"""Prometheus sends it with every scrape."""
SCRAPERS: Final = 16
RECENT_SECONDS: Final = 300


@dataclass
class _Scraper:
    came_at: float
    seen: set[tuple[str, frozenset[tuple[str, str]]]] = field(default_factory=set)

    def show(self, sample: Sample, recent: bool) -> Sample:
        series = sample.name, frozenset(sample.labels.items())
        if series in self.seen or sample.name.endswith("_created"):
            return sample
        self.seen.add(series)
        return sample._replace(value=0.0) if recent else sample


@dataclass(frozen=True)
class _View:
    show: Callable[[Iterable[Metric]], list[Metric]]
    registry: CollectorRegistry

    def collect(self) -> Iterator[Metric]:
        return iter(self.show(self.registry.collect()))

    def restricted_registry(self, names: Iterable[str]) -> Collector:
        """For a request with `name[]`, which gets the present values."""
        return self.registry.restricted_registry(names)


class Exposition:
    """Make one as the process starts."""

    def __init__(
        self, registry: CollectorRegistry, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._registry = registry
        self._clock = clock
        self._began = clock()
        self._scrapers: dict[str, _Scraper] = {}
        self._lock = threading.Lock()

    def seen_by(self, scraper: str | None) -> Collector:
        """The metrics for the scraper at that address, or with None for any other reader."""
        if scraper is None:
            return self._registry
        return _View(partial(self._show, scraper), self._registry)

    def _show(self, address: str, families: Iterable[Metric]) -> list[Metric]:
        with self._lock:
            now, shown = self._clock(), [copy.copy(family) for family in families]
            since = now - RECENT_SECONDS
            self._scrapers = {at: one for at, one in self._scrapers.items() if one.came_at > since}
            if address not in self._scrapers and len(self._scrapers) >= SCRAPERS:
                return shown
            scraper = self._scrapers.setdefault(address, _Scraper(self._began))
            recent, scraper.came_at = scraper.came_at > since, now
            for family in shown:
                if family.type in ("counter", "histogram"):
                    family.samples = [scraper.show(sample, recent) for sample in family.samples]
            return shown
