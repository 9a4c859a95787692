"""A report of the record. Its agents heard their cues, so deliveries and verdicts count."""

import time
from collections.abc import Iterable

from inner_speech.analysis import tallies
from inner_speech.analysis.report.ledger import ReportLedger
from inner_speech.engine import Decision
from inner_speech.protocol import BaseOutcome, Event, Outcome
from inner_speech.record.reading import RecordReading, RecordReplay, Task


def gather(
    records: Iterable[Event | Outcome], reading: RecordReading, ledger: ReportLedger
) -> None:
    """`records` are those of `reading`, without its problems."""

    def enter(task: Task, at: float, decision: Decision, is_event: bool = False) -> None:
        counts = tallies.Counts()
        if is_event and not decision.ignored:
            tallies.count_events(counts, task[0], decision.silence)
        tallies.count_decision(counts, task[0], decision)
        ledger.add_counts(counts, at)
        ledger.add_cues(decision, at)
        for trial in decision.trials:
            ledger.add_trial(trial, at)

    replay = RecordReplay(reading)
    replay.on_time = enter
    for record in records:
        if ledger.scope.has_fleet(record.task[0]):
            task, at = record.task, reading.kept(record).received
            if isinstance(record, BaseOutcome):
                ledger.shadow.add_outcome(record, at)
            decision = replay.apply(record)
            enter(task, at, decision, not isinstance(record, BaseOutcome))
            ledger.add_cohort(task[0], replay.workspaces[task], replay.mark, decision, at)
    replay.tick(time.time())
