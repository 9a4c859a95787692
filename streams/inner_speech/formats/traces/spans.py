"""Parses the spans of an OTLP/JSON export, with no regard to what they mean."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

from inner_speech.formats import content, formats
from inner_speech.formats.circumstances import Spent
from inner_speech.formats.results import ResultFields

_SCOPE_KEYS: Final = ("scopeSpans", "instrumentationLibrarySpans", "scope_spans")
_LAST_NANOSECOND: Final = 2**63


@dataclass(frozen=True, eq=False)
class Span:
    trace: str
    id: str
    parent: str | None
    name: str
    start: int
    """Nanoseconds since the epoch, or 0 if unknown."""
    end: int
    attributes: dict[str, Any]
    resource: dict[str, Any]
    events: list[tuple[str, dict[str, Any]]]
    failed: bool
    status_message: str | None
    scope: str | None
    line: int

    # What a dialect knows for certain, and the conventions have no words for.
    agent: str | None = None
    batch: str | None = None
    result: ResultFields | None = None
    user_id: str | None = None
    model: str | None = None
    usage: Spent | None = None
    """Only of one call of a model, and never a sum over others."""
    key: str | None = None
    """Takes the place of `id` in the ids of events, where two spans may tell of one call."""

    @property
    def above(self) -> tuple[str, str]:
        """The parent's trace and id."""
        return self.trace, self.parent or ""

    def first(self, *keys: str) -> Any:
        """The value of the first of these attributes that the span has."""
        return next((self.attributes[k] for k in keys if self.attributes.get(k) is not None), None)


def spans_in(export: Any, line: int = 0) -> Iterator[Span]:
    for group in content.entries(formats.resource_spans(export)):
        resource = _attributes(content.fields(group.get("resource")).get("attributes"))
        for key in _SCOPE_KEYS:
            for scope in content.entries(group.get(key)):
                name = content.name(content.fields(scope.get("scope")).get("name"))
                for span in content.entries(scope.get("spans")):
                    yield _span({_plain(k): v for k, v in span.items()}, resource, name, line)


def _plain(key: str) -> str:
    """Protobuf's JSON allows both `traceId` and `trace_id`."""
    return key.replace("_", "").lower()


def _span(span: dict[str, Any], resource: dict[str, Any], scope: str | None, line: int) -> Span:
    status = content.fields(span.get("status"))
    start = _nanoseconds(span.get("starttimeunixnano"))
    return Span(
        trace=_hex(span.get("traceid")) or "trace",
        id=_hex(span.get("spanid")) or content.digest(span),
        parent=_hex(span.get("parentspanid")),
        name=content.name(span.get("name")) or "",
        start=start,
        end=max(start, _nanoseconds(span.get("endtimeunixnano"))),
        attributes=_attributes(span.get("attributes")),
        resource=resource,
        events=[
            (str(event.get("name")), _attributes(event.get("attributes")))
            for event in content.entries(span.get("events"))
        ],
        failed=str(status.get("code")).upper() in ("2", "ERROR", "STATUS_CODE_ERROR"),
        status_message=content.name(status.get("message")),
        scope=scope,
        line=line,
    )


def _hex(value: Any) -> str | None:
    """OTLP writes ids in hex, but Tempo and plain protobuf write them in base64."""
    text = content.name(value)
    if text and text.endswith("="):
        with suppress(ValueError):
            return base64.b64decode(text, validate=True).hex()
    return text


def _nanoseconds(value: Any) -> int:
    try:
        time = int(value)
    except (TypeError, ValueError, OverflowError):
        return 0
    return time if 0 < time < _LAST_NANOSECOND else 0


def _attributes(pairs: Any) -> dict[str, Any]:
    if isinstance(pairs, dict):
        return pairs
    return {str(pair.get("key")): _value(pair.get("value")) for pair in content.entries(pairs)}


def _value(any_value: Any) -> Any:
    if not isinstance(any_value, dict):
        return any_value
    for key, value in any_value.items():
        kind = _plain(key)
        if kind == "arrayvalue":
            return [_value(item) for item in content.entries(content.fields(value).get("values"))]
        if kind == "kvlistvalue":
            return _attributes(content.fields(value).get("values"))
        if kind == "intvalue":
            with suppress(TypeError, ValueError, OverflowError):
                return int(value)
        if value is not None:
            return value
    return None
