"""The retained traffic under a candidate policy, beside what was really said. It writes nothing.

Cues are compared by id, which is made of the rule and the event. So a cue whose words alone would
change is the same, and one that would come an event later is one gone and one new.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from typing import Final, Literal

from msgspec import Struct

from inner_speech.analysis.plain_text import counted
from inner_speech.analysis.questions.cues import WANTED, CueBook, cue_book, wanted
from inner_speech.analysis.questions.rerun import rerun
from inner_speech.analysis.questions.source import Filter, Pipeline, Source
from inner_speech.engine import Engine
from inner_speech.engine.cues.budget import MONOLOGUE
from inner_speech.protocol import Cue

Kind = Literal["same", "gone", "new"]

_TABLES: Final = """
    create table again (fleet, task_id, cue_id, rule, at, pending, record,
                        primary key (fleet, task_id, cue_id));
    create table tasks (fleet, task_id, first, doubtful, primary key (fleet, task_id));
"""
_KEY: Final = "(fleet, task_id, cue_id)"
_SENT: Final = "(select fleet, task_id, cue_id from cues where withheld is null)"
# A cue that has its id again proves that the task's events were counted from the start.
_WHOLE: Final = f"""
    update tasks set doubtful = 0 where doubtful and (fleet, task_id) in
        (select fleet, task_id from again join cues using {_KEY})
"""
_CHANGES: Final = f"""
    select * from (
        select iif({_KEY} in (select fleet, task_id, cue_id from again), 'same', 'gone') as change,
               fleet, task_id, rule, at, record, delivered, verdict
        from told where withheld is null
        union all
        select 'new', fleet, task_id, rule, at, record, 0, null from again
        where not pending and {_KEY} not in {_SENT}
          and {_KEY} not in (select fleet, task_id, cue_id from delegated)
    ) join tasks using (fleet, task_id)
    where {WANTED} and rule != '{MONOLOGUE}' and not doubtful
      and (change != 'gone' or ifnull(at >= first, 1))
    order by at, fleet, task_id
"""


class ChangedCue(Struct, kw_only=True):
    cue_id: str
    change: Kind
    task_id: str
    fleet: str
    agent_id: str | None
    rule: str
    workspace_revision: int
    created_at: datetime | None
    cue: str
    delivered: bool
    verdict: str | None


class Totals:
    """Of changes, by rule."""

    def __init__(self) -> None:
        self.rules: dict[str, Counter[str]] = {}
        """Each kind of change, and each verdict on the cues that go."""

    def add(self, change: ChangedCue) -> None:
        counts = self.rules.setdefault(change.rule, Counter())
        counts[change.change] += 1
        if change.change == "gone" and change.verdict:
            counts[change.verdict] += 1

    @property
    def all(self) -> Counter[str]:
        return sum(self.rules.values(), Counter[str]())


def backtest(source: Source, candidate: Engine, only: Filter) -> Iterator[ChangedCue]:
    """Each cue that was sent or would be, oldest first. A model's whispers are left out."""
    with cue_book(source) as book:
        book.store.executescript(_TABLES)
        _run(source, candidate, only, book)
        book.ask(_WHOLE)
        if cut := book.ask("select count(*) from tasks where doubtful").fetchone()[0]:
            source.note(f"left out {counted(cut, 'task')} whose start may have left retention")
        for change, *_, record, delivered, verdict, _, _ in book.ask(_CHANGES, wanted(only)):
            cue = Cue.model_validate_json(record)
            yield ChangedCue(
                cue_id=cue.cue_id,
                change=change,
                task_id=cue.task_id,
                fleet=cue.fleet,
                agent_id=cue.agent_id,
                rule=cue.rule,
                workspace_revision=cue.workspace_revision,
                created_at=cue.created_at,
                cue=source.masked(cue.cue),
                delivered=bool(delivered),
                verdict=verdict,
            )


def _run(source: Source, candidate: Engine, only: Filter, book: CueBook) -> None:
    with ExitStack() as stack:
        baseline, any_applied = None, False
        if isinstance(source, Pipeline):
            book.fill()
            held = ((*task, *rest) for task, *rest in source.delegated())
            book.store.executemany("insert or ignore into delegated values (?, ?, ?, ?)", held)
        else:
            baseline = stack.enter_context(rerun(source))
        again = stack.enter_context(rerun(source, candidate, book.spoke))
        for block in source.arrivals():
            if only.fleet:
                block = [each for each in block if each.task[0] == only.fleet]
            for step in baseline.apply(block) if baseline else ():
                if step.decision.cue or not step.facts:
                    book.add(step.decision, step.arrival.record)
            any_applied = any_applied or not all(each.pending for each in block)
            for step in again.apply(block):
                arrival = step.arrival
                if step.is_first:
                    # The record has the state from which a task goes on.
                    doubtful = arrival.may_be_cut and not arrival.state
                    # An earlier life of the task may have left its cues behind.
                    first = arrival.time if source.is_trimmed() else None
                    book.ask(
                        "insert into tasks values (?, ?, ?, ?)", (*arrival.task, first, doubtful)
                    )
                if cue := step.decision.cue:
                    row = (*arrival.task, cue.cue_id, cue.rule, arrival.time, arrival.pending)
                    book.ask(
                        "insert or ignore into again values (?, ?, ?, ?, ?, ?, ?)",
                        (*row, cue.model_dump_json(exclude_defaults=True)),
                    )
        if not any_applied:
            # With no worker yet, nothing has been said and nothing is about to be.
            book.ask("update again set pending = 0")
        elif unsure := book.ask(
            f"select count(*) from again where pending and {_KEY} not in {_SENT}"
        ).fetchone()[0]:
            source.note(f"left out {counted(unsure, 'cue')} for events not yet with the workers")
