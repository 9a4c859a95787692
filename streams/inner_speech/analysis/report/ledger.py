"""Gathers the records in scope into a summary.

Memory does not grow with the tasks: what must be kept for each cue or trial goes to a temporary
SQLite file, which has no name and is gone when it is closed.
"""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Final, Literal

from inner_speech.analysis.lift import lifts
from inner_speech.analysis.recovery import recoveries
from inner_speech.analysis.report.shadow import ShadowLedger
from inner_speech.analysis.report.summary import (
    NoisyTask,
    Period,
    RuleFigures,
    Scope,
    Summary,
    Verdicts,
)
from inner_speech.analysis.tallies import COURSES
from inner_speech.engine import Decision
from inner_speech.protocol import Cue, Incident, Proposal, Trial
from inner_speech.redaction import scrub

_RECOVERED: Final = {measure: recovered for recovered, measure in COURSES.items()}
_NOISIEST: Final = 10
_INCIDENTS: Final = 50
_PERIODS: Final = 90
# Each divides the next, so that periods can be merged.
_MINUTES: Final = (1, 5, 15, 60, 180, 360, 1_440, *(10_080 * 4**n for n in range(8)))
_TIMES: Final = range(int(datetime(9999, 1, 1, tzinfo=UTC).timestamp()))


class Ledger:
    """Close it after use. Raises `sqlite3.Error` if the temporary folder is full."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.unreadable = 0
        self._counts: Counter[tuple[str, str, str]] = Counter()
        self._courses: Counter[tuple[str, str, str, bool]] = Counter()
        self._timeline: Counter[tuple[int, str]] = Counter()
        self._widths = iter(_MINUTES)
        self._width = 60 * next(self._widths)
        self._span = (math.inf, -math.inf)
        self._proposals: list[Proposal] = []
        self._store = sqlite3.connect("")
        self._store.executescript(
            """
            create table trials (cue_id text primary key, wanted int, record text);
            create table incidents (id text primary key, wanted int, raised real, record text);
            create table cues (fleet text, task_id text, rule text, cue text);
            """
        )
        self.shadow = ShadowLedger(self._store, scope)

    def close(self) -> None:
        self._store.close()

    def add_counts(self, counts: Mapping[tuple[str, str, str, str], int], at: float | None) -> None:
        if not self.scope.has_time(at):
            return
        for (fleet, measure, rule, detail), count in counts.items():
            if not self.scope.has_fleet(fleet):
                continue
            if measure in _RECOVERED:
                self._courses[fleet, rule, detail, _RECOVERED[measure]] += count
            else:
                self._counts[measure, rule, detail] += count
                if measure in ("events", "cues") and at is not None and int(at) in _TIMES:
                    self._plot(measure, int(at), count)

    def add_cue(self, cue: Cue, at: float | None) -> None:
        if cue.status == "proposed" and self.scope.has_fleet(cue.fleet) and self.scope.has_time(at):
            row = (cue.fleet, cue.task_id, cue.rule, cue.cue)
            self._store.execute("insert into cues values (?, ?, ?, ?)", row)

    def add_cues(self, decision: Decision, at: float | None) -> None:
        """Those that it sent or withheld, and the outcomes that it found none for."""
        if decision.cue:
            self.add_cue(decision.cue, at)
        for cue in decision.withheld:
            self.shadow.add_cue(cue, at)
        for outcome in decision.orphaned:
            self.shadow.add_orphan(outcome, at)

    def add_trial(self, trial: Trial, at: float | None) -> None:
        """It replaces an earlier one for the same cue, even if only that one was in the period."""
        if self.scope.has_fleet(trial.fleet):
            row = (trial.cue_id, self.scope.has_time(at), trial.model_dump_json())
            self._store.execute("replace into trials values (?, ?, ?)", row)

    def add_incident(self, incident: Incident) -> None:
        if self.scope.has_fleet(incident.fleet):
            end = incident.cleared_at.timestamp() if incident.cleared_at else math.inf
            wanted = self.scope.overlaps(incident.first_seen_at.timestamp(), end)
            raised, record = incident.raised_at.timestamp(), incident.model_dump_json()
            row = (incident.incident_id, wanted, raised, record)
            self._store.execute("replace into incidents values (?, ?, ?, ?)", row)

    def add_proposal(self, proposal: Proposal) -> None:
        """One that waits for review matters now, whenever it was raised."""
        if proposal.status == "pending-review" and self.scope.has_fleet(proposal.fleet):
            self._proposals.append(proposal)

    def summary(self, source: Literal["kafka", "local", "replay"], origin: str) -> Summary:
        events, cues, ask = self._sum("events"), self._sum("cues"), self._store.execute
        # A replay has only the verdicts whose cues its policy happens to make again: no sample.
        rated = source != "replay"
        names = sorted({rule for _, rule, _ in self._counts if rule})
        rules = (self._rule(name, rated) for name in names)
        latest = "select record from incidents where wanted order by raised desc limit ?"
        trials = ask("select record from trials where wanted")
        return Summary(
            source=source,
            origin=origin,
            made_at=datetime.now(UTC).replace(microsecond=0),
            scope=self.scope,
            unreadable_records=self.unreadable,
            events=events,
            cues=cues,
            silence_rate=1 - cues / events if events else None,
            silences={
                reason: count
                for (measure, _, reason), count in self._counts.most_common()
                if measure == "events" and reason
            },
            finished_tasks=self._sum("finished"),
            never_cued_tasks=self._sum("finished", detail="never-cued"),
            delivered=self._sum("delivered"),
            reported=self._verdicts(None, rated),
            recovery=recoveries(self._courses),
            orphans=max(0, self._sum("orphans") - self.shadow.adopted),
            rules=sorted(rules, key=lambda figures: -figures.cues),
            shadow=self.shadow.summary(rated),
            period_seconds=self._width,
            timeline=list(self._periods()),
            lift=lifts(Trial.model_validate_json(record) for (record,) in trials),
            pending_proposals=[
                each.model_dump(mode="json", exclude_none=True) for each in self._proposals
            ],
            incident_count=ask("select count(*) from incidents where wanted").fetchone()[0],
            incidents=[
                Incident.model_validate_json(record).model_dump(mode="json", exclude_none=True)
                for (record,) in ask(latest, (_INCIDENTS,))
            ],
            noisiest_tasks=self._noisiest(),
        )

    def _plot(self, measure: str, at: int, count: int) -> None:
        first, last = self._span = min(self._span[0], at), max(self._span[1], at)
        while last - first >= _PERIODS * self._width:
            self._width, fine, self._timeline = 60 * next(self._widths), self._timeline, Counter()
            for (start, name), earlier in fine.items():
                self._timeline[start - start % self._width, name] += earlier
        self._timeline[at - at % self._width, measure] += count

    def _periods(self) -> Iterator[Period]:
        for start in sorted({start for start, _ in self._timeline}):
            counts = self._timeline[start, "events"], self._timeline[start, "cues"]
            yield Period(datetime.fromtimestamp(start, UTC), *counts)

    def _sum(self, measure: str, rule: str | None = None, detail: str | None = None) -> int:
        return sum(
            count
            for key, count in self._counts.items()
            if key[0] == measure and rule in (None, key[1]) and detail in (None, key[2])
        )

    def _verdicts(self, rule: str | None, rated: bool) -> Verdicts:
        kinds = ("helpful", "neutral", "misleading", "unknown")
        verdicts = Verdicts(*(self._sum("reported", rule, kind) for kind in kinds))
        if rated and verdicts.judged:
            verdicts.helpfulness = verdicts.helpful / verdicts.judged
        return verdicts

    def _rule(self, rule: str, rated: bool) -> RuleFigures:
        return RuleFigures(
            rule=rule,
            cues=self._sum("cues", rule),
            delivered=self._sum("delivered", rule),
            held_out=self._sum("withheld", rule, "holdout"),
            shadowed=self._sum("withheld", rule, "shadow"),
            reported=self._verdicts(rule, rated),
        )

    def _noisiest(self) -> list[NoisyTask]:
        top = self._store.execute(
            "select fleet, task_id, count(*) as cues from cues group by fleet, task_id "
            "order by cues desc, fleet, task_id limit ?",
            (_NOISIEST,),
        )
        found = []
        for fleet, task_id, count in top.fetchall():
            rules: Counter[str] = Counter()
            of_task = "select rule, cue from cues where fleet = ? and task_id = ? order by rowid"
            for rule, cue in self._store.execute(of_task, (fleet, task_id)):
                rules[rule] += 1
                latest = scrub(cue)
            found.append(
                NoisyTask(fleet, task_id, count, [r for r, _ in rules.most_common()], latest)
            )
        return found
