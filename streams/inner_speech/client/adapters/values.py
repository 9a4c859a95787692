"""Reads what tools and models return, which may be any object at all."""

from typing import Any
from uuid import uuid4

from inner_speech.client.values import Copier
from inner_speech.formats import content
from inner_speech.formats.events import ToolCall
from inner_speech.formats.results import ResultFields, judge


def judged(output: object, failed: bool | None = None, **stated: Any) -> ResultFields:
    """Of what a tool returned or raised. Many return their errors, so the output may tell."""
    return judge(_text(output), failed, returned=True, **stated)


def _text(output: object) -> str | None:
    """None, which is unknown, for what cannot be read."""
    if output is None or type(output) is str:
        return output
    try:
        return content.output(Copier().copy(output))
    except Exception:
        return None


def digest(call: ToolCall) -> str:
    try:
        return content.digest(Copier().copy(list(call)))
    except Exception:
        return uuid4().hex  # What cannot be read equals nothing.


def sentences(structured: object) -> str:
    """What a structured answer says in words."""
    values = structured.values() if isinstance(structured, dict) else ()
    return "\n".join(value for value in values if isinstance(value, str))
