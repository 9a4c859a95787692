"""Tells the formats apart by the shape of one JSON value. File names play no part."""

from typing import Any, Final, Literal

from inner_speech.wire import catalog

Format = Literal[
    "events",
    "chat",
    "atif",
    "mini_swe_agent",
    "otlp",
    "agents.claude_code",
    "agents.codex",
    "agents.codex_exec",
    "agents.gemini_cli",
]
"""Each but the first is the name of a module of this package that has a `convert`."""

NAMES: Final = (
    "events, OpenAI or Anthropic messages, a session of Claude Code, Codex or Gemini CLI, a "
    "trajectory in ATIF or of mini-swe-agent, or OTLP/JSON traces"
)
CONVERSATION_KEYS: Final = ("messages", "conversation", "history", "traj", "trajectory", "input")
_ITEM_ENDINGS: Final = ("_call", "_call_output", "program_output", "_approval_request")
_TYPES: Final = tuple(catalog.INPUTS)
"""Not a set: what is looked for in it may be a list, which has no hash."""
_SPAN_KEYS: Final = ("resourceSpans", "resource_spans", "batches")


def format_of(data: Any) -> Format | None:
    if isinstance(data, list):
        return "chat" if messages_in(data) else None
    if not isinstance(data, dict):
        return None
    if data.keys() >= {"task_id", "type"} and (data["type"] in _TYPES or not messages_in(data)):
        return "events"
    if resource_spans(data) is not None:
        return "otlp"
    if isinstance(data.get("steps"), list) and (
        str(data.get("schema_version")).upper().startswith("ATIF")
        or any(isinstance(step, dict) and "source" in step for step in data["steps"])
    ):
        return "atif"
    if data.get("type") in ("session_meta", "response_item", "event_msg") and "payload" in data:
        return "agents.codex"
    if data.get("type") in ("thread.started", "item.started", "item.completed"):
        return "agents.codex_exec"
    if data.keys() >= {"sessionId", "projectHash"} or data.get("type") == "gemini":
        return "agents.gemini_cli"
    if "messageId" in data and isinstance(data.get("message"), str):
        return None  # Gemini CLI keeps a log of prompts beside its chats.
    if "type" in data and (
        "sessionId" in data
        or "leafUuid" in data
        or (data["type"] in ("user", "assistant") and isinstance(data.get("message"), dict))
    ):
        return "agents.claude_code"
    if str(data.get("trajectory_format")).startswith("mini-swe-agent"):
        return "mini_swe_agent"
    request, response = side(data, "request"), side(data, "response")
    if is_message(data) or messages_in(data) or messages_in(request) or is_response(response):
        return "chat"
    return None


def is_nearly_event(data: Any) -> bool:
    """Whether this was meant as one of our records, though it lacks `task_id` or `type`."""
    fields = ("goal", "tool", "text", "cue_id", "role", "statement", "confidence", "votes")
    return isinstance(data, dict) and (
        data.keys() == {"task_id"}
        or (("task_id" in data or "type" in data) and any(field in data for field in fields))
    )


def is_message(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    if "role" in data:
        return "content" in data or "tool_calls" in data or "function_call" in data
    return str(data.get("type")).endswith(_ITEM_ENDINGS) or is_response(data)


def is_response(data: Any) -> bool:
    """Of the Responses API. A logger may have kept no more of it than its items."""
    if not isinstance(data, dict) or not isinstance(data.get("output"), list) or "type" in data:
        return False
    return data.get("object") == "response" or any(map(is_message, data["output"]))


def side(pair: Any, name: str) -> dict[str, Any]:
    """The `request` or `response` of a logged pair, whose fields may also lie side by side."""
    for key in (name, "body"):
        if isinstance(pair, dict) and isinstance(pair.get(key), dict):
            pair = pair[key]
    return pair if isinstance(pair, dict) else {}


def messages_in(data: Any) -> list[Any] | None:
    """The messages of a whole conversation: an array of them, or an object that holds one."""
    candidates = map(data.get, CONVERSATION_KEYS) if isinstance(data, dict) else (data,)
    for candidate in candidates:
        if isinstance(candidate, list) and any(map(is_message, candidate)):
            return candidate
    return None


def resource_spans(export: Any) -> list[Any] | None:
    """The root list of an OTLP export, which Tempo renames or wraps in `trace`."""
    if not isinstance(export, dict):
        return None
    for root in (export, export.get("trace"), export.get("result")):
        for key in _SPAN_KEYS:
            if isinstance(root, dict) and isinstance(found := root.get(key), list):
                return found
    return None
