"""Tasks, cues and feedback as flat rows, redacted, for a spreadsheet or a database."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import astuple

from inner_speech.analysis.plain_text import safe
from inner_speech.analysis.questions.cues import cue_book, cues
from inner_speech.analysis.questions.rerun import rerun
from inner_speech.analysis.questions.source import Filter, Pipeline, Source
from inner_speech.engine import Workspace
from inner_speech.engine.cues.troubles import is_stuck
from inner_speech.engine.cues.wording import time_of
from inner_speech.engine.state.workspace import Spent

# A spreadsheet runs a cell that starts so, even after spaces and even in quotes.
_FORMULA: Final = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_TASKS: Final = """
    create table tasks (fleet, task_id, first, last, events, failed, doubtful,
                        primary key (fleet, task_id));
"""


class TaskRow(Struct):
    started_at: datetime | None
    last_at: datetime | None
    fleet: str
    task_id: str
    model: str | None
    release: str | None
    goal: str | None
    outcome: str | None
    """Absent until it has finished."""
    stuck: bool
    whole: bool
    """False if its start may have left retention."""
    events: int
    calls: int
    failed_calls: int
    tokens: int | None
    seconds: float | None
    cues: int
    withheld_cues: int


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
    with cue_book(source) as book, rerun(source) as again:
        book.store.executescript(_TASKS)
        if keeps_cues := isinstance(source, Pipeline):
            book.fill()
        for block in source.arrivals():
            rows = []
            for step in again.apply([each for each in block if only.has(each.task[0])]):
                if step.facts is None or step.decision.ignored:
                    continue
                if not keeps_cues and step.decision.findings:
                    book.add(step.decision)
                arrival, workspace = step.arrival, step.workspace
                event: Any = arrival.record
                calls = (
                    workspace.windows[event.agent_id or ""].calls if event.type == "action" else ()
                )
                failed = any(c.failure and c.revision == workspace.revision for c in calls[-1:])
                cut = arrival.revision > 0 or (arrival.doubtful and event.type != "task_started")
                rows.append((*arrival.task, arrival.time, failed, cut))
            book.store.executemany(
                "insert into tasks values (?1, ?2, ?3, ?3, 1, ?4, ?5) on conflict (fleet, task_id) "
                "do update set first = ifnull(first, ?3), last = ifnull(?3, last), "
                "events = events + 1, failed = failed + ?4",
                rows,
            )
        mine = "where fleet = ? and task_id = ?"
        for task, workspace in again.workspaces():
            counts = book.ask(f"select * from tasks {mine}", task).fetchone()
            told = book.ask(f"select rule, withheld from cues {mine}", task).fetchall()
            if counts and only.overlaps(*counts[2:4]) and only.rule in (None, *dict(told)):
                withheld = sum(why is not None for _, why in told)
                yield _task_row(source, workspace, counts, len(told) - withheld, withheld)


def _task_row(
    source: Source, workspace: Workspace, counts: tuple[Any, ...], sent: int, withheld: int
) -> TaskRow:
    fleet, task_id, first, last, events, failed, doubtful = counts
    spent = workspace.spent or Spent()
    model, release, goal = map(source.masked, (spent.model, spent.release, workspace.goal))
    return TaskRow(
        started_at=time_of(first),
        last_at=time_of(last),
        fleet=fleet,
        task_id=task_id,
        model=model or None,
        release=release or None,
        goal=goal or None,
        outcome=(workspace.outcome or "unknown") if workspace.finished else None,
        stuck=is_stuck(workspace),
        whole=not doubtful,
        events=events,
        calls=workspace.calls,
        failed_calls=failed,
        tokens=spent.tokens or None,
        seconds=round(spent.seconds, 3) or None,
        cues=sent,
        withheld_cues=withheld,
    )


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
