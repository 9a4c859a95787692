"""What all the framework adapters do. Each adds only where its framework says these things.

Invariants:
- A `AgentRun` is one run of one agent. What must outlive a pause is in its `Memo`.
- A run that begins inside another's tool call is a sub-agent in that task, whatever its framework.
- A cue is in each request until the model has answered, and only then is it delivered. The adapter
  keeps it at that place in every later request, unless it went in the system prompt.
- The calls that follow one answer of the model share a batch, however often each is retried.
- What an answer cost goes with the first event after it, and with no other.
- Nothing here raises. Code that reads a framework's objects does so under `harmless`.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Final, Literal, NamedTuple
from uuid import uuid4

from inner_speech.client.adapters.courier import Courier
from inner_speech.client.adapters.memo import CallBatch, Memo, stored_cue
from inner_speech.client.adapters.past import Past
from inner_speech.client.adapters.safety import harmless
from inner_speech.client.adapters.values import digest
from inner_speech.client.prompt import render
from inner_speech.client.task import Task
from inner_speech.engine.cues.budget import MONOLOGUE
from inner_speech.formats import circumstances, events, own_text
from inner_speech.formats.events import ToolCall
from inner_speech.formats.results import ResultFields, judge
from inner_speech.protocol import Cue

Ending = Literal["success", "failure", "unknown"]

ANSWER_TOOL: Final = "answer_cue"
HELD: Final = (
    f"{own_text.HELD} for a second look and has not run. If it is still right, make the very "
    "same call again and it will go ahead."
)


class AdapterOptions(NamedTuple):
    wait: float
    placement: str
    check_finish: bool
    outcome: Callable[[Any], Ending | None] | None
    on_cue: Callable[[Task, Cue], object] | None


@dataclass
class CallScope:
    """One tool call, as the code that runs inside it sees it."""

    run: "AgentRun"

    def sub_agent(self, name: str | None, options: AdapterOptions) -> "AgentRun":
        task = self.run.task.agent(f"{name or 'agent'}-{uuid4().hex[:8]}")
        return AgentRun(task, options, nested=True)


within: Final[ContextVar[CallScope | None]] = ContextVar("inner_speech_call", default=None)


class AgentRun:
    def __init__(self, task: Task, options: AdapterOptions, nested: bool = False) -> None:
        self.task = task
        self.options = options
        self.nested = nested
        self.under_way = False
        """The model has answered, here or before a pause."""
        self.extended = False
        """It has had its one more turn."""
        self.finishing = False
        """The next model call is that turn."""
        self.over = False
        self.summary: str | None = None
        """The digest of the latest compaction of its context."""
        self.batch = CallBatch()
        self.annotations: dict[str | None, dict[str, bool] | None] = {}
        """By tool."""
        self._courier = Courier(task)
        self._goes_on = False
        """The conversation has had earlier turns."""
        self._asked_at: float | None = None
        self._passes: set[str] = set()
        """As the last memo that it resumed from had them."""
        self._lock = threading.RLock()  # Parallel calls may each have a thread.

    # The conversation.

    def opened(
        self, earlier: Sequence[str], new: Sequence[str], known: bool, past: Iterable[Past] = ()
    ) -> None:
        """The user's messages. Earlier runs of a `known` task have reported the `earlier` ones.

        `past` is all that came before the `new`. It is read only if this process has missed some.
        """
        self._goes_on |= known
        texts = new if known else (*earlier, *new)
        said = [message for text in texts if (message := events.message("user", text))]
        if not self.nested:
            reported = earlier if known else ()
            before = sum(events.message("user", text) is not None for text in reported)
            self._courier.catch_up(before, len(said), past)
        if said and not known and not self.nested:
            self.task.started(said[0]["text"])
        for message in said:
            self._courier.report(message)

    def said(self, text: str | None, final: bool = False) -> None:
        self._courier.report(events.message("assistant", text, final))

    def entered(self, phase: str) -> None:
        if not self.nested:  # A task has one phase, which is not a sub-agent's to change.
            self._courier.report(events.phase(phase))

    def handed_off(self, kept: Iterable[str | None]) -> None:
        """From the text that came along, the engine tells if the goal or a constraint did not."""
        texts = (own_text.without_cues(text) for text in kept if text)
        self._courier.report(events.handoff("\n".join(filter(None, texts))))

    # Model calls.

    def notes(self) -> list[str]:
        """The texts to add to this model call. A retry of it begins with the same."""
        return self._notes(self._courier.cue(self._wait, self.batch.cues))

    async def anotes(self) -> list[str]:
        return self._notes(await self._courier.acue(self._wait, self.batch.cues))

    @property
    def in_system_prompt(self) -> bool:
        # After a final answer, some providers would only continue the model's own message.
        return self.options.placement == "system" and not self.finishing

    def spent(self, model: object, usage: object) -> None:
        """Of an answer, before it is reported."""
        self._courier.model = circumstances.label(model) or self._courier.model
        self._courier.spend(circumstances.tokens(usage))

    def answered(
        self, text: str | None = None, batch_id: str | None = None, final: bool = False
    ) -> None:
        """The model has answered, so it has seen the notes. A failed request keeps them."""
        last, asked_at, self._asked_at = self.batch, self._asked_at, None
        self._courier.spend(_since(asked_at))
        for cue in last.cues[last.delivered : last.asked]:
            self._courier.delivered(cue)
        last.delivered = last.asked
        self.under_way, self.finishing = True, False
        self.batch = CallBatch(cues=last.cues[last.asked :])
        self.batch.id = batch_id or self.batch.id
        self.said(text, final)

    # Tool calls.

    def holds(self, call: ToolCall, can_hold: bool = True) -> bool:
        """Reports a call that is about to run. If True, give `HELD` as its result instead."""
        if call.tool == ANSWER_TOOL:
            return False
        whole, batch = digest(call), self.batch
        with self._lock:
            # Until the model has read the advice, the same call again is no second thought.
            held = bool(batch.held) and digest(call._replace(id=None)) in batch.held
            batch.began[whole] = time.monotonic()
            if not held and whole not in batch.begun:
                batch.begun[whole] = True
                advice = self._courier.check(call.intent() | self._hints(call))
                self._keep(advice.cue if advice else None)
                if held := advice is not None and advice.hold:
                    batch.passes.update(self._courier.passes()[-1:])
            if held and can_hold:
                batch.held.add(digest(call._replace(id=None)))
                self.pass_over(call)
            return held and can_hold

    @contextmanager
    def calling(self, call: ToolCall) -> Iterator[None]:
        token = within.set(CallScope(self))
        try:
            yield
        except Exception:
            raise
        except BaseException:
            if self.batch.begun.get(digest(call), True):  # Unless the run's end has told first.
                self.ran(call, judge(None, not_run="interrupted"))
            raise
        finally:
            within.reset(token)

    def ran(self, call: ToolCall, result: ResultFields) -> None:
        self.pass_over(call)
        if call.tool != ANSWER_TOOL:
            took = {"usage": _since(self.batch.began.pop(digest(call), None))}
            self._courier.report(call.action(result, self.batch.id) | self._hints(call) | took)

    def cancelled(self, calls: Iterable[ToolCall]) -> None:
        """The run was stopped, so those of the calls that have no result will get none."""
        for call in calls:
            if not self.has_reported(call):
                how: Any = "interrupted" if self.has_begun(call) else "cancelled"
                self.ran(call, judge(None, not_run=how))

    def pass_over(self, call: ToolCall) -> None:
        """There is nothing more to report of this call."""
        self.batch.reported.add(call.id)
        if (whole := digest(call)) in self.batch.begun:
            self.batch.begun[whole] = False

    def has_begun(self, call: ToolCall) -> bool:
        return digest(call) in self.batch.begun

    def has_reported(self, call: ToolCall) -> bool:
        return call.id in self.batch.reported

    # A pause.

    def memo(self) -> Memo:
        with self._lock:
            batch, at = self.batch, time.time()
            waiting = self._courier.cue_at_hand(batch.cues)
            return Memo(
                format=1,
                at=at,
                task=self.task.task_id,
                agent=self.task.agent_id if self.nested else None,
                batch=batch.id,
                under_way=[whole for whole, going in batch.begun.items() if going],
                held=sorted(batch.held),
                reported=sorted(batch.reported, key=str),
                passes=self._courier.passes(),
                cues=[stored_cue(cue) for cue in batch.cues[batch.delivered :]],
                open=stored_cue(waiting) if waiting else None,
                origin=self._courier.origin if waiting else None,
                extended=self.extended,
                finishing=self.finishing,
                summary=self.summary,
                model=self._courier.model,
                uncounted=self._courier.uncounted,
            )

    def resume(self, memo: Memo) -> None:
        """Takes in what another run, maybe in another process, knew of the present batch."""
        if self.nested and memo.agent:
            self.task = self.task.agent(memo.agent)
            self._courier = Courier(self.task)
        self._courier.model = memo.model or self._courier.model
        self._courier.spend(memo.uncounted)
        batch = self.batch
        batch.id = memo.batch or batch.id
        batch.begun = dict.fromkeys(memo.under_way, True) | batch.begun
        batch.held.update(memo.held)
        batch.reported.update(memo.reported)
        self.under_way = True
        self.extended |= memo.extended
        self.finishing |= memo.finishing
        self.summary = self.summary or memo.summary
        self._courier.change_passes(self._passes, set(memo.passes))
        self._passes = set(memo.passes)
        lost = [memo.open] if memo.open and memo.origin != self._courier.origin else []
        for cue in map(Cue.model_validate, (*memo.cues, *lost)):
            self._courier.adopt(cue)
            self._keep(cue)

    # The end.

    def one_more_turn(self) -> bool:
        """Whether the final answer drew a cue that the model should see. True once at most."""
        wait, had = self.options.wait, self.batch.cues
        return self._may_extend and self._extend(self._courier.cue(wait, had))

    async def aone_more_turn(self) -> bool:
        wait, had = self.options.wait, self.batch.cues
        return self._may_extend and self._extend(await self._courier.acue(wait, had))

    def finish(self, output: object) -> None:
        ending = None
        if self.options.outcome and not self.nested:
            with harmless():
                ending = self.options.outcome(output)
        self._end(ending if ending in ("success", "failure", "unknown") else None)

    def fail(self) -> None:
        # No model has read the advice on this batch's held calls, so they must be held again.
        self._courier.change_passes(self.batch.passes, set())
        self._courier.uncounted = None  # A memo may have it, for the run that goes on.
        self._end("failure")

    def _end(self, ending: Ending | None) -> None:
        if not (self.over or self.nested):
            self._courier.report({"type": "task_finished", "outcome": ending})
        self.over = True

    @property
    def _may_extend(self) -> bool:
        return self.options.check_finish and not self.extended

    def _extend(self, cue: Cue | None) -> bool:
        if cue and cue.rule == MONOLOGUE:  # A whisper stays open for the next turn.
            cue = self._courier.cue_at_hand([*self.batch.cues, cue])
        self._keep(cue)
        self.extended = self.finishing = cue is not None
        return self.extended

    @property
    def _wait(self) -> float:
        # Until the agent has done something, only an earlier turn can have left a cue.
        has_past = self.under_way or self.batch.reported or self.summary or self._goes_on
        return self.options.wait if has_past else 0

    def _hints(self, call: ToolCall) -> events.Fields:
        return {"annotations": self.annotations.get(call.tool)}

    def _notes(self, cue: Cue | None) -> list[str]:
        self._keep(cue)
        batch = self.batch
        # A switch may have been thrown while the call ran.
        batch.cues[batch.asked :] = filter(self._courier.may_give, batch.cues[batch.asked :])
        notes = [render(each) for each in batch.cues]
        if self.options.on_cue:
            for new in batch.cues[batch.asked :]:
                with harmless():
                    self.options.on_cue(self.task, new)
        batch.asked, self._asked_at = len(batch.cues), time.monotonic()
        return notes

    def _keep(self, cue: Cue | None) -> None:
        if cue and all(cue.cue_id != had.cue_id for had in self.batch.cues):
            self.batch.cues.append(cue)


def _since(start: float | None) -> circumstances.Spent | None:
    return None if start is None else circumstances.seconds(time.monotonic() - start)
