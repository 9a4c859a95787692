"""OTLP/JSON traces under the OpenTelemetry GenAI conventions or OpenInference.

An event's `event_id` depends on its own span alone, so a batch that is sent again, or a message
that two spans both record, is a repeat. A span without a conversation or an agent of its own takes
them from its ancestors, as far as those are in the same batch.
"""

from collections.abc import Container, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Final, NamedTuple

from inner_speech.formats import content, formats
from inner_speech.formats.conversation import Claim
from inner_speech.formats.events import Call
from inner_speech.formats.problems import Flaw
from inner_speech.formats.results import judge, unwrapped
from inner_speech.formats.traces import messages
from inner_speech.formats.traces.spans import Span, spans_in
from inner_speech.formats.values import Value

_TASK_KEYS: Final = ("gen_ai.conversation.id", "session.id")
_AGENT_KEYS: Final = ("gen_ai.agent.id", "gen_ai.agent.name", "agent.name")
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
_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)

_Spans = dict[tuple[str, str], Span]


class _Context(NamedTuple):
    task: str | None = None
    agent: str | None = None
    in_tool: tuple[str | None, str | None] | None = None
    """The name and call id of the tool, if the span is that tool's own work."""


def events_of(*exports: Any) -> list[dict[str, Any]]:
    """The events in parsed OTLP/JSON exports, in order of time, ready for `wire.parse_input`.

    A pure function. The exports may hold any part of any number of traces.
    """
    found = (span for export in exports for span in spans_in(export))
    return [event for _, event in _events(found)]


def convert(values: Iterable[Value], claim: Claim) -> Iterator[Value | Flaw]:
    lines: dict[Span, int] = {}
    for line, data, _ in values:
        if formats.resource_spans(data) is not None:
            lines.update(dict.fromkeys(spans_in(data), line))
        # A collector's file exporter writes all three signals to one file.
        elif not content.fields(data).keys() & {"resourceLogs", "resourceMetrics"}:
            yield Flaw(line, "not an OTLP export: it has no resourceSpans")
    events = _events(lines)
    for span, event in events:
        # Trace and conversation ids are global: collectors spread one task over several files.
        claim(event["task_id"], True)
        yield Value(lines[span], event)
    if not events:
        yield Flaw(None, "no span is a tool call or a message under GenAI or OpenInference names")


def _events(found: Iterable[Span]) -> list[tuple[Span, dict[str, Any]]]:
    by_id = {(span.trace, span.id): span for span in found}
    spans = sorted(by_id.values(), key=lambda span: (span.start, -span.end))
    kinds = _kinds(by_id)
    contexts = _contexts(by_id, kinds)
    tasks = {span.trace: task for span in reversed(spans) if (task := contexts[span].task)}
    batches = _batches(spans)

    timed: list[tuple[int, Span, dict[str, Any]]] = []
    for span in spans:
        context, kind = contexts[span], kinds[span]
        parent = by_id.get(span.above)
        if kind == "tool":
            # A client and its server may both record one call, the one inside the other.
            tool, call_id = _call(span)
            if call_id and parent and contexts[parent].in_tool == (tool, call_id):
                continue
            events = _call_events(span, batches.get(span))
        elif context.in_tool is None and (
            kind in ("llm", "agent") or (kind == "chain" and not span.parent)
        ):
            events = _message_events(span)
        else:
            continue
        task = context.task or tasks.get(span.trace, span.trace)
        for time, event in events:
            at = (_EPOCH + timedelta(microseconds=time // 1000)).isoformat() if time else None
            timed.append(
                (time, span, {"task_id": task, "agent_id": context.agent, **event, "at": at})
            )

    unique: dict[tuple[str, str], tuple[Span, dict[str, Any]]] = {}
    for _, span, event in sorted(timed, key=lambda entry: entry[0]):
        unique.setdefault((event["task_id"], event["event_id"]), (span, event))
    return [(span, content.finished(event)) for span, event in unique.values()]


def _kind(span: Span) -> str | None:
    operation = span.first("gen_ai.operation.name") or span.name.partition(" ")[0]
    kind = str(span.first("openinference.span.kind") or "").lower()
    if operation == "execute_tool" or kind == "tool":
        # Google's ADK adds one span for a batch of calls as a whole.
        return None if span.name == "execute_tool (merged)" else "tool"
    kind = kind or _KINDS.get(str(operation), "")
    return kind or ("llm" if span.first("gen_ai.request.model") else None)


def _kinds(by_id: _Spans) -> dict[Span, str | None]:
    kinds = {span: _kind(span) for span in by_id.values()}
    acting: set[Span] = set()
    for span, kind in kinds.items():
        if kind == "tool":
            acting.update(_lineage(span, by_id, acting))
    # LangGraph's node that calls the model is marked as an agent, but its tools run beside it.
    # As an agent of its own, it would seem to claim results without having made any call.
    for span, kind in kinds.items():
        if kind == "agent" and span not in acting and not span.first(*_AGENT_KEYS):
            kinds[span] = "chain"
    return kinds


def _lineage(span: Span, by_id: _Spans, known: Container[Span]) -> list[Span]:
    """The span and its ancestors, up to the first that is known. Parents may form a ring."""
    lineage: dict[Span, None] = {}
    above: Span | None = span
    while above and above not in known and above not in lineage:
        lineage[above] = None
        above = by_id.get(above.above)
    return list(lineage)


def _contexts(by_id: _Spans, kinds: dict[Span, str | None]) -> dict[Span, _Context]:
    contexts: dict[Span, _Context] = {}
    for start in by_id.values():
        for span in reversed(_lineage(start, by_id, contexts)):
            parent = by_id.get(span.above)
            inherited = contexts.get(parent, _Context()) if parent else _Context()
            contexts[span] = _inherit(inherited, span, kinds[span])
    return contexts


def _inherit(context: _Context, span: Span, kind: str | None) -> _Context:
    task = content.name(span.first(*_TASK_KEYS), context.task, *map(span.resource.get, _TASK_KEYS))
    agent = content.name(span.first(*_AGENT_KEYS))
    if kind == "agent":
        return _Context(task, agent or span.name.removeprefix("invoke_agent").strip() or None)
    in_tool = _call(span) if kind == "tool" else context.in_tool
    # The agent's span may give its id where the spans inside it give only its name.
    return _Context(task, context.agent or agent, in_tool)


def _call(span: Span) -> tuple[str | None, str | None]:
    named = span.name.removeprefix("execute_tool ")
    tool = content.name(span.first("gen_ai.tool.name", "tool.name"), named, "tool")
    call_id = span.first("gen_ai.tool.call.id", "tool.id", "tool_call.id")
    if call_id is None:
        # LangChain leaves the id inside the message that it records as the result.
        message = content.fields(content.parsed(span.first("output.value")))
        call_id = (content.fields(message.get("data")) or message).get("tool_call_id")
    return tool, content.name(call_id)


def _batches(spans: list[Span]) -> dict[Span, str]:
    """Calls are one batch if one answer of the model asked for them, or if siblings overlap."""
    asked_by: dict[tuple[str, str | None], str] = {}
    running: dict[tuple[str, str | None], tuple[Span, int]] = {}
    batches: dict[Span, str] = {}
    for span in spans:
        kind = _kind(span)
        if kind == "llm" and (answer := messages.answered(span)) and answer.call_ids[1:]:
            asked_by.update({(span.trace, call_id): span.id for call_id in answer.call_ids})
        elif kind == "tool":
            first, end = running.get(span.above, (span, 0))
            if batch := asked_by.get((span.trace, _call(span)[1])):
                batches[span] = batch
            elif span.start < end:
                batches[span] = batches.setdefault(first, first.id)
            running[span.above] = (
                (first, max(end, span.end)) if span.start < end else (span, span.end)
            )
    return batches


def _call_events(span: Span, batch_id: str | None) -> list[tuple[int, dict[str, Any]]]:
    tool, call_id = _call(span)
    args = content.arguments(_recorded(span.first(*_ARGUMENT_KEYS)))
    output, is_error = unwrapped(_recorded(span.first(*_RESULT_KEYS)))
    # An OK status says only that nothing was raised, so the result is still read.
    if span.failed or span.first("error.type"):
        is_error = True
        raised = [
            found.get("exception.message") for name, found in span.events if name == "exception"
        ]
        output = output or content.name(span.status_message, *raised)
    call = Call(tool, args, call_id or span.id)
    action = call.action(judge(output, is_error, returned=True), batch_id)
    event_id = f"{span.trace}:{span.id}"
    return [
        (span.start, call.intent() | {"event_id": f"{event_id}:intent"}),
        (span.end, action | {"event_id": f"{event_id}:action"}),
    ]


def _recorded(value: Any) -> Any:
    """OpenInference masks hidden content with one fixed word, which must not look like a repeat."""
    return None if value == "__REDACTED__" else value


def _message_events(span: Span) -> list[tuple[int, dict[str, Any]]]:
    def message(said: messages.Said) -> dict[str, Any]:
        event_id = f"{span.trace}:{said.role}:{content.digest(said.text.strip())}"
        return {"type": "message", "event_id": event_id, "role": said.role, "text": said.text}

    events: list[tuple[int, dict[str, Any]]] = []
    heard = messages.heard(span)
    asked = [said for said in heard if said.role == "user" and said.text.strip()]
    if asked:
        goal = {"type": "task_started", "event_id": "goal", "goal": asked[0].text, "agent_id": None}
        events.append((span.start, goal))
        # Each span repeats the conversation so far, and only its end can be new.
        if asked[-1] is heard[-1]:
            events.append((span.start, message(asked[-1])))
    if (answer := messages.answered(span)) and answer.text.strip():
        events.append((span.end, message(answer)))
    return events
