"""A log's lines as records: events, outcomes, or the messages of a chat, read as `replay` does."""

import json
from typing import Any, Final

from cachetools import LRUCache

from inner_speech import wire
from inner_speech.formats import chat, content
from inner_speech.formats.problems import Flaw
from inner_speech.formats.values import Value
from inner_speech.protocol import BadRecord, Event, Outcome

_CHATS: Final = 64
_MESSAGES_KEPT: Final = 64
_ITEMS: Final = ("function_call", "function_call_output")
"""Of OpenAI's Responses API, which have no role."""


class LogLines:
    def __init__(self) -> None:
        self._calling: LRUCache[str, list[dict[str, Any]]] = LRUCache(_CHATS)
        """Each chat's messages from the last in which the agent spoke, which results refer to."""

    def records(self, line: bytes) -> list[Event | Outcome]:
        """Raises `BadRecord`."""
        try:
            return [wire.decode_input(line)]
        except BadRecord as bad:
            try:
                message = None if bad.cause == "too-large" else json.loads(line)
            except (ValueError, RecursionError):
                raise bad from None
            if not isinstance(message, dict) or not _is_of_a_chat(message):
                raise
        whose = {name: message.get(name) for name in ("fleet", "agent_id", "user_id")}
        whose["task_id"] = message.get("task_id") or "log"
        name = repr((whose["fleet"], whose["task_id"], whose["agent_id"]))
        earlier = [] if message.get("role") == "assistant" else self._calling.get(name, [])
        messages = self._calling[name] = [*earlier[1 - _MESSAGES_KEPT :], message]
        events = _added_by_last(messages)
        if not events and message.get("role") in ("tool", "function"):
            # Many logs have results and no calls.
            call = {"id": message.get("tool_call_id"), "name": message.get("name") or "tool"}
            events = _added_by_last([{"role": "assistant", "tool_calls": [call]}, message])
        return [wire.parse_input(event | whose) for event in events]


def _is_of_a_chat(message: dict[str, Any]) -> bool:
    has_body = bool(message.keys() & {"content", "tool_calls", "function_call"})
    return ("role" in message and has_body) or message.get("type") in _ITEMS


def _added_by_last(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    values = [Value(number, message) for number, message in enumerate(messages, 1)]
    added = [each for each in chat.convert(values, lambda *_: "log") if each.line == len(messages)]
    events = [content.fields(each.data) for each in added if not isinstance(each, Flaw)]
    # A call's result comes in a later line, and a log has no one goal.
    return [
        event
        for event in events
        if event["type"] != "task_started"
        and (event.get("status") != "running" or "output" in event)
    ]
