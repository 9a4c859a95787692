"""What only Pydantic AI can do."""

import asyncio
import json
from copy import deepcopy

import pytest
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    RunCancelled,
    RunContext,
    Tool,
    capture_run_messages,
)
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
)
from pydantic_ai.toolsets import ExternalToolset

import inner_speech
from inner_speech.client.adapters.pydantic_ai import InnerSpeech
from tests.client.adapters.pydantic_chat import scripted, tool_of
from tests.client.adapters.support import (
    ASK,
    FAIL,
    GOAL,
    HOLDING,
    LOOK,
    LOOP,
    MARK,
    TEST,
    TOOLS,
    WIPE,
    Failure,
    Script,
    load_rows,
    ship,
)


def agent_of(script, *capabilities, **options):
    options.setdefault("tools", [*map(tool_of, TOOLS)])
    return Agent(scripted(script), capabilities=capabilities, retries=20, **options)


async def test_a_cue_outlives_a_history_processor_that_copies(client):
    script, copying = Script([*LOOP, LOOK, "Stuck."]), ProcessHistory(lambda it: deepcopy(it))
    await agent_of(script, InnerSpeech(client), copying).run(GOAL)
    assert script.cued == [3]
    script.assert_only_grew()


async def test_the_cue_of_a_failed_request_is_delivered_once_by_the_run_that_goes_on(
    client, records
):
    script = Script([*LOOP, TimeoutError(), "Stuck."])
    agent = agent_of(script, InnerSpeech(client))
    with capture_run_messages() as history, pytest.raises(TimeoutError):
        await agent.run(GOAL)
    assert not records.of("cue_delivered")
    await agent.run(message_history=history)
    assert script.cued == [3] and len(records.of("cue_delivered")) == 1
    assert len(records.of("action")) == 3
    script.assert_only_grew()


async def test_a_stream_that_the_caller_cancels_is_no_failure(client, records):
    agent = agent_of(Script([*LOOP, "No such table."]), InnerSpeech(client))
    async with agent.run_stream(GOAL) as result:
        await result.cancel()
    assert "failure" not in records.of("task_finished", "outcome")
    assert MARK in repr(result.all_messages())


async def test_each_call_of_a_cancelled_batch_is_reported_once(client, records):
    async def read_file(ctx: RunContext, path: str) -> str:
        """Reads a file."""
        ctx.cancel()
        return await asyncio.sleep(30, "too late")

    tools = [Tool(read_file, sequential=True), tool_of(load_rows)]
    agent = agent_of(Script([LOOK + FAIL, "Stuck."]), InnerSpeech(client), tools=tools)
    with pytest.raises(RunCancelled) as stopped:
        await agent.run(GOAL)
    assert records.of("action", "not_run") == ["interrupted", "cancelled"]
    await agent.run("Go on.", message_history=stopped.value.all_messages())
    assert len(records.of("action")) == 2 and records.of("task_finished", "outcome") == [None]


@pytest.mark.parametrize("strategy", ["early", "exhaustive"])
async def test_a_call_beside_a_structured_answer_is_skipped_or_held(strategy, records):
    class Report(BaseModel):
        summary: str

    gone, left = ([("final_result", {"summary": said})] for said in ("Gone.", "Left."))
    speech = InnerSpeech(inner_speech.connect("local://", policy=HOLDING))
    agent = agent_of(Script([WIPE + gone, left]), speech, output_type=Report, end_strategy=strategy)
    ending = (await agent.run(GOAL)).output.summary, records.of("action", "not_run")
    assert ending == (("Gone.", ["cancelled"]) if strategy == "early" else ("Left.", []))


async def test_a_tools_exception_is_reported_and_ends_the_task_as_a_failure(client, records):
    with pytest.raises(Failure):
        await agent_of(Script([FAIL]), InnerSpeech(client), tools=[load_rows]).run(GOAL)
    assert records.of("action", "output") == ["Failure: relation orders does not exist"]
    assert records.of("task_finished", "outcome") == ["failure"]


async def test_a_tool_that_does_not_exist_is_a_failure(client, records):
    await agent_of(Script([[("guess", {})], "Stuck."]), InnerSpeech(client)).run(GOAL)
    assert records.of("action", "tool", "status") == [("guess", "error")]


async def test_a_call_that_ran_elsewhere_is_reported_when_its_result_comes(client, records):
    outside = ExternalToolset([Tool(load_rows).tool_def])
    options = {"tools": [], "toolsets": [outside], "output_type": [str, DeferredToolRequests]}
    agent = agent_of(Script([FAIL, "Loaded."]), InnerSpeech(client), **options)
    paused = await agent.run(GOAL)
    answers = paused.output.build_results(calls={"call-0": "12 rows"})
    await agent.run(message_history=paused.all_messages(), deferred_tool_results=answers)
    assert records.of("action", "status", "output") == [("ok", "12 rows")]


async def test_a_structured_answer_is_a_claim_and_no_call(client, records):
    class Report(BaseModel):
        summary: str

    reports = ([("final_result", {"summary": s})] for s in ("All tests pass.", "One fails."))
    script = Script([TEST, *reports])
    speech = InnerSpeech(client, check_finish=True)
    result = await agent_of(script, speech, output_type=Report).run(GOAL)
    assert result.output.summary == "One fails." and script.cued == [2]
    assert records.of("action", "tool") == ["run_tests"]


@pytest.mark.parametrize("check_finish", [False, True])
async def test_an_answer_that_is_already_with_the_caller_is_final(check_finish, client, records):
    script = Script([*LOOP, TEST, "All tests pass."])
    agent = agent_of(script, InnerSpeech(client, check_finish=check_finish))
    async with agent.run_stream(GOAL) as result:
        assert await result.get_output() == "All tests pass."
    assert script.cued == [3] and MARK in repr(result.all_messages())
    assert records.of("message", "text") == [GOAL, "All tests pass."]
    assert records.types[-1] == "task_finished" and len(records.of("cue_delivered")) == 1


async def test_a_compaction_is_a_hand_off(client, records):
    def compact(messages):
        if len(messages) != 5:
            return messages
        asked = messages[-2]
        summary = CompactionPart("Some files were read.")
        return [ModelResponse([summary, *asked.parts]), messages[-1]]

    script = Script([LOOK, TEST, "Stuck."])
    await agent_of(script, InnerSpeech(client), ProcessHistory(compact)).run(GOAL)
    assert records.of("handoff", "summary") == ["Some files were read."]
    assert GOAL in script.requests[2].messages[-1][1]


@pytest.mark.parametrize("streamed", [False, True])
async def test_new_messages_are_all_that_an_application_needs_to_store(streamed, records):
    async def run(**given):
        speech = InnerSpeech(inner_speech.connect("local://", policy=HOLDING))
        agent = agent_of(script, speech, tools=tools, output_type=[str, DeferredToolRequests])
        given["message_history"] = ModelMessagesTypeAdapter.validate_python(stored)
        if streamed:
            async with agent.run_stream(**given) as result:
                await result.get_output()
        else:
            result = await agent.run(**given)
        stored.extend(json.loads(result.new_messages_json()))

    script, stored = Script([WIPE + ASK, LOOK, "Left.", "Gladly."]), []
    tools = [*map(tool_of, TOOLS), Tool(ship, requires_approval=True)]
    await run(user_prompt=GOAL)
    await run(deferred_tool_results=DeferredToolResults(approvals={"call-1": True}))
    await run(user_prompt="Thanks.")
    assert script.cued == [1] and len(set(records.of("action", "batch_id"))) == 2
    script.assert_only_grew()


async def test_a_cue_is_new_even_if_the_request_before_it_was_given(client):
    for _ in LOOP:
        client.task("job").action("load_rows", {}, "error", "no such table")
    script, given = Script(["Stuck."]), [ModelRequest.user_text_prompt(GOAL)]
    agent = agent_of(script, InnerSpeech(client))
    result = await agent.run(message_history=given, conversation_id="job")
    assert script.cued == [0] and MARK in repr(result.new_messages()) and MARK not in repr(given)
