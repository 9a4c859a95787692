"""The spans of Vercel's AI SDK: under its own names up to version 6, and under GenAI's from 7."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, Final

from inner_speech.formats import content
from inner_speech.formats.traces import costs, genai
from inner_speech.formats.traces.spans import Span

_RUNS: Final = ("ai.generateText", "ai.streamText", "invoke_agent")
_MODEL_CALLS: Final = ("ai.generateText.doGenerate", "ai.streamText.doStream")
_TOOL_CALLS: Final = ("ai.toolCall", "execute_tool")


def wrote(span: Span) -> bool:
    in_javascript = span.resource.get("telemetry.sdk.language") in ("nodejs", "webjs")
    return _operation(span).startswith("ai.") or (span.scope == "gen_ai" and in_javascript)


def translated(spans: list[Span]) -> Iterator[Span]:
    tools = {(span.trace, span.id) for span in spans if _operation(span) in _TOOL_CALLS}
    for span in spans:
        task, operation = _task(span), _operation(span)
        if operation in _TOOL_CALLS:
            yield _as_call(span, task)
        elif operation in _MODEL_CALLS:
            heard = content.entries(content.parsed(span.first("ai.prompt.messages")))
            calls = content.entries(content.parsed(span.first("ai.response.toolCalls")))
            ids = [call.get("toolCallId") for call in calls]
            yield genai.as_words(
                costs.measured(span), task, heard, span.first("ai.response.text"), ids
            )
        elif operation in _RUNS:
            # It only repeats its steps. And it is exported last, so if it named the main agent,
            # the run's last events would be another agent's than its first.
            name = span.first("gen_ai.agent.name", "ai.telemetry.functionId")
            agent = content.name(name, span.id) if span.above in tools else None
            yield replace(genai.as_words(span, task, [], None), agent=agent)
        else:
            yield costs.measured(span) if genai.kind_of(span) == "llm" else span


def _operation(span: Span) -> str:
    return str(span.first("ai.operationId", "gen_ai.operation.name") or span.name)


def _task(span: Span) -> Any:
    # Version 4, which alone records the prompt's format, leaves the metadata off its tools' spans.
    if _operation(span) in _RUNS or span.first("ai.prompt.format"):
        return span.first(*genai.TASK_KEYS)
    return span.first(*genai.TASK_KEYS, "ai.telemetry.metadata.sessionId")


def _as_call(span: Span, task: Any) -> Span:
    tool = content.name(span.first("ai.toolCall.name", "gen_ai.tool.name"))
    call_id = span.first("ai.toolCall.id", "gen_ai.tool.call.id")
    args = span.first("ai.toolCall.args", "ai.toolCall.input", "gen_ai.tool.call.arguments")
    returned = span.first("ai.toolCall.result", "ai.toolCall.output", "gen_ai.tool.call.result")
    # Even a result that is text is recorded as JSON.
    if isinstance(returned, str) and returned.startswith('"'):
        with suppress(ValueError):
            returned = json.loads(returned)
    result = genai.judged(span, returned)
    call = genai.as_call(span, task, tool, content.arguments(args), call_id, result)
    # From version 7, each answer of the model has a span, with its calls inside.
    return replace(call, batch=span.parent) if _operation(span) == "execute_tool" else call
