"""Cues for Pydantic AI: `Agent(model, capabilities=[InnerSpeech()])`."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import takewhile
from typing import Any, Final, Self

from pydantic_ai import (
    AgentRunResult,
    CallToolsNode,
    DeferredToolRequests,
    ModelRequestNode,
    RunContext,
    Tool,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import (
    ApprovalRequired,
    CallDeferred,
    ModelRetry,
    RunCancelled,
    SkipToolExecution,
    ToolFailedError,
    ToolRetryError,
)
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextContent,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_graph import End

from inner_speech.client.adapters import answers, memo
from inner_speech.client.adapters.adapter import Adapter
from inner_speech.client.adapters.core import HELD, AgentRun
from inner_speech.client.adapters.past import Past, Returned
from inner_speech.client.adapters.safety import harmless
from inner_speech.client.adapters.values import judged, sentences
from inner_speech.formats import circumstances, content, noting
from inner_speech.formats.events import ToolCall

__all__ = ["InnerSpeech", "answer_cue", "take_note"]

answer_cue: Final = Tool(answers.answer_cue)
take_note: Final = Tool(noting.take_note)

_FAILED: Final = ("failed", "retried")
_NOT_RUN: Final = {"denied": "refused", "interrupted": "interrupted", "skipped": "cancelled"}


class InnerSpeech(Adapter, AbstractCapability[Any]):
    """A capability. The task is the run's `conversation_id`."""

    # These are set only on a run's own copy.
    _run: AgentRun
    _history: list[ModelMessage]
    """The run's own list, which replaces the given one after `wrap_run` has begun."""
    _outputs: set[str] | frozenset[str] = frozenset()
    _step = -1
    _resumed = False

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # A history processor that came after us could drop the cue before the model has seen it.
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy(self)
        user_id = (ctx.metadata or {}).get("user_id")
        own._run = self._begin(ctx.conversation_id, ctx.agent.name if ctx.agent else None, user_id)
        return own

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> AgentRunResult[Any]:
        run, self._history = self._run, ctx.messages
        with harmless():
            self._resume(ctx.messages)
        try:
            result: AgentRunResult[Any] = await handler()
        except BaseException as error:
            cancelled = isinstance(error, RunCancelled) or not isinstance(error, Exception)
            self._stopped(self._history, ctx, cancelled)
            if not cancelled:
                run.fail()
            raise
        if isinstance(result.output, DeferredToolRequests):
            self._stopped(result.all_messages(), ctx, cancelled=False)
        elif run.under_way:  # A run that only compacts its history has asked the model nothing.
            with harmless():
                self._settle(result.all_messages(), ctx)
            run.finish(result.output)
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._history = ctx.messages
        with harmless():
            self._observe(ctx)
        with harmless():
            messages = request_context.messages
            if isinstance(messages[-1], ModelRequest) and (notes := await self._run.anotes()):
                if self._run.in_system_prompt:
                    return replace(request_context, messages=_in_system_prompt(messages, notes))
                # The history may have a note already, from a request that failed.
                had = _user_texts(messages)
                if parts := [UserPromptPart(note) for note in notes if note not in had]:
                    ctx.messages.append(own := ModelRequest(parts))
                    return replace(request_context, messages=[*messages, own])
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        with harmless():
            self._run.spent(response.model_name, response.usage)
            self._run.answered(response.text, _batch(response), final=not response.tool_calls)
            self._outputs = {t.name for t in request_context.model_request_parameters.output_tools}
            for call in response.tool_calls:
                if call.tool_name in self._outputs:
                    self._run.said(
                        sentences(content.arguments(call.args)), final=len(response.tool_calls) == 1
                    )
        return response

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        run, asked, self._history = self._run, _call(call), ctx.messages
        run.annotations[asked.tool] = circumstances.annotations(tool_def.annotations)
        if run.holds(asked):
            return HELD
        try:
            with run.calling(asked):
                result = await handler(args)
        except (ApprovalRequired, CallDeferred, SkipToolExecution):
            raise
        except RunCancelled:
            run.cancelled([asked])
            raise
        except (ModelRetry, ToolRetryError, ToolFailedError) as error:
            run.ran(asked, judged(str(error), True))
            raise
        except Exception as error:
            run.ran(asked, judged(error, True))
            raise
        run.ran(asked, judged(result.return_value if isinstance(result, ToolReturn) else result))
        return result

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        if not isinstance(result, End):
            return result
        with harmless():
            run, paused = self._run, isinstance(result.data.output, DeferredToolRequests)
            if not isinstance(node, CallToolsNode):
                # Under `run_stream` the caller has the answer, and a history of its own whose last
                # message in common with ours is the request before that answer.
                if paused:
                    self._leave_memo(ctx.messages[-1])
            # An answer that came with a held call was given in the belief that it would run.
            elif not paused and (run.batch.held or await run.aone_more_turn()):
                return ModelRequestNode(ModelRequest(parts=[]))
        return result

    def _resume(self, history: list[ModelMessage]) -> None:
        cut = _after_last_answer(history)
        for place in range(len(history) - 1, max(0, cut - 2) - 1, -1):
            if stored := (history[place].metadata or {}).get(memo.KEY):
                found = memo.read(stored)
                if place >= cut - 1 or found.batch == _batch(history[cut - 1]):
                    self._run.resume(found)
                    self._resumed = True
                return

    def _leave_memo(self, message: ModelMessage) -> None:
        message.metadata = {**(message.metadata or {}), memo.KEY: self._run.memo().stored()}

    def _stopped(self, history: list[ModelMessage], ctx: RunContext[Any], cancelled: bool) -> None:
        """The run has no final answer, and another may go on from its history."""
        with harmless():
            calls = self._settle(history, ctx)
            if cancelled:
                self._run.cancelled(_call(c) for c in calls if c.tool_name not in self._outputs)
            if history:
                self._leave_memo(history[-1])

    def _observe(self, ctx: RunContext[Any]) -> None:
        """Reports what has entered the history since the model last answered."""
        run, messages, opening = self._run, ctx.messages, self._step < 0
        if ctx.run_step == self._step:
            return
        self._step = ctx.run_step
        cut = _after_last_answer(messages)
        earlier, fresh = messages[:cut], messages[cut:]
        self._settle(messages, ctx)
        if opening:
            known = any(m.conversation_id == ctx.conversation_id for m in earlier)
            known = known and not run.nested
            run.opened(_user_texts(earlier), _user_texts(fresh), known, _past(earlier))
        else:
            # Beside a tool's result, a user's part is something that the tool has to show.
            run.opened((), _user_texts([m for m in fresh if not _results(m)]), known=True)
        self._notice_compaction(messages, opening)

    def _settle(self, history: list[ModelMessage], ctx: RunContext[Any]) -> list[ToolCallPart]:
        """Reports calls that never came to `wrap_tool_execute`: invalid, denied, or run elsewhere.

        Returns the calls of the last answer, if they are this run's concern.
        """
        cut = _after_last_answer(history)
        if not (cut and isinstance(answer := history[cut - 1], ModelResponse)):
            return []
        calls = {call.tool_call_id: call for call in answer.tool_calls}
        for request, result in ((m, part) for m in history[cut:] for part in _results(m)):
            call, failed = calls.get(result.tool_call_id), result.outcome in _FAILED
            if call is None or self._run.has_reported(_call(call)):
                continue
            is_old = request.run_id != ctx.run_id and not self._resumed
            if is_old or (call.tool_name in self._outputs and not failed):
                self._run.pass_over(_call(call))
            else:
                text = result.model_response_str(wrap_if_error=False)
                not_run = _NOT_RUN.get(result.outcome)
                self._run.ran(_call(call), judged(text, failed or None, not_run=not_run))
        return answer.tool_calls if self._run.under_way else []

    def _notice_compaction(self, messages: list[ModelMessage], opening: bool) -> None:
        for place in range(len(messages) - 1, -1, -1):
            for part in messages[place].parts:
                if isinstance(part, CompactionPart):
                    mark = content.digest([part.id, part.content, part.encrypted_content])
                    if mark != self._run.summary and not opening:
                        self._run.handed_off([part.content, *_user_texts(messages[place:])])
                    self._run.summary = mark
                    return


def _in_system_prompt(messages: list[ModelMessage], notes: Sequence[str]) -> list[ModelMessage]:
    """Not among the instructions, since the history records those as they were sent."""
    place = 0 if isinstance(messages[0], ModelRequest) else len(messages) - 1
    request: Any = messages[place]
    parts = list(request.parts)
    leading = list(takewhile(lambda part: isinstance(part, SystemPromptPart), parts))
    parts.insert(len(leading), SystemPromptPart("\n".join(notes)))
    return [*messages[:place], replace(request, parts=parts), *messages[place + 1 :]]


def _after_last_answer(messages: list[ModelMessage]) -> int:
    return next((i for i in range(len(messages), 0, -1) if messages[i - 1].kind == "response"), 0)


def _batch(answer: Any) -> str:
    ids = [call.tool_call_id for call in answer.tool_calls]
    return content.digest([answer.timestamp.timestamp(), ids])


def _call(part: ToolCallPart) -> ToolCall:
    return ToolCall(part.tool_name, content.arguments(part.args) or {}, part.tool_call_id)


def _results(message: ModelMessage) -> list[ToolReturnPart]:
    return [part for part in message.parts if isinstance(part, ToolReturnPart)]


def _past(messages: list[ModelMessage]) -> Iterator[Past]:
    for message in messages:
        if isinstance(message, ModelResponse):
            yield from map(_call, message.tool_calls)
        for part in _results(message):
            text = part.model_response_str(wrap_if_error=False)
            yield Returned(part.tool_call_id, judged(text, part.outcome in _FAILED or None))
        yield from _user_texts([message])


def _user_texts(messages: list[ModelMessage]) -> list[str]:
    prompts = (p.content for m in messages for p in m.parts if isinstance(p, UserPromptPart))
    return [
        prompt
        if isinstance(prompt, str)
        else content.words([p.content if isinstance(p, TextContent) else p for p in prompt])
        for prompt in prompts
    ]
