"""Codex's hooks.

`PostToolUse` has no exit code, and only the last of a long command's output. It does not run for
a poll, a job's start or an MCP call that failed. The end of the rollout has all of those.
"""

from typing import Final

from inner_speech.formats import content, events
from inner_speech.formats.agents import codex, hooks
from inner_speech.formats.agents.hooks import Heard, Payload
from inner_speech.formats.results import ResultFields, judge, unwrapped


def _prompt(payload: Payload) -> Heard:
    return Heard("prompt", [events.message("user", content.words(payload.data.get("prompt")))])


def _before_call(payload: Payload) -> Heard:
    call = hooks.call_in(payload.data)
    intent = payload.recorded("intent", call.id) or call.intent()
    return Heard("before-call", [] if _is_inner(payload) else [intent], payload.missed(but=call.id))


def _after_call(payload: Payload) -> Heard:
    call = hooks.call_in(payload.data)
    recorded = payload.recorded("action", call.id)
    if _is_inner(payload) or (recorded and recorded["status"] != "running"):
        return Heard("after-call", missed=payload.missed())
    result, batch_id = _result(payload), None
    if recorded:
        call, batch_id = (
            call._replace(tool=recorded["tool"], args=recorded.get("args")),
            recorded["batch_id"],
        )
        result = result._replace(job_id=recorded.get("job_id"))
    return Heard("after-call", [call.action(result, batch_id)], payload.missed())


def _result(payload: Payload) -> ResultFields:
    response = payload.data.get("tool_response")
    if payload.data.get("tool_name") == "Bash":
        # What a command prints is no word on how it ended. The engine reads it as far as it can.
        return ResultFields("unknown", content.output(response))
    if isinstance(flag := content.fields(response).get("isError"), bool):
        return judge(unwrapped(response)[0], flag)
    return codex.result(response)


def _is_inner(payload: Payload) -> bool:
    """A patch that is given to the shell has hooks of its own, but is one call in the rollout."""
    parent = content.name(payload.data.get("parent_tool_use_id"))
    return payload.recorded("intent", parent) is not None


def _compacted(payload: Payload) -> Heard:
    recorded = any(event["type"] == "handoff" for event in payload.recent[-1:])
    return Heard("aside", [] if recorded else [events.handoff(None)], payload.missed())


def _stop(payload: Payload) -> Heard:
    is_main = payload.data["hook_event_name"] == "Stop"
    if not is_main:
        payload.recent = []  # This hook alone names the parent's rollout.
    heard = hooks.final_message(payload, content.words(payload.data.get("last_assistant_message")))
    heard.ends_task = is_main
    return heard


VENDOR: Final = hooks.Vendor(
    {
        "UserPromptSubmit": _prompt,
        "PreToolUse": _before_call,
        "PostToolUse": _after_call,
        "PostCompact": _compacted,
        "SubagentStop": _stop,
        "Stop": _stop,
        "SessionEnd": hooks.session_ended,
    },
    frozenset(
        """session_id hook_event_name transcript_path cwd workspace_cwd turn_id model
        permission_mode agent_id agent_type agent_transcript_path prompt tool_name tool_input
        tool_use_id parent_tool_use_id tool_target_is_remote review_only tool_response trigger
        stop_hook_active last_assistant_message reason""".split()  # noqa: SIM905
    ),
    hooks.deny_permission,
    session=codex.session,
    mode=hooks.mode_in_file,
)
