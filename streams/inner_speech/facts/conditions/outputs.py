"""A tool's output as the policy sees it: parsed, judged by `failed_when`, or holding a job's id."""

from collections.abc import Sequence
from typing import Any, Final

import msgspec

from inner_speech.facts.conditions.expression import Expression, Scope, Variable, compiled
from inner_speech.protocol import Action

_ID_CHARACTERS: Final = 64
_SCOPE: Final = Scope(
    (
        Variable("result", "dyn"),
        Variable("call.tool", "string"),
        Variable("call.args", "dyn"),
        Variable("call.output", "string"),
        Variable("call.exit_code", "int"),
    )
)


def parsed(output: str | None) -> Any:
    """The output as JSON if it is that, and otherwise as text."""
    if output is None:
        return None
    try:
        value = msgspec.json.decode(output.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return output
    # MCP wraps what a tool returns in blocks of content, with or without a structured twin.
    if type(value) is dict and type(value.get("structuredContent")) is dict:
        return value["structuredContent"]
    only_content = type(value) is dict and value.keys() <= {"content", "isError"}
    match value.get("content") if only_content else value:
        case [{"type": "text", "text": str(text)}]:
            return parsed(text)
    return value


def failure(text: str) -> Expression:
    """A `failed_when`. Raises `BadExpression`."""
    return compiled(text, _SCOPE, True)


def has_failed(event: Action, failed_when: Expression) -> bool:
    """Raises `CostLimit`."""
    known = {
        "result": parsed(event.output) if "result" in failed_when.variables else None,
        "call.tool": event.tool,
        "call.args": event.args,
        "call.output": event.output,
        "call.exit_code": event.exit_code,
    }
    return failed_when.holds(known.get)


def job_in(output: str | None, keys: Sequence[str]) -> str:
    """The id that a start gives back: under one of those keys, or as its whole output."""
    result = parsed(output)
    for found in map(result.get, keys) if type(result) is dict else (result,):
        if type(found) in (str, int) and len(words := str(found).split()) == 1:
            return words[0] if len(words[0]) <= _ID_CHARACTERS else ""
    return ""
