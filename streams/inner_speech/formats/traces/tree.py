"""What a span takes from its ancestors, as far as those are at hand."""

from collections.abc import Container
from typing import NamedTuple

from inner_speech.formats import content
from inner_speech.formats.traces import genai
from inner_speech.formats.traces.spans import Span

Spans = dict[tuple[str, str], Span]


class Ancestry(NamedTuple):
    task: str | None = None
    agent: str | None = None
    in_tool: tuple[str | None, str | None] | None = None
    """The name and call id of the tool, if the span is that tool's own work."""


def kinds_of(by_id: Spans) -> dict[Span, str | None]:
    kinds = {span: genai.kind_of(span) for span in by_id.values()}
    acting = around_tools(by_id, kinds)
    # LangGraph's node that calls the model is marked as an agent, but its tools run beside it.
    # As an agent of its own, it would seem to claim results without having made any call.
    for span, kind in kinds.items():
        if kind == "agent" and span not in acting and not span.first(*genai.AGENT_KEYS):
            kinds[span] = "chain"
    return kinds


def around_tools(by_id: Spans, kinds: dict[Span, str | None]) -> set[Span]:
    """The tools' spans and their ancestors."""
    acting: set[Span] = set()
    for span, kind in kinds.items():
        if kind == "tool":
            acting.update(_lineage(span, by_id, acting))
    return acting


def _lineage(span: Span, by_id: Spans, known: Container[Span]) -> list[Span]:
    """The span and its ancestors, up to the first that is known. Parents may form a ring."""
    lineage: dict[Span, None] = {}
    above: Span | None = span
    while above and above not in known and above not in lineage:
        lineage[above] = None
        above = by_id.get(above.above)
    return list(lineage)


def contexts_of(by_id: Spans, kinds: dict[Span, str | None]) -> dict[Span, Ancestry]:
    contexts: dict[Span, Ancestry] = {}
    for start in by_id.values():
        for span in reversed(_lineage(start, by_id, contexts)):
            parent = by_id.get(span.above)
            inherited = contexts.get(parent, Ancestry()) if parent else Ancestry()
            contexts[span] = _inherit(inherited, span, kinds[span])
    return contexts


def _inherit(context: Ancestry, span: Span, kind: str | None) -> Ancestry:
    task = content.name(
        span.first(*genai.TASK_KEYS), context.task, *map(span.resource.get, genai.TASK_KEYS)
    )
    agent = content.name(span.first(*genai.AGENT_KEYS))
    if kind == "agent":
        return Ancestry(task, agent or span.name.removeprefix("invoke_agent").strip() or None)
    in_tool = genai.call_of(span) if kind == "tool" else context.in_tool
    # The agent's span may give its id where the spans inside it give only its name.
    return Ancestry(task, span.agent or context.agent or agent, in_tool)
