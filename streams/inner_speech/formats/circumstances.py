"""Reads what an answer cost and what a tool says of itself, under each vendor's names.

Whatever these return is valid on an event, so a vendor's odd figure never costs us the event.
"""

from collections.abc import Mapping
from typing import Any, Final

from inner_speech.formats import content
from inner_speech.protocol import limits
from inner_speech.protocol.events import MOST_SECONDS, MOST_TOKENS

Spent = dict[str, float]
"""The fields of `Usage`."""

_INPUT: Final = ("prompt_tokens", "input_tokens", "promptTokenCount", "prompt_token_count", "input")
_OUTPUT: Final = (
    *("completion_tokens", "output_tokens", "output"),
    *("candidatesTokenCount", "candidates_token_count"),
)
# Google counts these beside the output, where the others count them in it.
_THOUGHTS: Final = ("thoughtsTokenCount", "thoughts_token_count", "thoughts")
_CACHED: Final = (
    *("cached_tokens", "cache_read_input_tokens", "cached_input_tokens", "cache_read_tokens"),
    *("cache_read", "cachedContentTokenCount", "cached_content_token_count", "cached"),
)
_DETAILS: Final = ("prompt_tokens_details", "input_tokens_details", "input_token_details")
# Anthropic counts these beside the input.
_BESIDE_INPUT: Final = ("cache_read_input_tokens", "cache_creation_input_tokens")
_HINTS: Final = {
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}


def tokens(usage: Any) -> Spent:
    """Of a mapping or an SDK's object. A server that counts nothing says 0, which is left out."""
    if usage is None:
        return {}
    given = _count(usage, *_INPUT)
    if _get(usage, "prompt_tokens") is None:
        given += sum(_count(usage, name) for name in _BESIDE_INPUT)
    holders = (usage, *(_get(usage, name) for name in _DETAILS))
    cached = max(_count(holder, *_CACHED) for holder in holders if holder is not None)
    counts = {
        # Some exporters copy Anthropic's figures under OpenAI's names.
        "input_tokens": given + cached if cached > given else given,
        "output_tokens": _count(usage, *_OUTPUT) + _count(usage, *_THOUGHTS),
        "cached_tokens": cached,
    }
    return {name: min(count, MOST_TOKENS) for name, count in counts.items() if count}


def seconds(duration: Any, per_second: float = 1) -> Spent:
    is_number = isinstance(duration, int | float) and not isinstance(duration, bool)
    if is_number and 0 < duration <= MOST_SECONDS * per_second:
        return {"seconds": round(duration / per_second, 6)}
    return {}


def spent(given: Any) -> Spent | None:
    """Of our own `Usage`, or any vendor's."""
    return total(tokens(given), seconds(_get(given, "seconds")))


def total(*parts: Spent | None) -> Spent | None:
    summed: Spent = {}
    for part in filter(None, parts):
        for name, amount in part.items():
            most = MOST_SECONDS if name == "seconds" else MOST_TOKENS
            summed[name] = min(round(summed.get(name, 0) + amount, 6), most)
    return summed or None


def label(*candidates: Any) -> str | None:
    """The first that can serve as a `model`, a `release` or a `user_id`."""
    name = content.name(*candidates)
    return name if name and len(name) <= limits.ID_CHARACTERS else None


def annotations(hints: Any) -> dict[str, bool] | None:
    """MCP's tool annotations, as its JSON, its SDK or a framework has them."""
    found = {
        name: hint
        for name, in_mcp in _HINTS.items()
        for key in (name, f"{name}_hint", in_mcp)
        if isinstance(hint := _get(hints, key), bool)
    }
    return found or None


def _get(holder: Any, name: str) -> Any:
    try:
        return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
    except Exception:  # The object is the caller's, and the client never raises.
        return None


def _count(holder: Any, *names: str) -> int:
    counts = (content.whole_number(_get(holder, name)) for name in names)
    return next((count for count in counts if count and count > 0), 0)
