"""Which tasks are in trouble now."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from inner_speech.analysis.questions.rerun import rerun
from inner_speech.analysis.questions.source import Filter, Pipeline, Source, Task
from inner_speech.engine import Workspace
from inner_speech.engine.cues import lifecycle
from inner_speech.engine.cues.troubles import is_stuck
from inner_speech.engine.cues.wording import time_of
from inner_speech.engine.state.workspace import Spent
from inner_speech.engine.state.workspace.cues import CueState, Trouble


class SaidCue(Struct):
    cue_id: str
    rule: str
    workspace_revision: int
    cue: str
    status: str
    """The agent's answer if it gave one, else the cue's status, or why it was withheld."""
    delivered: bool


class Stuck(Struct, kw_only=True):
    task_id: str
    fleet: str
    agent_id: str | None
    rule: str
    trouble: str
    """As the rule last saw it."""
    workspace_revision: int
    """The event at which the rule first saw it. The next four count from there."""
    since: datetime | None
    seconds: int
    """To the task's latest event, by the events' own times."""
    calls: int
    tokens: int | None
    idle_seconds: int | None
    """Since that event arrived. Files have no such time."""
    said: list[SaidCue]
    silence: str | None
    """Why nothing was said the last time that the rule saw it."""
    goal: str | None
    model: str | None
    release: str | None


def stuck(source: Source, only: Filter, now: float) -> list[Stuck]:
    """Worst first: by the calls spent since the trouble began, then the tokens, then the time."""
    found = []
    for task, workspace in _workspaces(source, now):
        if not is_stuck(workspace):
            continue
        last = max(workspace.stamp or 0, workspace.touched)  # Its agent's clock may be slow.
        for trouble in workspace.troubles:
            if only.has(task[0], trouble.rule) and only.overlaps(trouble.stamp, last):
                found.append(_stuck(source, task, workspace, trouble, now))
                break
    return sorted(found, key=lambda s: (-s.calls, -(s.tokens or 0), -s.seconds, s.fleet, s.task_id))


def _workspaces(source: Source, now: float) -> Iterator[tuple[Task, Workspace]]:
    if isinstance(source, Pipeline):
        yield from source.stuck()
        return
    with rerun(source) as again:
        engine = None
        for block in source.arrivals():
            for step in again.apply(block):
                engine = step.arrival.engine
        for task, workspace in again.workspaces():
            timed = engine and workspace.touched and is_stuck(workspace)
            yield task, again.tick(engine, workspace, now) if engine and timed else workspace


def _stuck(source: Source, task: Task, workspace: Workspace, trouble: Trouble, now: float) -> Stuck:
    spent = workspace.spent or Spent()
    rules = {(each.rule, each.agent) for each in workspace.troubles}
    # A cooldown may have kept the rule from saying again what it said before the trouble came back.
    cues = [cue for cue in workspace.cues if (cue.rule, cue.agent) in rules]
    cues = [cue for cue in cues if cue.revision >= trouble.began_at] or cues[-1:]
    return Stuck(
        task_id=task[1],
        fleet=task[0],
        agent_id=trouble.agent or None,
        rule=trouble.rule,
        trouble=source.masked(trouble.trigger),
        workspace_revision=trouble.began_at,
        since=time_of(trouble.stamp),
        seconds=round(workspace.time - trouble.time),
        calls=workspace.calls - trouble.calls,
        tokens=spent.tokens - trouble.tokens if spent.tokens else None,
        idle_seconds=max(0, round(now - workspace.touched)) if workspace.touched else None,
        said=[_said(source, cue) for cue in cues],
        silence=trouble.silence or None,
        goal=source.masked(workspace.goal) or None,
        model=source.masked(spent.model) or None,
        release=source.masked(spent.release) or None,
    )


def _said(source: Source, cue: CueState) -> SaidCue:
    text, status = lifecycle.record_of(cue).cue, cue.withheld or cue.answer or cue.status
    return SaidCue(cue.cue_id, cue.rule, cue.revision, source.masked(text), status, cue.delivered)
