"""Claude Code's session files, and what it prints with `--output-format stream-json`.

A sub-agent's lines carry its parent's session id, in the same file or in one of their own, so they
join that task under an `agent_id`. `progress` lines only echo those, and are passed over.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Final

from inner_speech.formats import circumstances, content
from inner_speech.formats.chat import add_blocks
from inner_speech.formats.conversation import Claim, Conversation, Place
from inner_speech.formats.events import ToolCall
from inner_speech.formats.problems import Flaw
from inner_speech.formats.results import ResultFields, judge
from inner_speech.formats.values import Value

# What the harness writes in the user's name.
_NOT_THE_USER: Final = re.compile(
    r"\s*(?:\[Request interrupted by user|Caveat: The messages below"
    r"|<(?:local-command-|bash-(?:input|std)|task-notification|ide_|user-prompt-submit-hook))"
)
_INTERRUPTED: Final = "[Request interrupted by user"
_COMMAND: Final = re.compile(r"<command-(name|args)>([^<]*)")
_REMINDER: Final = ("<system-reminder>", "</system-reminder>")
_JOB_FAILED: Final = re.compile(
    r"\s*<task-notification>\s*<task-id>([\w-]{1,64})<.*exit code ([1-9]\d{0,2})\)?</summary>",
    re.DOTALL,
)
_NOTIFICATION_CHARACTERS: Final = 20_000

_START_CHARACTERS: Final = 400
_FAILED: Final = re.compile(
    r"<tool_use_error>|(?:Error: )?(?:Exit code (?P<code>[1-9]\d{0,9})|Command timed out"
    r"|File does not exist|File content \(.*\) exceeds|EISDIR:|EACCES:|Request failed with status)"
)
_REFUSED: Final = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:Permission (?:to use|for this) .*(?:denied|rejected)"
    r"|Claude requested permissions|PreToolUse:\S+ hook|Hook PreToolUse)",
    re.DOTALL,
)
_SCHEMA_HINT: Final = "\n\nThis tool's input schema was not in your prompt"
SELF_EXPLAINING: Final = ("Bash", "PowerShell", "Read", "Grep", "Glob")
"""Each failure of these begins with known words. Other errors in their text are what they found."""


def convert(values: Iterable[Value], claim: Claim) -> Iterator[Value | Flaw]:
    session = _Session()
    for line, data, _ in values:
        if not isinstance(data, dict) or "type" not in data:
            yield Flaw(line, "not an entry of a Claude Code session: it has no type")
        elif flaw := session.add(line, data):
            yield Flaw(line, flaw)
    if conversation := session.conversation:
        task_id = session.id or f"claude-code-{conversation.digest()}"
        yield from conversation.events(claim(task_id, not conversation.has_main_agent))


class _Session:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self.id: str | None = None
        self._seen: set[str] = set()
        self._sidechains: dict[str | None, str] = {}
        self._boundaries: dict[str | None, dict[str, Any]] = {}

    def add(self, line: int, entry: dict[str, Any]) -> str | None:
        """Returns what is wrong with the entry, if anything."""
        place = Place(line, self._agent(entry), entry.get("timestamp") or None)
        kind = entry["type"]
        compacted = kind == "system" and entry.get("subtype") == "compact_boundary"
        queued = content.fields(entry.get("attachment"))
        if queued.get("type") == "queued_command":  # It came while the agent was at work.
            self._prompt(place, queued.get("prompt"))
        if kind == "system" and entry.get("subtype") == "init":
            self.conversation.release = circumstances.label(entry.get("claude_code_version"))
        if kind not in ("user", "assistant") and not compacted:
            return None
        if release := circumstances.label(entry.get("version")):
            self.conversation.release = release
        # A resumed session begins with its forerunner's lines, so the last id is the file's own.
        self.id = content.name(entry.get("sessionId"), entry.get("session_id"), self.id)
        message = content.fields(entry.get("message"))
        body = message.get("content")
        if uuid := content.name(entry.get("uuid")):
            key = content.digest([uuid, body])
            if key in self._seen:
                return None
            self._seen.add(key)

        if compacted:
            self._boundaries[place.agent] = self.conversation.hand_off(place, None)
        elif not isinstance(body, str | list):
            return f"the {kind} entry has no message.content"
        elif entry.get("isCompactSummary"):
            boundary = self._boundaries.pop(place.agent, None)
            (boundary or self.conversation.hand_off(place, None))["summary"] = content.words(body)
        elif kind == "user":
            self._results(place, body)
            if not entry.get("isMeta"):
                self._prompt(place, body)
            if mode := entry.get("permissionMode"):
                self.conversation.in_plan_mode(place, mode == "plan")
        elif not entry.get("isApiErrorMessage"):
            # Each block of one answer has its own line, and they share the message's id.
            turn = content.name(message.get("id")) or object()
            if message.get("model") != "<synthetic>":
                self.conversation.answered_by(
                    place, message.get("model"), message.get("usage"), turn
                )
                final = (
                    None if (reason := message.get("stop_reason")) is None else reason == "end_turn"
                )
                self.conversation.say(place, "assistant", content.words(body), final)
            add_blocks(self.conversation, place, turn, body, flagged=True)
        return None

    def _results(self, place: Place, body: Any) -> None:
        for block in content.entries(body):
            call_id = content.name(block.get("tool_use_id"))
            if call_id and (call := self.conversation.waiting(place.agent, call_id)):
                text, failed = content.output(block.get("content")), block.get("is_error") is True
                self.conversation.answer(place, call, result(call.action["tool"], text, failed))

    def _prompt(self, place: Place, body: Any) -> None:
        if failed := job_failed(body):
            self.conversation.ran(place, *failed)
        else:
            if content.words(body).startswith(_INTERRUPTED):
                self.conversation.cut_short()
            self.conversation.say(place, "user", users_words(body))

    def _agent(self, entry: dict[str, Any]) -> str | None:
        if not entry.get("isSidechain"):
            return content.name(entry.get("parent_tool_use_id"))
        # Older versions give a sub-agent no id, so its chain's first line stands for it.
        uuid, parent = content.name(entry.get("uuid")), content.name(entry.get("parentUuid"))
        agent = content.name(entry.get("agentId"), self._sidechains.get(parent or ""), uuid)
        self._sidechains[uuid] = agent or "sidechain"
        return self._sidechains[uuid]


def result(tool: str | None, text: str | None, failed: bool | None) -> ResultFields:
    """Of what the model reads. `failed` is None where the error flag is not to be had."""
    # Only a tool's first failure has this hint, which would make the second seem another.
    text = text and text.partition(_SCHEMA_HINT)[0]
    start = (text or "")[:_START_CHARACTERS].lstrip()
    if failed is not False and _REFUSED.match(start):
        return judge(text, not_run="refused")
    if failed is not False and (found := _FAILED.match(start)):
        return judge(text, True, exit_code=int(found["code"]) if found["code"] else None)
    if failed is None and tool not in SELF_EXPLAINING:
        guess = judge(text)
        return guess._replace(status="unknown") if guess.status == "ok" else guess
    return judge(text, bool(failed))


def job_failed(prompt: Any) -> tuple[ToolCall, ResultFields] | None:
    """The notice that a background command has failed, as the poll that it stands for."""
    if not (found := _JOB_FAILED.match(content.words(prompt), 0, _NOTIFICATION_CHARACTERS)):
        return None
    job, code = found[1], int(found[2])
    call = ToolCall("TaskOutput", {"task_id": job}, f"{job}-ended")
    return call, judge(None, exit_code=code)._replace(job_id=job)


def users_words(body: Any) -> str:
    texts = map(content.words, body if isinstance(body, list) else [body])
    return "\n".join(filter(None, map(_typed, texts)))


def _typed(text: str) -> str:
    """What the person typed, out of a block of text that the harness may have written."""
    if _NOT_THE_USER.match(text):
        return ""
    if text.lstrip().startswith("<command-"):
        # A bare slash command, such as /clear, asks the agent for nothing.
        command = dict(_COMMAND.findall(text))
        return f"{command.get('name', '')} {command['args']}" if command.get("args") else ""
    before, *reminders = text.split(_REMINDER[0])
    return "".join([before, *(rest.partition(_REMINDER[1])[2] for rest in reminders)]).strip()
