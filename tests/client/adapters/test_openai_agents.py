"""What only the OpenAI Agents SDK can do."""

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    MaxTurnsExceeded,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    RunHooks,
    Runner,
    RunState,
    ShellTool,
    SQLiteSession,
    ToolsToFinalOutputResult,
    function_tool,
    input_guardrail,
    output_guardrail,
)
from agents.mcp import MCPServer
from agents.run_config import ModelInputData
from agents.testing import ScriptedModel, assistant_message, function_call
from agents.tool import ShellCallOutcome, ShellCommandOutput, ShellResult
from mcp.types import CallToolResult, TextContent, Tool
from openai.types.responses import ResponseFunctionShellToolCall, ResponseReasoningItem

import inner_speech
from inner_speech.client.adapters.core import HELD
from inner_speech.client.adapters.openai_agents import InnerSpeech, answer_cue
from tests.client.adapters.openai_chat import scripted
from tests.client.adapters.support import (
    ANSWER,
    ASK,
    FAIL,
    GOAL,
    HOLDING,
    LOOK,
    LOOP,
    MARK,
    PAUSING,
    RESUMED,
    TEST,
    TOOLS,
    WIPE,
    Script,
    bash,
    ship,
)

ASKING = function_tool(ship, needs_approval=True)


def stop(context, results):
    return ToolsToFinalOutputResult(True, results[0].output)


async def decided(agent, paused, approved=True, **options):
    state = await RunState.from_string(agent, paused.to_state().to_string())
    (state.approve if approved else state.reject)(state.get_interruptions()[0], **options)
    return state


def agent_of(script, name="shop", **options):
    options.setdefault("tools", [*map(function_tool, TOOLS), answer_cue])
    return Agent(name, model=scripted(script), **options)


async def drained(result):
    async for _ in result.stream_events():
        pass
    return result


async def test_the_callers_hooks_filter_and_formatter_all_still_run(client):
    heard = []

    class Hooks(RunHooks):
        def __getattribute__(self, name):
            if name.startswith("on_"):
                heard.append(name)
            return super().__getattribute__(name)

    async def shorten(data):
        return ModelInputData(data.model_data.input[-2:], "Be brief.")

    config = RunConfig(call_model_input_filter=shorten, tool_error_formatter=lambda _: "Oh no.")
    script = Script([*LOOP, [("transfer_to_billing", {})]])
    agent = agent_of(script, handoffs=[agent_of(Script(["Stuck."]), "billing")])
    await InnerSpeech(client).run(agent, GOAL, hooks=Hooks(), run_config=config)
    assert set(heard) == {name for name in vars(RunHooks.__origin__) if name.startswith("on_")}
    _, result, (_, note) = script.requests[3].messages
    assert result == ("tool", "Oh no.") and note.startswith(MARK)
    assert script.requests[3].system == "Be brief." and config.call_model_input_filter is shorten


@pytest.mark.parametrize("streamed", [False, True])
async def test_agents_used_as_tools_are_sub_agents_each_with_its_own_cues(
    streamed, client, records
):
    stuck, sound = Script([*LOOP, ANSWER, "No such table."]), Script([LOOK, FAIL, "I read it."])
    tools = [agent_of(s, n).as_tool(n, "Asks.") for n, s in (("scout", stuck), ("reader", sound))]
    main = Script([[("scout", {"input": "Is it there?"}), ("reader", {"input": "Read."})], "No."])
    speech, agent = InnerSpeech(client), agent_of(main, tools=tools)
    await (drained(speech.run_streamed(agent, GOAL)) if streamed else speech.run(agent, GOAL))
    assert (stuck.cued, main.cued, sound.cued) == ([3], [], [])
    assert len(records.of("cue_delivered")) == 1
    stuck.assert_only_grew()
    calls = [
        ((a or "").partition("-")[0], s) for a, s in records.of("action", "agent_id", "status")
    ]
    assert sorted(calls) == [
        *(("", "ok"), ("", "unknown")),  # "No such table." is no word of success.
        *(("reader", "error"), ("reader", "ok")),
        *[("scout", "error")] * 3,
    ]
    failures = [
        output for status, output in records.of("action", "status", "output") if status == "error"
    ]
    assert all("relation orders" in output for output in failures)
    assert records.types.count("task_finished") == 1


async def test_a_sub_agents_call_is_held_too(records):
    inner = Script([WIPE, "I left it."])
    main = Script([[("scout", {"input": "Tidy up."})], "Left."])
    agent = agent_of(main, tools=[agent_of(inner).as_tool("scout", "Asks.")])
    await InnerSpeech(inner_speech.connect("local://", policy=HOLDING)).run(agent, GOAL)
    assert inner.requests[1].messages[-2] == ("tool", HELD) and inner.cued == [1]
    assert records.of("action", "tool") == ["scout"] and len(records.of("cue_delivered")) == 1


@pytest.mark.parametrize(
    "behaviour", ["stop_on_first_tool", {"stop_at_tool_names": ["bash"]}, stop]
)
async def test_an_agent_that_stops_at_a_tool_goes_on_after_a_hold_even_as_a_tool(
    behaviour, records
):
    inner = agent_of(Script([WIPE, WIPE]), tool_use_behavior=behaviour)
    agent = agent_of(Script([[("scout", {"input": "Tidy."})]]), tools=[inner.as_tool("scout", "")])
    agent.tool_use_behavior = "stop_on_first_tool"
    speech = InnerSpeech(inner_speech.connect("local://", policy=HOLDING))
    assert (await speech.run(agent, GOAL)).final_output == "it ran"
    assert inner.tool_use_behavior is behaviour


async def test_a_hold_before_a_pause_is_not_the_final_answer_after_it(records):
    script, tools = Script([WIPE + ASK, "I left it."]), [function_tool(bash), ASKING]
    agent = agent_of(script, tools=tools, tool_use_behavior="stop_on_first_tool")
    speech = InnerSpeech(inner_speech.connect("local://", policy=HOLDING))
    result = await speech.run(agent, await decided(agent, await speech.run(agent, GOAL)))
    assert result.final_output == "I left it." and script.cued == [1]


@pytest.mark.parametrize("approved", [True, False])
@pytest.mark.parametrize("name", ["shop", "scout"])
async def test_a_sub_agent_goes_on_as_itself_after_a_pause(approved, name, records):
    def speech():
        return InnerSpeech(inner_speech.connect("local://", policy=HOLDING))

    inner = Script([*PAUSING, *RESUMED])
    scout = agent_of(inner, name, tools=[*map(function_tool, TOOLS), ASKING])
    main = Script([[("scout", {"input": "Ship it."})], "Done."], call_id="main-{}")
    agent = agent_of(main, tools=[scout.as_tool("scout", "Asks.")])
    await speech().run(agent, await decided(agent, await speech().run(agent, GOAL), approved))
    assert [request.cues for request in inner.requests] == [0, 0, 0, 1, 1, 1, 3, 3]
    inner.assert_only_grew()
    *own, outer = records.of("action", "agent_id")
    assert outer is None and len(own) == 8 and len(set(own) - {None}) == 1 and None not in own
    assert records.of("action", "not_run")[6] == (None if approved else "refused")
    assert len({record["task_id"] for record in records}) == 1 and not main.cued


@pytest.mark.parametrize("forgets", [False, True])
async def test_a_hand_off_draws_a_cue_only_if_the_goal_is_left_behind(forgets, client, records):
    def forget(data):
        return data.clone(input_history=({"role": "user", "content": "Carry on."},))

    billing = Script([LOOK, "Refunded."], call_id="billing-{}")
    agent = agent_of(
        Script([[("transfer_to_billing", {})]]), handoffs=[agent_of(billing, "billing")]
    )
    config = RunConfig(handoff_input_filter=forget if forgets else None)
    result = await InnerSpeech(client).run(agent, GOAL, run_config=config)
    assert records.types.count("handoff") == 1 and records.of("action", "tool") == ["read_file"]
    assert billing.cued == [0] * forgets and len(billing.requests) == 2
    billing.assert_only_grew()
    said = result.to_input_list(mode="normalized")
    assert said[: len(billing.requests[1].whole)] == billing.requests[1].whole


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("guarded", [False, True])
async def test_a_resumed_run_keeps_its_task_and_has_each_cue_once(
    streamed, guarded, client, records
):
    async def run(given):
        if streamed:
            return await drained(speech.run_streamed(agent, given, session=session))
        return await speech.run(agent, given, session=session)

    speech, session, script = InnerSpeech(client), SQLiteSession("job"), Script([*LOOP, ASK, "No."])
    agent = agent_of(script, tools=[*map(function_tool, TOOLS), ASKING])
    if guarded:  # The SDK then keeps a paused turn out of the session.
        agent.output_guardrails = [output_guardrail(lambda *_: GuardrailFunctionOutput(0, False))]
        agent.tool_use_behavior = {"stop_at_tool_names": ["read_file"]}
    state = await decided(agent, await run(GOAL), False, rejection_message="Not today.")
    state.add_input("Tomorrow, then.")
    result, last = await run(state), script.requests[-1].whole
    script.assert_only_grew()
    for said in (result.to_input_list(), result.to_input_list(mode="normalized")):
        assert said[:-1] == last and repr(said).count(MARK) == 1
    assert (await session.get_items())[:-1] == last
    assert records.of("action", "not_run", "output")[-1] == ("refused", "Not today.")
    assert records.of("message", "text") == [GOAL, "Tomorrow, then.", "No."]


async def test_a_state_that_was_saved_without_us_has_its_rejected_call_reported(client, records):
    agent = agent_of(Script([ASK, "As you wish."]), tools=[ASKING])
    await InnerSpeech(client).run(agent, await decided(agent, await Runner.run(agent, GOAL), False))
    assert records.of("action", "tool", "not_run") == [("ship", "refused")]


async def test_a_cue_stays_in_place_when_the_model_repeats_its_answer(client):
    script = Script([TEST, "All tests pass.", "All tests pass."])
    result = await InnerSpeech(client, check_finish=True).run(agent_of(script), GOAL)
    assert result.to_input_list()[:-1] == script.requests[2].whole


async def test_a_hand_off_that_nests_the_history_repeats_nothing(client):
    async def items(run):
        billing = agent_of(Script([LOOK, "Refunded."], call_id="billing-{}"), "billing")
        agent = agent_of(Script([*LOOP, LOOK, [("transfer_to_billing", {})]]), handoffs=[billing])
        result = await run(agent, GOAL, run_config=RunConfig(nest_handoff_history=True))
        said = result.to_input_list()
        return [
            item.get("call_id") for item in said if not str(item.get("content")).startswith(MARK)
        ]

    assert await items(InnerSpeech(client).run) == await items(Runner.run)


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_run_that_raises_has_failed(streamed, client, records):
    speech, agent = InnerSpeech(client), agent_of(Script([LOOK, LOOK, LOOK]))
    with pytest.raises(MaxTurnsExceeded):
        if streamed:
            await drained(speech.run_streamed(agent, GOAL, max_turns=2))
        else:
            await speech.run(agent, GOAL, max_turns=2)
    assert records.of("task_finished", "outcome") == ["failure"]


async def test_an_answer_that_a_guardrail_stops_is_no_success(client, records):
    trip = output_guardrail(lambda *_: GuardrailFunctionOutput(None, tripwire_triggered=True))
    agent = agent_of(Script(["Here."]), output_guardrails=[trip])
    with pytest.raises(OutputGuardrailTripwireTriggered):
        await InnerSpeech(client, outcome=lambda _: "success").run(agent, GOAL)
    assert records.of("task_finished", "outcome") == ["failure"]


async def test_one_more_turn_without_a_session_has_the_history_and_no_second_input_check(client):
    checked = []
    check = input_guardrail(lambda *given: GuardrailFunctionOutput(checked.append(given), False))
    script = Script([TEST, "All tests pass.", "One fails."])
    speech = InnerSpeech(client, check_finish=True)
    result = await speech.run(agent_of(script, input_guardrails=[check]), GOAL)
    assert script.requests[2].messages[0] == ("user", GOAL) and script.cued == [2]
    assert len(result.to_input_list()) == 6 and len(checked) == 1


async def test_a_conversation_on_the_server_is_sent_its_cue_once(client, records):
    script, speech = Script([*LOOP, LOOK, ASK, "Stuck."]), InnerSpeech(client)
    agent = agent_of(script, tools=[*map(function_tool, TOOLS), ASKING])
    paused = await speech.run(agent, GOAL, conversation_id="conv-1")
    await speech.run(agent, await decided(agent, paused, False))
    assert [request.cues for request in script.requests] == [0, 0, 0, 1, 0, 0]
    assert [role for role, _ in script.requests[3].messages] == ["tool", "user"]
    assert records.of("action", "task_id", "not_run")[-2:] == [
        ("conv-1", None),
        ("conv-1", "refused"),
    ]


@pytest.mark.parametrize("approved", [True, False])
async def test_the_sdks_own_shell_tool_is_reported(approved, client, records):
    def shell(request):
        ended = ShellCallOutcome("exit", exit_code=2)
        return ShellResult([ShellCommandOutput(stderr="no rule for deps", outcome=ended)])

    call = ResponseFunctionShellToolCall(
        id="s",
        call_id="c",
        type="shell_call",
        status="completed",
        action={"commands": ["make deps"]},
    )
    model = ScriptedModel([[call], [assistant_message("Stuck.")]])
    agent = Agent("a", model=model, tools=[ShellTool(executor=shell, needs_approval=True)])
    paused, why = await InnerSpeech(client).run(agent, GOAL), {"rejection_message": "Later."}
    await InnerSpeech(client).run(
        agent, await decided(agent, paused, approved, **{} if approved else why)
    )
    assert records.of("action", "tool", "args") == [("shell", {"command": "make deps"})]
    assert records.of("action", "status", "output", "exit_code", "not_run") == [
        ("error", "no rule for deps", 2, None)
        if approved
        else ("unknown", "Later.", None, "refused")
    ]


async def test_an_agent_that_was_watched_once_runs_as_before_without_us(records):
    script = Script([LOOK, "Read.", LOOK, "Read.", WIPE, "Gone."])
    agent, speech = agent_of(script), InnerSpeech(inner_speech.connect("local://", policy=HOLDING))
    await speech.run(agent, GOAL)
    await speech.run(agent, GOAL)
    records.clear()
    await Runner.run(agent, GOAL)
    assert script.requests[-1].messages[-1] == ("tool", "it ran") and not records
    assert len(agent.tools[0].tool_input_guardrails) == 1


async def test_an_mcp_servers_call_is_held_in_the_very_first_turn(records):
    class Server(MCPServer):
        name = "shell"
        connect = cleanup = list_prompts = get_prompt = None

        async def list_tools(self, *_, **__):
            return [Tool(name="bash", input_schema={"type": "object"})]

        async def call_tool(self, *_, **__):
            return CallToolResult(content=[TextContent(type="text", text="it ran")])

    script = Script([WIPE, WIPE, "Gone."])
    agent = agent_of(script, tools=[], mcp_servers=[Server()])
    await InnerSpeech(inner_speech.connect("local://", policy=HOLDING)).run(agent, GOAL)
    assert script.requests[1].messages[-2] == ("tool", HELD)
    assert records.of("action", "call_id", "status") == [("call-1", "ok")]


async def test_one_more_turn_continues_a_conversation_on_the_server(client):
    script = Script([TEST, "All tests pass.", "One fails."])
    speech, agent = InnerSpeech(client, check_finish=True), agent_of(script)
    result = await speech.run(agent, GOAL, auto_previous_response_id=True)
    ((role, note),) = script.requests[2].messages
    assert (result.final_output, role) == ("One fails.", "user") and note.startswith(MARK)
    assert agent.model.last_call.previous_response_id


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_cue_is_kept_before_the_reasoning_that_followed_it(streamed, client):
    thought = ResponseReasoningItem(id="rs_1", summary=[], type="reasoning")
    ((tool, args),) = WIPE
    steps = [[function_call(tool, args, call_id="c")], [thought, assistant_message("Gone.")]]
    agent = Agent("a", model=ScriptedModel(steps), tools=[function_tool(bash)])
    speech, session = InnerSpeech(client), SQLiteSession("job")
    if streamed:
        result = await drained(speech.run_streamed(agent, GOAL, session=session))
    else:
        result = await speech.run(agent, GOAL, session=session)
    for *_, cue, reasoning, _answer in (result.to_input_list(), await session.get_items()):
        assert cue["content"].startswith(MARK) and reasoning["id"] == "rs_1"
