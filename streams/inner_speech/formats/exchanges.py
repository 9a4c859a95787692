"""Finds the conversations in a file of messages, requests, responses or logged pairs of those.

A log has one pair for each answer of the model. A later pair goes on with an earlier one's
conversation if it names that response or that conversation, or if it repeats all of it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Final

from inner_speech.formats import circumstances, content, formats
from inner_speech.formats.values import Value

_ID_KEYS: Final = ("conversation_id", "session_id", "thread_id", "instance_id", "task_id", "id")


@dataclass
class Thread:
    messages: list[Value]
    """A response of the Responses API stands here whole, as one message."""
    name: str | None = None
    user_id: str | None = None


def threads(values: Iterable[Value]) -> Iterator[Thread]:
    """Of loose messages, each array is one conversation."""
    loose: list[Value] = []
    log = _Log()
    for value in _paired(values):
        asked, reply = _sides(value.data)
        whole = bool(asked or reply) and not _is_bare_response(value)
        if loose and (whole or not _follows(loose[-1], value)):
            yield Thread(loose)
            loose = []
        if not whole:
            loose.append(value)
        elif reply:
            log.add(value, asked, reply)
        else:
            yield Thread([Value(value.line, message) for message in asked], _name(value.data))
    if loose:
        yield Thread(loose)
    yield from log.threads


class _Log:
    def __init__(self) -> None:
        self.threads: list[Thread] = []
        self._by_id: dict[str | None, Thread] = {}
        self._by_content: dict[str, list[Thread]] = {}

    def add(self, value: Value, asked: list[Any], reply: dict[str, Any]) -> None:
        request = formats.side(value.data, "request")
        previous = content.name(*(each.get("previous_response_id") for each in (request, reply)))
        kept = request.get("conversation") or reply.get("conversation")
        kept = content.name(kept, content.fields(kept).get("id"))
        # A response that two requests go on from is a fork, and the second is a task of its own.
        thread = self._by_id.pop(previous, None) or self._by_id.get(kept)
        marks = _marks([*asked, reply])
        known = 0
        if thread is None:
            ends = (n for n in range(len(asked), 0, -1) if self._by_content.get(marks[n]))
            if known := next(ends, 0):
                thread = self._by_content[marks[known]].pop()
            else:
                self.threads.append(thread := Thread([], kept or _name(value.data)))
        own = content.fields(request.get("metadata")).get("user_id")
        user_id = circumstances.label(request.get("safety_identifier"), request.get("user"), own)
        thread.user_id = user_id or thread.user_id
        thread.messages += [Value(value.line, message) for message in (*asked[known:], reply)]
        self._by_content.setdefault(marks[-1], []).append(thread)
        self._by_id.update({key: thread for key in (content.name(reply.get("id")), kept) if key})


def _paired(values: Iterable[Value]) -> Iterator[Value]:
    """Joins a request and the response on the line after it."""
    held: Value | None = None
    for value in values:
        if held and _is_bare_response(value):
            yield held._replace(data=held.data | {"response": value.data})
            held = None
            continue
        if held:
            yield held
        asked, reply = _sides(value.data)
        held = value if asked and not reply and isinstance(value.data, dict) else None
        if not held:
            yield value
    if held:
        yield held


def _sides(data: Any) -> tuple[list[Any], dict[str, Any] | None]:
    """The messages of the request, and the model's answer."""
    if formats.is_message(data) and not formats.is_response(data):
        return formats.messages_in(data) or [], None
    request, response = formats.side(data, "request"), formats.side(data, "response")
    choices = content.entries(response.get("choices"))
    reply = content.fields(choices[0].get("message")) if choices else None
    if reply:
        reply = reply | {key: response[key] for key in ("model", "usage") if key in response}
    if formats.is_message(response):
        reply = response
    asked = formats.messages_in(data) or formats.messages_in(request) or []
    if not asked and (reply or "type" not in request):
        given = request.get("input")
        prompt = [{"role": "user", "content": given}] if isinstance(given, str) else given
        asked = content.entries(prompt)
    return asked, reply or None


def _is_bare_response(value: Value) -> bool:
    return formats.is_response(value.data) and not _sides(value.data)[0]


def _follows(earlier: Value, value: Value) -> bool:
    if _is_bare_response(earlier) and _is_bare_response(value):
        previous = value.data.get("previous_response_id")
        return previous is not None and previous == earlier.data.get("id")
    return earlier.array == value.array


def _name(data: Any) -> str | None:
    return content.name(*map(content.fields(data).get, _ID_KEYS))


def _marks(messages: list[Any]) -> list[str]:
    """A digest of each beginning of the conversation, by its length.

    Only words and calls' ids count, since clients send an answer back with other fields.
    """
    marks = [""]
    for message in map(content.fields, messages):
        mark = marks[-1]
        for item in content.entries(message["output"] if formats.is_response(message) else message):
            parts = content.entries(item.get("tool_calls")) + content.entries(item.get("content"))
            ids = [item.get("call_id"), *(part.get("id") for part in parts)]
            if any(said := [content.words(item.get("content")), *filter(None, ids)]):
                mark = content.digest([mark, said])
        marks.append(mark)
    return marks
