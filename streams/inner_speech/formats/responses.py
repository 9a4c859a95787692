"""The items of OpenAI's Responses API, wherever they are kept.

Most calls get their result in a later item. A tool that OpenAI runs itself has both in one.
"""

from typing import Any, Final

from inner_speech.formats import circumstances, content, foreign_calls
from inner_speech.formats.conversation import Conversation, Place
from inner_speech.formats.events import ToolCall
from inner_speech.formats.results import ResultFields, judge, unwrapped

Item = dict[str, Any]

_HOSTED: Final = frozenset(
    f"{tool}_call"
    for tool in ("mcp", "web_search", "file_search", "code_interpreter", "image_generation")
)
_ANSWERED_LATER: Final = frozenset(
    f"{tool}_call"
    for tool in (
        *("function", "custom_tool", "shell", "local_shell", "apply_patch", "computer"),
        *("tool_search", "clock", "video_metadata", "video_read"),
    )
) | {"program", "mcp_approval_request"}
_RESULTS: Final = frozenset(
    f"{kind}_output" for kind in _ANSWERED_LATER - {"tool_search_call", "mcp_approval_request"}
) | {"tool_search_output", "mcp_approval_response"}
_UNDER_WAY: Final = ("in_progress", "searching", "interpreting", "generating", "calling")
_BOOKKEEPING: Final = ("type", "id", "call_id", "status", "execution", "caller", "created_by")


def add_item(conversation: Conversation, place: Place, item: Item) -> None:
    """Adds a message, a call, a result or a compaction, and notes a call of an unknown kind.

    Calls with no result between them are one batch, unless `Conversation.end_turn` parts them.
    """
    kind = str(item.get("type") or "message")
    if call := call_of(item):
        approved = content.name(item.get("approval_request_id"))
        if kind not in _HOSTED:
            # The model sees no result of the calls that its program makes, until that has ended.
            program = content.name(content.fields(item.get("caller")).get("caller_id"))
            conversation.call(place, program or conversation.turn(place.agent), *call)
        elif approved and (asked := conversation.waiting(place.agent, approved)):
            conversation.answer(place, asked, result_of(item))
        else:
            conversation.ran(place, call, result_of(item))
    elif kind in _RESULTS:
        _add_result(conversation, place, kind, item)
    elif kind == "message":
        if item.get("role") in ("user", "assistant"):
            conversation.say(place, item["role"], content.words(item.get("content")))
    elif kind == "compaction":
        conversation.hand_off(place, None)
    elif kind == "mcp_list_tools":
        for tool in content.entries(item.get("tools")):
            name = _tool(kind, item | {"name": tool.get("name")})
            conversation.annotations[name] = circumstances.annotations(tool.get("annotations"))
    elif kind == "item_reference":
        # Only the id's prefix tells a message or reasoning from a call that is kept elsewhere.
        if not str(item.get("id")).startswith(("msg_", "rs_")):
            conversation.not_understood(place, kind)
    else:
        kinds = list(foreign_calls.kinds_in(item))
        call_id = content.name(item.get("call_id"))
        is_result = call_id or kind.endswith(("result", "output"))
        if not kinds and is_result and conversation.waiting(place.agent, call_id):
            kinds = [kind]
        for each in kinds:
            conversation.not_understood(place, each)


def add_response(conversation: Conversation, place: Place, response: Item) -> None:
    conversation.end_turn(place.agent)
    conversation.answered_by(place, response.get("model"), response.get("usage"))
    for item in content.entries(response.get("output")):
        add_item(conversation, place, item)


def call_of(item: Item) -> ToolCall | None:
    """None if the item is no call that we know."""
    kind = str(item.get("type"))
    if kind not in _HOSTED and kind not in _ANSWERED_LATER:
        return None
    call_id = content.name(
        item.get("call_id"), None if kind == "tool_search_call" else item.get("id")
    )
    return ToolCall(_tool(kind, item), _arguments(kind, item), call_id)


def result_of(item: Item) -> ResultFields:
    """Of an item that is a call's result, or that holds its own."""
    status, output = item.get("status"), item.get("output")
    failed = True if status == "failed" or item.get("error") else None
    completed = status == "completed"
    # Where the status is the tool's own verdict, and not only that of the item.
    verdict = failed or (False if completed else None)
    match item.get("type"):
        case "shell_call_output":
            result = _shell_result(output)
        case "apply_patch_call_output":
            result = judge(content.output(output), verdict)
        case "mcp_call":
            text, flagged = unwrapped(_error(item) or output)
            returned = completed or (not status and bool(text))
            result = judge(text, failed or flagged, returned=returned)
        case "mcp_approval_response":
            result = judge(content.name(item.get("reason")), not_run="refused")
        case "web_search_call" | "file_search_call":
            result = judge(content.output(item.get("results")), verdict)
        case "tool_search_output":
            names = (
                content.name(t.get("name"), t.get("type"))
                for t in content.entries(item.get("tools"))
            )
            result = judge(content.output(list(names)), verdict)
        case "code_interpreter_call":
            logs = [each.get("logs") for each in content.entries(item.get("outputs"))]
            text = content.words(logs) or None
            result = judge(text, failed, returned=completed and text is not None)
        case "image_generation_call":
            result = judge(content.output(_error(item)), verdict)
        case "computer_call_output" | "video_read_call_output" if not isinstance(output, str):
            result = judge(None, failed)
        case _:
            text, flagged = unwrapped(item.get("result", output))
            result = judge(text, failed or flagged)
    return ResultFields("running", result.output) if status in _UNDER_WAY and not failed else result


def _add_result(conversation: Conversation, place: Place, kind: str, item: Item) -> None:
    if kind == "mcp_approval_response" and item.get("approve") is not False:
        return  # The call that follows has the result.
    call_id = content.name(item.get("call_id"), item.get("approval_request_id"))
    call = None
    if kind == "local_shell_call_output" and not call_id:
        call = conversation.waiting(place.agent, content.name(item.get("id")))
    conversation.answer(place, call or conversation.waiting(place.agent, call_id), result_of(item))


def _tool(kind: str, item: Item) -> str | None:
    """An MCP tool is named as coding agents name it, so that one policy serves for all."""
    name = content.name(item.get("name"))
    if kind.startswith("mcp_"):
        server = content.name(item.get("server_label"))
        return f"mcp__{server}__{name}" if server and name else name
    if kind in ("function_call", "custom_tool_call"):
        space = content.name(item.get("namespace")) or ""
        return f"{space.rstrip('_')}__{name}" if name and space.startswith("mcp__") else name
    return kind.removesuffix("_call")


def _arguments(kind: str, item: Item) -> Any:
    match kind:
        case "shell_call":
            commands = content.fields(item.get("action")).get("commands")
            return {"command": content.words(commands)} if commands else None
        case "local_shell_call" | "web_search_call" | "computer_call":
            action = item.get("action") or item.get("actions")
            # The pages that a search found are its result, and differ from one try to the next.
            return _without(action, "sources") if isinstance(action, dict) else action
        case "apply_patch_call":
            return item.get("operation")
        case "file_search_call":
            return {"queries": item["queries"]} if item.get("queries") else None
        case "code_interpreter_call" | "program":
            return {"code": item["code"]} if item.get("code") else None
        case "image_generation_call":
            return {"prompt": item["revised_prompt"]} if item.get("revised_prompt") else None
        case "clock_call" | "video_metadata_call" | "video_read_call":
            return _without(item, *_BOOKKEEPING)
    return content.arguments(item.get("arguments", item.get("input", item.get("args"))))


def _without(fields: Item, *keys: str) -> Item:
    return {key: value for key, value in fields.items() if key not in keys and value is not None}


def _error(item: Item) -> Any:
    error = content.fields(item.get("error"))
    return error.get("message") or error.get("content") or item.get("error")


def _shell_result(output: Any) -> ResultFields:
    """Each command of the call has its own outcome. The first that failed stands for all."""
    commands = content.entries(output)
    if not commands:
        return judge(output if isinstance(output, str) else None)
    text = content.words([each.get(stream) for each in commands for stream in ("stdout", "stderr")])
    outcomes = [content.fields(each.get("outcome")) for each in commands]
    codes = [content.whole_number(each.get("exit_code")) for each in outcomes]
    timed_out = any(each.get("type") == "timeout" for each in outcomes)
    all_passed = None if None in codes else 0
    return judge(text, timed_out or None, exit_code=next(filter(None, codes), all_passed))
