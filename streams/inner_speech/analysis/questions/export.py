"""Tasks, cues and feedback as flat rows, redacted, for a spreadsheet or a database."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, Final

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from inner_speech.analysis.plain_text import safe
from inner_speech.analysis.questions.cues import CueBook, cue_book, cues
from inner_speech.analysis.questions.rerun import RerunStep, rerun
from inner_speech.analysis.questions.source import Arrival, Filter, Pipeline, Source, Task
from inner_speech.engine.cues.troubles import is_stuck
from inner_speech.engine.cues.wording import time_of

# A spreadsheet runs a cell that starts so, even after spaces and even in quotes.
_FORMULA: Final = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_OF_TASK: Final = "where fleet = ? and task_id = ?"
_TASKS: Final = "create table tasks (fleet, task_id, row, primary key (fleet, task_id))"


class TaskRow(Struct, kw_only=True):
    """Of all its retained events, also where the engine forgot it between two of them."""

    started_at: datetime | None = None
    last_at: datetime | None = None
    fleet: str
    task_id: str
    model: str | None = None
    release: str | None = None
    goal: str | None = None
    outcome: str | None = None
    """Absent until it has finished."""
    stuck: bool = False
    """At its last event."""
    whole: bool
    """False if its start may have left retention."""
    events: int = 0
    calls: int = 0
    failed_calls: int = 0
    tokens: int | None = None
    seconds: float | None = None
    cues: int = 0
    withheld_cues: int = 0


_decode_task: Final = msgspec.json.Decoder(TaskRow).decode


class CueRow(Struct):
    created_at: datetime | None
    fleet: str
    task_id: str
    agent_id: str | None
    cue_id: str
    workspace_revision: int
    rule: str
    urgency: str
    recommended_action: str
    trigger: str
    cue: str
    source_refs: list[str]
    policy_version: int
    withheld: str | None
    status: str | None
    delivered: bool
    verdict: str | None


class FeedbackRow(Struct):
    observed_at: datetime | None
    fleet: str
    task_id: str
    agent_id: str | None
    cue_id: str
    rule: str
    cue: str
    withheld: str | None
    delivered: bool
    verdict: str
    action_taken: str | None
    outcome: str | None


def task_rows(source: Source, only: Filter) -> Iterator[TaskRow]:
    """With a rule, the tasks in which it had a cue, sent or withheld."""
    with cue_book(source) as book:
        _gather_tasks(source, only, book)
        for (stored,) in book.ask("select row from tasks order by fleet, task_id"):
            row = _decode_task(stored)
            told = book.ask(f"select rule, withheld from cues {_OF_TASK}", (row.fleet, row.task_id))
            fates = told.fetchall()
            times = (time.timestamp() if time else None for time in (row.started_at, row.last_at))
            if only.overlaps(*times) and only.rule in (None, *dict(fates)):
                row.withheld_cues = sum(why is not None for _, why in fates)
                row.cues, row.seconds = (
                    len(fates) - row.withheld_cues,
                    row.seconds and round(row.seconds, 3),
                )
                row.model, row.release, row.goal = (
                    text and source.masked(text) for text in (row.model, row.release, row.goal)
                )
                yield row


def _gather_tasks(source: Source, only: Filter, book: CueBook) -> None:
    book.ask(_TASKS)
    if keeps_cues := isinstance(source, Pipeline):
        book.fill()
    with rerun(source) as again:
        for block in source.arrivals():
            rows: dict[Task, TaskRow] = {}
            for step in again.apply([each for each in block if only.has(each.task[0])]):
                if step.facts is None or step.decision.ignored:
                    continue
                if not keeps_cues and step.decision.findings:
                    book.add(step.decision)
                if (task := step.arrival.task) not in rows:
                    stored = book.ask(f"select row from tasks {_OF_TASK}", task).fetchone()
                    rows[task] = _decode_task(stored[0]) if stored else _new_row(step.arrival)
                _add(rows[task], step)
            encoded = ((*task, msgspec.json.encode(row)) for task, row in rows.items())
            book.store.executemany("replace into tasks values (?, ?, ?)", encoded)


def _new_row(first: Arrival) -> TaskRow:
    return TaskRow(fleet=first.task[0], task_id=first.task[1], whole=not first.may_be_cut)


def _add(row: TaskRow, step: RerunStep) -> None:
    workspace = step.workspace
    event: Any = step.arrival.record
    row.last_at = event.at or time_of(step.arrival.received) or row.last_at
    row.started_at = row.started_at or row.last_at
    row.events += 1
    if call := step.call:
        # A poll that ends a job is no call of its own.
        row.calls += not (step.facts and step.facts.effect.aside == "poll")
        row.failed_calls += call.failure is not None
    if usage := event.usage:
        tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
        row.tokens = (row.tokens or 0) + tokens or None
        row.seconds = (row.seconds or 0) + (usage.seconds or 0) or None
    if spent := workspace.spent:
        row.model, row.release = spent.model or row.model, spent.release or row.release
    row.goal = row.goal or workspace.goal or None
    row.outcome = (workspace.outcome or "unknown") if workspace.finished else None
    row.stuck = is_stuck(workspace)


def cue_rows(source: Source, only: Filter) -> Iterator[CueRow]:
    for told in cues(source, only):
        cue = told.cue
        status = None if cue.withheld else cue.status
        fate = {"status": status, "delivered": told.delivered, "verdict": told.verdict}
        yield _row(CueRow, vars(cue) | fate)


def feedback_rows(source: Source, only: Filter) -> Iterator[FeedbackRow]:
    """The verdicts that an agent or a person gave. A recovery that was inferred is none."""
    for told in cues(source, only):
        if told.outcome:
            fields = vars(told.outcome) | vars(told.cue) | {"delivered": told.delivered}
            yield _row(FeedbackRow, fields)


def _row(shape: Any, fields: dict[str, Any]) -> Any:
    return shape(*(fields[name] for name in shape.__struct_fields__))


TABLES: Final[dict[str, tuple[type[Struct], Callable[[Source, Filter], Iterator[Struct]]]]] = {
    "tasks": (TaskRow, task_rows),
    "cues": (CueRow, cue_rows),
    "feedback": (FeedbackRow, feedback_rows),
}


def csv_lines(shape: type[Struct], rows: Iterable[Struct]) -> Iterator[bytes]:
    """RFC 4180 in UTF-8, with the mark without which Excel takes it for another encoding."""
    yield f"\ufeff{','.join(shape.__struct_fields__)}\r\n".encode()
    for row in rows:
        yield f"{','.join(map(_cell, astuple(row)))}\r\n".encode()


def _cell(value: object) -> str:
    if isinstance(value, list):
        value = " ".join(value)
    if isinstance(value, str):
        text = safe(value).replace('"', '""')
        return f'"\'{text}"' if _FORMULA.match(text) else f'"{text}"'
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "" if value is None else json.dumps(value)
