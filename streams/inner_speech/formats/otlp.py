"""OTLP/JSON traces under the OpenTelemetry GenAI conventions, OpenInference or a dialect.

An event's `event_id` depends on its own span alone, so a batch that is sent again, or a message
that two spans both record, is a repeat. A span without a conversation or an agent of its own takes
them from its ancestors, as far as those are in the same batch.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, Final

from inner_speech.formats import circumstances, content, events, formats
from inner_speech.formats.conversation import Claim
from inner_speech.formats.problems import Flaw, NotUnderstood
from inner_speech.formats.traces import (
    ai_sdk,
    claude_code,
    costs,
    gemini_cli,
    genai,
    messages,
    tree,
)
from inner_speech.formats.traces.spans import Span, spans_in
from inner_speech.formats.values import Value

_DIALECTS: Final = (claude_code, gemini_cli, ai_sdk)
_NAMES_A_TOOL: Final = re.compile(r"(?:^|[._])tool[._]?(?:call[._])?name$", re.IGNORECASE)
_NAMES_A_KIND: Final = re.compile(r"(?:kind|type|operation(?:\.name)?|method\.name)$")
_TOOL_KINDS: Final = ("tool", "tool_call", "tools/call")
_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)


def events_of(*exports: Any) -> list[dict[str, Any]]:
    """The events in parsed OTLP/JSON exports, in order of time, ready for `wire.parse_input`.

    A pure function. The exports may hold any part of any number of traces.
    """
    found = (span for export in exports for span in spans_in(export))
    return [event for _, event in _events(_translated(found))]


def convert(values: Iterable[Value], claim: Claim) -> Iterator[Value | Flaw]:
    found: list[Span] = []
    for line, data, _ in values:
        if formats.resource_spans(data) is not None:
            found += spans_in(data, line)
        # A collector's file exporter writes all three signals to one file.
        elif not content.fields(data).keys() & {"resourceLogs", "resourceMetrics"}:
            yield Flaw(line, "not an OTLP export: it has no resourceSpans")
    by_id = _translated(found)
    converted = _events(by_id)
    for span, event in converted:
        # Trace and conversation ids are global: collectors spread one task over several files.
        claim(event["task_id"], True)
        yield Value(span.line, event)
    if unread := _unread(by_id):
        yield from unread.flaws()
    elif not converted:
        yield Flaw(None, "no span is a tool call or a message under GenAI or OpenInference names")


def _translated(found: Iterable[Span]) -> tree.Spans:
    spans = list({(span.trace, span.id): span for span in found}.values())
    users = costs.users(spans)
    spans = [
        replace(span, user_id=users[span.trace]) if span.trace in users else span for span in spans
    ]
    translated: list[Span] = []
    for dialect in _DIALECTS:
        translated += dialect.translated([span for span in spans if dialect.wrote(span)])
        spans = [span for span in spans if not dialect.wrote(span)]
    spans = [costs.measured(span) if genai.kind_of(span) == "llm" else span for span in spans]
    return {(span.trace, span.id): span for span in spans + translated}


def _unread(by_id: tree.Spans) -> NotUnderstood:
    """Tool spans under other conventions or, with no tool span at all, the calls asked for."""
    kinds = tree.kinds_of(by_id)
    contexts, acting = tree.contexts_of(by_id, kinds), tree.around_tools(by_id, kinds)
    unread, asked = NotUnderstood(), NotUnderstood()
    for span, kind in kinds.items():
        if kind == "llm" and (answer := messages.answered(span)):
            for _ in answer.call_ids:
                asked.add(span.line, "call with no tool span")
        elif kind is None and span not in acting and not contexts[span].in_tool:
            for sign in islice(filter(None, map(_sign_of_tool, span.attributes.items())), 1):
                unread.add(span.line, f"span with {sign}")
    return unread if unread or acting else asked


def _sign_of_tool(attribute: tuple[str, Any]) -> str | None:
    key, value = attribute
    if _NAMES_A_KIND.search(key) and isinstance(value, str) and value.lower() in _TOOL_KINDS:
        return f"{key}={value}"
    # Google's ADK gives this name to its span for a batch as a whole.
    return key if _NAMES_A_TOOL.search(key) and value != "(merged tools)" else None


def _events(by_id: tree.Spans) -> list[tuple[Span, dict[str, Any]]]:
    spans = sorted(by_id.values(), key=lambda span: (span.start, -span.end))
    kinds = tree.kinds_of(by_id)
    contexts = tree.contexts_of(by_id, kinds)
    tasks = {span.trace: task for span in reversed(spans) if (task := contexts[span].task)}
    batches = _batches(spans)

    timed: list[costs.Timed] = []
    for span in spans:
        context, kind = contexts[span], kinds[span]
        parent = by_id.get(span.above)
        if kind == "tool":
            # A client and its server may both record one call, the one inside the other.
            tool, call_id = genai.call_of(span)
            if call_id and parent and contexts[parent].in_tool == (tool, call_id):
                continue
            found = _call_events(span, batches.get(span))
        elif context.in_tool is None and (
            kind in ("llm", "agent") or (kind == "chain" and not span.parent)
        ):
            found = _message_events(span)
        else:
            continue
        task = context.task or tasks.get(span.trace, span.trace)
        for time, event in found:
            at = (_EPOCH + timedelta(microseconds=time // 1000)).isoformat() if time else None
            whole = {"task_id": task, "agent_id": context.agent, **event, "at": at}
            whole["release"] = circumstances.label(span.resource.get("service.version"))
            timed += [(time, span, each) for each in events.meant(whole)]

    unique: dict[tuple[str, str], costs.Timed] = {}
    for entry in sorted(timed, key=lambda entry: entry[0]):
        unique.setdefault((entry[2]["task_id"], entry[2]["event_id"]), entry)
    costs.place(by_id, contexts, list(unique.values()))
    return [(span, content.finished(event)) for _, span, event in unique.values()]


def _batches(spans: list[Span]) -> dict[Span, str]:
    """Calls are one batch if one answer of the model asked for them, or if siblings overlap."""
    asked_by: dict[tuple[str, str | None], str] = {}
    running: dict[tuple[str, str | None], tuple[Span, int]] = {}
    batches: dict[Span, str] = {}
    for span in spans:
        kind = genai.kind_of(span)
        if kind == "llm" and (answer := messages.answered(span)) and answer.call_ids[1:]:
            asked_by.update({(span.trace, call_id): span.id for call_id in answer.call_ids})
        elif kind == "tool":
            first, end = running.get(span.above, (span, 0))
            if batch := asked_by.get((span.trace, genai.call_of(span)[1])):
                batches[span] = batch
            elif span.start < end:
                batches[span] = batches.setdefault(first, first.id)
            running[span.above] = (
                (first, max(end, span.end)) if span.start < end else (span, span.end)
            )
    return batches


def _call_events(span: Span, batch_id: str | None) -> list[tuple[int, dict[str, Any]]]:
    tool, call_id = genai.call_of(span)
    call = events.ToolCall(tool, genai.arguments_of(span), call_id or span.id)
    action = call.action(genai.result_of(span), span.batch or batch_id)
    action["usage"] = costs.duration(span) or None
    event_id = f"{span.trace}:{span.key or span.id}"
    return [
        (span.start, call.intent() | {"event_id": f"{event_id}:intent"}),
        (span.end, action | {"event_id": f"{event_id}:action"}),
    ]


def _message_events(span: Span) -> list[tuple[int, dict[str, Any]]]:
    def named(message: events.Fields) -> events.Fields:
        digest = content.digest(message["text"].strip())
        return message | {"event_id": f"{span.trace}:{message['role']}:{digest}"}

    timed: list[tuple[int, dict[str, Any]]] = []
    heard = [
        events.message("user", said.text) if said.role == "user" else None
        for said in messages.heard(span)
    ]
    if first := next(filter(None, heard), None):
        goal = {"type": "task_started", "event_id": "goal", "goal": first["text"], "agent_id": None}
        timed.append((span.start, goal | {"user_id": span.user_id}))
        # Each span repeats the conversation so far, and only its end can be new.
        if heard[-1]:
            timed.append((span.start, named(heard[-1]) | {"user_id": span.user_id}))
    if (answer := messages.answered(span)) and (said := events.message("assistant", answer.text)):
        timed.append((span.end, named(said)))
    return timed
