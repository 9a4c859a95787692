"""Keeps a held call's result from becoming the final output of an agent that stops at a tool."""

import inspect
import threading
from typing import Any, Final

from agents import Agent, FunctionToolResult, ToolsToFinalOutputResult

from inner_speech.client.adapters.core import HELD

_lock: Final = threading.Lock()


class _UnlessHeld:
    """Stands in for an agent's `tool_use_behavior`, until the runs that need it have ended."""

    def __init__(self, theirs: Any) -> None:
        self.theirs = theirs
        self.runs = 0

    async def __call__(
        self, context: Any, results: list[FunctionToolResult]
    ) -> ToolsToFinalOutputResult:
        if any(isinstance(each.output, str) and each.output == HELD for each in results):
            return ToolsToFinalOutputResult(False)
        if callable(self.theirs):
            decided: ToolsToFinalOutputResult = await settled(self.theirs(context, results))
            return decided
        if isinstance(self.theirs, dict):
            names = set(self.theirs.get("stop_at_tool_names", ()))
            results = [r for r in results if names & {r.tool.name, r.tool.qualified_name}]
        return ToolsToFinalOutputResult(bool(results), results[0].output if results else None)


class Holding:
    """The agents that one run has sent back to their model."""

    def __init__(self) -> None:
        self._agents: list[tuple[Agent[Any], _UnlessHeld]] = []

    def go_on(self, agent: Agent[Any]) -> None:
        with _lock:
            if (behaviour := agent.tool_use_behavior) == "run_llm_again":
                return
            ours = behaviour if isinstance(behaviour, _UnlessHeld) else _UnlessHeld(behaviour)
            ours.runs += 1
            agent.tool_use_behavior = ours
            self._agents.append((agent, ours))

    def release(self) -> None:
        with _lock:
            while self._agents:
                agent, ours = self._agents.pop()
                ours.runs -= 1
                theirs = ours.theirs
                if not ours.runs and agent.tool_use_behavior is ours:
                    agent.tool_use_behavior = theirs


async def settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value
