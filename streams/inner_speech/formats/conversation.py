"""Builds one task's events from the turns of a transcript.

Every call becomes exactly one `intent` and, after it, exactly one `action`. A call whose result
never comes is `running`, with no output. A result whose call is not in the file is dropped. Calls
that a reader could not make out are reported, lest the run pass for a quiet one. What an answer
cost is on exactly one event.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from inner_speech.formats import circumstances, content, events
from inner_speech.formats.circumstances import Spent
from inner_speech.formats.problems import Flaw, NotUnderstood
from inner_speech.formats.results import ResultFields
from inner_speech.formats.values import Value
from inner_speech.protocol.events import CIRCUMSTANCES

Claim = Callable[[str, bool], str]
"""Gives the `task_id` to use, from the one wanted and whether other files may add to that task."""


@dataclass(frozen=True)
class Place:
    """Where a turn stands in its file, whose it is and when it happened."""

    line: int
    agent: str | None = None
    at: Any = None


@dataclass
class TranscriptCall:
    action: dict[str, Any]
    position: int
    """Of the `running` action that stands in until the result comes."""
    turn: list["TranscriptCall"]
    answered: bool = False


class Conversation:
    def __init__(self) -> None:
        self._events: list[Value | None] = []
        self._turns: dict[
            str | None, tuple[object, list[TranscriptCall], deque[TranscriptCall]]
        ] = {}
        self._by_id: dict[tuple[str | None, str], deque[TranscriptCall]] = {}
        self._batches = 0
        self._turns_ended: Counter[str | None] = Counter()
        self._not_understood = NotUnderstood()
        self._signs = NotUnderstood()
        self._has_calls = False
        self._has_goal = False
        self._last_word: Place | None = None
        self.has_main_agent = False
        self.release: str | None = None
        self.user_id: str | None = None
        self.annotations: dict[str | None, dict[str, bool] | None] = {}
        """By tool, for the calls from here on."""
        self._models: dict[str | None, str] = {}
        self._latest: dict[str | None, events.Fields] = {}
        self._answers: dict[object, Spent] = {}
        self._unplaced: dict[str | None, list[Spent]] = {}
        self._costs: dict[int, list[Spent]] = {}
        """By the `id` of the event."""
        self._closing: events.Fields | None = None
        """The main agent's message, if nothing has followed it."""

    def __bool__(self) -> bool:
        return bool(self._latest or self._not_understood or self._signs)

    def say(self, place: Place, role: str, text: str, final: bool | None = None) -> None:
        """The first thing that the user says is also the goal.

        Unless the source says, a message is `final` if the user speaks next, or nobody does.
        """
        if not (message := events.message(role, text, bool(final))):
            return
        user = {"user_id": self.user_id} if role == "user" else {}
        if role == "user":
            self.end_turn(place.agent)
        if role == "user" and place.agent is None:
            self._close()
        if role == "user" and place.agent is None and not self._has_goal:
            self._has_goal = True
            self._add(place, {"type": "task_started", "goal": message["text"], **user})
        message = self._add(place, message | user)
        if role == "assistant" and place.agent is None:
            self._last_word = place
            self._closing = message if final is None else None

    def cut_short(self) -> None:
        """The agent's latest message was not meant as its last."""
        self._closing = None

    def answered_by(
        self, place: Place, model: Any, usage: Any = None, answer: object = None
    ) -> None:
        """A model's answer begins. A source may tell of one `answer` again, with later figures."""
        if name := circumstances.label(model):
            self._models[place.agent] = name
        spent = circumstances.tokens(usage)
        if answer in self._answers:
            known = self._answers[answer]
            known.update({name: max(count, known.get(name, 0)) for name, count in spent.items()})
        elif spent:
            self._unplaced.setdefault(place.agent, []).append(spent)
            self._answers.update({} if answer is None else {answer: spent})

    def spent(self, agent: str | None, spent: Spent) -> None:
        """Adds to what the agent's latest event cost."""
        if spent and (event := self._latest.get(agent)):
            self._costs.setdefault(id(event), []).append(spent)

    def in_plan_mode(self, place: Place, planning: bool) -> None:
        if place.agent is None:
            phase = events.phase(events.PLAN if planning else events.WORK)
            self._events.append(Value(place.line, phase | {"at": place.at}))

    def hand_off(self, place: Place, summary: str | None) -> dict[str, Any]:
        return self._add(place, events.handoff(summary))

    def not_understood(self, place: Place, kind: str) -> None:
        """Notes one call that gives no events. `events` reports how many there are of each kind."""
        self._not_understood.add(place.line, kind)
        self.cut_short()

    def sign_of_call(self, place: Place, kind: str) -> None:
        """As `not_understood`, for what may be innocent. It counts if no call at all is read."""
        self._signs.add(place.line, kind)
        self.cut_short()

    def finish(self, place: Place) -> None:
        """The source says that the task ends here, whoever spoke last."""
        self._last_word = place

    def turn(self, agent: str | None) -> object:
        """For a source that does not mark its turns: one ends at a result or the user's words."""
        return agent, self._turns_ended[agent]

    def end_turn(self, agent: str | None) -> None:
        self._turns_ended[agent] += 1

    def ran(self, place: Place, call: events.ToolCall, result: ResultFields) -> None:
        """A call that comes with its result, and is part of no batch."""
        self._add(place, call.intent())
        self._add(place, call.action(result))

    def call(
        self, place: Place, turn: object, tool: str | None, args: Any, call_id: str | None
    ) -> TranscriptCall:
        """Calls of one `turn`, which is one answer of the model, form a batch."""
        if place.agent not in self._turns or self._turns[place.agent][0] != turn:
            self._turns[place.agent] = (turn, [], deque())
        _, calls, waiting = self._turns[place.agent]
        asked = events.ToolCall(tool, args, call_id)
        self._add(place, asked.intent())
        action = self._add(place, asked.action(ResultFields("running")))
        call = TranscriptCall(action, len(self._events) - 1, calls)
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

    def waiting(self, agent: str | None, call_id: str | None) -> TranscriptCall | None:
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

    def answer(self, place: Place, call: TranscriptCall | None, result: ResultFields) -> None:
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
        told = (event.data for event in self._events if event and event.data["type"] != "phase")
        return content.digest(
            [
                {k: v for k, v in each.items() if k not in CIRCUMSTANCES} | {"at": None}
                for each in told
            ]
        )

    def as_told(self) -> list[dict[str, Any]]:
        """The events so far, of a conversation that is still going on."""
        return [content.finished(event) for _, event in self._with_costs()]

    def events(self, task_id: str) -> Iterator[Value | Flaw]:
        """The task has finished if the main agent had the last word."""
        self._close()
        for agent, unplaced in self._unplaced.items():
            while unplaced:
                self.spent(agent, unplaced.pop())
        if self._last_word:
            self._add(self._last_word, {"type": "task_finished"})
        phases, carried = events.Phases(), None
        for line, data in self._with_costs():
            carried = circumstances.total(carried, data["usage"])
            for event in filter(phases.is_news, events.meant(data)):
                whole = {"task_id": task_id, **event, "usage": carried}
                yield Value(line, content.finished(whole))
                carried = None
        yield from self._not_understood.flaws() or ([] if self._has_calls else self._signs.flaws())

    def _with_costs(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, data, _ in filter(None, self._events):
            yield line, data | {"usage": circumstances.total(*self._costs.get(id(data), ()))}

    def _close(self) -> None:
        if self._closing:
            self._closing["final"] = True

    def _add(self, place: Place, event: dict[str, Any]) -> dict[str, Any]:
        event.update(agent_id=place.agent, at=place.at)
        event.update(model=self._models.get(place.agent), release=self.release)
        if hints := self.annotations.get(event.get("tool")):
            event["annotations"] = hints
        if place.agent in self._unplaced:
            self._costs.setdefault(id(event), []).extend(self._unplaced.pop(place.agent))
        self._latest[place.agent] = event
        self._events.append(Value(place.line, event))
        self._has_calls |= event["type"] == "intent"
        if place.agent is None:
            self.has_main_agent = True
            self._last_word = self._closing = None
        return event
