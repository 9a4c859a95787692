"""What goes wrong again and again across tasks, by tool and class of error.

A share is always of the tasks that called the tool, so a release that merely does more of one kind
of work does not stand out.
"""

import sqlite3
from datetime import datetime
from typing import Any, Final, Literal

from msgspec import Struct

from inner_speech.analysis import intervals
from inner_speech.analysis.plain_text import excerpt
from inner_speech.analysis.questions.rerun import RerunStep, rerun
from inner_speech.analysis.questions.scratch import scratch
from inner_speech.analysis.questions.source import Filter, Source, Task
from inner_speech.engine.cues.wording import time_of
from inner_speech.engine.state.workspace import Spent
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts.actions import result_of_call
from inner_speech.facts.output.errors import CLASSES

LEAST_TASKS: Final = 2
_EXAMPLES: Final = 3
_SHARES: Final = 10
_CHARACTERS: Final = 200
_KEPT_CHARACTERS: Final = 2_000
_LEAD_SECONDS: Final = 3_600
"""Read before the period, for the jobs, the model and the release of tasks that began earlier."""
_SHELL: Final = ""
"""All commands count as calls of one tool, since a success does not say which program mattered."""

_TABLES: Final = """
    create table callers (called, fleet, task_id, model, release, at,
                          primary key (called, fleet, task_id, model, release)) without rowid;
    create table failures (tool, error, called, fleet, task_id, model, release, at, revision,
                           digest, tokens, seconds);
    create table texts (tool, error, digest, text, primary key (tool, error, digest));
    create table noticed (fleet, task_id, primary key (fleet, task_id));
"""
_TASKS: Final = "count(distinct json_array(fleet, task_id))"
_MINE: Final = "from failures where tool = :tool and error = :error and called = :called"


class GroupShare(Struct):
    name: str | None
    tasks: int
    of_tasks: int
    """Those that called the tool."""
    stands_out: bool = False
    """Its share is above that of all the others together, and their 95% intervals do not meet."""


class Example(Struct):
    text: str
    tasks: int
    """That met this very error. The rest say where it was last met."""
    fleet: str
    task_id: str
    workspace_revision: int


class RecurringTrouble(Struct, kw_only=True):
    tool: str
    """For a command, the program that failed."""
    error: str
    kind: str
    tasks: int
    of_tasks: int
    calls: int
    tokens: int | None
    seconds: float | None
    """These three are of the failed calls, with the model's turn that made each."""
    fleets: list[str]
    first_seen: datetime | None
    last_seen: datetime | None
    trend: Literal["new", "rising", "steady", "falling", "unknown"]
    halves: list[GroupShare]
    """The earlier and the later half of the tasks that called the tool, which give the trend."""
    models: list[GroupShare]
    releases: list[GroupShare]
    examples: list[Example]


def troubles(source: Source, only: Filter, count: int | None = None) -> list[RecurringTrouble]:
    """Those of two tasks or more, by tasks hit and then work wasted.

    With a rule, only the tasks count in which that rule had something to say.
    """
    with scratch(_TABLES) as store:
        _gather(source, only, store)
        if only.rule:
            for table in "callers", "failures":
                store.execute(f"delete from {table} where (fleet, task_id) not in noticed")
        store.execute("create index groups on failures (tool, error, called)")
        ranked = store.execute(
            f"select tool, error, called, {_TASKS} as tasks, count(*) as calls, total(tokens),"
            " total(seconds), min(at), max(at) from failures group by 1, 2, 3 having tasks >= ?"
            " order by tasks desc, calls desc, 6 desc, 1, 2 limit ?",
            (LEAST_TASKS, count or -1),
        )
        return [_trouble(source, _Shares(source, store), *row) for row in ranked.fetchall()]


def _gather(source: Source, only: Filter, store: sqlite3.Connection) -> None:
    turns: dict[Task, dict[str, tuple[int, float]]] = {}
    """What each agent has spent since its last call."""
    since = only.since.timestamp() - _LEAD_SECONDS if only.since else None
    with rerun(source) as again:
        for block in source.arrivals(since=since):
            callers: dict[tuple[str, ...], float | None] = {}
            for step in again.apply([each for each in block if only.has(each.task[0])]):
                if step.facts is None or step.decision.ignored:
                    continue
                task, workspace = step.arrival.task, step.workspace
                event: Any = step.arrival.record
                if only.rule and any(each.rule == only.rule for each in step.decision.findings):
                    store.execute("insert or ignore into noticed values (?, ?)", task)
                agent = event.agent_id or ""
                if usage := event.usage:
                    tokens, seconds = turns.setdefault(task, {}).get(agent, (0, 0))
                    tokens += (usage.input_tokens or 0) + (usage.output_tokens or 0)
                    turns[task][agent] = tokens, seconds + (usage.seconds or 0)
                if workspace.finished:
                    turns.pop(task, None)
                if event.type != "action":
                    continue
                spent = turns.pop(task, {})
                wasted = spent.pop(agent, (0, 0))
                if spent:
                    turns[task] = spent
                if (call := step.call) and only.overlaps(at := step.arrival.time):
                    cohort = workspace.spent or Spent()
                    model, release = event.model or cohort.model, event.release or cohort.release
                    caller = (_SHELL if call.shell else event.tool, *task, model, release)
                    callers.setdefault(caller, at)
                    if call.failure and not call.failure.inquired:
                        _add_failure(source, store, step, call, (*caller, at), wasted)
            rows = [(*caller, at) for caller, at in callers.items()]
            store.executemany("insert or ignore into callers values (?, ?, ?, ?, ?, ?)", rows)


def _add_failure(
    source: Source,
    store: sqlite3.Connection,
    step: RerunStep,
    call: Call,
    caller: tuple[object, ...],
    wasted: tuple[int, float],
) -> None:
    assert call.failure and step.facts
    event = step.facts.event
    named = call.shell and not call.failure.unnamed
    group = call.approach if named else event.tool, call.failure.error
    row = (*group, *caller, call.revision, str(call.result), *wasted)
    store.execute(f"insert into failures values ({', '.join('?' * len(row))})", row)
    key = *group, str(call.result)
    if store.execute("select 1 from texts where (tool, error, digest) = (?, ?, ?)", key).fetchone():
        return
    # The whole event, since only its arguments may tell that its output is a secret.
    error, masked = step.facts.result.error, source.redactor.mask(event)
    if masked.output != event.output:
        # An error's lines are cut short, and a part of a secret would not be known for one.
        error = result_of_call(masked, step.facts.effect).error
    text = (error and error.text) or masked.output or ""
    store.execute("insert into texts values (?, ?, ?, ?)", (*key, text[:_KEPT_CHARACTERS]))


class _Shares:
    """How the tasks that one trouble hit lie among all that called its tool."""

    def __init__(self, source: Source, store: sqlite3.Connection) -> None:
        self._source, self.ask = source, store.execute

    def by(self, column: str, group: dict[str, str]) -> list[GroupShare]:
        """The worst first. Empty if no task names any."""
        hit = dict(self.ask(f"select {column}, {_TASKS} {_MINE} group by 1", group))
        every = f"select {column}, {_TASKS} from callers where called = :called group by 1"
        shares = [
            GroupShare(self._source.masked(name) or None, hit.get(name, 0), tasks)
            for name, tasks in self.ask(every, group)
        ]
        named = [share for share in shares if share.name]
        tasks, of_tasks = sum(s.tasks for s in named), sum(s.of_tasks for s in named)
        for share in named:
            others = GroupShare(None, tasks - share.tasks, of_tasks - share.of_tasks)
            share.stands_out = _is_above(share, others)
        shares.sort(key=lambda s: (not s.stands_out, -s.tasks, -s.of_tasks, s.name or ""))
        return shares[:_SHARES] if named else []

    def halves(self, group: dict[str, str]) -> list[GroupShare]:
        """Empty if the times do not tell the tasks apart."""
        rows = self.ask(
            f"""select half, sum((fleet, task_id) in (select fleet, task_id {_MINE})), count(*),
                       min(first), max(first)
                from (select fleet, task_id, min(at) as first,
                             ntile(2) over (order by min(at)) as half
                      from callers where called = :called and at is not null group by 1, 2)
                group by 1 order by 1""",
            group,
        ).fetchall()
        if len(rows) < 2 or rows[0][3] == rows[0][4] == rows[1][3]:
            return []
        return [
            GroupShare(name, *row[1:3])
            for name, row in zip(("earlier", "later"), rows, strict=True)
        ]


def _is_above(one: GroupShare, other: GroupShare) -> bool:
    least = intervals.for_share(one.tasks, one.of_tasks)[0]
    return least > intervals.for_share(other.tasks, other.of_tasks)[1]


def _trend(halves: list[GroupShare]) -> Literal["new", "rising", "steady", "falling", "unknown"]:
    if not halves:
        return "unknown"
    earlier, later = halves
    if _is_above(later, earlier):
        return "rising" if earlier.tasks else "new"
    return "falling" if _is_above(earlier, later) else "steady"


def _trouble(source: Source, shares: _Shares, *row: Any) -> RecurringTrouble:
    tool, error, called, tasks, calls, tokens, seconds, first, last = row
    group, ask = {"tool": tool, "error": error, "called": called}, shares.ask
    # Beside `max`, SQLite takes the other columns from the row that has it.
    examples = ask(
        "select text, tasks, fleet, task_id, revision from"
        f" (select tool, error, digest, {_TASKS} as tasks, fleet, task_id, revision, max(rowid)"
        f" {_MINE} group by digest order by tasks desc, digest limit {_EXAMPLES})"
        " join texts using (tool, error, digest) order by tasks desc, digest",
        group,
    )
    halves = shares.halves(group)
    return RecurringTrouble(
        tool=source.masked(tool),
        error=error,
        kind=CLASSES[error].kind,
        tasks=tasks,
        of_tasks=ask(f"select {_TASKS} from callers where called = :called", group).fetchone()[0],
        calls=calls,
        tokens=round(tokens) or None,
        seconds=round(seconds, 3) or None,
        fleets=[fleet for (fleet,) in ask(f"select distinct fleet {_MINE} order by 1", group)],
        first_seen=time_of(first),
        last_seen=time_of(last),
        trend=_trend(halves),
        halves=halves,
        models=shares.by("model", group),
        releases=shares.by("release", group),
        examples=[Example(excerpt(text, _CHARACTERS), *where) for text, *where in examples],
    )
