"""What all the framework adapters do. Each adds only where its framework says these things.

Invariants:
- A `Run` is one run of one agent, and an adapter keeps nothing else that changes.
- A run that begins inside another's tool call is a sub-agent in that task, whatever its framework.
- A cue is in the request until the model has answered once, and is never in a result or history.
- The calls that follow one answer of the model share a batch, however often each is retried.
- Nothing here raises. Code that reads a framework's objects does so under `harmless`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Final, Literal, NamedTuple
from uuid import uuid4

from inner_speech.client.client import Client, connect
from inner_speech.client.prompt import render
from inner_speech.client.settings import SettingsError
from inner_speech.client.task import Task
from inner_speech.client.trouble import Trouble, describe
from inner_speech.client.values import Copier
from inner_speech.formats import content
from inner_speech.formats.results import judge
from inner_speech.protocol import Cue

Status = Literal["ok", "error", "running"]
Ending = Literal["success", "failure", "unknown"]

ANSWER_TOOL: Final = "answer_cue"
HELD: Final = (
    "This call was held for a second look and has not run. If it is still right, make the very "
    "same call again and it will go ahead."
)

_trouble: Final = Trouble()


class harmless:  # Named as `contextlib.suppress` is.
    """Whatever goes wrong inside is logged, and the agent carries on."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, Exception):
            _trouble.warn("adapter", f"an adapter skipped a step: {describe(error)}")
        return isinstance(error, Exception)


class Adapter:
    """One serves any number of runs at once.

    Args:
        client: a client, or a URL for `inner_speech.connect`.
        wait: the most seconds that a model call waits for the engine to catch up with the task.
        placement: where a cue goes: `last`, after the last tool result, or in the `system` prompt.
        check_finish: whether a cue about the final answer gets the agent one more turn.
        outcome: tells from a run's output how its task ended.
        on_cue: is told of each cue that a model is shown, with the task to give a verdict to.
        agent_id: tells this agent from others that work side by side in one task.
    """

    def __init__(
        self,
        client: Client | str | None = None,
        *,
        wait: float = 1.0,
        placement: Literal["last", "system"] = "last",
        check_finish: bool = False,
        outcome: Callable[[Any], Ending | None] | None = None,
        on_cue: Callable[[Task, Cue], object] | None = None,
        agent_id: str | None = None,
    ) -> None:
        if placement not in ("last", "system"):
            raise SettingsError(f"placement: {placement!r} is neither 'last' nor 'system'")
        self.client = client if isinstance(client, Client) else connect(client)
        self._options = Options(wait, placement, check_finish, outcome, on_cue)
        self._agent_id = agent_id

    @property
    def task(self) -> Task | None:
        """Inside a tool, the task that called it: for plans, evidence and the like."""
        scope = within.get()
        return scope.run.task if scope else None

    def _begin(self, task_id: object, name: str | None) -> "Run":
        if scope := within.get():
            return scope.sub_agent(self._agent_id or name, self._options)
        return Run(self.client.task(task_id, self._agent_id), self._options)


class Options(NamedTuple):
    wait: float
    placement: str
    check_finish: bool
    outcome: Callable[[Any], Ending | None] | None
    on_cue: Callable[[Task, Cue], object] | None


class Call(NamedTuple):
    id: str | None
    tool: str
    args: Any


@dataclass
class Scope:
    """One tool call, as the code that runs inside it sees it."""

    run: "Run"

    def sub_agent(self, name: str | None, options: Options) -> "Run":
        task = self.run.task.agent(f"{name or 'agent'}-{uuid4().hex[:8]}")
        return Run(task, options, nested=True)


within: Final[ContextVar[Scope | None]] = ContextVar("inner_speech_call", default=None)


class Run:
    def __init__(self, task: Task, options: Options, nested: bool = False) -> None:
        self.task = task
        self.options = options
        self.nested = nested
        self.turns = 0
        """The model's answers so far."""
        self.extended = False
        """It has had its one more turn."""
        self.over = False
        self.summary: object = None
        """What marks the latest compaction of its context."""
        self.finishing = False
        """The next model call is that turn."""
        self._cues: list[Cue] = []
        self._next_batch()

    # The conversation.

    def opened(self, earlier: Sequence[str], new: Sequence[str], known: bool) -> None:
        """The user's messages. Earlier runs of a `known` task have reported the `earlier` ones."""
        texts = [text for text in (new if known else (*earlier, *new)) if text.strip()]
        if texts and not known and not self.nested:
            self.task.started(texts[0])
        for text in texts:
            self.task.message("user", text)

    def said(self, text: str | None) -> None:
        if text and text.strip():
            self.task.message("assistant", text)

    def handed_off(self, kept: Iterable[str | None]) -> None:
        """From the text that came along, the engine tells if the goal or a constraint did not."""
        self.task.handoff("\n".join(filter(None, kept)) or None)

    # Model calls.

    def note(self) -> str | None:
        """The text to add to this model call, if any."""
        return self._note(self.task.cue(self._wait))

    async def anote(self) -> str | None:
        return self._note(await self.task.acue(self._wait))

    @property
    def in_system_prompt(self) -> bool:
        # After a final answer, some providers would only continue the model's own message.
        return self.options.placement == "system" and not self.finishing

    def answered(self, text: str | None = None) -> None:
        """The model has answered, so it has seen the note. A failed request keeps it."""
        self.turns += 1
        self._cues, self.finishing = [], False
        self._next_batch()
        self.said(text)

    # Tool calls.

    def holds(self, call: Call) -> bool:
        """Reports a call that is about to run. If True, give `HELD` as its result instead."""
        if call.tool == ANSWER_TOOL or (call.id and call.id in self._begun):
            return False
        self._begun.add(call.id)
        advice = self.task.check(call.tool, call.args, call_id=call.id)
        if advice is None:
            return False
        self._keep(advice.cue)
        if advice.hold:
            self.pass_over(call.id)
        return advice.hold

    def advise(self, call: Call) -> None:
        """As `holds`, for a call that will run whatever we say."""
        if self.holds(call):
            self._reported.discard(call.id)

    @contextmanager
    def calling(self) -> Iterator[None]:
        token = within.set(Scope(self))
        try:
            yield
        finally:
            within.reset(token)

    def ran(self, call: Call, output: object, status: Status | None = None) -> None:
        """With no `status`, the output tells: many tools return their errors."""
        self.pass_over(call.id)
        if call.tool == ANSWER_TOOL:
            return
        text = _text(output)
        result = judge(text, {"ok": False, "error": True}.get(status or ""), returned=True)
        if status == "running":
            result = result._replace(status=status)
        self.task.action(
            call.tool, call.args, **result._asdict(), call_id=call.id, batch_id=self._batch
        )

    def pass_over(self, call_id: str | None) -> None:
        """There is nothing more to report of this call."""
        self._reported.add(call_id)

    def has_begun(self, call_id: str | None) -> bool:
        return call_id in self._begun

    def has_reported(self, call_id: str | None) -> bool:
        return call_id in self._reported

    # The end.

    def one_more_turn(self) -> bool:
        """Whether the final answer drew a cue that the model should see. True once at most."""
        return self._may_extend and self._extend(self.task.cue(self.options.wait))

    async def aone_more_turn(self) -> bool:
        return self._may_extend and self._extend(await self.task.acue(self.options.wait))

    def finish(self, output: object) -> None:
        ending = None
        if self.options.outcome and not self.nested:
            with harmless():
                ending = self.options.outcome(output)
        self._end(ending if ending in ("success", "failure", "unknown") else None)

    def fail(self) -> None:
        self._end("failure")

    def _end(self, ending: Ending | None) -> None:
        if not (self.over or self.nested):
            self.task.finished(ending)
        self.over = True

    @property
    def _may_extend(self) -> bool:
        return self.options.check_finish and not self.extended

    def _extend(self, cue: Cue | None) -> bool:
        self._keep(cue)
        self.extended = self.finishing = cue is not None
        return self.extended

    @property
    def _wait(self) -> float:
        # Until the agent has done something, there is nothing that could draw a cue.
        return self.options.wait if self.turns or self._reported or self.summary else 0

    def _note(self, cue: Cue | None) -> str | None:
        self._keep(cue)
        return "\n".join(map(render, self._cues)) or None

    def _keep(self, cue: Cue | None) -> None:
        if cue is None:
            return
        self._cues.append(cue)
        if self.options.on_cue:
            with harmless():
                self.options.on_cue(self.task, cue)

    def _next_batch(self) -> None:
        self._batch = uuid4().hex[:16]
        self._begun: set[str | None] = set()
        self._reported: set[str | None] = set()


def _text(output: object) -> str | None:
    """None, which is unknown, for what cannot be read."""
    if output is None or type(output) is str:
        return output
    try:
        return content.output(Copier().copy(output))
    except Exception:
        return None


def sentences(structured: object) -> str:
    """What a structured answer says in words."""
    values = structured.values() if isinstance(structured, dict) else ()
    return "\n".join(value for value in values if isinstance(value, str))
