"""Codex's rollout files.

They hold the model's items and Codex's own events side by side. Calls come from the items. The
events tell what the user really typed, a command's whole output, whether an MCP call failed, and
which calls a script made in code mode. A sub-agent has its own file, and joins its parent's task.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any, Final

from inner_speech.formats import circumstances, content, responses
from inner_speech.formats.conversation import Claim, Conversation, Place
from inner_speech.formats.events import Fields, ToolCall
from inner_speech.formats.problems import Flaw
from inner_speech.formats.results import ResultFields, judge, unwrapped
from inner_speech.formats.values import Value

_HEADER: Final = re.compile(
    r"(?:(?:Chunk ID|Wall time|Original token count|Total output lines): .{0,80}\n|Output:\n?"
    r"|(?:Process exited with code|Exit code:) (?P<code>-?\d{1,10})\n"
    r"|Process running with session ID (?P<job>\d{1,20})\n){2,12}"
)
_SAID: Final = {
    **dict.fromkeys(("user_message", "UserMessage"), "user"),
    **dict.fromkeys(("agent_message", "AgentMessage"), "assistant"),
}


def convert(values: Iterable[Value], claim: Claim) -> Iterator[Value | Flaw]:
    rollout = _Rollout()
    for line, data, _ in values:
        if not rollout.add(line, data):
            yield Flaw(line, "not an entry of a Codex rollout: it has no payload")
    for place in () if rollout.records_commands else rollout.scripts:
        rollout.conversation.not_understood(place, "script whose commands were not recorded")
    if conversation := rollout.conversation:
        task_id = rollout.session or f"codex-{conversation.digest()}"
        yield from conversation.events(claim(task_id, rollout.agent is not None))


def session(values: Iterable[Value]) -> Conversation:
    rollout = _Rollout()
    rollout.records_usage = True  # Running totals would be counted again in each next stretch.
    for line, data, _ in values:
        rollout.add(line, data)
    return rollout.conversation


def result(output: Any) -> ResultFields:
    """Of what the model is given. Codex puts a few lines of its own before a tool's."""
    text, failed = unwrapped(output)
    if not (text and (header := _HEADER.match(text))):
        return judge(text, failed)
    code = None if header["code"] is None else int(header["code"])
    return judge(text[header.end() :], failed, exit_code=code, job_id=header["job"])


def command(item: Fields) -> tuple[ToolCall, ResultFields]:
    """A command that has ended, as a rollout or `codex exec --json` tells it."""
    words = item.get("command")
    if isinstance(words, list):
        in_shell = len(words) == 3 and words[1] in ("-lc", "-c", "-Command")
        words = words[2] if in_shell else shlex.join(map(str, words))
    code, status = item.get("exit_code"), item.get("status")
    return ToolCall("exec_command", {"cmd": words}, content.name(item.get("id"))), judge(
        content.output(item.get("aggregated_output")),
        status == "failed" or None,
        exit_code=code if type(code) is int else None,
        not_run="refused" if status == "declined" else None,
    )


def mcp_call(item: Fields) -> tuple[ToolCall, ResultFields]:
    tool = f"mcp__{item.get('server')}__{item.get('tool')}"
    error = content.words(content.fields(item.get("error")).get("message"))
    text = error or content.output(content.fields(item.get("result")).get("content"))
    not_run = error.startswith("MCP tool call cancelled")
    call = ToolCall(tool, item.get("arguments"), content.name(item.get("id")))
    return call, judge(text, _failed(item), not_run="cancelled" if not_run else None)


def file_change(item: Fields) -> tuple[ToolCall, ResultFields]:
    changes = item.get("changes")
    if isinstance(changes, dict):
        changes = [{"path": path, **content.fields(each)} for path, each in changes.items()]
    return ToolCall("file_change", {"changes": changes}, content.name(item.get("id"))), judge(
        content.words([item.get("stdout"), item.get("stderr")]) or None,
        _failed(item),
        not_run="refused" if item.get("status") == "declined" else None,
    )


def _failed(item: Fields) -> bool | None:
    return {"completed": False, "failed": True}.get(str(item.get("status")))


_ENDED: Final = {"CommandExecution": command, "McpToolCall": mcp_call, "FileChange": file_change}


class _Rollout:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self.session: str | None = None
        self.agent: str | None = None
        self.scripts: list[Place] = []
        """Those that run commands."""
        self.records_commands = False
        self.records_usage = False
        self._total: object = None
        self._turn = 0
        self._jobs: dict[str | None, ToolCall] = {}

    def add(self, line: int, entry: Any) -> bool:
        entry = content.fields(entry)
        if not isinstance(payload := entry.get("payload"), dict):
            return False
        place = Place(line, self.agent, entry.get("timestamp") or None)
        match entry.get("type"):
            # A fork goes on with its forerunner's lines, so the first of these is the file's own.
            case "session_meta" if self.session is None:
                self._begin(payload)
            case "turn_context":
                self.conversation.answered_by(place, payload.get("model"))
                self._mode(place, payload)
            case "event_msg" if payload.get("type") == "thread_settings_applied":
                self._mode(place, content.fields(payload.get("thread_settings")))
            case "token_usage_record":
                self.records_usage = True
                self.conversation.spent(self.agent, circumstances.tokens(payload.get("usage")))
            case "event_msg" if payload.get("type") == "token_count":
                self._count(content.fields(payload.get("info")))
            case "event_msg" if payload.get("type") == "turn_aborted":
                self.conversation.cut_short()
            case "response_item":
                self._item(place, payload)
            case "event_msg" if payload.get("type") == "item_completed":
                self._event(place, content.fields(payload.get("item")))
            case "event_msg":
                self._event(place, payload)
            case "compacted":
                kept = content.entries(payload.get("replacement_history"))
                said = [payload.get("message"), *(content.words(k.get("content")) for k in kept)]
                self.conversation.hand_off(place, content.words(said))
        return True

    def _mode(self, place: Place, settings: Fields) -> None:
        if mode := content.fields(settings.get("collaboration_mode")).get("mode"):
            self.conversation.in_plan_mode(place, mode == "plan")

    def _count(self, info: Fields) -> None:
        """Older versions have only this, and repeat it until the total changes."""
        if (
            not self.records_usage
            and info
            and (total := info.get("total_token_usage")) != self._total
        ):
            self._total = total
            self.conversation.spent(self.agent, circumstances.tokens(info.get("last_token_usage")))

    def _begin(self, meta: Fields) -> None:
        self.conversation.release = circumstances.label(meta.get("cli_version"))
        spawn = content.fields(content.fields(meta.get("source")).get("subagent"))
        parent = content.fields(spawn.get("thread_spawn")).get("parent_thread_id")
        own = content.name(meta.get("id"))
        self.session = content.name(meta.get("session_id"), parent, own)
        self.agent = own if own != self.session else None

    def _item(self, place: Place, item: Fields) -> None:
        conversation, kind = self.conversation, item.get("type")
        if kind in ("function_call_output", "custom_tool_call_output"):
            self._turn += 1
            call_id = content.name(item.get("call_id"))
            if call_id and (waiting := conversation.waiting(place.agent, call_id)):
                ended = result(item.get("output"))
                conversation.answer(place, waiting, ended)
                if ended.job_id:
                    self._jobs[call_id] = ToolCall(
                        waiting.action["tool"], waiting.action["args"], None
                    )
        elif kind in ("function_call", "custom_tool_call") and (call := responses.call_of(item)):
            # In code mode, what matters is the calls that the script makes.
            if kind == "custom_tool_call" and call.tool == "exec":
                self.scripts += [place] * ("exec_command" in str(call.args))
            elif not (call.tool == "wait" and "cell_id" in content.fields(call.args)):
                conversation.call(place, self._turn, *call)
        elif kind not in ("message", "compaction"):
            responses.add_item(conversation, place, item)

    def _event(self, place: Place, event: Fields) -> None:
        conversation, kind = self.conversation, str(event.get("type"))
        if role := _SAID.get(kind):
            self._turn += role == "user"
            parts = [part.get("text") for part in content.entries(event.get("content"))]
            conversation.say(place, role, content.words(event.get("message") or parts))
        elif read := _ENDED.get(kind):
            self.records_commands = True
            call, ended = read(event)
            if event.get("source") == "user_shell":
                return
            if hints := circumstances.annotations(event):
                conversation.annotations[call.tool] = hints
            if not (call.id and (waiting := conversation.waiting(place.agent, call.id))):
                # Either a job has ended, which its id tells the engine, or a script made this call.
                ended = ended._replace(job_id=content.name(event.get("process_id")))
                if job := self._jobs.pop(call.id, None):
                    call = job._replace(id=call.id)
                waiting = conversation.call(place, self._turn, *call)
            conversation.answer(place, waiting, ended)
            took = content.fields(event.get("duration"))
            whole, part = (content.whole_number(took.get(key)) or 0 for key in ("secs", "nanos"))
            conversation.spent(place.agent, circumstances.seconds(whole + part / 1e9))
