"""What a transaction will add to the metrics, once it has committed and not before."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Final

import prometheus_client

from inner_speech.analysis import tallies
from inner_speech.engine import Decision, Workspace
from inner_speech.protocol import Silence
from inner_speech.worker import metrics

_RECOVERED: Final = {True: "yes", False: "no", None: "not-applicable"}


class PendingMetrics:
    def __init__(self) -> None:
        self.events: list[tuple[str, str, Silence | None]] = []
        """The fleet, type and silence of each applied event that is not among `quiet`."""
        self.quiet: defaultdict[str, list[str]] = defaultdict(list)
        """By fleet, the type of each event that triggered nothing. It costs only the append."""
        self.cued_events_at: list[float] = []
        self._decided = tallies.Counts()
        self._counts: Counter[tuple[prometheus_client.Counter, tuple[str, ...]]] = Counter()
        self._lines: list[Callable[[], object]] = []

    def then(self, say: Callable[..., object], line: str, **details: object) -> None:
        """Logs a line once the transaction has committed."""
        self._lines.append(partial(say, line, **details))

    def add(self, metric: prometheus_client.Counter, *labels: str, amount: int = 1) -> None:
        self._counts[metric, labels] += amount

    def add_skew(self, fleet: str, seconds: float) -> None:
        """Counts an event whose `at` was that far ahead of its arrival."""
        direction, within = tallies.skew_of(seconds)
        self._decided[fleet, "skew", "", f"{direction} {within}"] += 1
        self.add(metrics.SKEWED, metrics.fleet_label(fleet), direction, within)

    def add_left_out(self, fleet: str, kind: str) -> None:
        """For `doctor`."""
        self._decided[fleet, "left-out", "", kind] += 1

    def add_cohort(
        self, fleet: str, workspace: Workspace, since: tallies.Mark, decisions: list[Decision]
    ) -> None:
        """For the report alone: no metric has a model or a release as a label."""
        tallies.count_cohort(self._decided, fleet, workspace, since, decisions)

    def add_decision(self, fleet: str, decision: Decision) -> None:
        """Counts everything in the decision but the event and its silence."""
        tallies.count_decision(self._decided, fleet, decision)
        for kind in decision.dropped:
            self.add_left_out(fleet, kind)
            self.add(metrics.DROPPED, metrics.fleet_label(fleet), kind)
        fleet = metrics.fleet_label(fleet)
        if cue := decision.cue:
            self.add(metrics.CUES, fleet, cue.rule, cue.mode)
        for cue in decision.changes:
            self.add(metrics.STATUSES, fleet, cue.rule, cue.status)
        for cue in decision.delivered:
            self.add(metrics.DELIVERED, fleet, cue.rule)
        for joined in decision.feedback:
            if (source := joined.verdict_source) == "audit":
                self.add(metrics.AUDITED, fleet, joined.rule)
            else:
                self.add(metrics.VERDICTS, fleet, joined.rule, joined.verdict, source)
        for cue in decision.withheld:
            self.add(metrics.UNSENT, fleet, cue.rule, str(cue.withheld))
        for each in decision.recoveries:
            self.add(metrics.CUE_RECOVERIES, fleet, each.rule, each.arm, _RECOVERED[each.recovered])
        for trial in decision.trials:
            # A counter cannot take the earlier one back, and a task must weigh as one.
            if trial in decision.retrials:
                continue
            arm = (fleet, trial.rule, trial.arm)
            self.add(metrics.TRIALS, *arm, _RECOVERED[trial.recovered], trial.outcome)
            self.add(metrics.TRIAL_STEPS, *arm, amount=trial.steps)
        if decision.request:
            self.add(metrics.REQUESTS, fleet, decision.request.rule)
        if decision.signal:
            self.add(metrics.SIGNALS, fleet, metrics.kind_label(decision.signal.kind))
        for finding in decision.findings:
            if finding.withheld:
                self.add(metrics.WITHHELD, fleet, finding.rule, finding.withheld)
        for rule, _ in decision.failed_rules:
            self.add(metrics.RULE_ERRORS, rule)
        if decision.ignored:
            self.add(metrics.IGNORED, fleet, decision.ignored)
        if decision.finished:
            self.add(metrics.FINISHED, fleet, decision.finished)
        if decision.orphans:
            self.add(metrics.ORPHANS, fleet, amount=decision.orphans)

    def close(self) -> tallies.Counts:
        """Counts the events, at the snapshot. Returns what the tallies topic is to have."""
        events = Counter(self.events)
        for fleet, kinds in self.quiet.items():
            events.update({(fleet, k, Silence.NO_TRIGGER): n for k, n in Counter(kinds).items()})
        for (fleet, kind, silence), count in events.items():
            tallies.count_events(self._decided, fleet, silence, count)
            fleet = metrics.fleet_label(fleet)
            self.add(metrics.EVENTS, fleet, kind, amount=count)
            if silence:
                self.add(metrics.SILENCES, fleet, silence, amount=count)
        self.events.clear()
        self.quiet.clear()
        return self._decided

    def publish(self, now: float) -> None:
        self.close()
        for (metric, labels), count in self._counts.items():
            (metric.labels(*labels) if labels else metric).inc(count)
        for received in self.cued_events_at:
            metrics.CUE_LATENCY.observe(max(0, now - received))
        for say in self._lines:
            say()
