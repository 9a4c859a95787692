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

from inner_speech.analysis.lift import lifts, lifts_by
from inner_speech.analysis.proposals import is_evidence
from inner_speech.analysis.recovery import recoveries
from inner_speech.analysis.report.cohorts import cohorts
from inner_speech.analysis.report.shadow import ShadowLedger
from inner_speech.analysis.report.spending import spending_of
from inner_speech.analysis.report.summary import (
    NoisyTask,
    Period,
    ReportScope,
    RuleFigures,
    Summary,
    Verdicts,
)
from inner_speech.analysis.tallies import COHORT, COURSES, Counts, Mark, count_cohort
from inner_speech.engine import Decision, Workspace
from inner_speech.protocol import Cue, Feedback, Incident, Proposal, Trial
from inner_speech.redaction import Redactor, scrub

_RECOVERED: Final = {measure: recovered for recovered, measure in COURSES.items()}
_NOISIEST: Final = 10
_INCIDENTS: Final = 50
_PERIODS: Final = 90
# Each divides the next, so that periods can be merged.
_MINUTES: Final = (1, 5, 15, 60, 180, 360, 1_440, *(10_080 * 4**n for n in range(8)))
_TIMES: Final = range(int(datetime(9999, 1, 1, tzinfo=UTC).timestamp()))


class ReportLedger:
    """Close it after use. Raises `sqlite3.Error` if the temporary folder is full."""

    def __init__(self, scope: ReportScope, redactor: Redactor | None = None) -> None:
        """`redactor` adds the operator's own patterns to the secrets that are always masked."""
        self.scope, self._redactor = scope, redactor
        self.unreadable = 0
        self._counts: Counter[tuple[str, str, str]] = Counter()
        self._courses: Counter[tuple[str, str, str, bool]] = Counter()
        self._cohorts: Counter[tuple[str, str, str]] = Counter()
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
            create table unjoined (fleet, task_id, cue_id, rule,
                                   primary key (fleet, task_id, cue_id));
            """
        )
        self.shadow = ShadowLedger(self._store, scope, self._shown)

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
            elif measure.startswith(COHORT):
                self._cohorts[rule, detail, measure.removeprefix(COHORT)] += count
            else:
                self._counts[measure, rule, detail] += count
                if measure in ("events", "cues") and at is not None and int(at) in _TIMES:
                    self._plot(measure, int(at), count)

    def add_cohort(
        self, fleet: str, workspace: Workspace, since: Mark, decision: Decision, at: float | None
    ) -> None:
        if workspace.spent:
            count_cohort(counts := Counts(), fleet, workspace, since, [decision])
            self.add_counts(counts, at)

    def add_cue(self, cue: Cue, at: float | None) -> None:
        if cue.status != "proposed" or not self.scope.has_fleet(cue.fleet):
            return
        ask, task = self._store.execute, (cue.fleet, cue.task_id)
        ask("replace into unjoined values (?, ?, ?, ?)", (*task, cue.cue_id, cue.rule))
        if self.scope.has_time(at):
            ask("insert into cues values (?, ?, ?, ?)", (*task, cue.rule, cue.cue))

    def add_feedback(self, feedback: Feedback) -> None:
        """After its cue. The engine has counted this verdict, so it is no late one."""
        if is_evidence(feedback):
            self._store.execute(
                "delete from unjoined where fleet = ? and task_id = ? and cue_id = ?",
                (feedback.fleet, feedback.task_id, feedback.cue_id),
            )

    def add_cues(self, decision: Decision, at: float | None) -> None:
        """Those that it sent or withheld, and the outcomes that it found none for."""
        if decision.cue:
            self.add_cue(decision.cue, at)
        for feedback in decision.feedback:
            self.add_feedback(feedback)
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
        """Call it once, when all has been added."""
        adopted = self.shadow.adopted + self._count_late_verdicts()
        events, cues, ask = self._sum("events"), self._sum("cues"), self._store.execute
        # A replay has only the verdicts whose cues its policy happens to make again: no sample.
        rated = source != "replay"
        names = sorted({rule for _, rule, _ in self._counts if rule})
        rules = (self._rule(name, rated) for name in names)
        latest = "select record from incidents where wanted order by raised desc limit ?"
        spent = Counter[str]()
        for (*_, measure), count in self._cohorts.items():
            spent[measure] += count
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
            orphans=max(0, self._sum("orphans") - adopted),
            rules=sorted(rules, key=lambda figures: -figures.cues),
            tokens=spent["tokens"],
            seconds=spent["milliseconds"] / 1000,
            models=cohorts(self._cohorts, 0, rated, self._shown),
            releases=cohorts(self._cohorts, 1, rated, self._shown),
            shadow=self.shadow.summary(rated),
            period_seconds=self._width,
            timeline=list(self._periods()),
            lift=lifts(self._trials()),
            lift_by_cohort=[
                *lifts_by("model", self._trials(), self._shown),
                *lifts_by("release", self._trials(), self._shown),
            ],
            pending_proposals=[
                each.model_dump(mode="json", exclude_none=True) for each in self._proposals
            ],
            incident_count=ask("select count(*) from incidents where wanted").fetchone()[0],
            incidents=[
                Incident.model_validate_json(record).model_dump(mode="json", exclude_none=True)
                for (record,) in ask(latest, (_INCIDENTS,))
            ],
            noisiest_tasks=self._noisiest(),
            spending=spending_of(self._counts),
        )

    def _shown(self, text: str) -> str:
        return scrub(self._redactor.mask(text) if self._redactor else text)

    def _trials(self) -> Iterator[Trial]:
        for (record,) in self._store.execute("select record from trials where wanted"):
            yield Trial.model_validate_json(record)

    def _count_late_verdicts(self) -> int:
        """Those that came after the engine had forgotten their task, as a person's often do.

        Returns how many of them the engine has counted as orphans.
        """
        ask, key = self._store.execute, "using (fleet, task_id, cue_id)"
        late = f"unjoined join verdicts {key} where timely and verdict != 'unknown'"
        for rule, verdict, count in ask(
            f"select rule, verdict, count(*) from {late} group by 1, 2"
        ):
            self._counts["reported", rule, verdict] += count
        adopted = ask(f"select count(*) from orphans join unjoined {key} where is_verdict")
        return int(adopted.fetchone()[0])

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
        return Verdicts.of({kind: self._sum("reported", rule, kind) for kind in kinds}, rated)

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
                latest = cue
            ranked = [rule for rule, _ in rules.most_common()]
            found.append(NoisyTask(fleet, task_id, count, ranked, self._shown(latest)))
        return found
