"""Applies a source's arrivals again, as a worker did: at their own times, with its timers.

Invariants:
- Only tasks that are under way are in memory. One that has finished or fallen silent waits on the
  disk, from where a later record takes it up.
- A task's timers fire just before its next record. Cues depend on nothing else that they do.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from typing import Any, Final, get_args

from msgspec import Struct

from inner_speech.analysis.questions.scratch import scratch
from inner_speech.analysis.questions.source import Arrival, Source, Task
from inner_speech.engine import Decision, Engine, Workspace
from inner_speech.engine.decision import NOTHING
from inner_speech.engine.state.codec import dump, load
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts.interpretation import Facts
from inner_speech.protocol import Event, Offer
from inner_speech.protocol.forgetting import Order

_EVENTS: Final = frozenset(get_args(Event))
_SILENT_SECONDS: Final = 600

Spoke = Callable[[Task, int], bool]
"""Whether the workers had a cue for a task at a revision."""


class RerunStep(Struct, gc=False):
    arrival: Arrival
    workspace: Workspace
    """As the arrival left it, until the next step is asked for."""
    decision: Decision
    facts: Facts | None
    """Set for an event, and only then."""
    is_first: bool
    """Of its task, in this source."""

    @property
    def call(self) -> Call | None:
        """The attempt whose result the event has brought, if it has."""
        event: Any = self.arrival.record
        if self.facts is None or event.type != "action" or self.decision.ignored:
            return None
        calls = self.workspace.windows[event.agent_id or ""].calls
        return calls[-1] if calls and calls[-1].revision == self.workspace.revision else None


class _Incidents:
    """The fleets' open incidents, as the worker of the present arrival knew them.

    No record says when a worker learnt of one. But where it gave a cue, it knew of none.
    """

    now: tuple[Arrival, Workspace]

    def __init__(self, source: Source, spoke: Spoke | None) -> None:
        self.outages, self._spoke = source.outages() if spoke else {}, spoke

    def __contains__(self, key: Any) -> bool:
        arrival, workspace = self.now
        at = arrival.received or 0
        if not any(start <= at < end for start, end in self.outages.get(key, ())):
            return False
        return not (self._spoke and self._spoke(arrival.task, workspace.revision))


class Rerun:
    def __init__(
        self, source: Source, shelf: sqlite3.Connection, engine: Engine | None, spoke: Spoke | None
    ) -> None:
        self._source, self._shelf, self._engine = source, shelf, engine
        self._incidents: Any = _Incidents(source, spoke)
        self._live: dict[Task, Workspace] = {}
        self._swept_at = 0.0
        self.on_time: Callable[[Decision], None] = lambda _: None
        """Gets what the timers do."""

    def apply(self, block: list[Arrival], explain: bool = False) -> Iterator[RerunStep]:
        runs = [(self._engine, block)] if self._engine else groupby(block, attrgetter("engine"))
        for engine, arrivals in runs:
            yield from self._apply(engine, list(arrivals), explain)
        self._shelve(block)

    def workspaces(self) -> Iterator[tuple[Task, Workspace]]:
        """Every task, as its last record left it."""
        yield from self._live.items()
        for fleet, task_id, state in self._shelf.execute("select * from shelf"):
            yield (fleet, task_id), load(state)

    def _apply(self, engine: Engine, arrivals: list[Arrival], explain: bool) -> Iterator[RerunStep]:
        live, incidents = self._live, self._incidents if self._incidents.outages else None
        if incidents:
            engine.incidents = incidents
        events: list[Any] = [each.record for each in arrivals if type(each.record) in _EVENTS]
        interpreted = iter(engine.interpret_all(events))
        for arrival in arrivals:
            task, received = arrival.task, arrival.received
            record: Any = arrival.record
            workspace, is_first, facts = live.get(task), False, None
            if workspace is None:
                stored = self._take_up(task)
                workspace, is_first = stored or Workspace(), stored is None
                live[task] = workspace
            if received is not None:
                if workspace.touched and engine.deadline(workspace) <= received:
                    workspace = live[task] = self.tick(engine, workspace, received)
                # A stored state has the cues of its own policy, so under another it is a start.
                if arrival.state and (is_first or not self._engine):
                    workspace = live[task] = load(arrival.state)
                if arrival.revision > workspace.revision:
                    workspace.revision = arrival.revision
            if type(record) in _EVENTS:
                if incidents:
                    incidents.now = arrival, workspace
                facts = next(interpreted)
                decision = engine.step(workspace, record, received, explain, facts)
                for rule, error in decision.failed_rules:
                    self._source.note(f"the rule {rule} raised {error}, and was skipped")
            elif isinstance(record, Order):
                if record.agent_id:
                    workspace.revision += 1
                else:
                    workspace = live[task] = Workspace()
                decision = NOTHING
            elif isinstance(record, Offer):
                decision = engine.offer(workspace, record, received or 0)
            else:
                decision = engine.join(workspace, record, received)
            yield RerunStep(arrival, workspace, decision, facts, is_first)

    def tick(self, engine: Engine, workspace: Workspace, now: float) -> Workspace:
        """The task as the wall clock has left it by then."""
        while (due := engine.deadline(workspace)) <= now:
            self.on_time(decision := engine.tick(workspace, due))
            if decision.evict:
                return Workspace()
        return workspace

    def _take_up(self, task: Task) -> Workspace | None:
        ask, mine = self._shelf.execute, "from shelf where fleet = ? and task_id = ?"
        if (row := ask(f"select state {mine}", task).fetchone()) is None:
            return None
        ask(f"delete {mine}", task)
        return load(row[0])

    def _shelve(self, block: list[Arrival]) -> None:
        live, now = self._live, block[-1].received if block else None
        done = {task for task in {each.task for each in block} if live[task].finished}
        # In either direction, since a source starts each of its partitions from the beginning.
        if now is not None and abs(now - self._swept_at) > _SILENT_SECONDS:
            self._swept_at = now
            done |= {t for t, each in live.items() if abs(now - each.touched) > _SILENT_SECONDS}
        rows = [(*task, dump(live.pop(task))) for task in done]
        self._shelf.executemany("insert into shelf values (?, ?, ?)", rows)


@contextmanager
def rerun(
    source: Source, engine: Engine | None = None, spoke: Spoke | None = None
) -> Iterator[Rerun]:
    """Under that engine, or the policies that applied. With `spoke`, incidents count too."""
    with scratch("create table shelf (fleet, task_id, state, primary key (fleet, task_id))") as db:
        yield Rerun(source, db, engine, spoke)
