"""Which model answered in a trace, at what cost, and for whom."""

from bisect import bisect_left
from dataclasses import replace
from typing import Any, Final

from inner_speech.formats import circumstances
from inner_speech.formats.circumstances import Spent
from inner_speech.formats.traces.spans import Span
from inner_speech.formats.traces.tree import Ancestry, Spans

Timed = tuple[int, Span, dict[str, Any]]
"""An event, with its time and its span."""

_USER: Final = ("user.id", "enduser.id", "ai.telemetry.metadata.userId")
_MODEL: Final = (
    *("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id", "model"),
)
_TOKENS: Final = {
    "prompt_tokens": (
        *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    ),
    "completion_tokens": (
        *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
        "llm.token_count.completion",
    ),
    "cached_tokens": (
        *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
        *("llm.token_count.prompt_details.cache_read", "ai.usage.cachedInputTokens"),
    ),
}
_IN_CLAUDE_CODE: Final = {
    "input_tokens": ("input_tokens",),
    "output_tokens": ("output_tokens",),
    "cache_read_input_tokens": ("cache_read_tokens",),
    "cache_creation_input_tokens": ("cache_creation_tokens",),
}


def measured(span: Span) -> Span:
    """The span of one call of a model, with that model and what it cost."""
    names = _TOKENS if span.first("input_tokens") is None else _IN_CLAUDE_CODE
    tokens = circumstances.tokens({name: span.first(*keys) for name, keys in names.items()})
    model = circumstances.label(span.first(*_MODEL))
    return replace(span, model=model, usage=tokens | duration(span))


def duration(span: Span) -> Spent:
    return circumstances.seconds(span.end - span.start, 1e9) if span.start else {}


def users(spans: list[Span]) -> dict[str, str]:
    """By trace. Only one span may name the user, and a trace that names several has none."""
    named: dict[str, set[str]] = {}
    for span in spans:
        if user := circumstances.label(span.first(*_USER)):
            named.setdefault(span.trace, set()).add(user)
    return {trace: found.pop() for trace, found in named.items() if len(found) == 1}


def place(by_id: Spans, contexts: dict[Span, Ancestry], timed: list[Timed]) -> None:
    """Counts each answer on its agent's next event, or else on the nearest in its trace.

    The user's words will not do: a later export repeats them, and is then ignored.
    """
    events: dict[tuple[str, ...], list[Timed]] = {}
    for entry in timed:
        _, span, event = entry
        if event["type"] != "task_started" and event.get("role") != "user":
            events.setdefault((span.trace,), []).append(entry)
            events.setdefault((span.trace, event["agent_id"] or ""), []).append(entry)
    for span in _innermost(by_id):
        near = events.get((span.trace, contexts[span].agent or "")) or events.get((span.trace,))
        if near:
            after = bisect_left(near, span.end, key=lambda entry: entry[0])
            event = near[min(after, len(near) - 1)][2]
            event["usage"] = circumstances.total(event.get("usage"), span.usage)
            if not contexts[span].in_tool:  # A tool's own model is not the agent's.
                event["model"] = span.model or event.get("model")


def _innermost(by_id: Spans) -> list[Span]:
    """A framework and its model's client may each record one answer, the one inside the other."""
    answers = [span for span in by_id.values() if span.usage is not None]
    counted = {span for span in answers if span.usage and span.usage.keys() - {"seconds"}}
    repeats: set[Span] = set()
    for span in answers:
        if (parent := by_id.get(span.above)) and parent.usage is not None:
            repeats.add(span if parent in counted and span not in counted else parent)
    return sorted((span for span in answers if span not in repeats), key=lambda span: span.end)
