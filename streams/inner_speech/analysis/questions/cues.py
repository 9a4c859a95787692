"""What was really said, or withheld, each cue with what became of it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from msgspec import Struct

from inner_speech.analysis.questions.rerun import rerun
from inner_speech.analysis.questions.scratch import scratch
from inner_speech.analysis.questions.source import Filter, Pipeline, Source, Task
from inner_speech.engine import Decision
from inner_speech.protocol import BaseOutcome, Cue, CueDelivered, CueOutcome, Outcome

_TABLES: Final = """
    create table cues (fleet, task_id, cue_id, revision, rule, withheld, at, status, record,
                       primary key (fleet, task_id, cue_id));
    create table deliveries (fleet, task_id, cue_id, primary key (fleet, task_id, cue_id));
    create table verdicts (fleet, task_id, cue_id, verdict, record,
                           primary key (fleet, task_id, cue_id));
    create table delegated (fleet, task_id, cue_id, revision, primary key (fleet, task_id, cue_id));
    create view told as
        select cues.*, cues.rowid as place, deliveries.cue_id is not null as delivered, verdict,
               verdicts.record as outcome
        from cues left join deliveries using (fleet, task_id, cue_id)
                  left join verdicts using (fleet, task_id, cue_id);
"""
WANTED: Final = """fleet = ifnull(:fleet, fleet) and rule = ifnull(:rule, rule)
    and (:since is null or at >= :since) and (:until is null or at < :until)"""
"""The condition on `told` that the parameters of `wanted` fill in."""


class Told(Struct):
    cue: Cue
    """With its latest status. It was sent, unless `cue.withheld` says why not."""
    delivered: bool
    verdict: str | None
    """An agent's or a person's."""
    outcome: CueOutcome | None
    """The record that gave the verdict."""


def wanted(only: Filter) -> dict[str, object]:
    since, until = (time and time.timestamp() for time in (only.since, only.until))
    return {"fleet": only.fleet, "rule": only.rule, "since": since, "until": until}


class CueBook:
    """Verdicts are joined here by id, so those on withheld cues and on forgotten tasks count."""

    def __init__(self, source: Source, store: sqlite3.Connection) -> None:
        self._source, self.store, self.ask = source, store, store.execute

    def fill(self, task_id: str | None = None) -> None:
        source = self._source
        if isinstance(source, Pipeline):
            for cue in source.cues(task_id):
                self.add_cue(cue)
            for outcome in source.outcomes(task_id):
                self.add_outcome(outcome)
            return
        with rerun(source) as again:
            again.on_time = self.add
            for block in source.arrivals(task_id):
                for step in again.apply([a for a in block if task_id in (None, a.task[1])]):
                    self.add(step.decision, None if step.facts else step.arrival.record)

    def add(self, decision: Decision, record: object = None) -> None:
        if decision.cue:
            self.add_cue(decision.cue)
        for cue in decision.withheld + decision.changes:
            self.add_cue(cue)
        if record is not None and isinstance(record, BaseOutcome):
            self.add_outcome(record)

    def add_cue(self, cue: Cue) -> None:
        at = cue.created_at and cue.created_at.timestamp()
        key = cue.fleet, cue.task_id, cue.cue_id
        self.ask(
            "insert into cues values (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " on conflict (fleet, task_id, cue_id) do update set (withheld, status, record) ="
            " (excluded.withheld, excluded.status, excluded.record)"
            " where excluded.withheld is null",
            (
                *(*key, cue.workspace_revision, cue.rule, cue.withheld, at, cue.status),
                cue.model_dump_json(exclude_defaults=True),
            ),
        )

    def add_outcome(self, outcome: BaseOutcome | Outcome) -> None:
        """As in the engine, a cue's first verdict counts, unless it was `unknown`."""
        key = (*outcome.task, outcome.cue_id)
        if isinstance(outcome, CueDelivered):
            self.ask("insert or ignore into deliveries values (?, ?, ?)", key)
        elif isinstance(outcome, CueOutcome):
            self.ask(
                "insert into verdicts values (?, ?, ?, ?, ?) on conflict (fleet, task_id, cue_id) "
                "do update set (verdict, record) = (excluded.verdict, excluded.record) "
                "where verdict = 'unknown'",
                (*key, outcome.verdict, outcome.model_dump_json()),
            )

    def spoke(self, task: Task, revision: int) -> bool:
        there = "where fleet = ?1 and task_id = ?2 and revision = ?3"
        either = f"select 1 from cues {there} union all select 1 from delegated {there}"
        return self.ask(either, (*task, revision)).fetchone() is not None

    def told(self, only: Filter, also: str = "1", **values: object) -> Iterator[Told]:
        """Oldest first. `also` is a further condition on `told`, and `values` its parameters."""
        asked = f"select record, delivered, outcome from told where {WANTED} and {also}"
        for row in self.ask(f"{asked} order by at, place", wanted(only) | values):
            yield self.read(*row)

    def read(self, record: str, delivered: int, outcome: str | None) -> Told:
        cue = masked(self._source, Cue.model_validate_json(record))
        if outcome is None:
            return Told(cue, bool(delivered), None, None)
        given = self._source.redactor.apply(CueOutcome.model_validate_json(outcome))
        return Told(cue, bool(delivered), given.verdict, given)


def masked(source: Source, cue: Cue) -> Cue:
    """The engine masks secrets in a cue, but not what only this operator's settings name."""
    found: Cue = source.redactor.mask(cue)
    return found


@contextmanager
def cue_book(source: Source) -> Iterator[CueBook]:
    """An empty one."""
    with scratch(_TABLES) as store:
        yield CueBook(source, store)


def cues(source: Source, only: Filter, task_id: str | None = None) -> Iterator[Told]:
    """Oldest first."""
    with cue_book(source) as book:
        book.fill(task_id)
        yield from book.told(only)
