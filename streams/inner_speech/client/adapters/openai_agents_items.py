"""Reads the items of the Responses API for one run of the OpenAI Agents SDK."""

import re
from collections.abc import Sequence
from typing import Any, Final

from pydantic import BaseModel

from inner_speech.client.adapters.core import Call, Run, Status
from inner_speech.formats import content

Item = dict[str, Any]

# What the SDK tells the model of a failure that never reaches the error formatter.
_TIMED_OUT: Final = re.compile(r"Tool '[^']*' timed out after ")
_ARGUMENTS: Final = ("arguments", "action", "actions", "operation", "input")


class Reader:
    def __init__(self, run: Run, named: bool, on_the_server: bool, hooked: bool = True) -> None:
        """A `named` task may have had earlier runs. Without hooks, the input tells all."""
        self.run = run
        self.handing_off = False
        self._named = named
        self._on_the_server = on_the_server
        self._hooked = hooked
        self._read: int | None = None
        self._asking = False
        self._calls: dict[str | None, Call] = {}
        self._failures: dict[str | None, tuple[object, Status]] = {}

    @property
    def in_instructions(self) -> bool:
        """A server that holds the conversation keeps every input item, but no instructions."""
        return self.run.in_system_prompt or (self._on_the_server and not self.run.finishing)

    def catch_up(self, given: Sequence[Any]) -> None:
        """Reports what a model call's input has that no hook has told."""
        items, run = [plain(item) for item in given], self.run
        cut = len(items)
        if self._read is None:
            while cut and items[cut - 1].get("role") in ("user", "system", "developer"):
                cut -= 1
            known = self._named and (self._on_the_server or cut > 0)
            run.opened(_texts(items[:cut], "user"), _texts(items[cut:], "user"), known)
        else:
            while cut and str(items[cut - 1].get("type")).endswith("_output"):
                cut -= 1
            if not self._hooked:
                self._infer_answer()
                self._note(items[self._read : cut])
                run.said("\n".join(_texts(items[self._read : cut], "assistant")))
            for item in items[cut:]:
                self._settle(item)
        self._read, self._asking = len(items), True
        if self.handing_off:
            self.handing_off = False
            if not self._on_the_server:
                run.handed_off([*_texts(items, "user"), *_texts(items, "assistant")])

    def answered(self, items: Sequence[Item]) -> None:
        self.run.answered("\n".join(_texts(items, "assistant")))
        self._note(items)
        for item in items:
            if item.get("type") == "compaction":
                self.run.handed_off(())
            elif item.get("type") != "function_call" and (call := _call(item)):
                # The SDK's own shell, patch and computer tools have no guardrails.
                self.run.advise(call)

    def holds(self, call: Call) -> bool:
        self._infer_answer()
        return self.run.holds(call)

    def failed(self, call_id: str, kind: str, error: object) -> None:
        self._failures[call_id] = (error, "running" if kind == "approval_rejected" else "error")

    def returned(self, call: Call, output: object, status: Status | None = None) -> None:
        if isinstance(output, str) and _TIMED_OUT.match(output):
            status = "error"
        self.run.ran(call, *self._failures.pop(call.id, (output, status)))

    def _infer_answer(self) -> None:
        """With no hook to say so, a call or the next request shows that the model has answered."""
        if self._asking and not self._hooked:
            self._asking = False
            self.run.answered()

    def _note(self, items: Sequence[Item]) -> None:
        self._calls = {call.id: call for call in map(_call, items) if call}

    def _settle(self, item: Item) -> None:
        call, run = self._calls.get(item.get("call_id")), self.run
        if call is None or run.has_reported(call.id):
            return
        output, status = item.get("output"), None
        if item["type"] == "shell_call_output":
            output, status = _shell_result(content.entries(output))
        elif item.get("status") == "failed":
            status = "error"
        elif item["type"] == "computer_call_output":
            output = None
        if run.has_begun(call.id) or not (self._hooked or item["type"] == "function_call_output"):
            self.returned(call, output, status)
        elif not self.handing_off:
            self.returned(call, output, "running")  # It was turned down, and never ran.


def plain(item: Any) -> Item:
    return item.model_dump(exclude_none=True) if isinstance(item, BaseModel) else item


def call_in(context: Any) -> Call:
    """Of a `ToolContext`."""
    arguments = content.arguments(context.tool_arguments)
    return Call(context.tool_call_id, context.tool_name, {} if arguments is None else arguments)


def _call(item: Item) -> Call | None:
    kind = str(item.get("type"))
    if not kind.endswith("_call") or not item.get("call_id"):
        return None
    arguments = content.arguments(next((item[key] for key in _ARGUMENTS if key in item), None))
    if kind == "shell_call":
        arguments = {"command": "\n".join(content.fields(arguments).get("commands", ()))}
    return Call(item["call_id"], item.get("name") or kind.removesuffix("_call"), arguments)


def _shell_result(commands: list[Item]) -> tuple[str, Status]:
    streams = (command.get(name) for command in commands for name in ("stdout", "stderr"))
    ends = [content.fields(command.get("outcome")) for command in commands]
    failed = any(end.get("type") == "timeout" or end.get("exit_code") for end in ends)
    return "\n".join(filter(None, streams)), "error" if failed else "ok"


def _texts(items: Sequence[Item], role: str) -> list[str]:
    return [content.words(item.get("content")) for item in items if item.get("role") == role]
