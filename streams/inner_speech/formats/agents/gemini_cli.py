"""Gemini CLI's chat files: one document, or a line for each version of each message.

What was later rewound or compressed away did happen, so it stays. A sub-agent's file does not name
its parent, and is a task of its own.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Final

from inner_speech.facts.output import endings
from inner_speech.formats import content
from inner_speech.formats.conversation import Claim, Conversation, Place
from inner_speech.formats.events import Fields
from inner_speech.formats.problems import Flaw
from inner_speech.formats.results import ResultFields, judge
from inner_speech.formats.values import Value

_NOT_THE_USER: Final = re.compile(
    r"\s*(?:<session_context>|/[\w:-]+\s*$|System: |You have stopped calling tools)"
)
_BACKGROUND: Final = re.compile(r"Command (?:moved to|is running in) background.{0,9}PID: (\d+)")
_KILLED: Final = re.compile(r"\nSignal: \d+$")
_ENDED: Final = ("success", "error", "cancelled")


def convert(values: Iterable[Value], claim: Claim) -> Iterator[Value | Flaw]:
    chat = _Chat()
    for line, data, _ in values:
        if not isinstance(data, dict):
            yield Flaw(line, "not an entry of a Gemini CLI chat: it is no object")
        else:
            chat.add(line, data)
    if conversation := chat.conversation():
        task_id = chat.id or f"gemini-cli-{conversation.digest()}"
        yield from conversation.events(claim(task_id, False))


def session(values: Iterable[Value]) -> Conversation:
    chat = _Chat()
    for line, data, _ in values:
        chat.add(line, content.fields(data))
    return chat.conversation()


def users_words(said: Any) -> str:
    text = content.words(said).partition("<hook_context>")[0]
    # The files that a prompt names with @ are appended to it.
    text = text.partition("--- Content from referenced files ---")[0]
    return "" if _NOT_THE_USER.match(text) else text.strip()


def result(tool: str | None, said: Any, failed: bool) -> ResultFields:
    """A command that exits with an error is a success to Gemini CLI, so its text is read."""
    text = (content.words(said) or None) if isinstance(said, list) else content.output(said)
    if text is None:
        return judge(None, failed)
    text = text.partition("\n\n<hook_context>")[0]
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if tool != "run_shell_command":
        return judge(text, failed)
    if job := _BACKGROUND.match(text):
        return judge(text, job_id=job[1])
    if text.startswith("Command was cancelled by user"):
        return judge(text, not_run="interrupted")
    output, code = endings.unwrapped(text) if text.startswith(endings.WRAPPINGS) else (text, None)
    if failed or text.startswith("Command was automatically cancelled") or _KILLED.search(output):
        return judge(output, True, exit_code=code)
    # It leaves out an exit code of 0.
    return judge(output, exit_code=0 if code is None and text.startswith("Output: ") else code)


class _Chat:
    def __init__(self) -> None:
        self.id: str | None = None
        self._messages: dict[object, tuple[int, Fields]] = {}

    def add(self, line: int, entry: Fields) -> None:
        self.id = self.id or content.name(entry.get("sessionId"))
        if "type" in entry:
            self._messages[content.name(entry.get("id")) or object()] = line, entry
        for holder in entry, content.fields(entry.get("$set")):
            for message in content.entries(holder.get("messages")):
                self._messages.setdefault(
                    content.name(message.get("id")) or object(), (line, message)
                )

    def conversation(self) -> Conversation:
        conversation, typed = Conversation(), set()
        handoff: Fields | None = None
        for line, message in self._messages.values():
            place, said = Place(line, at=message.get("timestamp") or None), message.get("content")
            if message.get("type") == "user":
                text = users_words(message.get("displayContent") or said)
                if "<state_snapshot>" in text:
                    handoff = conversation.hand_off(place, text)
                # What a compression keeps of the history is written again after its summary.
                elif handoff and text in typed:
                    handoff["summary"] += f"\n{text}"
                else:
                    typed.add(text)
                    conversation.say(place, "user", text)
            elif message.get("type") == "gemini" and not (handoff and isinstance(said, list)):
                handoff = None
                conversation.answered_by(place, message.get("model"), message.get("tokens"))
                conversation.say(place, "assistant", content.words(said))
                _add_calls(conversation, place, message)
            else:
                for _ in content.entries(message.get("toolCalls")):
                    conversation.not_understood(place, str(message.get("type")))
        return conversation


def _add_calls(conversation: Conversation, place: Place, message: Fields) -> None:
    turn, entries = object(), content.entries(message.get("toolCalls"))
    calls = [
        conversation.call(
            place,
            turn,
            content.name(each.get("name")),
            each.get("args"),
            content.name(each.get("id")),
        )
        for each in entries
    ]
    for call, entry in zip(calls, entries, strict=True):
        if (status := entry.get("status")) not in _ENDED:
            continue
        # Once a history has been edited, each call holds the responses of its whole turn.
        parts = [
            content.fields(p.get("functionResponse")) for p in content.entries(entry.get("result"))
        ]
        own = next(
            (part for part in parts if part.get("id") in (None, entry.get("id")) and part), {}
        )
        response = content.fields(own.get("response"))
        said = response.get("error", response.get("output"))
        ended = result(call.action["tool"], said, status == "error")
        if status == "cancelled":
            denied = "User denied" in (ended.output or "") or "did not allow" in (
                ended.output or ""
            )
            ended = judge(ended.output, not_run="refused" if denied else "cancelled")
        when = Place(place.line, at=entry.get("timestamp") or place.at)
        conversation.answer(when, call, ended)
    if not entries:
        for part in content.entries(message.get("content")):
            if "functionCall" in part:
                conversation.not_understood(place, "functionCall")
