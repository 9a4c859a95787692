"""Builds one task's events from the turns of a transcript.

Every call becomes exactly one `intent` and, after it, exactly one `action`. A call whose result
never comes is `running`, with no output. A result whose call is not in the file is dropped. Calls
that a reader could not make out are reported, lest the run pass for a quiet one.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from inner_speech.formats import content, events
from inner_speech.formats.problems import Flaw, NotUnderstood
from inner_speech.formats.results import Result
from inner_speech.formats.values import Value

Claim = Callable[[str, bool], str]
"""Gives the `task_id` to use, from the one wanted and whether other files may add to that task."""


@dataclass(frozen=True)
class Place:
    """Where a turn stands in its file, whose it is and when it happened."""

    line: int
    agent: str | None = None
    at: Any = None


@dataclass
class Call:
    action: dict[str, Any]
    position: int
    """Of the `running` action that stands in until the result comes."""
    turn: list["Call"]
    answered: bool = False


class Conversation:
    def __init__(self) -> None:
        self._events: list[Value | None] = []
        self._turns: dict[str | None, tuple[object, list[Call], deque[Call]]] = {}
        self._by_id: dict[tuple[str | None, str], deque[Call]] = {}
        self._batches = 0
        self._turns_ended: Counter[str | None] = Counter()
        self._not_understood = NotUnderstood()
        self._signs = NotUnderstood()
        self._has_calls = False
        self._has_goal = False
        self._last_word: Place | None = None
        self.has_main_agent = False

    def __bool__(self) -> bool:
        return bool(self._events or self._not_understood or self._signs)

    def say(self, place: Place, role: str, text: str) -> None:
        """The first thing that the user says is also the goal."""
        if not (message := events.message(role, text)):
            return
        if role == "user":
            self.end_turn(place.agent)
        if role == "user" and place.agent is None and not self._has_goal:
            self._has_goal = True
            self._add(place, {"type": "task_started", "goal": message["text"]})
        self._add(place, message)
        if role == "assistant" and place.agent is None:
            self._last_word = place

    def hand_off(self, place: Place, summary: str | None) -> dict[str, Any]:
        return self._add(place, events.handoff(summary))

    def not_understood(self, place: Place, kind: str) -> None:
        """Notes one call that gives no events. `events` reports how many there are of each kind."""
        self._not_understood.add(place.line, kind)

    def sign_of_call(self, place: Place, kind: str) -> None:
        """As `not_understood`, for what may be innocent. It counts if no call at all is read."""
        self._signs.add(place.line, kind)

    def finish(self, place: Place) -> None:
        """The source says that the task ends here, whoever spoke last."""
        self._last_word = place

    def turn(self, agent: str | None) -> object:
        """For a source that does not mark its turns: one ends at a result or the user's words."""
        return agent, self._turns_ended[agent]

    def end_turn(self, agent: str | None) -> None:
        self._turns_ended[agent] += 1

    def ran(self, place: Place, call: events.Call, result: Result) -> None:
        """A call that comes with its result, and is part of no batch."""
        self._add(place, call.intent())
        self._add(place, call.action(result))

    def call(
        self, place: Place, turn: object, tool: str | None, args: Any, call_id: str | None
    ) -> Call:
        """Calls of one `turn`, which is one answer of the model, form a batch."""
        if place.agent not in self._turns or self._turns[place.agent][0] != turn:
            self._turns[place.agent] = (turn, [], deque())
        _, calls, waiting = self._turns[place.agent]
        asked = events.Call(tool, args, call_id)
        self._add(place, asked.intent())
        action = self._add(place, asked.action(Result("running")))
        call = Call(action, len(self._events) - 1, calls)
        calls.append(call)
        waiting.append(call)
        if len(calls) == 2:
            self._batches += 1
            calls[0].action["batch_id"] = f"{place.agent or 'batch'}-{self._batches}"
        action["batch_id"] = calls[0].action.get("batch_id")
        if call_id is not None:
            # Some models reuse ids, so a result belongs to the latest turn that has its id.
            same = self._by_id.setdefault((place.agent, call_id), deque())
            if same and same[0].turn is not calls:
                same.clear()
            same.append(call)
        return call

    def waiting(self, agent: str | None, call_id: str | None) -> Call | None:
        """The unanswered call with this id or, with no id, the latest turn's first."""
        if call_id is not None and (agent, call_id) in self._by_id:
            queue = self._by_id[agent, call_id]
        else:
            queue = self._turns[agent][2] if agent in self._turns else deque()
        while queue and queue[0].answered:
            queue.popleft()
        if queue and (call_id is None or queue[0].action["call_id"] in (None, call_id)):
            return queue[0]
        return None

    def answer(self, place: Place, call: Call | None, result: Result) -> None:
        self.end_turn(place.agent)
        if call is None:
            self.sign_of_call(place, "result with no call")
            return
        call.answered = True
        self._events[call.position] = None
        call.action.update(result._asdict())
        self._add(place, call.action)

    def digest(self) -> str:
        """The same for the same conversation, however its file is named, laid out or encoded."""
        return content.digest([event.data | {"at": None} for event in self._events if event])

    def events(self, task_id: str) -> Iterator[Value | Flaw]:
        """The task has finished if the main agent had the last word."""
        if self._last_word:
            self._add(self._last_word, {"type": "task_finished"})
        for event in filter(None, self._events):
            yield Value(event.line, content.finished({"task_id": task_id, **event.data}))
        yield from self._not_understood.flaws() or ([] if self._has_calls else self._signs.flaws())

    def _add(self, place: Place, event: dict[str, Any]) -> dict[str, Any]:
        event.update(agent_id=place.agent, at=place.at)
        self._events.append(Value(place.line, event))
        self._has_calls |= event["type"] == "intent"
        if place.agent is None:
            self.has_main_agent = True
            self._last_word = None
        return event
