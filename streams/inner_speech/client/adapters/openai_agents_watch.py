"""What one run of the OpenAI Agents SDK is given: hooks, an input filter and an error formatter.

Hooks cannot stop a call, and an agent that is used as a tool inherits the run's configuration but
not its hooks. So each function tool also gets an input guardrail, which is idle in other runs.
"""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Final, cast

from agents import (
    Agent,
    FunctionTool,
    RunConfig,
    RunHooks,
    RunState,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
)
from agents.lifecycle import RunHooksBase
from agents.models import get_default_model
from agents.run_config import CallModelData, ModelInputData, ToolErrorFormatterArgs

from inner_speech.client.adapters import openai_agents_history as history
from inner_speech.client.adapters import openai_agents_items as read
from inner_speech.client.adapters.core import HELD, AgentRun, CallScope, within
from inner_speech.client.adapters.memo import KEY
from inner_speech.client.adapters.openai_agents_history import Paused, Shown
from inner_speech.client.adapters.openai_agents_holding import Holding, settled
from inner_speech.client.adapters.openai_agents_items import ItemReader
from inner_speech.client.adapters.safety import harmless
from inner_speech.formats import circumstances

_ON_THE_SERVER: Final = ("conversation_id", "previous_response_id", "auto_previous_response_id")


@dataclass
class _CallScope(CallScope):
    reader: ItemReader
    context: object
    top_call: str
    """The id of the top agent's call that this is, or runs in."""
    child: ItemReader | None = None
    """Of the agent that this call runs."""


class Watch(RunHooks[Any]):
    """Each of the three chains to the caller's own."""

    def __init__(
        self, run: AgentRun, named: bool, config: RunConfig, options: dict[str, Any]
    ) -> None:
        self.run = run
        self.top = ItemReader(run, named and not run.nested, any(map(options.get, _ON_THE_SERVER)))
        self.has_output = False
        self._config = config
        self._session = options.get("session")
        self._hooks = options.get("hooks") or RunHooks()
        self._outside = within.get()
        self._holding = Holding()
        self._answers: list[tuple[Shown, list[Any]]] = []
        """The top agent's cues, each with the output that followed."""
        self._sub_agents: dict[str, list[ItemReader]] = {}
        """Those at work, by the id of the top agent's call."""
        self._resumed: dict[ItemReader, str] = {}
        """Those of them that have no scope, as no guardrail runs when their call goes on."""
        self._counted: circumstances.Spent | None = None
        """The run's tokens so far, while calls are under way. What they add is a sub-agent's."""
        ours = replace(
            config, call_model_input_filter=self._filter, tool_error_formatter=self._error
        )
        # Hooks of the wrong kind are left for the SDK to refuse in its own words.
        hooks = self if isinstance(self._hooks, RunHooksBase) else self._hooks
        self.options: dict[str, Any] = options | {"hooks": hooks, "run_config": ours}

    def resume(self, state: RunState[Any], paused: Paused | None) -> None:
        top = self.top
        if paused:
            top.resume(paused)
            for call_id, sub_agents in paused.sub_agents.items():
                for each in sub_agents:
                    run = CallScope(self.run).sub_agent(None, self.run.options)
                    reader = ItemReader(run, named=False, on_the_server=False, hooked=False)
                    reader.resume(each)
                    self._sub_agents.setdefault(call_id, []).append(reader)
                    self._resumed[reader] = call_id
        for item in state.get_interruptions():
            guard(item.agent)
            reader = self._reader(item.agent)
            if reader.run.batch.held:
                self._holding.go_on(item.agent)
            if call := read.call_of(read.plain(item.raw_item)):
                reader.calls[call.id] = call
                if history.is_rejected(state, item):
                    reader.refused.add(call.id)

    def ended(self, result: Any, cancelled: bool = False) -> None:
        """However the SDK's run has ended. `result` is whatever has its items, if anything."""
        self._holding.release()
        top = self.top
        with harmless():
            if result is not None:
                items = (i for i in result.new_items if i.type != "tool_approval_item")
                top.settle([read.plain(item.raw_item) for item in items])
                for shown, answer in self._answers:
                    history.add_to_result(result, shown, answer, top.on_the_server)
                top.shown, self._answers = [], []
            if cancelled:
                for reader in chain(*self._sub_agents.values(), [top]):
                    reader.run.cancelled(reader.calls.values())
            if hasattr(result, "to_state") and not self.has_output:
                paused = top.paused()
                for call_id, readers in self._sub_agents.items():
                    paused.sub_agents[call_id] = [reader.paused() for reader in readers]
                history.store(result, paused)

    def holds(self, data: ToolInputGuardrailData) -> bool:
        context, call, scope = data.context, read.call_in(data.context), self._scope()
        if scope and scope.child is None:
            reader = scope.reader  # No model has been asked inside the call, so this is the call.
        else:
            reader = self._reader(data.agent, context.turn_input)
        reader.infer_answer()
        reader.calls[call.id] = call
        if call.tool not in reader.run.annotations:
            reader.run.annotations[call.tool] = _annotations(data.agent, call.tool)
        if reader.run.holds(call):
            self._holding.go_on(data.agent)
            return True
        top_call = scope.top_call if scope else self._resumed.get(reader, context.tool_call_id)
        # Each call has an asyncio task of its own, so this ends with the call.
        within.set(_CallScope(reader.run, reader, context, top_call))
        return False

    def _scope(self) -> _CallScope | None:
        scope = within.get()
        return scope if isinstance(scope, _CallScope) and scope is not self._outside else None

    def _reader(self, agent: Agent[Any], given: Any = (), asking: bool = False) -> ItemReader:
        """Ours or, inside one of our calls, that of the agent which is used as a tool."""
        if scope := self._scope():
            if scope.child is None:
                run = scope.sub_agent(agent.name, self.run.options)
                scope.child = ItemReader(run, named=False, on_the_server=False, hooked=False)
                self._sub_agents.setdefault(scope.top_call, []).append(scope.child)
            return scope.child
        prompt = history.mark(read.plain(given[0])) if given else None
        # The top agent does not ask its model while a sub-agent is at work.
        readers = [*self._resumed] if asking and self._resumed else [self.top, *self._resumed]
        return max(readers, key=lambda each: (each.agent == agent.name, each.prompt == prompt))

    async def _filter(self, data: CallModelData[Any]) -> ModelInputData:
        reader, given = self.top, data.model_data
        items = list(given.input)
        with harmless():
            reader = self._reader(data.agent, items, asking=True)
            given.input = reader.with_cues(items)
            reader.catch_up(items, data.agent)
            reader.run.spent(_model(self._config.model or data.agent.model), None)
        guard(data.agent)
        if theirs := self._config.call_model_input_filter:
            given = await settled(theirs(data))
        with harmless():
            if notes := await reader.run.anotes():
                if reader.run.in_system_prompt:
                    text = "\n\n".join(filter(None, (given.instructions, *notes)))
                    return ModelInputData(given.input, text)
                last = reader.show(notes, items)
                return ModelInputData([*given.input, *last], given.instructions)
        return given

    async def _error(self, failure: ToolErrorFormatterArgs[Any]) -> str | None:
        """The model is told only that an error occurred. Here is the error itself."""
        with harmless():
            reader = self.top
            if scope := self._scope():
                own = scope.context is failure.run_context
                reader = scope.reader if own else scope.child or scope.reader
            reader.failed(failure.call_id, failure.kind, failure.error or failure.default_message)
        theirs = self._config.tool_error_formatter
        return cast(str | None, await settled(theirs(failure))) if theirs else None

    async def on_llm_start(self, *arguments: Any) -> None:
        await self._hooks.on_llm_start(*arguments)

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        with harmless():
            self._counted = None
            self.run.spent(None, response.usage)
            shown = self.top.answered([read.plain(item) for item in response.output])
            if shown:
                self._answers.append((shown, response.output))
                if self._session is not None:
                    await history.add_to_session(self._session, shown, context)
        await self._hooks.on_llm_end(context, agent, response)

    async def on_agent_start(self, context: Any, agent: Any) -> None:
        await self._hooks.on_agent_start(context, agent)

    async def on_agent_end(self, context: Any, agent: Any, output: Any) -> None:
        await self._hooks.on_agent_end(context, agent, output)
        self.has_output = True
        await self.run.aone_more_turn()

    async def on_handoff(self, context: Any, from_agent: Any, to_agent: Any) -> None:
        self.top.handing_off = True
        guard(to_agent)
        await self._hooks.on_handoff(context=context, from_agent=from_agent, to_agent=to_agent)

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        with harmless():
            if self._counted is None:
                self._counted = circumstances.tokens(context.usage)
            if isinstance(tool, FunctionTool):
                if hints := circumstances.annotations(tool.mcp_annotations):
                    self.run.annotations[context.tool_name] = hints
                # For a tool that no guardrail of ours is on. It can be advised on, but not held.
                self.run.holds(read.call_in(context), can_hold=False)
        await self._hooks.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Any, agent: Any, tool: Any, result: object) -> None:
        with harmless():
            if isinstance(tool, FunctionTool):
                call_id = context.tool_call_id
                for reader in self._sub_agents.pop(call_id, ()):
                    self._resumed.pop(reader, None)
                    if not self.top.has_failed(call_id):
                        reader.infer_answer()
                before, self._counted = self._counted or {}, circumstances.tokens(context.usage)
                self.run.spent(None, {k: n - before.get(k, 0) for k, n in self._counted.items()})
                self.top.returned(read.call_in(context), result)
        await self._hooks.on_tool_end(context, agent, tool, result)


def _model(chosen: object) -> object:
    return getattr(chosen, "model", chosen) if chosen else get_default_model()


def _annotations(agent: Agent[Any], name: str | None) -> dict[str, bool] | None:
    """A guardrail is not given its tool, so this looks in what the servers last listed."""
    listed = (tool for server in agent.mcp_servers for tool in server.cached_tools or ())
    found = [tool.annotations for tool in listed if tool.name == name]
    return circumstances.annotations(found[0]) if len(found) == 1 else None


def _check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
    with harmless():
        config = data.context.run_config
        watch = getattr(config and config.call_model_input_filter, "__self__", None)
        if isinstance(watch, Watch) and watch.holds(data):
            return ToolGuardrailFunctionOutput.reject_content(HELD)
    return ToolGuardrailFunctionOutput.allow()


_GUARDRAIL: Final = ToolInputGuardrail[Any](_check, name=KEY)


def guard(agent: Agent[Any]) -> None:
    """Ours comes last, so a call that the caller's guardrails reject is never announced."""
    with harmless():
        owners: list[Any] = [tool for tool in agent.tools if isinstance(tool, FunctionTool)]
        for owner in (*owners, *agent.mcp_servers):
            theirs = getattr(owner, "tool_input_guardrails", None) or []
            if not any(guardrail is _GUARDRAIL for guardrail in theirs):
                owner.tool_input_guardrails = [*theirs, _GUARDRAIL]
