"""OpenAI's and Anthropic's messages. They never clash, so one reader takes both, even mixed."""

from collections.abc import Iterable, Iterator
from typing import Any, Final

from inner_speech.formats import (
    content,
    exchanges,
    foreign_calls,
    formats,
    mini_swe_agent,
    responses,
)
from inner_speech.formats.conversation import Claim, Conversation, Place
from inner_speech.formats.problems import Flaw
from inner_speech.formats.results import judge, unwrapped
from inner_speech.formats.values import Value

_ROLES: Final = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_CALL_BLOCKS: Final = ("tool_use", "server_tool_use", "mcp_tool_use")


def convert(values: Iterable[Value], claim: Claim) -> Iterator[Value | Flaw]:
    for thread in exchanges.threads(values):
        if mini_swe_agent.wrote(thread.messages):
            conversation = mini_swe_agent.conversation_of(thread.messages, {})
        else:
            conversation = Conversation()
            conversation.user_id = thread.user_id
            yield from _add_messages(conversation, thread.messages)
        if conversation:
            # Ids such as a benchmark's task number recur, so the content counts too.
            task_id = f"{thread.name or 'chat'}-{conversation.digest()}"
            yield from conversation.events(claim(task_id, False))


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
        else:
            for unknown in foreign_calls.kinds_in(block):
                conversation.not_understood(place, unknown)


def _add_messages(conversation: Conversation, messages: list[Value]) -> Iterator[Flaw]:
    for number, (line, data, _) in enumerate(messages, 1):
        message = content.fields(data)
        place = Place(line, at=content.time(message))
        kind = message.get("type")
        if role := _ROLES.get(str(message.get("role")).strip().lower()):
            _add_message(conversation, place, number, role, message)
        elif "role" in message and kind != "additional_tools":
            yield Flaw(line, f"message {number}: role must be system, user, assistant or tool")
        elif formats.is_response(message):
            responses.add_response(conversation, place, message)
        elif kind is None:
            yield Flaw(line, f"message {number} has no role")
        else:
            responses.add_item(conversation, place, message)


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
    # After the APIs' own names come LangChain's.
    model = message.get("model") or content.fields(message.get("response_metadata")).get(
        "model_name"
    )
    conversation.answered_by(place, model, message.get("usage") or message.get("usage_metadata"))
    # Server tools run inside one message, so what is said after them must come after them.
    body = message.get("content") or message.get("refusal")
    listed = content.parsed(message.get("tool_calls")) or message.get("function_call")
    calls = content.entries(listed)
    ids = {content.name(call.get("id")) for call in calls} - {None}
    said: list[Any] = []
    for block in body if isinstance(body, list) else [body]:
        # LangChain keeps each call both as a block and in the list.
        if content.name(*map(content.fields(block).get, ("call_id", "id"))) in ids:
            continue
        if content.words(block):
            said.append(block)
            continue
        conversation.say(place, "assistant", content.words(said))
        said = []
        add_blocks(conversation, place, turn, block)
    conversation.say(place, "assistant", content.words(said))

    for call in calls:
        function = content.fields(call.get("function") or call.get("custom")) or call
        _add_call(conversation, place, turn, function, call.get("id"))
    if not calls:
        for kind in foreign_calls.kinds_in(message):
            conversation.not_understood(place, kind)
        for kind in foreign_calls.kinds_in_text(content.words(body)):
            conversation.sign_of_call(place, kind)
    elif isinstance(listed, list):
        for _ in listed[len(calls) :]:
            conversation.not_understood(place, "tool_calls")


def _add_call(
    conversation: Conversation, place: Place, turn: int, function: dict[str, Any], call_id: Any
) -> None:
    args = content.arguments(function.get("arguments", function.get("input", function.get("args"))))
    conversation.call(place, turn, content.name(function.get("name")), args, content.name(call_id))
