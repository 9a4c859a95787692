"""Claude Code's session files, and what it prints with `--output-format stream-json`.

A sub-agent's lines carry its parent's session id, in the same file or in one of their own, so they
join that task under an `agent_id`. `progress` lines only echo those, and are passed over.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Final

from inner_speech.formats import content
from inner_speech.formats.chat import add_blocks
from inner_speech.formats.conversation import Claim, Conversation, Place
from inner_speech.formats.problems import Flaw
from inner_speech.formats.values import Value

# What the harness writes in the user's name.
_NOT_THE_USER: Final = re.compile(
    r"\s*(?:\[Request interrupted by user|Caveat: The messages below"
    r"|<(?:local-command-|bash-(?:input|std)|task-notification|ide_|user-prompt-submit-hook))"
)
_COMMAND: Final = re.compile(r"<command-(name|args)>([^<]*)")
_REMINDER: Final = ("<system-reminder>", "</system-reminder>")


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
        if kind not in ("user", "assistant") and not compacted:
            return None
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
            add_blocks(self.conversation, place, None, body, flagged=True)
            if not entry.get("isMeta"):
                self.conversation.say(place, "user", users_words(body))
        elif not entry.get("isApiErrorMessage"):
            if message.get("model") != "<synthetic>":
                self.conversation.say(place, "assistant", content.words(body))
            # Each block of one answer has its own line, and they share the message's id.
            turn = message.get("id") or object()
            add_blocks(self.conversation, place, turn, body, flagged=True)
        return None

    def _agent(self, entry: dict[str, Any]) -> str | None:
        if not entry.get("isSidechain"):
            return content.name(entry.get("parent_tool_use_id"))
        # Older versions give a sub-agent no id, so its chain's first line stands for it.
        uuid, parent = content.name(entry.get("uuid")), content.name(entry.get("parentUuid"))
        agent = content.name(entry.get("agentId"), self._sidechains.get(parent or ""), uuid)
        self._sidechains[uuid] = agent or "sidechain"
        return self._sidechains[uuid]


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
