"""One task's records, each with what the engine made of it under the policy of its time."""

from collections import defaultdict
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from inner_speech.analysis.plain_text import counted, excerpt
from inner_speech.analysis.questions import entries
from inner_speech.analysis.questions.cues import CueBook, Told, cue_book, masked
from inner_speech.analysis.questions.entries import ShownRecord
from inner_speech.analysis.questions.rerun import RerunStep, rerun
from inner_speech.analysis.questions.source import Arrival, Filter, Pipeline, Source, Task, Unknown
from inner_speech.engine import Engine
from inner_speech.engine.cues.wording import time_of
from inner_speech.engine.decision import LEFT_OUT
from inner_speech.protocol import Cue, Offer
from inner_speech.protocol.forgetting import Order

Start = Literal["whole", "cut", "unknown"]


class Timeline(Struct):
    fleet: str
    task_id: str
    start: Start
    """Whether its first records are still there."""
    notes: list[str]
    """What limits this timeline. Show them with it."""
    entries: list[ShownRecord]
    cues: dict[str, Told]
    """What was really said or withheld, by id, even if its events have gone."""

    def cited_by(self, cue: Cue) -> list[ShownRecord]:
        """Those of the events that it cites which are here, in order."""
        cited, found = set(cue.source_refs), {}
        for entry in self.entries:
            if f"event:{entry.revision}" in cited:
                found[entry.revision] = entry  # A task that was forgotten counts from 1 again.
            if cue.cue_id in (each.cue_id for each in _cues_of(entry)):
                break
        return list(found.values())


def timelines(
    source: Source, name: str | None, fleet: str | None = None, engine: Engine | None = None
) -> list[Timeline]:
    """Of the task with that id, or `fleet/id`, in each fleet that has one. Raises `Unknown`.

    Files and the local record are read whole, so there the start of a name will do, and None gives
    every task. With `engine`, it is what that policy would have said.
    """
    found = arrivals_of(source, name, fleet)
    return [timeline_of(source, task, arrivals, engine) for task, arrivals in found.items()]


def arrivals_of(source: Source, name: str | None, fleet: str | None) -> dict[Task, list[Arrival]]:
    found = _arrivals(source, name, fleet)
    if name and not found and "/" in name and isinstance(source, Pipeline):
        its_fleet, _, task_id = name.partition("/")
        found = _arrivals(source, task_id, its_fleet) if fleet in (None, its_fleet) else {}
    if name and not found:
        why = "it was never sent, has left retention, or was forgotten"
        raise Unknown(f"no task is called {name[:200]}; {why}")
    return found


def _arrivals(source: Source, name: str | None, fleet: str | None) -> dict[Task, list[Arrival]]:
    found: dict[Task, list[Arrival]] = defaultdict(list)
    nearest, last = (-1.0, ""), None
    for block in source.arrivals(name):
        for arrival in block:
            task = arrival.task
            # An answer of `proposed` is no agent's: it only reserves the cue for one of its takers.
            if fleet not in (None, task[0]) or getattr(arrival.record, "status", "") == "proposed":
                continue
            if not name or task[1].startswith(name) or "/".join(task).startswith(name):
                found[task].append(arrival)
            elif not found and task != last:
                last, likeness = task, SequenceMatcher(None, name, task[1])
                if likeness.quick_ratio() > nearest[0]:
                    nearest = max(nearest, (likeness.ratio(), task[1]))
    if name and not found and nearest[1]:
        raise Unknown(f"no task is called {name[:200]}; the nearest is {nearest[1]}")
    exact = {task: each for task, each in found.items() if name in (task[1], "/".join(task))}
    return exact or found


def timeline_of(
    source: Source, task: Task, arrivals: list[Arrival], engine: Engine | None = None
) -> Timeline:
    """It has one entry for each arrival."""
    with cue_book(source) as book:
        real = source if isinstance(source, Pipeline) and engine is None else None
        if real:
            book.fill(task[1])
        start, missing = _start(source, arrivals)
        arrivals[0].revision = missing
        timeline = Timeline(*task, start, _caveats(start, missing), [], {})

        def run() -> list[ShownRecord]:
            with rerun(source, engine, book.spoke) as again:
                again.on_time = again.on_time if real else book.add
                steps = again.apply(arrivals, explain=True)
                return [_entry(source, step, None if real else book) for step in steps]

        timeline.entries = run()
        timeline.cues = {told.cue.cue_id: told for told in book.told(Filter(task[0]))}
        if real and _correct_versions(timeline, arrivals, real.engine_of):
            timeline.entries = run()
    if real:
        _hold_to_the_facts(timeline, arrivals)
    timeline.notes += _left_out(timeline.entries)
    return timeline


def _left_out(shown: list[ShownRecord]) -> list[str]:
    """A silence that comes of a limit must not pass for a judgement."""
    revisions = defaultdict(list)
    for entry in shown:
        for kind in entry.decision.dropped:
            revisions[kind].append(entry.revision)
    return [
        f"past a limit, {LEFT_OUT[kind]} ({counted(len(at), 'time')}, first at event {at[0]})"
        for kind, at in revisions.items()
    ]


def _start(source: Source, arrivals: list[Arrival]) -> tuple[Start, int]:
    """With the number of events that are known to be missing."""
    first = arrivals[0]
    if first.revision:
        return "cut", first.revision
    if not (first.doubtful and isinstance(source, Pipeline)):
        return "whole", 0
    stored = source.workspace(first.task)
    with rerun(source) as again:
        applied = again.apply([a for a in arrivals if (a.received or 0) <= stored.touched])
        here = [step.workspace.revision for step in applied]
    if here and stored.revision >= here[-1]:
        return ("cut", stored.revision - here[-1]) if stored.revision > here[-1] else ("whole", 0)
    return "unknown" if first.may_be_cut else "whole", 0


def _caveats(start: Start, missing: int) -> list[str]:
    if start == "cut":
        gone = f"its first {counted(missing, 'event')} left retention"
        return [f"this is not the whole task: {gone}"]
    if start == "unknown":
        return ["this may not be the whole task: its start may have left retention"]
    return []


def _entry(source: Source, step: RerunStep, book: CueBook | None) -> ShownRecord:
    arrival, decision = step.arrival, step.decision
    record: Any = arrival.record
    if book:
        book.add(decision, record)
    detail: dict[str, str] = {}
    if isinstance(record, Order):
        whom = "this event's agent" if record.agent_id else "the task"
        kind, summary, record = "forgotten", f"an operator had {whom} forgotten", None
    elif isinstance(record, Offer):
        kind, summary = record.role, excerpt(source.masked(record.cue), entries.CHARACTERS)
        # The observer's words are in the cue that it was asked about.
        decision = replace(decision, ignored=None)
    else:
        record = source.redactor.apply(record)
        kind, summary, detail = record.type, entries.summary(record), entries.detail(record)
    if decision.findings or decision.cue or decision.changes or decision.feedback:
        decision = replace(
            decision,
            cue=decision.cue and masked(source, decision.cue),
            withheld=tuple(masked(source, cue) for cue in decision.withheld),
            changes=tuple(masked(source, cue) for cue in decision.changes),
            feedback=tuple(map(source.redactor.mask, decision.feedback)),
            # A user's own rule may quote anything.
            findings=tuple(replace(f, trigger=source.masked(f.trigger)) for f in decision.findings),
        )
    return ShownRecord(
        revision=step.workspace.revision if step.facts and not decision.ignored else None,
        type=kind,
        agent_id=getattr(record, "agent_id", None) or None,
        at=time_of(arrival.time),
        policy_version=arrival.engine.version,
        summary=summary,
        detail=detail,
        failed=getattr(record, "status", None) == "error",
        decision=decision,
    )


def _cues_of(entry: ShownRecord) -> tuple[Cue, ...]:
    decision = entry.decision
    return (decision.cue, *decision.withheld) if decision.cue else decision.withheld


def _correct_versions(
    timeline: Timeline, arrivals: list[Arrival], engine_of: Callable[[int], Engine]
) -> bool:
    """A worker that is behind applies old events under a newer policy, and its cues say which."""
    made = {
        (told.cue.workspace_revision, told.cue.created_at): told.cue.policy_version
        for told in timeline.cues.values()
    }
    before, settled = [arrival.engine.version for arrival in arrivals], 0
    for place, entry in enumerate(timeline.entries):
        if (version := made.get((entry.revision or 0, entry.at))) is None:
            continue
        if version > arrivals[place].engine.version:
            wrong = [each for each in arrivals[settled:] if each.engine.version < version]
        else:
            wrong = [a for a in arrivals[settled : place + 1] if a.engine.version > version]
        for arrival in wrong:
            arrival.engine = engine_of(version)
        settled = place + 1
    return before != [arrival.engine.version for arrival in arrivals]


def _hold_to_the_facts(timeline: Timeline, arrivals: list[Arrival]) -> None:
    """An entry's cue becomes the one that was really sent, or none."""
    sent = {
        key: told.cue.model_copy(update={"status": "proposed", "status_reason": None})
        for key, told in timeline.cues.items()
        if not told.cue.withheld
    }
    unsent, pending = [], 0
    for entry, arrival in zip(timeline.entries, arrivals, strict=True):
        if cue := entry.decision.cue:
            entry.decision = replace(entry.decision, cue=sent.pop(cue.cue_id, None))
            if not (entry.decision.cue or arrival.pending):
                unsent.append(entry.revision or cue.workspace_revision)
        pending += arrival.pending
    places = {(e.revision, e.at): e for e in timeline.entries if e.revision and not e.decision.cue}
    unexplained = []
    for cue in sent.values():
        if entry_of_it := places.get((cue.workspace_revision, cue.created_at)):
            entry_of_it.decision = replace(entry_of_it.decision, cue=cue, silence=None)
            unexplained.append(cue.workspace_revision)
    if pending:
        timeline.notes.append(f"the workers may have yet to apply {counted(pending, 'record')}")
    if differing := sorted({*unsent, *unexplained}):
        timeline.notes.append(
            "the cues are those that were sent, but the reasons are worked out anew, and disagree "
            f"with them at event {', '.join(map(str, differing[:10]))}"
        )
