"""A conversation's history as events, for a local check that did not see it happen."""

from collections.abc import Iterable
from typing import NamedTuple

from inner_speech.formats import events, own_text
from inner_speech.formats.events import Fields, ToolCall
from inner_speech.formats.results import ResultFields


class Returned(NamedTuple):
    call_id: str | None
    result: ResultFields


Past = str | ToolCall | Returned
"""Text is a user's message."""


def events_after(turns: int, past: Iterable[Past]) -> list[Fields]:
    """Without so many of the user's messages, and what followed each."""
    found: list[Fields] = []
    calls: dict[str | None, ToolCall] = {}
    for each in past:
        event = None
        if isinstance(each, str):
            event = events.message("user", each)
            turns -= event is not None
        elif isinstance(each, ToolCall):
            calls[each.id] = each
        elif each.call_id in calls and not (each.result.output or "").startswith(own_text.HELD):
            event = calls[each.call_id].action(each.result)
        if event and turns < 0:
            found += events.meant(event)
    return found
