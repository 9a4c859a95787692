"""Cues for Pydantic AI: `Agent(model, capabilities=[InnerSpeech()])`."""

from copy import copy
from dataclasses import replace
from itertools import takewhile
from typing import Any, Final, Self, cast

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

from inner_speech.client.adapters import answers
from inner_speech.client.adapters.core import HELD, Adapter, Call, Run, Status, harmless, sentences
from inner_speech.formats import content

__all__ = ["InnerSpeech", "answer_cue"]

answer_cue: Final = Tool(answers.answer_cue)

_STATUSES: Final[dict[str, Status | None]] = {
    "success": None,
    "failed": "error",
    "retried": "error",
}


class InnerSpeech(Adapter, AbstractCapability[Any]):
    """A capability. The task is the run's `conversation_id`."""

    # These are set only on a run's own copy.
    _run: Run
    _outputs: set[str] | frozenset[str] = frozenset()
    _step = -1

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # A history processor that came after us would write the cue into the history.
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy(self)
        own._run = self._begin(ctx.conversation_id, ctx.agent.name if ctx.agent else None)
        return own

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> AgentRunResult[Any]:
        try:
            result: AgentRunResult[Any] = await handler()
        except Exception:
            self._run.fail()
            raise
        # A run that only compacts its history has not asked the model anything.
        if self._run.turns and not isinstance(result.output, DeferredToolRequests):
            self._run.finish(result.output)
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        with harmless():
            self._observe(ctx)
        with harmless():
            messages = request_context.messages
            if isinstance(messages[-1], ModelRequest) and (note := await self._run.anote()):
                noted = _with_note(messages, note, self._run.in_system_prompt)
                return replace(request_context, messages=noted)
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        with harmless():
            self._run.answered(response.text)
            self._outputs = {t.name for t in request_context.model_request_parameters.output_tools}
            for call in response.tool_calls:
                if call.tool_name in self._outputs:
                    self._run.said(sentences(content.arguments(call.args)))
        return response

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        run, asked = self._run, _call(call)
        if run.holds(asked):
            return HELD
        try:
            with run.calling():
                result = await handler(args)
        except (ApprovalRequired, CallDeferred, SkipToolExecution):
            raise
        except (ModelRetry, ToolRetryError, ToolFailedError) as error:
            run.ran(asked, str(error), "error")
            raise
        except Exception as error:
            run.ran(asked, error, "error")
            raise
        run.ran(asked, result.return_value if isinstance(result, ToolReturn) else result)
        return result

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        with harmless():
            # Under `run_stream` another node ends the run, once the caller has the answer.
            ending = isinstance(node, CallToolsNode) and isinstance(result, End)
            ending = ending and not isinstance(result.data.output, DeferredToolRequests)
            if ending and await self._run.aone_more_turn():
                return ModelRequestNode(ModelRequest(parts=[]))
        return result

    def _observe(self, ctx: RunContext[Any]) -> None:
        """Reports what has entered the history since the model last answered."""
        run, messages, opening = self._run, ctx.messages, self._step < 0
        if ctx.run_step == self._step:
            return
        self._step = ctx.run_step
        cut = next(
            (i for i in range(len(messages), 0, -1) if messages[i - 1].kind == "response"), 0
        )
        earlier, fresh = messages[:cut], messages[cut:]
        if earlier and isinstance(answer := earlier[-1], ModelResponse):
            self._settle(answer, [m for m in fresh if m.run_id == ctx.run_id])
        if opening:
            known = any(m.conversation_id == ctx.conversation_id for m in earlier)
            run.opened(_user_texts(earlier), _user_texts(fresh), known and not run.nested)
        else:
            # Beside a tool's result, a user's part is something that the tool has to show.
            run.opened((), _user_texts([m for m in fresh if not _results(m)]), known=True)
        self._notice_compaction(messages, opening)

    def _settle(self, answer: ModelResponse, requests: list[ModelMessage]) -> None:
        """Calls that never came to `wrap_tool_execute`: invalid, denied, or run elsewhere."""
        calls = {call.tool_call_id: call for call in answer.tool_calls}
        for result in (part for request in requests for part in _results(request)):
            call = calls.get(result.tool_call_id)
            if call is None or self._run.has_reported(call.tool_call_id):
                continue
            status = _STATUSES.get(result.outcome, "running")
            if call.tool_name not in self._outputs or status == "error":
                self._run.ran(_call(call), result.model_response_str(wrap_if_error=False), status)

    def _notice_compaction(self, messages: list[ModelMessage], opening: bool) -> None:
        for place in range(len(messages) - 1, -1, -1):
            for part in messages[place].parts:
                if isinstance(part, CompactionPart):
                    mark = (part.id, part.content, part.encrypted_content)
                    if mark != self._run.summary and not opening:
                        self._run.handed_off([part.content, *_user_texts(messages[place:])])
                    self._run.summary = mark
                    return


def _with_note(messages: list[ModelMessage], note: str, in_system: bool) -> list[ModelMessage]:
    """Not among the instructions, since the history records those as they were sent."""
    place = 0 if in_system and isinstance(messages[0], ModelRequest) else len(messages) - 1
    request = cast(ModelRequest, messages[place])
    parts = list(request.parts)
    if in_system:
        leading = list(takewhile(lambda part: isinstance(part, SystemPromptPart), parts))
        parts.insert(len(leading), SystemPromptPart(note))
    else:
        parts.append(UserPromptPart(note))
    return [*messages[:place], replace(request, parts=parts), *messages[place + 1 :]]


def _call(part: ToolCallPart) -> Call:
    return Call(part.tool_call_id, part.tool_name, content.arguments(part.args) or {})


def _results(message: ModelMessage) -> list[ToolReturnPart]:
    return [part for part in message.parts if isinstance(part, ToolReturnPart)]


def _user_texts(messages: list[ModelMessage]) -> list[str]:
    prompts = (p.content for m in messages for p in m.parts if isinstance(p, UserPromptPart))
    return [
        prompt
        if isinstance(prompt, str)
        else content.words([p.content if isinstance(p, TextContent) else p for p in prompt])
        for prompt in prompts
    ]
