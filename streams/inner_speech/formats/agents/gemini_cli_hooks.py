"""Gemini CLI's hooks.

They name neither a call, nor its batch, nor the sub-agent that makes it. `PreCompress` runs before
every model call, whether or not anything is compressed. The end of the chat file tells all that.
"""

from typing import Final

from inner_speech.formats import content, events
from inner_speech.formats.agents import gemini_cli, hooks
from inner_speech.formats.agents.hooks import Heard, Payload
from inner_speech.formats.events import Fields, ToolCall

_DELEGATES: Final = ("invoke_agent", "delegate_to_agent")


def _prompt(payload: Payload) -> Heard:
    text = gemini_cli.users_words(payload.data.get("prompt"))
    return Heard("prompt", [events.message("user", text)])


def _before_call(payload: Payload) -> Heard:
    call, _, agent_id = _placed(payload, "intent")
    return Heard(
        "before-call", [call.intent()], [] if agent_id else payload.missed(), False, agent_id
    )


def _after_call(payload: Payload) -> Heard:
    call, batch_id, agent_id = _placed(payload, "action")
    response = content.fields(payload.data.get("tool_response"))
    error = content.fields(response.get("error"))
    said = error.get("message") or response.get("llmContent")
    action = call.action(gemini_cli.result(call.tool, said, bool(response.get("error"))), batch_id)
    return Heard("after-call", [action], [] if agent_id else payload.missed(), False, agent_id)


def _placed(payload: Payload, kind: str) -> tuple[ToolCall, str | None, str | None]:
    """The call with its id, its batch, and the sub-agent whose it is."""
    call = hooks.call_in(payload.data)
    pending = [event for event in payload.recent if hooks.is_unanswered(event)]
    alike = [
        event
        for event in pending
        if event.get("tool") == call.tool and f"{kind}-{event['call_id']}" not in payload.notes
    ]
    delegated = [event for event in pending if event.get("tool") in _DELEGATES]
    # Gemini CLI tidies some arguments, such as a path, before a hook sees them.
    for event in [e for e in alike if e.get("args") == call.args] or ([] if delegated else alike):
        return call._replace(id=event["call_id"]), event["batch_id"], None
    if not delegated:
        return call, None, None
    # Sub-agents that work side by side cannot be told apart, so nothing of theirs is a repeat.
    return call, delegated[0]["batch_id"] if delegated[1:] else None, delegated[0]["call_id"]


def _stop(payload: Payload) -> Heard:
    heard = hooks.final_message(payload, content.words(payload.data.get("prompt_response")))
    heard.ends_task = True
    return heard


def _deny(text: str) -> Fields:
    return {"decision": "deny", "reason": text}


VENDOR: Final = hooks.Vendor(
    {
        "BeforeAgent": _prompt,
        "BeforeTool": _before_call,
        "AfterTool": _after_call,
        "AfterAgent": _stop,
        "SessionEnd": hooks.session_ended,
    },
    frozenset(
        """session_id hook_event_name transcript_path cwd timestamp prompt tool_name tool_input
        tool_response mcp_context original_request_name prompt_response stop_hook_active
        reason""".split()  # noqa: SIM905
    ),
    _deny,
    advises_before_call=False,
    session=gemini_cli.session,
)
