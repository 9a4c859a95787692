"""Claude Code's spans. A call's span has its arguments; only a child of it tells how it went."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Final

from inner_speech.formats import content
from inner_speech.formats.agents import claude_code
from inner_speech.formats.results import ResultFields, judge
from inner_speech.formats.traces import costs, genai
from inner_speech.formats.traces.spans import Span

_TOOL: Final = "claude_code.tool"
_MODEL: Final = "claude_code.llm_request"
_ENDINGS: Final = ("claude_code.tool.execution", "claude_code.tool.blocked_on_user")


def wrote(span: Span) -> bool:
    return span.name.startswith("claude_code.")


def translated(spans: list[Span]) -> Iterator[Span]:
    present = {(span.trace, span.id) for span in spans}
    endings: dict[tuple[str, str], list[Span]] = defaultdict(list)
    for span in spans:
        if span.name in _ENDINGS:
            endings[span.above].append(span)
    answers: dict[tuple[str, str], str] = {}
    for span in sorted(spans, key=lambda span: (span.start, span.name != _MODEL)):
        # In a sub-agent's spans, the conversation's id is the sub-agent's.
        task = span.first("session.id") or span.resource.get("session.id")
        own = replace(span, agent=content.name(span.first("agent_id")))
        if span.name == _TOOL:
            result = _result(span, endings[span.trace, span.id])
            yield replace(_as_call(own, task, result), batch=answers.get(span.above))
        elif span.name in _ENDINGS and span.above not in present and span.first("tool_name"):
            # The call's span is in another export, and would not show that the call went wrong.
            result = _result(span, [span])
            if result.status == "error" or result.not_run:
                yield replace(_as_call(own, task, result), key=span.parent, parent=None)
        elif span.name == _MODEL:
            answers[span.above] = span.id
            is_aside = span.first("llm_request.context") == "standalone"
            said = None if is_aside else span.first("response.model_output")
            yield genai.as_words(costs.measured(own), task, [], said)
        else:
            prompt = span.first("user_prompt")
            typed = "" if prompt == "<REDACTED>" else claude_code.users_words(prompt)
            yield genai.as_words(own, task, [{"role": "user", "content": typed}], None)


def _as_call(span: Span, task: Any, result: ResultFields) -> Span:
    call_id = span.first("tool_use_id", "gen_ai.tool.call.id")
    return genai.as_call(span, task, _tool(span), _arguments(span), call_id, result)


def _tool(span: Span) -> str | None:
    return content.name(span.first("tool_name", "gen_ai.tool.name"))


def _recorded(span: Span) -> dict[str, Any]:
    return next((found for name, found in span.events if name == "tool.output"), {})


def _arguments(span: Span) -> Any:
    # Only detailed tracing has them whole, under a line that names the tool.
    whole = content.parsed(content.words(span.first("tool_input")).rpartition("]\n")[2])
    if isinstance(whole, dict):
        return whole
    recorded = _recorded(span)
    if command := span.first("full_command") or recorded.get("bash_command"):
        return {"command": command}
    if path := span.first("file_path"):
        written = () if _tool(span) == "Read" else ("content", "diff")
        return {"file_path": path} | {key: recorded[key] for key in written if key in recorded}
    return content.arguments(span.first("gen_ai.tool.call.arguments"))


def _result(span: Span, endings: list[Span]) -> ResultFields:
    recorded, tool = _recorded(span), _tool(span)
    output = content.output(recorded.get("content" if tool == "Read" else "output"))
    for ending in (*endings, span):
        if ending.first("decision") == "reject":
            return judge(None, not_run="refused")
        if ending.failed or str(ending.first("success")).lower() == "false":
            error = content.name(ending.first("error"), ending.status_message)
            # These words are the same whatever went wrong. With none, only the very same call
            # counts as failing in the same way.
            if error in ("Shell command failed", ending.first("error_class")):
                error = ""
            return claude_code.result(tool, output or error, True)
    # A tool's output is recorded only once it has worked.
    worked = recorded or any(str(each.first("success")).lower() == "true" for each in endings)
    return claude_code.result(tool, output, False) if worked else judge(None)
