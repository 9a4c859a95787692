"""Cues for LangChain and LangGraph: `create_agent(model, tools, middleware=[InnerSpeech()])`.

A graph's nodes share only its state, and that is checkpointed. So the state holds a run's ids, its
messages hold the memos, and the `Run` itself stays here. Another process needs only the state.
"""

import threading
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Final, NotRequired
from uuid import uuid4

from cachetools import LRUCache
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    hook_config,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.tools import StructuredTool
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from inner_speech.client.adapters import answers
from inner_speech.client.adapters import langchain_messages as read
from inner_speech.client.adapters.adapter import Adapter
from inner_speech.client.adapters.langchain_messages import GraphRun
from inner_speech.client.adapters.langchain_model import ModelExchange, Watched
from inner_speech.client.adapters.memo import KEY
from inner_speech.client.adapters.safety import harmless, warn
from inner_speech.client.adapters.values import judged
from inner_speech.formats import noting
from inner_speech.formats.events import ToolCall

__all__ = ["InnerSpeech", "answer_cue", "take_note"]

answer_cue: Final = StructuredTool.from_function(answers.answer_cue, parse_docstring=True)
take_note: Final = StructuredTool.from_function(noting.take_note, parse_docstring=True)

MOST_RUNS: Final = 10_000

_Result = ToolMessage | Command[Any]
_opened_by: Final[LRUCache[Hashable, None]] = LRUCache(MOST_RUNS)
"""Several agents of one graph may each begin from the same message."""
_lock: Final = threading.Lock()


class _State(AgentState[Any]):
    inner_speech: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class InnerSpeech(Adapter, AgentMiddleware[_State, Any, Any]):
    """A middleware; list it last. The task is the run's `thread_id`, or else a new one."""

    state_schema = _State
    forgotten_runs = 0
    """How often an unfinished run had to go, to be read from its state if it goes on."""

    def before_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        with harmless():
            key = uuid4().hex
            run = self._open(key, state["messages"], ensure_config())
            ids = {"task": run.task.task_id, "agent": run.task.agent_id, "nested": run.nested}
            return {KEY: {"key": key, **ids}}
        return None

    async def abefore_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        run, notes = self._caught_up(request.state), []
        with harmless():
            notes = run.notes()
        request, last = _with_notes(run, request, notes)
        return _answered(run, handler(request), last)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        run, notes = self._caught_up(request.state), []
        with harmless():
            notes = await run.anotes()
        request, last = _with_notes(run, request, notes)
        return _answered(run, await handler(request), last)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        run, call = self._find(request.state), read.call_of(request.tool_call)
        run.annotations[call.tool] = read.annotations_of(request.tool)
        if run.holds(call):
            return run.held(call)
        try:
            with run.calling(call):
                result = handler(request)
        except Exception as error:
            _raised(run, call, error)
            raise
        return _returned(run, call, result, request.state)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        run, call = self._find(request.state), read.call_of(request.tool_call)
        run.annotations[call.tool] = read.annotations_of(request.tool)
        if run.holds(call):
            return run.held(call)
        try:
            with run.calling(call):
                result = await handler(request)
        except Exception as error:
            _raised(run, call, error)
            raise
        return _returned(run, call, result, request.state)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        run = self._caught_up(state)
        go_on = run.ends_on_a_hold(state["messages"]) or run.one_more_turn()
        return self._after(state, run, go_on)

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        run = self._caught_up(state)
        go_on = run.ends_on_a_hold(state["messages"]) or await run.aone_more_turn()
        return self._after(state, run, go_on)

    def watch(self, model: Runnable[Any, AIMessage]) -> Runnable[Any, AIMessage]:
        """For a graph of your own: the model, with its tools bound, as one that gets cues.

        Invoke or stream it on the state's messages, and give the graph's `ToolNode` this adapter's
        `wrap_tool_call` and `awrap_tool_call`. An answer with no calls ends the task.
        """
        return Watched(model, self._exchange)

    @cached_property
    def _runs(self) -> LRUCache[Hashable, GraphRun]:
        return LRUCache(MOST_RUNS)

    def _remember(self, key: Hashable, run: GraphRun) -> None:
        if key not in self._runs and len(self._runs) >= self._runs.maxsize:
            self.forgotten_runs += 1
            warn("runs", f"forgot {self.forgotten_runs:,} unfinished run(s) so far to make room")
        self._runs[key] = run

    def _exchange(self, given: Any, config: RunnableConfig | None) -> ModelExchange:
        messages: list[Any] = []
        config = ensure_config(config)
        with harmless():
            messages = convert_to_messages([given] if isinstance(given, str) else given)
            if messages[-1].type == "human":
                self._open(_key(messages, config), messages, config)
        run = self._caught_up(messages, config)
        return ModelExchange(
            run, given, messages, lambda answer: self._close(run, answer.text, messages, config)
        )

    def _open(
        self, key: Hashable, messages: Sequence[BaseMessage], config: RunnableConfig
    ) -> GraphRun:
        thread_id = _configured(config, "thread_id")
        run = self._new(
            thread_id,
            config.get("metadata", {}).get("lc_agent_name"),
            _configured(config, "user_id"),
        )
        last_id = messages[-1].id if messages else None
        last = (run.task.task_id, run.task.agent_id if run.nested else None, last_id)
        with _lock:
            self._remember(key, run)
            repeated = last in _opened_by and last_id is not None
            _opened_by[last] = None
        run.open(messages, thread_id is not None and not run.nested, repeated)
        return run

    def _new(self, task_id: object, name: str | None, user_id: object = None) -> GraphRun:
        run = self._begin(task_id, name, user_id)
        return GraphRun(run.task, run.options, run.nested)

    def _find(self, state: Any, config: RunnableConfig | None = None) -> GraphRun:
        run, ids = None, _ids(state)
        with harmless():
            config = config or ensure_config()
            key, user_id = _key(state, config), _configured(config, "user_id")
            with _lock:
                if (run := self._runs.get(key)) is None and ids:
                    task = self.client.task(ids["task"], ids["agent"], user_id=user_id)
                    run = GraphRun(task, self._options, ids["nested"])
                run = run or self._new(_configured(config, "thread_id"), None, user_id)
                self._remember(key, run)
            run.follow(read.messages_of(state), ids)
        return run or self._new(None, None)

    def _caught_up(self, state: Any, config: RunnableConfig | None = None) -> GraphRun:
        run = self._find(state, config)
        with harmless():
            run.catch_up(read.messages_of(state), sees_every_call=bool(_ids(state)))
        return run

    def _after(self, state: _State, run: GraphRun, go_on: bool) -> dict[str, Any] | None:
        with harmless():
            if go_on:
                return {"jump_to": "model", KEY: {**_ids(state), "memo": run.memo().stored()}}
            structured = state.get("structured_response")
            output = state["messages"][-1].text if structured is None else structured
            self._close(run, output, state, ensure_config())
        return None

    def _close(self, run: GraphRun, output: object, state: Any, config: RunnableConfig) -> None:
        run.finish(output)
        with _lock:
            self._runs.pop(_key(state, config), None)


def _ids(state: Any) -> dict[str, Any]:
    return (state.get(KEY) if isinstance(state, Mapping) else None) or {}


def _key(state: Any, config: RunnableConfig) -> Hashable:
    """A graph of the user's own has no ids of ours, so it goes by its thread and its subgraph."""
    if ids := _ids(state):
        return str(ids["key"])
    graph = str(_configured(config, "checkpoint_ns") or "").rpartition("|")[0]
    if (thread_id := _configured(config, "thread_id")) is not None:
        return graph, str(thread_id)
    return graph, next(m.id or id(m) for m in read.messages_of(state) if m.type != "system")


def _configured(config: RunnableConfig, name: str) -> object:
    return config.get("configurable", {}).get(name)


def _with_notes(
    run: GraphRun, request: ModelRequest[Any], notes: list[str]
) -> tuple[ModelRequest[Any], list[str]]:
    """The request, and the notes that end its messages."""
    with harmless():
        if notes and run.in_system_prompt:
            system = read.extended(request.system_message, notes)
            request, notes = request.override(system_message=system), []
        request = request.override(messages=read.as_asked([*request.messages, *notes]))
    return request, notes


def _answered(run: GraphRun, response: ModelResponse[Any], notes: list[str]) -> ModelResponse[Any]:
    with harmless():
        run.heard(response.result)
        first, *rest = response.result
        return replace(response, result=[read.with_metadata(first, run.metadata(notes)), *rest])
    return response


def _raised(run: GraphRun, call: ToolCall, error: Exception) -> None:
    # An interrupt pauses the call, and it has not failed.
    if not isinstance(error, GraphBubbleUp):
        run.ran(call, judged(error, True))


def _returned(run: GraphRun, call: ToolCall, result: _Result, state: Any) -> _Result:
    with harmless():
        run.returned(call, result, state)
    return result
