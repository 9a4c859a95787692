"""One task in the local engine: its workspace, kept level with its files.

Invariants:
- The files are the truth. The workspace is ahead of them only while they cannot be written, and
  the next entry that can be then carries the whole state.
- Only what this process is first to apply is counted in its metrics.
"""

import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import PurePath

from inner_speech import os_errors
from inner_speech.analysis.tallies import SKEW_SECONDS
from inner_speech.client.current import TaskKey
from inner_speech.engine import Decision, Engine
from inner_speech.engine.cues import lifecycle
from inner_speech.gateway import metrics
from inner_speech.gateway.backends.policy_file import LoadedPolicy
from inner_speech.gateway.batches import Input, Ready
from inner_speech.protocol import BaseOutcome, Cue
from inner_speech.record import entries
from inner_speech.record.course import Course
from inner_speech.record.entries import Kept, RecordEntry
from inner_speech.record.journal import Journal
from inner_speech.service.logs import log, log_sparingly
from inner_speech.worker import metrics as engine_metrics
from inner_speech.worker.tally import PendingMetrics


class LiveTask:
    def __init__(self, task: TaskKey, journal: Journal) -> None:
        self.journal = journal
        self.course = Course()
        self._fleet = task[0]
        self._unwritten = False

    def cues(self) -> list[Cue]:
        # Whoever answers or judges a cue has had it.
        return [
            lifecycle.record_of(cue)
            for cue in self.course.workspace.cues
            if cue.status == "proposed" and not (cue.delivered or cue.verdict)
        ]

    def catch_up(self, engine_of: Callable[[str], Engine], engine: Engine) -> None:
        """Applies what the files have gained. Call it under the folder's lock."""
        try:
            news = self.journal.news()
        except OSError as error:
            log_sparingly("cannot read the record", cause=os_errors.explain(error))
            return
        if news.damage:
            path, (line, cause) = news.damage[0]
            metrics.DAMAGED.inc(count := len(news.damage))
            log.warning(
                "skipped damaged entries of the record",
                count=count,
                file=str(path),
                line=line,
                cause=cause,
            )
        if news.afresh:
            self.course, self._unwritten = Course(), False
        for entry in news.entries:
            self._again(engine_of(entry.kept.policy), entry)
        if news.afresh:
            self.course.tick(engine, time.time())

    def tick(self, engine: Engine, now: float, tally: PendingMetrics) -> None:
        for _, decision in self.course.tick(engine, now):
            tally.add_decision(self._fleet, decision)
            if decision.evict:
                tally.add(engine_metrics.EVICTIONS, "idle")

    def take(self, run: Sequence[Ready], policy: LoadedPolicy, tally: PendingMetrics) -> int:
        """Returns the room that it took on the disk. Call it under the lock, once caught up."""
        written = 0
        for record, encoded in run:
            now = round(time.time(), 3)
            self.tick(policy.engine, now, tally)
            kept = Kept(entries.FORMAT, now, self.course.workspace.revision, policy.digest)
            if self._unwritten or self.journal.begins_file(now):
                kept.state = self.course.state()
            if decision := self._apply(policy.engine, record, now):
                kept.cue = decision.cue.cue_id if decision.cue else ""
                self._count(record, decision, now, tally)
            try:
                written += self.journal.append(entries.line_of(encoded, kept), now)
                self._unwritten = False
            except OSError as error:
                self._unwritten = True
                metrics.UNWRITTEN.inc()
                log_sparingly(
                    "cannot write the record; cues go on, but a restart would lose these events",
                    cause=os_errors.explain(error),
                )
        return written

    def _again(self, engine: Engine, entry: RecordEntry) -> None:
        record, kept = entry
        self.course.resume(engine, kept)
        decision = self._apply(engine, record, kept.received)
        if decision and decision.cue and decision.cue.cue_id != kept.cue:
            # Damage or an upgrade has moved it here, so the agent may have had it by another id.
            self.course.workspace.cues[-1].delivered = True

    def _apply(self, engine: Engine, record: Input, received: float) -> Decision | None:
        """None if the engine has a bug, which must not stop the rest of the task."""
        try:
            return self.course.apply(engine, record, received)
        except Exception as error:
            # The exception's own text is left out: it may quote the record, and so a secret.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{frame.name} ({PurePath(frame.filename).name}:{frame.lineno})"
            log_sparingly("a record met a bug", error=type(error).__name__, place=place)
            metrics.REFUSED.labels("engine-error").inc()
            return None

    def _count(
        self, record: Input, decision: Decision, received: float, tally: PendingMetrics
    ) -> None:
        tally.add_decision(self._fleet, decision)
        if decision.cue:
            tally.cued_events_at.append(received)
        for rule, error in decision.failed_rules:
            log_sparingly("a rule raised and was skipped", rule=rule, error=error)
        if decision.ignored:
            return
        if isinstance(record, BaseOutcome):
            tally.add(engine_metrics.OUTCOMES, engine_metrics.fleet_label(self._fleet), record.type)
        else:
            tally.events.append((self._fleet, record.type, decision.silence))
            if record.at and abs(skew := record.at.timestamp() - received) > SKEW_SECONDS:
                tally.add_skew(self._fleet, skew)
