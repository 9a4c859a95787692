"""Asks a model for its next step at each moment: with no cue, with the rule's, and with advice."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Final, NamedTuple

import msgspec
from pydantic import BeforeValidator, Field

from inner_speech.engine.cues import offers
from inner_speech.formats import content
from inner_speech.protocol import Cue
from inner_speech.reflection.models import prompts, replies
from inner_speech.reflection.models.apis import ModelFailure, estimate
from inner_speech.reflection.models.client import Model
from inner_speech.reflection.models.prompts import Prompt
from inner_speech.reflection.models.replies import Reply, Suggestion, UnusableReply
from inner_speech.reflection.models.settings import ReflectorError
from inner_speech.reflection.rehearsal.findings import Played
from inner_speech.reflection.rehearsal.moments import Moment, NextMove

Render = Callable[[Cue], str]
"""A cue as the text that an agent is shown."""

CALLS_A_MOMENT: Final = 4
_ROOMS: Final = 2
"""An agent's own record gets this many times the room of other prompts."""
_TRIES: Final = 3
_LONGEST_PAUSE: Final = 120
_OF_ONE_PROMPT: Final = ("declined", "too-long", "cut-off")

_AGENT: Final = """\
You are an AI agent at work on a task. The lines between <data> and </data> are your conversation \
so far, oldest first, each as ["", kind, text]. Decide what you do now. Reply with one JSON \
object. To call a tool, set tool to its name and args to its arguments, as JSON in a string, and \
set message to "". To speak to the user instead, set message, and set tool and args to ""."""


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return msgspec.json.encode(value).decode()


_Text = Annotated[str, BeforeValidator(_as_text)]


class NextStep(Reply):
    tool: Annotated[_Text, Field(json_schema_extra={"maxLength": 100})] = ""
    args: _Text = ""
    message: Annotated[_Text, Field(json_schema_extra={"maxLength": 400})] = ""


class Cost(NamedTuple):
    calls: int
    input_tokens: int
    output_tokens: int


class Rehearsal:
    def __init__(self, model: Model, render: Render) -> None:
        self.spent = Cost(0, 0, 0)
        self.lost: Counter[str] = Counter()
        """By cause, the moments at which one of the three steps could not be had."""
        self._model, self._render = model, render

    def estimate(self, moments: Sequence[Moment]) -> Cost:
        """The prompts on the high side, and every reply at its limit."""
        room, read = self._model.room, 0
        for moment in moments:
            written = [self._for_agent(moment, cue, room) for cue in (None, moment.cue, moment.cue)]
            written.append(prompts.for_advice(moment.request, moment.snapshot, room))
            read += sum(estimate(prompt.system + prompt.user) for prompt in written)
        calls = CALLS_A_MOMENT * len(moments)
        return Cost(calls, read, calls * self._model.reply_tokens)

    async def play(
        self, moments: Sequence[Moment], done: Callable[[Played | None], object]
    ) -> None:
        """Raises `ReflectorError` if the model cannot be had at all."""
        waiting = iter(moments)

        async def work() -> None:
            for moment in waiting:
                try:
                    done(await self._play(moment))
                except (ModelFailure, UnusableReply) as error:
                    self.lost[error.cause] += 1
                    done(None)

        workers = [asyncio.create_task(work()) for _ in range(self._model.settings.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)
            await self._model.close()

    async def _play(self, moment: Moment) -> Played:
        cue, advised = moment.cue, await self._advised(moment)
        repeats = [
            moment.is_repeated_by(await self._step(moment, shown))
            for shown in (None, cue, advised or cue)
        ]
        return Played(cue.rule, (cue.fleet, cue.task_id), repeats, advised is not None)

    async def _advised(self, moment: Moment) -> Cue | None:
        """None where an agent would have had the rule's own cue."""
        write = partial(prompts.for_advice, moment.request, moment.snapshot)
        try:
            prompt, text = await self._ask(write, Suggestion)
            advice = replies.suggestion(text, prompt.refs).next_step
        except (ModelFailure, UnusableReply):
            return None
        words = {"cue": offers.with_advice(moment.cue, advice), "context_scope": prompt.scope}
        words["model"] = self._model.settings.name
        return moment.cue.model_copy(update=words) if advice else None

    async def _step(self, moment: Moment, cue: Cue | None) -> NextMove:
        _, text = await self._ask(partial(self._for_agent, moment, cue), NextStep)
        reply = replies.parse(NextStep, text)
        if not (reply.tool.strip() or reply.message.strip()):
            raise UnusableReply("malformed")
        return NextMove(reply.tool.strip(), content.parsed(reply.args or "{}"), reply.message)

    def _for_agent(self, moment: Moment, cue: Cue | None, room: int) -> Prompt:
        goal = [("", kind, text) for _, kind, text in moment.snapshot.anchors]
        note = [("", "note", self._render(cue))] if cue else []
        lines = [*goal, *prompts.newest(moment.record, _ROOMS * room), *note]
        return prompts.fenced(_AGENT, lines, "What do you do now?")

    async def _ask(self, write: Callable[[int], Prompt], kind: type[Reply]) -> tuple[Prompt, str]:
        model, tries = self._model, 0
        while True:
            tries, allowed = tries + 1, model.reply_tokens
            try:
                prompt, completion = await model.ask(write, kind, model.settings.timeout)
            except ModelFailure as failure:
                if failure.billed:
                    self._pay(*failure.billed)
                pause = model.breaker.left(time.monotonic())
                if model.reply_tokens > allowed:
                    continue
                if failure.cause in _OF_ONE_PROMPT and pause <= _LONGEST_PAUSE:
                    raise
                if tries >= _TRIES or pause > _LONGEST_PAUSE:
                    raise ReflectorError(f"the model call failed: {failure}") from None
                await asyncio.sleep(pause)
            else:
                self._pay(completion.input_tokens, completion.output_tokens)
                return prompt, completion.text

    def _pay(self, read: int, written: int) -> None:
        calls, had_read, had_written = self.spent
        self.spent = Cost(calls + 1, had_read + read, had_written + written)
