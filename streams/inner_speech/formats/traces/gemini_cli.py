"""Gemini CLI's spans. Their status is OK however a call went, and their content is its own JSON."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Final

import pydantic_core

from inner_speech.formats import content
from inner_speech.formats.agents import gemini_cli
from inner_speech.formats.results import ResultFields, judge
from inner_speech.formats.traces import costs, genai
from inner_speech.formats.traces.spans import Span
from inner_speech.protocol.events import NotRun

_OPERATIONS: Final = ("tool_call", "schedule_tool_calls", "llm_call", "agent_call")
_CUT: Final = re.compile(r"\.\.\.\[TRUNCATED: original length \d+\]$")


def wrote(span: Span) -> bool:
    names = (span.first("gen_ai.agent.name"), span.resource.get("service.name"), span.scope)
    return "gemini-cli" in names and _operation(span) in _OPERATIONS


def translated(spans: list[Span]) -> Iterator[Span]:
    ran = {(span.trace, _call_id(span)) for span in spans if _operation(span) == "tool_call"}
    callers = {(span.trace, span.id): _call_id(span) for span in spans}
    for span in spans:
        task, operation = span.first(*genai.TASK_KEYS), _operation(span)
        ended = _beginning(span.first("gen_ai.output.messages"))
        span = costs.measured(span) if operation == "llm_call" else span
        if operation == "tool_call":
            request = content.fields(content.parsed(span.first("gen_ai.input.messages")))
            tool = content.name(span.first("gen_ai.tool.name"))
            known = {"name": tool, "callId": _call_id(span)} if tool else {}
            # The calls of one answer are scheduled together, under one span.
            call = _as_call(span, task, request | known, content.fields(ended))
            yield replace(call, batch=span.parent)
        elif operation == "llm_call" and _is_main_agents(span, task):
            heard = content.entries(content.parsed(span.first("gen_ai.input.messages")))
            answers = [_words(answer) for answer in content.entries(ended)]
            yield genai.as_words(span, task, list(map(_message, heard)), "".join(answers))
        else:
            caller = callers.get(span.above) if operation == "agent_call" else None
            yield replace(genai.as_words(span, task, [], None), agent=caller)
        # A call that was invalid or turned down has no span, and is known only to its scheduler.
        for number, each in enumerate(content.entries(ended)):
            request = content.fields(each.get("request"))
            call_id = content.name(request.get("callId"))
            unseen = call_id and (span.trace, call_id) not in ran and "response" in each
            if operation == "schedule_tool_calls" and unseen and each.get("status") != "success":
                own = replace(span, id=f"{span.id}-{number}", parent=span.id, batch=span.id)
                yield _as_call(own, task, request, each)


def _operation(span: Span) -> Any:
    return span.first("gen_ai.operation.name") or span.name


def _call_id(span: Span) -> str | None:
    return content.name(span.first("gen_ai.tool.call_id"))


def _beginning(value: Any) -> Any:
    """Gemini CLI cuts its JSON off after 10,000 characters. The values before the cut are kept."""
    if isinstance(value, str) and (cut := _CUT.search(value, max(0, len(value) - 60))):
        try:
            return pydantic_core.from_json(value[: cut.start()], allow_partial=True)
        except (ValueError, TypeError):
            return None
    return content.parsed(value)


def _as_call(span: Span, task: Any, request: dict[str, Any], ended: dict[str, Any]) -> Span:
    tool, call_id = content.name(request.get("name")), content.name(request.get("callId"))
    result = _result(span, tool, ended)
    call = genai.as_call(span, task, tool, request.get("args"), call_id, result)
    return replace(call, key=call_id, agent=content.name(request.get("parentCallId")))


def _result(span: Span, tool: str | None, ended: dict[str, Any]) -> ResultFields:
    if not ended:
        return judge(span.status_message, span.failed or None)
    parts = content.entries(content.fields(ended.get("response")).get("responseParts"))
    responses = (content.fields(part.get("functionResponse")).get("response") for part in parts)
    response = content.fields(next(responses, None))
    said, failed = response.get("error", response.get("output")), ended.get("status") == "error"
    if ended.get("status") == "cancelled":
        not_run: NotRun = "refused" if ended.get("outcome") == "cancel" else "cancelled"
        return judge(content.output(said), not_run=not_run)
    if said is None:
        return judge(None, failed or None)  # It was cut off, and a command's exit code with it.
    return gemini_cli.result(tool, said, failed)


def _is_main_agents(span: Span, task: Any) -> bool:
    """A sub-agent's prompts have ids of their own, and a side request offers no tools."""
    prompt = str(span.first("gen_ai.prompt.name") or task)
    return prompt.startswith(str(task)) and span.first("gen_ai.tool.definitions") != "[]"


def _message(message: dict[str, Any]) -> dict[str, Any]:
    parts = content.entries(message.get("parts"))
    typed = [gemini_cli.users_words(part) for part in parts if message.get("role") == "user"]
    return {"role": message.get("role"), "content": typed}


def _words(message: dict[str, Any]) -> str:
    parts = content.entries(message.get("parts"))
    return "".join(content.words(part) for part in parts if not part.get("thought"))
