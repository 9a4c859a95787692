"""What a model may be shown of each task: its anchors, its items and its last events.

Invariants:
- The goal, the criteria and the constraints are kept word for word, or the task says they are not.
- We count a task's events as the engine does, but may have missed some. An entry is `sure` of its
  number only if we can have missed none, or if a request shows that the two counts agree.
"""

from collections.abc import Callable
from typing import Final

from cachetools import FIFOCache
from msgspec import Struct
from msgspec.structs import replace

from inner_speech.engine.state import repeats
from inner_speech.facts import layout, prohibitions
from inner_speech.formats.own_text import without_cues
from inner_speech.protocol import Event, Request
from inner_speech.protocol.policy import WorkspacePolicy
from inner_speech.reflection.entries import (
    LEAST_BYTES,
    MOST_BYTES,
    EventExcerpt,
    entry_of,
    is_citable,
    weight,
)

TaskKey = tuple[str, str]

ANCHOR_CHARACTERS: Final = 32_000
_EVENTS_KEPT: Final = 40
_ITEMS_KEPT: Final = 32
_TOLD_KEPT: Final = 32


class Brief(Struct, array_like=True, frozen=True):
    """What one agent was given to do in a task, word for word. Stored as an array."""

    goal: str = ""
    criteria: list[str] = []
    constraints: list[str] = []
    stated: bool = False
    """The goal is from `task_started`, and not just the first message that we saw."""
    spoken: bool = False
    """A user has spoken in the task."""

    @property
    def size(self) -> int:
        return 200 + sum(map(weight, (self.goal, *self.criteria, *self.constraints)))


class TaskHistory(Struct, array_like=True):
    """Stored as an array: a new field goes last, and has a default."""

    count: int = 0
    sure: bool = False
    touched: float = 0.0
    finished: bool = False
    event_ids: bytes = b""
    goal: str = ""
    goal_for: str = ""
    """The agent that was given it, if it was given to one."""
    criteria: list[str] = []
    constraints: list[str] = []
    exact: bool = True
    """False if the anchors were too long to keep."""
    told: list[EventExcerpt] = []
    """What the user has forbidden since."""
    items: dict[str, EventExcerpt] = {}
    events: list[EventExcerpt] = []
    offsets: dict[str, int] = {}
    """The last record applied from each topic, so that reading one again does nothing."""

    stated: bool = False
    """The goal is from `task_started`, and so is right even if we came late."""
    missed: bool = False
    """The engine has had events of this task that we have not."""
    shuffled: bool = False
    """Some events were forwarded, so the engine may have had them in another order."""
    briefed: int = 0
    """The count at which the anchors may last have changed."""
    users: list[str] = []
    """The first two that it has named."""
    spoken: bool = False

    @property
    def sole_user(self) -> str:
        """A task that two users share belongs to neither's memory."""
        return self.users[0] if len(self.users) == 1 else ""

    def brief(self, agent: str) -> Brief:
        goal = self.goal if self.goal_for in ("", agent) else ""
        told = (each.text for each in self.told if each.agent_id in ("", agent))
        constraints = list(dict.fromkeys([*self.constraints, *told]))
        return Brief(goal, self.criteria, constraints, self.stated, self.spoken)

    @property
    def size(self) -> int:
        anchors = sum(map(weight, (self.goal, *self.criteria, *self.constraints)))
        entries = (*self.told, *self.items.values(), *self.events)
        size = 500 + len(self.event_ids) + anchors + sum(entry.size for entry in entries)
        return max(LEAST_BYTES, size)


class TaskSnapshot(Struct, frozen=True):
    """One agent's view of one task, as each line's ref, kind and text."""

    anchors: tuple[tuple[str, str, str], ...]
    items: tuple[tuple[str, str, str], ...]
    events: tuple[tuple[str, str, str], ...]
    exact: bool
    """False if the task may have a goal that we missed, or has one too long to keep."""
    cited: tuple[tuple[str, str, str], ...]
    """Those of the events that the rule's cue rests on."""


class _Held(FIFOCache[TaskKey, TaskHistory]):
    def __init__(self, lose_sight: Callable[[float], None]) -> None:
        super().__init__(MOST_BYTES, lambda task: task.size)
        self._lose_sight = lose_sight

    def popitem(self) -> tuple[TaskKey, TaskHistory]:
        key, task = super().popitem()
        self._lose_sight(task.touched)
        return key, task


class TaskHistories:
    def __init__(self) -> None:
        self.held = _Held(self.lose_sight)
        self.blind_until = 0.0
        """We may have missed, or forgotten, events from before this time."""

    def lose_sight(self, until: float) -> None:
        self.blind_until = max(self.blind_until, until)

    def note(
        self,
        event: Event,
        received: float,
        limits: WorkspacePolicy,
        *,
        revision: int | None = None,
        in_order: bool = True,
    ) -> tuple[TaskHistory, EventExcerpt | None]:
        """Takes in a redacted event. A repeat has no entry. `revision` is the engine's own word."""
        task = self.held.get(event.task)
        if task is None:
            task = TaskHistory(
                sure=received - self.blind_until > limits.idle_seconds, touched=received
            )
        if revision is None:
            if event.event_id and repeats.note(task, event, received, limits.event_ids):
                return task, None
            # After such a pause the engine may have forgotten the task, or may not.
            pause = limits.join_seconds if task.finished else limits.idle_seconds
            missed = task.count and task.touched <= self.blind_until
            task.sure &= in_order and not missed and received - task.touched < pause
            task.count += 1
            task.shuffled |= not in_order
        else:
            task = task if revision > task.count else TaskHistory()
            task.missed |= revision != task.count + 1
            task.count, task.sure = revision, True
        entry = entry_of(event, received)
        entry.count, entry.sure = task.count, task.sure
        task.touched, task.finished = max(task.touched, received), event.type == "task_finished"
        task.events = [*task.events[1 - _EVENTS_KEPT :], entry]
        _anchor(task, event, entry)
        self.held[event.task] = task
        return task, entry

    def snapshot(self, request: Request, received: float) -> TaskSnapshot | None:
        """The task as of the request's event, which came at `received`. None until we have it."""
        task = self.held.get((request.fleet, request.task_id))
        if task is None or (trigger := _align(task, request, received)) is None:
            return None
        agent = request.agent_id or ""

        def line(entry: EventExcerpt, kind: str = "", ref: str = "") -> tuple[str, str, str]:
            if entry is trigger and request.event_id:
                ref = ref or f"event:{request.workspace_revision}"
            return ref or entry.ref(request.task_id), kind or entry.kind, entry.text

        anchors = [("goal:current", "goal", task.goal)] if task.goal else []
        anchors += [("goal:current", "success criterion", text) for text in task.criteria]
        anchors += [("goal:current", "constraint", text) for text in task.constraints]
        anchors += [line(told, "constraint") for told in task.told if told.agent_id in ("", agent)]
        until = next(place for place, entry in enumerate(task.events) if entry is trigger)
        own = [
            entry
            for entry in task.events[: until + 1]
            if entry.agent_id == agent or (entry.kind == "user" and not entry.agent_id)
        ]
        events = [line(e) for e in worth_showing(own) if e.kind not in ("task_started", "item")]
        items = [line(e, ref=ref if is_citable(ref) else "") for ref, e in task.items.items()]
        exact = task.exact and (task.stated or not task.missed)
        # Even if our count is not the engine's, both have counted the last few events alike.
        lag = request.workspace_revision - trigger.count
        rests_on = {*request.source_refs, f"event:{request.workspace_revision}"}
        cited = [
            line(entry)
            for entry in task.events[: until + 1]
            if entry.text and f"event:{entry.count + lag}" in rests_on
        ]
        return TaskSnapshot(tuple(anchors), tuple(items), tuple(events), exact, tuple(cited))


def worth_showing(entries: list[EventExcerpt]) -> list[EventExcerpt]:
    """An intent adds nothing once its call has run."""
    ran = [entry.text for entry in entries if entry.kind == "action"]
    return [
        entry
        for entry in entries
        if entry.text
        and (
            entry.kind != "intent"
            or entry is entries[-1]
            or not any(text.startswith(entry.text) for text in ran)
        )
    ]


def _align(task: TaskHistory, request: Request, received: float) -> EventExcerpt | None:
    """Finds the triggering event, and learns from its revision whether our count is right."""
    revision = request.workspace_revision
    if request.event_id:
        found = [entry for entry in task.events if entry.event_id == request.event_id]
    else:
        then = [
            entry
            for entry in task.events
            if abs(entry.received - received) < 0.002 and entry.agent_id == (request.agent_id or "")
        ]
        found = [entry for entry in task.events if entry.count == revision and entry.sure]
        if not found and then and not (task.sure and task.count < revision):
            # Several events can share a millisecond, so this proves nothing about the count.
            likeliest = min(then, key=lambda entry: abs(entry.count - revision))
            task.missed |= likeliest.count < revision
            return likeliest
    if not found:
        return None
    trigger = found[-1]
    if not request.event_id:
        return trigger
    task.missed |= trigger.count < revision
    task.sure = trigger.count == revision and not (task.missed or task.shuffled)
    for entry in (*task.events, *task.told, *task.items.values()):
        entry.sure = task.sure
    return trigger


def _anchor(task: TaskHistory, event: Event, entry: EventExcerpt) -> None:
    if (user := getattr(event, "user_id", None)) and user not in task.users:
        task.users = [*task.users, user][:2]
    if entry.kind in ("task_started", "user"):
        task.briefed, task.spoken = task.count, task.spoken or entry.kind == "user"
    if event.type == "task_started":
        constraints = task.constraints if event.constraints is None else event.constraints
        _set_goal(task, event.goal, "", event.success_criteria or [], constraints)
        task.stated = True
    elif event.type == "message" and event.role == "user" and entry.text:
        text = without_cues(event.text)
        if not task.goal:
            _set_goal(task, text, entry.agent_id, [], [])
            return
        text = layout.tidied(text)
        task.constraints = [c for c in task.constraints if not prohibitions.lifts(text, c)]
        told = [old for old in task.told if not prohibitions.lifts(text, old.text)]
        told += [replace(entry, text=said[:1_000]) for said in prohibitions.stated_in(text)]
        task.told = told[-_TOLD_KEPT:]
    elif event.type == "item":
        task.items.pop(ref := f"{event.kind}:{event.id}", None)
        task.items[ref] = entry
        if len(task.items) > _ITEMS_KEPT:
            del task.items[next(iter(task.items))]


def _set_goal(
    task: TaskHistory, goal: str, agent: str, criteria: list[str], constraints: list[str]
) -> None:
    task.exact = sum(map(len, (goal, *criteria, *constraints))) <= ANCHOR_CHARACTERS
    task.goal, task.goal_for = goal[:ANCHOR_CHARACTERS], agent
    task.criteria, task.constraints = (criteria, constraints) if task.exact else ([], [])
