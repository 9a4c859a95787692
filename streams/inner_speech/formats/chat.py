"""OpenAI's and Anthropic's messages. They never clash, so one reader takes both, even mixed."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Final

from inner_speech.formats import content, formats, responses
from inner_speech.formats.conversation import Claim, Conversation, Place
from inner_speech.formats.problems import Flaw
from inner_speech.formats.results import judge, unwrapped
from inner_speech.formats.values import Value

_ID_KEYS: Final = ("conversation_id", "session_id", "thread_id", "instance_id", "task_id", "id")
_ROLES: Final = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_CALL_BLOCKS: Final = ("tool_use", "server_tool_use", "mcp_tool_use")


def convert(values: Iterable[Value], claim: Claim) -> Iterator[Value | Flaw]:
    """Takes whole conversations, and loose messages, of which each array is one conversation."""
    loose: list[Value] = []
    for value in values:
        messages = formats.messages_in(value.data)
        if loose and (messages or value.array != loose[0].array):
            yield from _conversation(loose, None, claim)
            loose = []
        if messages:
            holder = content.fields(value.data)
            # A logged request holds the model's answer beside it.
            choices = content.fields(holder.get("response", holder)).get("choices")
            reply = [c["message"] for c in content.entries(choices)[:1] if "message" in c]
            whole = [Value(value.line, message) for message in messages + reply]
            yield from _conversation(whole, content.name(*map(holder.get, _ID_KEYS)), claim)
        else:
            loose.append(value)
    yield from _conversation(loose, None, claim)


def add_blocks(
    conversation: Conversation, place: Place, turn: object, blocks: Any, flagged: bool = False
) -> None:
    """The calls and results among Anthropic's content blocks.

    `flagged` says that the writer sets `is_error` on every failure, which the API does not demand.
    """
    for block in content.entries(blocks):
        kind = str(block.get("type"))
        if kind in _CALL_BLOCKS:
            tool, call_id = content.name(block.get("name")), content.name(block.get("id"))
            conversation.call(place, turn, tool, block.get("input"), call_id)
        elif kind.endswith("tool_result"):
            result = block.get("content")
            is_error = block.get("is_error")
            if str(content.fields(result).get("type")).endswith("_error"):
                is_error = True
            elif not isinstance(is_error, bool):
                is_error = False if flagged else None
            call = conversation.waiting(place.agent, content.name(block.get("tool_use_id")))
            conversation.answer(place, call, judge(content.output(result), is_error))
        elif kind == "compaction":
            conversation.hand_off(place, content.words(block.get("content")))


def _conversation(messages: list[Value], name: str | None, claim: Claim) -> Iterator[Value | Flaw]:
    conversation = Conversation()
    for number, (line, data, _) in enumerate(messages, 1):
        message = content.fields(data)
        place = Place(line, at=_time(message))
        kind = message.get("type")
        if role := _ROLES.get(str(message.get("role")).strip().lower()):
            _add_message(conversation, place, number, role, message)
        elif "role" in message and kind != "additional_tools":
            yield Flaw(line, f"message {number}: role must be system, user, assistant or tool")
        elif kind is None:
            yield Flaw(line, f"message {number} has no role")
        else:
            responses.add_item(conversation, place, message)
    if conversation:
        # Ids such as a benchmark's task number recur from file to file, so the content counts too.
        yield from conversation.events(claim(f"{name or 'chat'}-{conversation.digest()}", False))


def _add_message(
    conversation: Conversation, place: Place, turn: int, role: str, message: dict[str, Any]
) -> None:
    body = message.get("content")
    has_results = any(block.get("type") == "tool_result" for block in content.entries(body))
    if role == "tool" and not has_results:
        output, is_error = unwrapped(body)
        if message.get("is_error") is True or message.get("status") == "error":
            is_error = True
        call = conversation.waiting(None, content.name(message.get("tool_call_id")))
        conversation.answer(place, call, judge(output, is_error))
    elif role in ("user", "tool"):
        add_blocks(conversation, place, turn, body)
        conversation.say(place, "user", content.words(body))
    elif role == "assistant":
        _add_assistant(conversation, place, turn, message)


def _add_assistant(
    conversation: Conversation, place: Place, turn: int, message: dict[str, Any]
) -> None:
    # Server tools run inside one message, so what is said after them must come after them.
    body = message.get("content") or message.get("refusal")
    said: list[Any] = []
    for block in body if isinstance(body, list) else [body]:
        if content.words(block):
            said.append(block)
            continue
        conversation.say(place, "assistant", content.words(said))
        said = []
        add_blocks(conversation, place, turn, block)
    conversation.say(place, "assistant", content.words(said))

    calls = content.entries(content.parsed(message.get("tool_calls")))
    for call in calls or content.entries(message.get("function_call")):
        function = content.fields(call.get("function") or call.get("custom")) or call
        _add_call(conversation, place, turn, function, call.get("id"))


def _add_call(
    conversation: Conversation, place: Place, turn: int, function: dict[str, Any], call_id: Any
) -> None:
    args = content.arguments(function.get("arguments", function.get("input", function.get("args"))))
    conversation.call(place, turn, content.name(function.get("name")), args, content.name(call_id))


def _time(message: dict[str, Any]) -> Any:
    """Neither API puts a time on a message. Loggers add one, in any form, so it may be unusable."""
    time = message.get("timestamp", message.get("created_at"))
    if isinstance(time, str):
        try:
            return datetime.fromisoformat(time).isoformat()
        except ValueError:
            return None
    return time if isinstance(time, int | float) and 1e9 < time < 1e13 else None
