"""Cues for the OpenAI Agents SDK: `await InnerSpeech().run(agent, input)`, in place of `Runner`."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Final, cast

from agents import (
    Agent,
    RunConfig,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    StreamEvent,
    function_tool,
)

from inner_speech.client.adapters import answers
from inner_speech.client.adapters import openai_agents_history as history
from inner_speech.client.adapters.adapter import Adapter
from inner_speech.client.adapters.openai_agents_watch import Watch, guard
from inner_speech.client.adapters.safety import harmless
from inner_speech.formats import noting

__all__ = ["InnerSpeech", "answer_cue", "take_note"]

answer_cue: Final = function_tool(answers.answer_cue)
take_note: Final = function_tool(noting.take_note)


class InnerSpeech(Adapter):
    """Runs agents as `Runner` does, with the same arguments and two more.

    The task is `task_id`, or else that of a paused run, the `group_id`, `conversation_id` or
    session's id, or a new one.
    """

    async def run(
        self,
        starting_agent: Agent[Any],
        input: Any,
        *,
        task_id: str | None = None,
        user_id: str | None = None,
        **options: Any,
    ) -> RunResult:
        watch = self._watch(starting_agent, input, task_id, user_id, options)
        with _running(watch):
            result = await Runner.run(starting_agent, input, **watch.options)
            if again := _ended(watch, result):
                _ended(watch, result := await Runner.run(**again))
        return result

    def run_sync(
        self,
        starting_agent: Agent[Any],
        input: Any,
        *,
        task_id: str | None = None,
        user_id: str | None = None,
        **options: Any,
    ) -> RunResult:
        watch = self._watch(starting_agent, input, task_id, user_id, options)
        with _running(watch):
            result = Runner.run_sync(starting_agent, input, **watch.options)
            if again := _ended(watch, result):
                _ended(watch, result := Runner.run_sync(**again))
        return result

    def run_streamed(
        self,
        starting_agent: Agent[Any],
        input: Any,
        *,
        task_id: str | None = None,
        user_id: str | None = None,
        **options: Any,
    ) -> RunResultStreaming:
        watch = self._watch(starting_agent, input, task_id, user_id, options)
        with _running(watch):
            streams = _Streams(watch, Runner.run_streamed(starting_agent, input, **watch.options))
        return cast(RunResultStreaming, streams if self._options.check_finish else streams._result)

    def _watch(
        self,
        agent: Agent[Any],
        input: Any,
        task_id: str | None,
        user_id: str | None,
        options: dict[str, Any],
    ) -> Watch:
        config = options.get("run_config") or RunConfig()
        config = RunConfig(**config) if isinstance(config, dict) else config
        guard(agent)  # An MCP server's tools are made before the first filter runs.
        paused = None
        with harmless():
            paused = history.stored(input) if isinstance(input, RunState) else None
        session_id = getattr(options.get("session"), "session_id", None)
        task_id = task_id or (paused.memo.task if paused else None)
        task_id = task_id or config.group_id or options.get("conversation_id") or session_id
        watch = Watch(
            self._begin(task_id, agent.name, user_id), task_id is not None, config, options
        )
        with harmless():
            if isinstance(input, RunState):
                watch.resume(input, paused)
        return watch


@contextmanager
def _running(watch: Watch) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        watch.ended(getattr(error, "run_data", None))
        watch.run.fail()
        raise
    except BaseException:
        watch.ended(None, cancelled=True)
        raise


def _ended(watch: Watch, result: RunResult | RunResultStreaming) -> dict[str, Any] | None:
    """Returns the arguments of the run that is the one more turn, if the agent is to have it."""
    watch.ended(result)
    if not watch.has_output:
        return None
    if not watch.run.finishing:
        watch.run.finish(result.final_output)  # Only now have the output guardrails had their say.
        return None
    watch.has_output = False
    options, agent, on_the_server = watch.options.copy(), result.last_agent, watch.top.on_the_server
    if on_the_server and not options.get("conversation_id"):
        options["previous_response_id"] = result.last_response_id
    # The user has said nothing new for the input guardrails to judge.
    options["run_config"] = replace(options["run_config"], input_guardrails=None)
    agent = agent.clone(input_guardrails=[]) if agent.input_guardrails else agent
    said = [] if on_the_server or options.get("session") is not None else result.to_input_list()
    return options | {"starting_agent": agent, "input": said}


class _Streams:
    """Follows a streamed result. In its place, it has events that go on into the one more turn."""

    def __init__(self, watch: Watch, result: RunResultStreaming) -> None:
        self._watch = watch
        self._again: dict[str, Any] | None = None
        self._follow(result)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._result, name)

    async def stream_events(self) -> AsyncIterator[StreamEvent]:
        async for event in self._result.stream_events():
            yield event
        again, self._again = self._again, None
        if again and history.was_cancelled(self._result):
            self._watch.run.finish(self._result.final_output)
        elif again:
            self._follow(Runner.run_streamed(**again))
            async for event in self._result.stream_events():
                yield event

    def _follow(self, result: RunResultStreaming) -> None:
        self._result = result
        if result.run_loop_task:
            result.run_loop_task.add_done_callback(self._done)

    def _done(self, task: asyncio.Task[Any]) -> None:
        """A stream has no caller to see how it ends."""
        watch, result = self._watch, self._result
        with harmless():
            raised = not task.cancelled() and task.exception() is not None
            if not raised and (watch.has_output or result.interruptions):
                self._again = _ended(watch, result)
                return
            cancelled = task.cancelled() or (history.was_cancelled(result) and not raised)
            watch.ended(result, cancelled)
            if not cancelled:
                watch.run.fail()
