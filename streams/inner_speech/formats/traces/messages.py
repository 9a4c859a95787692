"""Finds what was said in a model's or an agent's span, under each convention for recording it."""

import re
from typing import Any, Final, NamedTuple

from inner_speech.formats import content, formats
from inner_speech.formats.traces.spans import Span

_ROLES: Final = {"human": "user", "ai": "assistant", "model": "assistant"}
_FLATTENED: Final = re.compile(
    r"(llm\.input_messages|gen_ai\.prompt|llm\.output_messages|gen_ai\.completion)"
    r"\.(\d{1,6})\.(?:message\.)?(.+)"
)
_FLAT_TEXT: Final = re.compile(r"content|contents\.\d+\.message_content\.text")
_FLAT_CALL_ID: Final = re.compile(r"tool_calls\.\d+\.(?:tool_call\.)?id")


class SpanMessage(NamedTuple):
    role: str
    text: str
    call_ids: tuple[str, ...] = ()


def heard(span: Span) -> list[SpanMessage]:
    """The conversation that the span was given."""
    return (
        _listed(_attribute(span, "gen_ai.input.messages"), "user")
        or _flattened(span, ("llm.input_messages", "gen_ai.prompt"), "user")
        or [
            _said(attributes, name.split(".")[1])
            for name, attributes in span.events
            if name.startswith("gen_ai.") and name.endswith(".message")
        ]
        or _free(span.first("input.value"), "user")
    )


def answered(span: Span) -> SpanMessage | None:
    """The span's own answer."""
    messages = (
        _listed(_attribute(span, "gen_ai.output.messages"), "assistant")
        or _flattened(span, ("llm.output_messages", "gen_ai.completion"), "assistant")
        or [
            _said(content.fields(content.parsed(attributes.get("message"))), "assistant")
            for name, attributes in span.events
            if name == "gen_ai.choice"
        ]
        or _free(span.first("output.value"), "assistant")
    )
    return messages[-1] if messages and messages[-1].role == "assistant" else None


def _attribute(span: Span, key: str) -> Any:
    """Messages may be on the span, or on its event of operation details."""
    return span.first(key) or next((found[key] for _, found in span.events if key in found), None)


def _listed(messages: Any, role: str) -> list[SpanMessage]:
    return [_said(message, role) for message in content.entries(content.parsed(messages))]


def _said(message: dict[str, Any], role: str) -> SpanMessage:
    parts = message.get("parts", message.get("content"))
    calls = [part for part in content.entries(parts) if part.get("type") == "tool_call"]
    calls += content.entries(message.get("tool_calls"))
    ids = tuple(filter(None, (content.name(call.get("id")) for call in calls)))
    return SpanMessage(_role(message.get("role") or role), content.words(parts), ids)


def _role(role: Any) -> str:
    return _ROLES.get(str(role).lower(), str(role).lower())


def _flattened(span: Span, prefixes: tuple[str, str], role: str) -> list[SpanMessage]:
    messages: dict[int, dict[str, Any]] = {}
    for key, value in span.attributes.items():
        if key.startswith(prefixes) and (match := _FLATTENED.fullmatch(key)):
            messages.setdefault(int(match[2]), {})[match[3]] = value
    return [
        SpanMessage(
            _role(message.get("role") or role),
            content.words([value for key, value in message.items() if _FLAT_TEXT.fullmatch(key)]),
            tuple(str(value) for key, value in message.items() if _FLAT_CALL_ID.fullmatch(key)),
        )
        for _, message in sorted(messages.items())
    ]


def _free(value: Any, role: str) -> list[SpanMessage]:
    """OpenInference's `input.value` and `output.value`: plain words, or any JSON at all."""
    value = content.parsed(value)
    if messages := formats.messages_in(value):
        return _listed(messages, role)
    if isinstance(value, dict):
        keys = ("input", "task", "query", "question") if role == "user" else ("output", "answer")
        value = next((value[key] for key in keys if key in value), None)
    return [SpanMessage(role, value)] if isinstance(value, str) and value != "__REDACTED__" else []
