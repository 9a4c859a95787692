"""Reads LangChain's messages for a run, and keeps in their metadata what must outlive it.

A cue is no message of the state, where streams would show it and other code would take it for the
user's. The answer that followed it has it as metadata, and each request puts it back in its place.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final, TypeVar

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langgraph.types import Command
from msgspec.structs import replace

from inner_speech.client.adapters import memo
from inner_speech.client.adapters.core import HELD, AgentRun
from inner_speech.client.adapters.memo import KEY, CallBatch, Memo
from inner_speech.client.adapters.past import Past, Returned
from inner_speech.client.adapters.safety import harmless, warn_of_no_task
from inner_speech.client.adapters.values import judged, sentences
from inner_speech.formats import circumstances, content
from inner_speech.formats.events import ToolCall
from inner_speech.formats.results import ResultFields

M = TypeVar("M", bound=BaseMessage)

_BEFORE: Final = "before"
"""Beside an answer's memo: the cues before it as text, and any earlier answer as a message."""


class GraphRun(AgentRun):
    """A run whose nodes may each be in another process. An answer's id is its batch."""

    sent_back = False
    """It was about to end on a held call of this batch."""
    _last: CallBatch | None = None
    _known: frozenset[float] = frozenset()
    """The times of this batch's memos that it wrote or has read."""

    def open(self, messages: Sequence[BaseMessage], has_thread: bool, repeated: bool) -> None:
        answer, earlier, fresh = _split(messages)
        self.summary = _digest(_summary(messages))
        if answer:
            self.batch.id = answer.id or self.batch.id
            self.batch.reported.update(call["id"] for call in answer.tool_calls)
            self._known = frozenset(each.at for each in _memos([answer, *fresh]))
        if answer and not (has_thread or self.nested):
            warn_of_no_task()
        if not repeated:
            known = has_thread and bool(answer)
            self.opened(_user_texts(earlier), _user_texts(fresh), known, _past(earlier))

    def follow(self, messages: Sequence[BaseMessage], own: Mapping[str, Any]) -> None:
        """Catches up with a state that it did not bring about. `own` is our key's value there."""
        answer, earlier, fresh = _split(messages)
        if answer is None:
            return
        with self._lock:
            if answer.id and answer.id != self.batch.id:
                if not answer.tool_calls:  # As from middleware that ends the run in its own words.
                    self._settle(earlier, bool(own))
                # Other middleware may have thrown the last answer away, to ask again.
                again = self._last if self._last and self._last.id == answer.id else None
                self.spent(_model(answer), None)
                self.batch, self._last = again or CallBatch(answer.id), None
                self.under_way = True
                self._known = self._known if again else frozenset()
            memos = _memos([answer, *fresh])
            if own.get("memo", {}).get("batch") == self.batch.id:
                memos.append(memo.read(own["memo"]))
            if news := [each for each in memos if each.at not in self._known]:
                self._known |= {each.at for each in news}
                self.resume(max(news, key=lambda each: each.at))

    def memo(self) -> Memo:
        with self._lock:
            made = super().memo()
            self._known |= {made.at}
            return made

    def catch_up(self, messages: Sequence[BaseMessage], sees_every_call: bool) -> None:
        """Reports calls that something else answered in the tool's place, and a summary."""
        self._settle(messages, sees_every_call)
        if (summary := _summary(messages)) and _digest(summary) != self.summary:
            self.summary = _digest(summary)
            self.handed_off([summary, *_user_texts(messages)])

    def heard(self, messages: Sequence[BaseMessage]) -> None:
        """A structured answer is a call that the model's own node has already replied to."""
        reply = next(message for message in messages if isinstance(message, AIMessage))
        self._last, self.sent_back = self.batch, False
        self.spent(_model(reply), reply.usage_metadata)
        self.answered(reply.text, reply.id, not (reply.tool_calls or reply.invalid_tool_calls))
        settled = {m.tool_call_id for m in messages if isinstance(m, ToolMessage)}
        for call in reply.tool_calls:
            if call["id"] in settled:
                self.said(sentences(call["args"]), final=len(reply.tool_calls) == 1)
                self.pass_over(call_of(call))
        for broken in reply.invalid_tool_calls:
            self.ran(call_of(broken), judged(broken.get("error") or "invalid arguments", True))

    def returned(self, call: ToolCall, returned: object, state: Any) -> None:
        parts = returned if isinstance(returned, list) else [returned]
        commands = [part for part in parts if isinstance(part, Command)]
        updates = [message for command in commands for message in messages_of(command.update)]
        results = (m for m in (*parts, *updates) if isinstance(m, ToolMessage))
        message = next((m for m in results if m.tool_call_id == call.id), None)
        if to := [c.goto for c in commands if c.graph == Command.PARENT and c.goto]:
            self.pass_over(call)
            if isinstance(node := getattr(to[0], "node", to[0]), str):
                self.entered(node)
            self.handed_off(_user_texts([*updates, *messages_of(state)]))
        else:
            self.ran(call, _result(message) if message else judged(None))
        if message:
            message.response_metadata = {**message.response_metadata, KEY: self._brief()}

    def held(self, call: ToolCall) -> ToolMessage:
        message = ToolMessage(HELD, tool_call_id=call.id, name=call.tool)
        with harmless():
            message.response_metadata = {KEY: self._brief()}
        return message

    def ends_on_a_hold(self, messages: Sequence[BaseMessage]) -> bool:
        """True once for a batch, since other middleware may insist on the end."""
        if self.sent_back or not (self.batch.held and isinstance(messages[-1], ToolMessage)):
            return False
        self.sent_back = True
        return True

    def metadata(self, before: Sequence[str | BaseMessage]) -> dict[str, Any]:
        """For the answer that it has just heard. Most have none."""
        kept = self._brief()
        if before:
            kept[_BEFORE] = [m if isinstance(m, str) else m.model_dump() for m in before]
        return {KEY: kept} if kept.keys() - {"format", "at"} else {}

    def _settle(self, messages: Sequence[BaseMessage], sees_every_call: bool) -> None:
        answer, _, fresh = _split(messages)
        if answer is None or answer.id not in (None, self.batch.id):
            return
        calls = {call["id"]: call_of(call) for call in answer.tool_calls}
        for message in fresh:
            if isinstance(message, ToolMessage) and KEY not in message.response_metadata:
                call = calls.get(message.tool_call_id)
                if call and not self.has_reported(call):
                    result = _result(message)
                    if sees_every_call and result.status == "error" and not self.has_begun(call):
                        result = judged(message.content, not_run="refused")
                    self.ran(call, result)

    def _brief(self) -> dict[str, Any]:
        """Without what the state itself tells, nor a cost, which each reader would count."""
        told = dict.fromkeys(("task", "agent", "batch", "model", "uncounted"))
        return replace(self.memo(), reported=[], **told).stored()


def call_of(call: Mapping[str, Any]) -> ToolCall:
    return ToolCall(call.get("name") or "unknown", call.get("args"), call.get("id"))


def annotations_of(tool: object) -> dict[str, bool] | None:
    """As `langchain.mcp` keeps them, or else `langchain-mcp-adapters`."""
    metadata = content.fields(getattr(tool, "metadata", None))
    of_mcp = content.fields(content.fields(metadata.get("mcp")).get("tool"))
    return circumstances.annotations(of_mcp.get("annotations", metadata))


def messages_of(state: Any) -> list[BaseMessage]:
    """A state is a mapping, an object or the list itself."""
    found = (
        state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)
    )
    return [m for m in found if isinstance(m, BaseMessage)] if isinstance(found, list) else []


def with_metadata(message: M, metadata: dict[str, Any]) -> M:
    """A copy, since a stream may have been given the message itself."""
    merged = {**message.response_metadata, **metadata}
    return message.model_copy(update={"response_metadata": merged}) if metadata else message


def as_asked(messages: Sequence[Any]) -> list[AnyMessage]:
    """The conversation as the model has had it. Text stands for a cue."""
    asked: list[Any] = []
    for message in messages:
        if isinstance(message, str):
            message = HumanMessage(message)
        elif KEY in message.response_metadata:
            others = dict(message.response_metadata)
            with harmless():
                asked += [_earlier(entry) for entry in others.pop(KEY).get(_BEFORE, ())]
            message = message.model_copy(update={"response_metadata": others})
        asked.append(message)
    return asked


def extended(system: SystemMessage | None, notes: Sequence[str]) -> SystemMessage:
    """Blocks stay blocks, as they may carry the marks of a prompt cache."""
    note = "\n".join(notes)
    if system is None:
        return SystemMessage(note)
    old = system.content
    new = f"{old}\n\n{note}" if isinstance(old, str) else [*old, {"type": "text", "text": note}]
    return system.model_copy(update={"content": new})


def _model(answer: AIMessage) -> object:
    return answer.response_metadata.get("model_name") or answer.response_metadata.get("model")


def _result(message: ToolMessage) -> ResultFields:
    code = content.fields(message.artifact).get("exit_code")  # As `ShellToolMiddleware` has it.
    failed = message.status == "error" or None
    return judged(message.content, failed, exit_code=code if type(code) is int else None)


def _earlier(entry: Any) -> BaseMessage:
    return HumanMessage(entry) if isinstance(entry, str) else AIMessage(**entry)


def _memos(messages: Sequence[BaseMessage]) -> list[Memo]:
    found = []
    for message in messages:
        if KEY in message.response_metadata:
            with harmless():
                found.append(memo.read(message.response_metadata[KEY]))
    return found


def _split(
    messages: Sequence[BaseMessage],
) -> tuple[AIMessage | None, Sequence[BaseMessage], Sequence[BaseMessage]]:
    """The last answer, and what came before and after it."""
    for place in range(len(messages) - 1, -1, -1):
        if isinstance(answer := messages[place], AIMessage):
            return answer, messages[:place], messages[place + 1 :]
    return None, (), messages


def _is_summary(message: BaseMessage) -> bool:
    return message.additional_kwargs.get("lc_source") == "summarization"


def _summary(messages: Sequence[BaseMessage]) -> str | None:
    return next((str(m.text) for m in reversed(messages) if _is_summary(m)), None)


def _digest(summary: str | None) -> str | None:
    return summary and content.digest(summary)


def _past(messages: Sequence[BaseMessage]) -> Iterator[Past]:
    for message in messages:
        yield from _user_texts([message])
        if isinstance(message, AIMessage):
            yield from map(call_of, message.tool_calls)
        elif isinstance(message, ToolMessage):
            yield Returned(message.tool_call_id, _result(message))


def _user_texts(messages: Sequence[BaseMessage]) -> list[str]:
    return [str(m.text) for m in messages if m.type == "human" and not _is_summary(m)]
