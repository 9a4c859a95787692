"""Claude Code's hooks.

`PostToolBatch` has what the session's file has: what the model reads of each call, also of those
that never ran, and which calls were made together. It lacks only the error flag. So where it is set
up, `PostToolUse` and `PostToolUseFailure` just leave a note of that flag.
"""

from collections.abc import Iterable
from typing import Any, Final
from uuid import uuid4

from inner_speech.formats import circumstances, content, events
from inner_speech.formats.agents import claude_code, hooks
from inner_speech.formats.agents.hooks import Heard, Payload
from inner_speech.formats.events import Fields
from inner_speech.formats.results import ResultFields, judge, unwrapped
from inner_speech.formats.values import Value

MOST_CALLS: Final = 1_000


def _prompt(payload: Payload) -> Heard:
    prompt = payload.data.get("prompt")
    if failed := claude_code.job_failed(prompt):
        call, result = failed
        return Heard("prompt", [call.intent(), call.action(result)])
    return Heard("prompt", [events.message("user", claude_code.users_words(prompt))])


def _before_call(payload: Payload) -> Heard:
    return Heard("before-call", [hooks.call_in(payload.data).intent()])


def _after_call(payload: Payload) -> Heard:
    data, call = payload.data, hooks.call_in(payload.data)
    failed = data["hook_event_name"] == "PostToolUseFailure"
    if payload.batches and call.id:
        payload.notes.put(call.id, failed)
        return Heard("aside")
    if not failed:
        result = _of_success(data.get("tool_response"))
    elif data.get("is_interrupt") is True:
        result = judge(content.output(data.get("error")), not_run="interrupted")
    else:
        result = claude_code.result(call.tool, content.output(data.get("error")), True)
    took = circumstances.seconds(data.get("duration_ms"), 1000)
    return Heard("after-call", [call.action(result) | {"usage": took or None}])


def _of_success(response: Any) -> ResultFields:
    """`PostToolUse` has the tool's own structure."""
    fields = content.fields(response)
    if "stdout" in fields:
        return judge(
            content.words([fields.get("stdout"), fields.get("stderr")]),
            False,
            job_id=content.name(fields.get("backgroundTaskId")),
            not_run="interrupted" if fields.get("interrupted") else None,
        )
    if fields.get("status") == "async_launched":
        return ResultFields("running")
    text, failed = unwrapped(response)
    return judge(text, bool(failed))


def _after_batch(payload: Payload) -> Heard:
    batch = content.entries(payload.data.get("tool_calls"))[:MOST_CALLS]
    batch_id = uuid4().hex if len(batch) > 1 else None
    heard = Heard("after-call")
    for entry in batch:
        call, text = hooks.call_in(entry), content.output(entry.get("tool_response"))
        result = claude_code.result(call.tool, text, payload.notes.get(call.id))
        heard.events.append(call.action(result, batch_id))
    return heard


def _compacted(payload: Payload) -> Heard:
    return Heard("aside", [events.handoff(content.words(payload.data.get("compact_summary")))])


def _stop(payload: Payload) -> Heard:
    data = payload.data
    is_main = data["hook_event_name"] == "Stop"
    if not is_main and (not data.get("agent_id") or data.get("agent_type") == ""):
        return Heard("aside")  # One of Claude Code's own errands, such as suggesting a prompt.
    heard = hooks.final_message(payload, content.words(data.get("last_assistant_message")))
    # The task's end would expire the cues of sub-agents that are still at work.
    busy = any(t.get("type") == "subagent" for t in content.entries(data.get("background_tasks")))
    heard.ends_task = is_main and not busy
    return heard


def _mode(data: Fields, _: list[Fields]) -> list[Fields]:
    mode = data.get("permission_mode")
    return [events.phase(events.PLAN if mode == "plan" else events.WORK)] if mode else []


def _cost(data: Fields, file: Iterable[Value]) -> Fields:
    """Of the answer that a batch or a final message was, which no other hook stands for."""
    calls = {hooks.call_in(each).id for each in content.entries(data.get("tool_calls"))} - {None}
    said = content.words(data.get("last_assistant_message")).strip()
    entries = (content.fields(line.data) for line in file)
    turns = [entry for entry in entries if entry.get("type") in ("user", "assistant")]
    for entry in reversed(turns if calls else turns[-1:]):
        answer = content.fields(entry.get("message"))
        ids = {content.name(block.get("id")) for block in content.entries(answer.get("content"))}
        text = content.words(answer.get("content")).strip()
        if entry["type"] == "assistant" and (calls & ids or (text and said.endswith(text))):
            return {
                "usage": circumstances.total(circumstances.tokens(answer.get("usage"))),
                "release": circumstances.label(entry.get("version")),
            }
    return {}


VENDOR: Final = hooks.Vendor(
    {
        "UserPromptSubmit": _prompt,
        "PreToolUse": _before_call,
        "PostToolUse": _after_call,
        "PostToolUseFailure": _after_call,
        "PostToolBatch": _after_batch,
        "PreCompact": _compacted,
        "PostCompact": _compacted,
        "SubagentStop": _stop,
        "Stop": _stop,
        "SessionEnd": hooks.session_ended,
    },
    frozenset(
        """session_id hook_event_name transcript_path cwd prompt_id permission_mode effort model
        context_window agent_id agent_type agent_transcript_path prompt tool_name tool_input
        tool_use_id tool_response tool_calls mcp_server error is_interrupt duration_ms trigger
        custom_instructions compact_summary stop_hook_active last_assistant_message
        background_tasks session_crons reason""".split()  # noqa: SIM905
    ),
    hooks.deny_permission,
    mode=_mode,
    cost=_cost,
)
