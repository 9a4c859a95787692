"""Reads the items of the Responses API for one run of the OpenAI Agents SDK."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, Final

from agents import Agent, FunctionTool
from pydantic import BaseModel

from inner_speech.client.adapters import openai_agents_history as history
from inner_speech.client.adapters.core import AgentRun
from inner_speech.client.adapters.openai_agents_history import Item, Paused, Shown
from inner_speech.client.adapters.past import Past, Returned
from inner_speech.client.adapters.safety import warn_of_no_task
from inner_speech.client.adapters.values import judged
from inner_speech.formats import content, responses
from inner_speech.formats.events import ToolCall
from inner_speech.formats.results import ResultFields

# What the SDK tells the model of a failure that never reaches the error formatter.
_TIMED_OUT: Final = re.compile(r"Tool '[^']*' timed out after ")
_ASKS_APPROVAL: Final = "mcp_approval_request"


class ItemReader:
    def __init__(
        self, run: AgentRun, named: bool, on_the_server: bool, hooked: bool = True
    ) -> None:
        """A `named` task may have had earlier runs. Without hooks, the input tells all."""
        self.run = run
        self.on_the_server = on_the_server
        self.handing_off = False
        self.shown: list[Shown] = []
        """The cues that the model has had, and the SDK's own history has not."""
        self.agent = ""
        self.prompt = ""
        """With the agent's name, it tells a paused sub-agent from others."""
        self.calls: dict[str | None, ToolCall] = {}
        self.refused: set[str | None] = set()
        self._named = named
        self._hooked = hooked
        self._read: int | None = None
        self._resuming = False
        self._asking = False
        self._showing: Shown | None = None
        self._guarded: set[str] = set()
        self._failures: dict[str | None, ResultFields] = {}

    def catch_up(self, given: Sequence[Any], agent: Agent[Any]) -> None:
        """Reports what a model call's input has that no hook has told."""
        items, run = [plain(item) for item in given], self.run
        added = len(list(takewhile(_is_input_message, reversed(items))))
        earlier, said = items[: len(items) - added], _texts(items[len(items) - added :], "user")
        self._guarded |= {tool.name for tool in agent.tools if isinstance(tool, FunctionTool)}
        if self._read is not None and not self._hooked:
            self.infer_answer()
            self._note(items[self._read :])
            run.said("\n".join(_texts(items[self._read :], "assistant")))
        self.settle(earlier)
        if self._read is None:
            known = self._named and (self.on_the_server or bool(earlier))
            if _texts(earlier, "assistant") and not (self._named or run.nested):
                warn_of_no_task()
            run.opened(_texts(earlier, "user"), said, known, _past(earlier))
            self.prompt = history.mark(items[0]) if items else ""
        elif self._resuming:
            run.opened((), said, known=True)
        self._read, self._asking, self._resuming = len(items), True, False
        self.agent = agent.name
        if self.handing_off:
            self.handing_off = False
            run.entered(agent.name)
            if not self.on_the_server:
                run.handed_off([*_texts(items, "user"), *_texts(items, "assistant")])

    def with_cues(self, given: Sequence[Any]) -> list[Any]:
        """A server that holds the conversation is sent only what is new."""
        return history.with_cues(given, () if self.on_the_server else self.shown)

    def show(self, notes: list[str], given: Sequence[Any]) -> list[Any]:
        """The items that end the request whose unfiltered input is `given`."""
        self._showing = Shown(notes, len(given), history.mark(plain(given[-1])) if given else "")
        return self._showing.items()

    def answered(self, items: Sequence[Item]) -> Shown | None:
        """Returns the cues that the model has now seen."""
        shown, self._showing, self._asking = self._showing, None, False
        self.shown += [shown] if shown else []
        self._failures.clear()
        self.refused.clear()
        self._note(items)
        self.run.answered("\n".join(_texts(items, "assistant")), final=not self.calls)
        for item in items:
            if item.get("type") == "compaction":
                self.run.handed_off(())
            elif item.get("type") != "function_call" and item.get("call_id") in self.calls:
                # The SDK's own shell, patch and computer tools have no guardrails.
                self.run.holds(self.calls[item.get("call_id")], can_hold=False)
        return shown

    def infer_answer(self) -> None:
        """With no hook to say so, whatever the run does next shows that the model has answered."""
        if self._asking and not self._hooked:
            self.answered(())

    def failed(self, call_id: str, kind: str, error: object) -> None:
        if kind == "approval_rejected":
            self.refused.add(call_id)
        elif not self._hooked and (call := self.calls.get(call_id)) and self.run.has_begun(call):
            self.run.ran(call, judged(error, True))  # The next request may come after a pause.
        else:
            self._failures[call_id] = judged(error, True)

    def has_failed(self, call_id: str) -> bool:
        return call_id in self._failures

    def returned(self, call: ToolCall, output: object) -> None:
        timed_out = isinstance(output, str) and bool(_TIMED_OUT.match(output))
        self.run.ran(call, self._failures.pop(call.id, judged(output, timed_out or None)))

    def settle(self, items: Sequence[Item]) -> None:
        """Reports the results at the end of `items` that no hook has brought."""
        for item in reversed(list(takewhile(_is_result, reversed(items)))):
            call = self.calls.get(item.get("call_id") or item.get("approval_request_id"))
            if call and not self.run.has_reported(call):
                self._settle(call, item)

    def paused(self) -> Paused:
        self.infer_answer()
        memo = self.run.memo()
        return Paused(memo, self.agent, self.prompt, self._read, self.on_the_server, self.shown)

    def resume(self, paused: Paused) -> None:
        self.run.resume(paused.memo)
        self.agent, self.prompt, self.shown = paused.agent, paused.prompt, paused.shown
        self.on_the_server |= paused.on_the_server
        self._read, self._resuming = paused.read, True

    def _note(self, items: Sequence[Item]) -> None:
        self.calls = {call.id: call for call in map(call_of, items) if call}

    def _settle(self, call: ToolCall, item: Item) -> None:
        run, output = self.run, item.get("output")
        if item["type"] != "function_call_output":
            result = responses.result_of(item)
            if item.get("approve"):
                run.pass_over(call)  # It runs at the provider.
            elif call.id in self.refused:
                run.ran(call, judged(result.output, not_run="refused"))
            else:
                run.ran(call, self._failures.pop(call.id, result))
        elif run.has_begun(call) or call.id in self._failures:
            self.returned(call, output)
        elif content.fields(content.parsed(output)).keys() == {"assistant"}:
            run.pass_over(call)  # A handoff.
        elif self._hooked or call.tool in self._guarded:
            run.ran(call, judged(output, not_run="refused"))
        else:
            self.returned(call, output)


def plain(item: Any) -> Item:
    return item.model_dump(exclude_none=True) if isinstance(item, BaseModel) else item


def call_in(context: Any) -> ToolCall:
    """Of a `ToolContext`."""
    return _function_call(context.tool_name, context.tool_arguments, context.tool_call_id)


def call_of(item: Item) -> ToolCall | None:
    """None for a tool that runs at the provider, unless it waits for approval."""
    if item.get("type") == "function_call":
        return _function_call(item["name"], item.get("arguments"), item["call_id"])
    is_ours = item.get("call_id") or item.get("type") == _ASKS_APPROVAL
    return responses.call_of(item) if is_ours else None


def _function_call(name: str, arguments: object, call_id: str) -> ToolCall:
    parsed = content.arguments(arguments)
    return ToolCall(name, {} if parsed is None else parsed, call_id)


def _is_input_message(item: Item) -> bool:
    return item.get("role") in ("user", "system", "developer")


def _is_result(item: Item) -> bool:
    return str(item.get("type")).endswith(("_output", "_approval_response"))


def _past(items: Sequence[Item]) -> Iterator[Past]:
    for item in items:
        yield from _texts([item], "user")
        if _is_result(item):
            yield Returned(item.get("call_id"), judged(item.get("output")))
        elif call := call_of(item):
            yield call


def _texts(items: Sequence[Item], role: str) -> list[str]:
    return [content.words(item.get("content")) for item in items if item.get("role") == role]
