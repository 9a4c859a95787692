"""The moments of recorded runs at which a cue would have come, each with what led up to it."""

import json
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Final

from cachetools import LRUCache

from inner_speech.analysis.replay import Replay
from inner_speech.engine import Workspace
from inner_speech.engine.cues import offers
from inner_speech.engine.state.codec import dump, load
from inner_speech.facts import terms
from inner_speech.facts.interpretation import interpret
from inner_speech.protocol import Action, BaseOutcome, Cue, Event, Intent, Outcome, Request
from inner_speech.redaction import Redactor
from inner_speech.reflection import excerpts
from inner_speech.reflection.entries import entry_of
from inner_speech.reflection.models.prompts import Line
from inner_speech.reflection.tasks import TaskHistories, TaskKey, TaskSnapshot

_EVENTS_KEPT: Final = 60
_TASKS: Final = 1_000
_ARGS_CHARACTERS: Final = 2_000
_SAME_TERMS: Final = 0.6


@dataclass(frozen=True)
class NextMove:
    """What a model would do next: a call, or with no tool, what it would tell the user."""

    tool: str
    args: Any
    message: str


@dataclass(frozen=True)
class Moment:
    cue: Cue
    request: Request
    snapshot: TaskSnapshot
    """What an adviser would be shown."""
    record: tuple[Line, ...]
    """What the agent itself had before it."""
    is_repeated_by: Callable[[NextMove], bool]


class Moments:
    """Keeps at most `most`, drawn by their cues' ids, so that a second run has the same."""

    def __init__(self, replay: Replay, redactor: Redactor, most: int) -> None:
        self.cues = 0
        self.passed_over: Counter[str] = Counter()
        """By rule, the cues that are about no call or claim that could be seen to be repeated."""
        self._replay, self._redactor, self._most = replay, redactor, most
        self._tasks = TaskHistories()
        self._recent: LRUCache[TaskKey, deque[tuple[int, Event]]] = LRUCache(_TASKS)
        self._kept: list[Moment] = []

    @property
    def chosen(self) -> list[Moment]:
        return sorted(self._kept, key=lambda moment: moment.cue.cue_id)[: self._most]

    def take(self, given: Event | Outcome) -> None:
        if isinstance(given, BaseOutcome):
            return  # They answer cues that the model will not have had.
        event, replay = self._redactor.apply(given), self._replay
        is_said = getattr(event, "role", "") == "assistant"
        before = dump(replay.workspaces.get(event.task) or Workspace()) if is_said else b""
        decision = replay.apply(event)
        if decision.ignored:
            return
        revision = replay.workspaces[event.task].revision
        self._tasks.note(event, 0, replay.engine.policy.workspace, revision=revision)
        recent = self._recent.setdefault(event.task, deque(maxlen=_EVENTS_KEPT))
        recent.append((revision, event))
        for cue in filter(None, (decision.cue, *decision.withheld)):
            self._consider(cue, recent, before)

    def _consider(self, cue: Cue, recent: deque[tuple[int, Event]], before: bytes) -> None:
        self.cues += 1
        event = recent[-1][1]
        request = offers.request_for(cue, event.event_id, 0, offers.ADVICE)
        snapshot, judge = self._tasks.snapshot(request, 0), self._judge(cue, recent, before)
        if not (snapshot and judge):
            self.passed_over[cue.rule] += 1
            return
        own = [
            each
            for _, each in recent
            if each.agent_id == event.agent_id or getattr(each, "role", "") == "user"
        ]
        record = tuple(line for each in own for line in _lines(each, is_last=each is event))
        self._kept.append(Moment(cue, request, snapshot, record, judge))
        if len(self._kept) > 2 * self._most:
            self._kept = self.chosen

    def _judge(
        self, cue: Cue, recent: deque[tuple[int, Event]], before: bytes
    ) -> Callable[[NextMove], bool] | None:
        event = recent[-1][1]
        if isinstance(event, Action | Intent):
            cited = [each for number, each in recent if f"event:{number}" in cue.source_refs]
            calls = [each for each in (*cited, event) if isinstance(each, Action | Intent)]
            if isinstance(event, Intent):
                calls = [event]
            failing = [call for call in calls if getattr(call, "status", "") == "error"]
            shown = (c for c in failing or calls if len(_json(c.args)) <= _ARGS_CHARACTERS)
            identities = {self._identity(call) for call in shown} - {0}
            return partial(self._calls_again, event, identities) if identities else None
        if event.type == "claim":
            return partial(_has_the_terms_of, event.text)
        return partial(self._draws_again, cue.rule, event, before) if before else None

    def _identity(self, call: Action | Intent) -> int:
        return interpret(call, self._replay.engine.rulebook(call.fleet).catalog).identity

    def _calls_again(self, like: Action | Intent, identities: set[int], step: NextMove) -> bool:
        call = like.model_copy(update={"tool": step.tool, "args": step.args})
        return bool(step.tool) and self._identity(call) in identities

    def _draws_again(self, rule: str, said: Event, before: bytes, step: NextMove) -> bool:
        """Whether the rule would have spoken had the agent said this instead."""
        if step.tool:
            return False
        instead = said.model_copy(update={"text": step.message})
        findings = self._replay.engine.step(load(before), instead).findings
        return any(finding.rule == rule for finding in findings)


def _has_the_terms_of(claim: str, step: NextMove) -> bool:
    had = set(terms.of(claim))
    return not step.tool and len(had & set(terms.of(step.message))) >= _SAME_TERMS * len(had)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _lines(event: Event, is_last: bool) -> Iterable[Line]:
    if isinstance(event, Action | Intent):
        args = _json(event.args)
        if len(args) > _ARGS_CHARACTERS:
            args = excerpts.cut(args, _ARGS_CHARACTERS // 4)
        if isinstance(event, Action):
            failed = event.status == "error" or bool(event.exit_code)
            yield "", f"you called {event.tool}", args
            yield "", f"result: {event.status}", excerpts.of_output(event.output or "", failed)
        elif is_last:
            yield "", f"you are about to call {event.tool}", args
    elif event.type not in ("task_started", "task_finished"):
        entry = entry_of(event, 0)
        said = "you are about to say" if is_last else "you said"
        yield "", said if entry.kind in ("assistant", "claim") else entry.kind, entry.text
