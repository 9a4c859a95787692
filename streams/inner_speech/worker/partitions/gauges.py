"""Sets the gauges, and counts progress, from the partitions as they stand."""

import time
from collections import Counter
from collections.abc import Collection, Iterable

from prometheus_client import Gauge

from inner_speech.protocol import DEFAULT_FLEET, Incident
from inner_speech.worker import metrics
from inner_speech.worker.partitions.partition import Partition

Values = dict[tuple[Gauge, tuple[str, ...]], float]


def _of_a_stage(owned: Collection[Partition], live: Gauge, states: Gauge, behind: Gauge) -> Values:
    running = [partition for partition in owned if partition.running]
    return {
        (live, ()): sum(len(p.processor.tasks.live) for p in running),
        (states, ("running",)): len(running),
        (states, ("restoring",)): len(owned) - len(running),
        **{(behind, (str(p.number),)): max(0, time.time() - p.caught_up_at) for p in owned},
    }


class Gauges:
    def __init__(self) -> None:
        self._values: Values = {}
        self._committed: dict[Partition, int] = {}

    def update_pools(self, partitions: Collection[Partition], ongoing: Iterable[Incident]) -> None:
        values = _of_a_stage(
            partitions, metrics.POOLS, metrics.POOL_PARTITIONS, metrics.POOL_BEHIND
        )
        # Every worker knows the incidents. One shows them, so that a sum over workers is right.
        for incident in ongoing if any(not p.number for p in partitions) else ():
            labels = (metrics.fleet_label(incident.fleet), metrics.kind_label(incident.kind))
            key = (metrics.OPEN_INCIDENTS, labels)
            values[key] = values.get(key, 0) + 1
        self._set(values)

    def update(self, partitions: Collection[Partition]) -> None:
        running = [partition for partition in partitions if partition.running]
        values = _of_a_stage(partitions, metrics.LIVE_TASKS, metrics.PARTITIONS, metrics.BEHIND)
        values[metrics.STATE_BYTES, ()] = sum(p.processor.tasks.size for p in running)
        stuck = sum((p.processor.tasks.stuck_counts for p in running), Counter[str]())
        values |= {(metrics.STUCK, (fleet,)): stuck[fleet] for fleet in {DEFAULT_FLEET, *stuck}}
        for partition in partitions:
            for cursor in partition.inbox.cursors:
                lag = cursor.readable - partition.committed[cursor.where]
                values[metrics.LAG, (cursor.topic, str(partition.number))] = max(0, lag)
        self._set(values)
        self._count_progress(partitions)

    def _count_progress(self, partitions: Collection[Partition]) -> None:
        # A restore finds offsets that others committed, so the first reading is only a baseline.
        before, self._committed = self._committed, {}
        for partition in partitions:
            if partition.running:
                now = self._committed[partition] = sum(partition.committed.values())
                moved = max(0, now - before.get(partition, now))
                metrics.COMMITTED.labels(str(partition.number)).inc(moved)

    def _set(self, values: Values) -> None:
        # A partition that has left reads 0, so that a sum over workers is its owner's value.
        for (gauge, labels), value in (dict.fromkeys(self._values, 0.0) | values).items():
            if self._values.get((gauge, labels)) != value:
                (gauge.labels(*labels) if labels else gauge).set(value)
        self._values = values
