"""Every metric of the worker, declared once. `make docs` writes the reference from it.

No label takes an unbounded value: agents choose only `fleet`, and `fleet_label` bounds that.
"""

from typing import Final, Literal, get_args

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from inner_speech.engine.rules import PRIORITY
from inner_speech.protocol import DEFAULT_FLEET
from inner_speech.protocol.policy import FailureKind
from inner_speech.service.labels import FleetLabels

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY: Final = CollectorRegistry()
_SECONDS = (0.005, 0.01, 0.02, 0.04, 0.075, 0.15, 0.3, 0.6, 1, 2.5, 5, 10, 30, 60, 300)
_Mode = Literal["livesum", "livemin", "livemax"]


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"inner_speech_{name}", meaning, labels, registry=REGISTRY)


def _gauge(name: str, meaning: str, *labels: str, mode: _Mode = "livesum") -> Gauge:
    """`mode` is how the values of several processes become one."""
    return Gauge(f"inner_speech_{name}", meaning, labels, registry=REGISTRY, multiprocess_mode=mode)


def _histogram(name: str, meaning: str) -> Histogram:
    return Histogram(f"inner_speech_{name}", meaning, buckets=_SECONDS, registry=REGISTRY)


EVENTS = _counter("events_total", "Events applied.", "fleet", "type")
SILENCES = _counter("silences_total", "Applied events that got no cue.", "fleet", "reason")
CUES = _counter("cues_total", "Cues sent.", "fleet", "rule", "mode")
WITHHELD = _counter("withheld_total", "Candidates that a gate withheld.", "fleet", "rule", "reason")
DELIVERED = _counter("cues_delivered_total", "Cues put before a model.", "fleet", "rule")
STATUSES = _counter("cue_statuses_total", "Changes of a cue's status.", "fleet", "rule", "status")
VERDICTS = _counter(
    "verdicts_total", "Verdicts, if `source` is `reported`.", "fleet", "rule", "verdict", "source"
)
FINISHED = _counter("tasks_finished_total", "Tasks that finished.", "fleet", "cued")
OUTCOMES = _counter("outcomes_total", "Outcomes applied.", "fleet", "type")
IGNORED = _counter("ignored_total", "Records that were repeats or came late.", "fleet", "reason")
ORPHANS = _counter("orphan_outcomes_total", "Outcomes whose cue never appeared.", "fleet")
DROPPED = _counter("workspace_drops_total", "What a limit left out.", "fleet", "kind")
SKEWED = _counter(
    "clock_skew_events_total",
    "Events whose `at` was over a minute from their arrival, by the most that it was.",
    *("fleet", "direction", "within"),
)
RULE_ERRORS = _counter("rule_errors_total", "Times that a rule raised and was skipped.", "rule")
CUE_LATENCY = _histogram("event_to_cue_seconds", "From an event's Kafka time to its cue's commit.")

UNSENT = _counter("unsent_cues_total", "Cues only recorded.", "fleet", "rule", "reason")
AUDITED = _counter("audited_cues_total", "Unjudged cues kept for audit.", "fleet", "rule")
CUE_RECOVERIES = _counter(
    "cue_recoveries_total", "Cues whose course is known.", "fleet", "rule", "arm", "recovered"
)
TRIALS = _counter(
    "trials_total", "Tasks' ends in a holdout.", "fleet", "rule", "arm", "recovered", "outcome"
)
TRIAL_STEPS = _counter("trial_steps_total", "Their calls after the cue.", "fleet", "rule", "arm")
REQUESTS = _counter("observer_requests_total", "Cues held for the observer.", "fleet", "rule")
OFFERS = _counter("offers_total", "Models' candidates applied.", "fleet", "role", "result")
OBSERVER = _gauge("observer_present", "1 while an observer holds its lease.", mode="livemax")
SIGNALS = _counter("signals_total", "Failures of a kind that an outage causes.", "fleet", "kind")
INCIDENTS = _counter("incidents_total", "Incidents opened and cleared.", "fleet", "kind", "status")
OPEN_INCIDENTS = _gauge("open_incidents", "Incidents that have not cleared.", "fleet", "kind")
PROPOSALS = _counter("proposals_total", "Proposals raised.", "fleet", "rule")
POLICY_VERSION = _gauge("policy_version", "The version in force; 0 if none is.", mode="livemin")
POLICY_INVALID = _gauge("policy_invalid", "1 while the latest version is refused.", mode="livemax")
POOLS = _gauge("pools", "Outages and bodies of evidence in memory.")
POOL_PARTITIONS = _gauge("pool_partitions", "Partitions of the pools assigned here.", "state")
POOL_BEHIND = _gauge("pool_behind_seconds", "Time since the pools last caught up.", "partition")

DEAD_LETTERS = _counter("dead_letters_total", "Records refused.", "topic", "cause")
FORWARDED = _counter("forwarded_total", "Records passed on to their task's partition.", "topic")
RECEIPTS = _counter("receipts_total", "Receipts sent.")
LOST = _counter("lost_offsets_total", "Input offsets that left Kafka unread.", "topic")
RESETS = _counter("input_resets_total", "Times that an input no longer held our offset.", "topic")
EVICTIONS = _counter("evictions_total", "Tasks forgotten.", "reason")

COMMITS = _histogram("commit_seconds", "Time to commit one transaction.")
COMMITTED = _counter("committed_offsets_total", "Input offsets committed as applied.", "partition")
RECOVERIES = _counter("recoveries_total", "Times that a partition gave up its memory to restore.")
RESTORES = _histogram("restore_seconds", "Time to restore one partition.")
RESTORED = _counter("restored_records_total", "State records read by restores.")
STATE_WRITTEN = _counter("state_written_bytes_total", "State committed, before compression.")
LIVE_TASKS = _gauge("live_tasks", "Tasks in memory.")
STUCK = _gauge("stuck_tasks", "Tasks whose trouble is still going on.", "fleet")
STATE_BYTES = _gauge("state_bytes", "The encoded size of the tasks in memory.")
PARTITIONS = _gauge("partitions", "Partitions assigned to this worker.", "state")
LAG = _gauge("lag_records", "Input offsets not yet committed as applied.", "topic", "partition")
BEHIND = _gauge("behind_seconds", "Time since the partition last caught up.", "partition")

# So that a dashboard can tell "none" from "not measured".
for _rule in PRIORITY:
    RULE_ERRORS.labels(_rule.name)
for _reason in ("idle", "limit"):
    EVICTIONS.labels(_reason)

fleet_label: Final = FleetLabels("(other)", DEFAULT_FLEET).of


def kind_label(kind: str) -> str:
    return kind if kind in get_args(FailureKind) else "other"
