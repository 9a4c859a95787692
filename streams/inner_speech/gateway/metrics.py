"""The gateway's metrics. No label holds anything that a caller chose, so they need no token."""

import collections
from collections.abc import Iterable
from typing import Final

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from inner_speech.service.exposition import Exposition

REGISTRY: Final = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
EXPOSITION: Final = Exposition(REGISTRY)

_PREFIX: Final = "inner_speech_gateway_"


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(_PREFIX + name, meaning, labels, registry=REGISTRY)


def _gauge(name: str, meaning: str) -> Gauge:
    return Gauge(_PREFIX + name, meaning, registry=REGISTRY)


REQUESTS: Final = _counter("requests", "Requests answered.", "route", "status")
RECORDS: Final = _counter("records", "Records acknowledged.", "type")
REFUSED: Final = _counter("refused_records", "Bad records, by what was wrong.", "cause")
DELIVERED: Final = _counter("cues_delivered", "Cues handed out and counted as delivered.")
FORGOTTEN_CUES: Final = _counter("cues_forgotten", "Open cues that were let go to make room.")
FORGOTTEN_SESSIONS: Final = _counter(
    "hook_sessions_forgotten", "Sessions whose hooks' notes were dropped to make room."
)
FAILED_OPEN: Final = _counter(
    "hooks_failed_open", "Hooks answered with nothing, by the status that they hid.", "status"
)
HOOKS: Final = _counter("hooks", "Hooks read. Those we do not use are `unknown`.", "agent", "hook")
UNKNOWN_FIELDS: Final = _counter("hook_unknown_fields", "Fields of hooks that we ignored.", "agent")
WAITERS: Final = _gauge("waiters", "Open long polls and streams.")
PENDING: Final = _gauge("pending_bytes", "Of bodies not yet acknowledged.")
CONNECTED: Final = _gauge("connected", "1 while Kafka can be reached, or none is needed.")
RECORD_BYTES: Final = _gauge("record_bytes", "The local record's size, at its last pruning.")
DAMAGED: Final = _counter("damaged_entries", "Entries of the local record that were skipped.")
UNWRITTEN: Final = _counter("unwritten_records", "Applied, but missing from the local record.")
ACKS: Final = Histogram(
    _PREFIX + "ack_seconds",
    "For Kafka, or the local engine, to take a request's records.",
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10),
    registry=REGISTRY,
)


def count_records(types: Iterable[str]) -> None:
    for kind, count in collections.Counter(types).items():
        RECORDS.labels(kind).inc(count)
