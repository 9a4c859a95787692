"""What a span means under the OpenTelemetry GenAI conventions or OpenInference.

The spans of programs that keep to neither are first put into GenAI's terms.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Final

from inner_speech.formats import content
from inner_speech.formats.results import ResultFields, judge, unwrapped
from inner_speech.formats.traces.spans import Span

TASK_KEYS: Final = ("gen_ai.conversation.id", "session.id")
AGENT_KEYS: Final = ("gen_ai.agent.id", "gen_ai.agent.name", "agent.name")
# After the two conventions come Google ADK's names, and Pydantic AI's older ones.
_ARGUMENT_KEYS: Final = (
    "gen_ai.tool.call.arguments",
    "input.value",
    "gcp.vertex.agent.tool_call_args",
    "tool_arguments",
)
_RESULT_KEYS: Final = (
    "gen_ai.tool.call.result",
    "output.value",
    "gcp.vertex.agent.tool_response",
    "tool_response",
)
_KINDS: Final = {
    "execute_tool": "tool",
    "invoke_agent": "agent",
    "invoke_workflow": "chain",
    "chat": "llm",
    "generate_content": "llm",
    "text_completion": "llm",
}


def kind_of(span: Span) -> str | None:
    operation = span.first("gen_ai.operation.name") or span.name.partition(" ")[0]
    kind = str(span.first("openinference.span.kind") or "").lower()
    if operation == "execute_tool" or kind == "tool":
        # Google's ADK adds one span for a batch of calls as a whole.
        return None if span.name == "execute_tool (merged)" else "tool"
    kind = kind or _KINDS.get(str(operation), "")
    return kind or ("llm" if span.first("gen_ai.request.model") else None)


def call_of(span: Span) -> tuple[str | None, str | None]:
    named = span.name.removeprefix("execute_tool ")
    tool = content.name(span.first("gen_ai.tool.name", "tool.name"), named, "tool")
    call_id = span.first("gen_ai.tool.call.id", "tool.id", "tool_call.id")
    if call_id is None:
        # LangChain leaves the id inside the message that it records as the result.
        message = content.fields(content.parsed(span.first("output.value")))
        call_id = (content.fields(message.get("data")) or message).get("tool_call_id")
    return tool, content.name(call_id)


def arguments_of(span: Span) -> Any:
    return content.arguments(_recorded(span.first(*_ARGUMENT_KEYS)))


def result_of(span: Span) -> ResultFields:
    return span.result or judged(span, _recorded(span.first(*_RESULT_KEYS)))


def judged(span: Span, returned: Any) -> ResultFields:
    output, is_error = unwrapped(returned)
    # An OK status says only that nothing was raised, so the result is still read.
    if span.failed or span.first("error.type"):
        is_error = True
        raised = [
            found.get("exception.message") for name, found in span.events if name == "exception"
        ]
        output = output or content.name(span.status_message, *raised)
    return judge(output, is_error, returned=True)


def as_call(
    span: Span, task: Any, tool: str | None, args: Any, call_id: Any, result: ResultFields
) -> Span:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.conversation.id": task,
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": args,
    }
    return replace(span, attributes=attributes, result=result)


def as_words(
    span: Span, task: Any, heard: list[dict[str, Any]], said: Any, call_ids: Sequence[Any] = ()
) -> Span:
    """With nothing heard or said, the span only keeps its place in the trace."""
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": task,
        "gen_ai.input.messages": heard,
        "gen_ai.output.messages": {"content": said, "tool_calls": [{"id": i} for i in call_ids]},
    }
    return replace(span, attributes=attributes)


def _recorded(value: Any) -> Any:
    """OpenInference masks hidden content with one fixed word, which must not look like a repeat."""
    return None if value == "__REDACTED__" else value
