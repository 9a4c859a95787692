"""Knows a tool call by its look, in shapes that no reader takes, so that it can be reported."""

import re
from collections.abc import Iterator
from typing import Any, Final

from inner_speech.formats import content

_KIND: Final = re.compile(r"(?:call|tool.?use|invocation)$|^tool-(?!result|approval)", re.I)
_KEY: Final = re.compile(r"(?:tool|function).?(?:call|use|invocation)s?|actions?", re.I)
_PLAINLY_A_CALL: Final = re.compile(r"(?:tool|function|shell|mcp).?(?:call|use|invocation)s?", re.I)
_IN_TEXT: Final = re.compile(
    r"^(?:<(function|tool_call|invoke|execute_bash|execute_command)[=> ]|(Action) Input:)", re.M
)
_WRAPPERS: Final = ("parts", "item", "payload", "data", "kwargs", "additional_kwargs")


def _is_call(part: dict[str, Any]) -> bool:
    """For an item or a block."""
    if _KIND.search(str(part.get("type"))[:100]):
        return True
    asks = any(part.get(key) is not None for key in ("arguments", "args", "input", "action"))
    return asks and any(part.get(key) for key in ("call_id", "name", "tool", "tool_name"))


def kinds_in(part: dict[str, Any]) -> Iterator[str]:
    """The kind of each call that a message or a block is, or holds."""
    if _is_call(part):
        yield str(part.get("type") or "call with no type")
        return
    for key, value in part.items():
        if _KEY.fullmatch(key) and (calls := content.parsed(value)) and calls != "null":
            yield from [key] * (len(calls) if isinstance(calls, list) else 1)
        elif key in _WRAPPERS:
            for inner in content.entries(value):
                yield from kinds_in(inner)


def kinds_anywhere(data: Any) -> Iterator[str]:
    """For a value of no known format. That may be a configuration, so only plain signs count."""
    pending = [data]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict) and _PLAINLY_A_CALL.fullmatch(str(value.get("type"))):
            yield value["type"]
        elif isinstance(value, dict):
            for key, inner in value.items():
                if _PLAINLY_A_CALL.fullmatch(key):
                    yield from [key] * sum(map(bool, content.entries(inner)))
                else:
                    pending.append(inner)


def kinds_in_text(text: str) -> list[str]:
    """Some harnesses have the model write its calls among its words."""
    return [f"{tag or label} in the text" for tag, label in _IN_TEXT.findall(text)]
