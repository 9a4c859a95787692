"""What only LangChain and LangGraph can do."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    ShellToolMiddleware,
    SummarizationMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
    wrap_model_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import SystemMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

import inner_speech
from inner_speech.client.adapters.langchain import InnerSpeech
from tests.client.adapters.langchain_chat import Scripted, tool_of
from tests.client.adapters.support import (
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
    bash,
    load_rows,
)

ASKED = {"messages": [("user", GOAL)]}
THREAD = {"configurable": {"thread_id": "job"}}


def agent_of(script, *middleware, tools=None, **options):
    tools = tools or [*map(tool_of, TOOLS)]
    return create_agent(Scripted(script=script), tools, middleware=middleware, **options)


def test_a_tools_exception_is_reported_and_comes_out_as_it_is(client, records):
    agent = agent_of(Script([FAIL]), InnerSpeech(client), tools=[load_rows])
    with pytest.raises(Failure):
        agent.invoke(ASKED)
    assert records.of("action", "status", "output") == [
        ("error", "Failure: relation orders does not exist")
    ]


def test_retries_of_one_call_are_one_attempt(client, records):
    script, retry = Script([FAIL, "Stuck."]), ToolRetryMiddleware(max_retries=4, initial_delay=0)
    agent_of(script, retry, InnerSpeech(client), tools=[load_rows]).invoke(ASKED)
    assert len(records.of("intent")) == 1 and len(records.of("action")) == 5
    assert not script.cued


def test_a_request_that_is_retried_keeps_its_cue(client, records):
    script = Script([*LOOP, TimeoutError(), LOOK, "Stuck."])
    agent_of(script, ModelRetryMiddleware(initial_delay=0), InnerSpeech(client)).invoke(ASKED)
    assert [request.cues for request in script.requests[3:]] == [1, 1, 1]
    assert len(records.of("cue_delivered")) == 1
    script.assert_only_grew()


def test_a_request_whose_answer_is_thrown_away_keeps_its_cue(client, records):
    @wrap_model_call
    def twice(request, handler):
        handler(request)
        return handler(request)

    script = Script([step for step in (*LOOP, LOOK, "Stuck.") for _ in "12"])
    agent_of(script, twice, InnerSpeech(client)).invoke(ASKED)
    assert script.cued == [6] and len(records.of("cue_delivered")) == 1
    script.assert_only_grew()


def test_a_cue_is_no_message_of_the_state(client):
    state = agent_of(Script([*LOOP, "Stuck."]), InnerSpeech(client)).invoke(ASKED)
    assert [message.text for message in state["messages"] if message.type == "human"] == [GOAL]
    assert state["messages"][-1].response_metadata["inner_speech"]["before"][0].startswith(MARK)


async def test_a_cue_is_not_among_the_messages_of_an_event_stream(client):
    script = Script([*LOOP, "Stuck."])
    events = agent_of(script, InnerSpeech(client)).astream_events(ASKED)
    pieces = [e["data"]["chunk"] async for e in events if e["event"] == "on_chat_model_stream"]
    assert script.cued == [3] and pieces and MARK not in repr(pieces)


def test_a_watched_model_streams_in_a_chain(client):
    model = InnerSpeech(client).watch(Scripted(script=Script(["No table."])))
    chain = ChatPromptTemplate([("user", "{goal}")]) | model | StrOutputParser()
    assert list(filter(None, chain.stream({"goal": GOAL}))) == ["No", " ", "table."]


def test_the_turn_before_finishing_outlives_a_restart(records):
    def agent():
        speech = InnerSpeech("local://", check_finish=True)
        return agent_of(script, speech, checkpointer=saver, interrupt_before=["model"])

    script, saver = Script([TEST, "All tests pass.", "All tests do pass."]), InMemorySaver()
    first = agent()
    for given in (ASKED, None, None):
        first.invoke(given, THREAD)
    agent().invoke(None, THREAD)
    assert script.cued == [2] and records.types[-1] == "task_finished"


def test_a_limit_still_ends_a_run_whose_last_call_was_held():
    speech = InnerSpeech(inner_speech.connect("local://", policy=HOLDING))
    limit, tools = ModelCallLimitMiddleware(run_limit=1), [tool_of(bash, return_direct=True)]
    state = agent_of(Script([WIPE]), limit, speech, tools=tools).invoke(ASKED)
    assert "limit" in state["messages"][-1].text


def test_a_call_that_other_middleware_blocks_was_refused(client, records):
    limit = ToolCallLimitMiddleware(run_limit=1, exit_behavior="end")
    agent_of(Script([LOOK, FAIL]), limit, InnerSpeech(client)).invoke(ASKED)
    assert records.of("action", "tool", "not_run") == [
        ("read_file", None),
        ("load_rows", "refused"),
    ]


def test_the_shell_tools_exit_code_is_reported(client, records, tmp_path):
    script = Script([[("shell", {"command": "(exit 3)"})], "Stuck."])
    agent_of(script, ShellToolMiddleware(tmp_path), InnerSpeech(client)).invoke(ASKED)
    assert records.of("action", "status", "exit_code") == [("error", 3)]


def test_a_call_that_the_user_rejects_before_its_batch_was_refused(client, records):
    def agent():
        review = HumanInTheLoopMiddleware({"load_rows": True})
        return agent_of(script, review, InnerSpeech(client), checkpointer=saver)

    script, saver = Script([FAIL + LOOK, "As you wish."]), InMemorySaver()
    agent().invoke(ASKED, THREAD)
    assert "task_finished" not in records.types
    agent().invoke(Command(resume={"decisions": [{"type": "reject"}]}), THREAD)
    assert records.of("action", "status", "not_run") == [("ok", None), ("unknown", "refused")]
    assert len(set(records.of("action", "batch_id"))) == 1
    assert records.types[-1] == "task_finished"


def test_an_interrupted_call_goes_on_in_another_process(client, records):
    @tool
    def read_file(path: str) -> str:
        """Reads a file."""
        return interrupt("May I?")

    script, saver = Script([LOOK, "I read it."]), InMemorySaver()
    agent_of(script, InnerSpeech(client), tools=[read_file], checkpointer=saver).invoke(
        ASKED, THREAD
    )
    speech = InnerSpeech(client)
    resumed = agent_of(script, speech, tools=[read_file], checkpointer=saver)
    resumed.invoke(Command(resume="yes"), THREAD)
    assert records.of("action", "task_id", "status", "output") == [("job", "ok", "yes")]
    assert records.of("message", "text") == [GOAL, "I read it."]
    assert not speech._runs


def test_a_summary_that_loses_a_constraint_is_a_hand_off_with_a_cue(client, records):
    summarise = SummarizationMiddleware(
        FakeListChatModel(responses=["Some files were read."]),
        trigger=("messages", 6),
        keep=("messages", 2),
    )
    script = Script([[("read_file", {"path": f"{n}.sql"})] for n in range(4)] + ["Read."])
    asked = {"messages": [("user", f"{GOAL} Never edit the migrations folder.")]}
    agent_of(script, summarise, InnerSpeech(client)).invoke(asked)
    (summary,) = records.of("handoff", "summary")
    assert "Some files were read." in summary
    assert "Never edit the migrations folder" in script.requests[3].messages[-1][1]
    assert records.of("message", "role").count("user") == 1


def test_a_hand_off_to_another_agent_of_the_graph_goes_on_in_the_same_task(client, records):
    @tool
    def transfer_to_billing() -> Command:
        """Hands over."""
        return Command(goto="billing", graph=Command.PARENT)

    speech, billing = InnerSpeech(client), Script(["Refunded."])
    first = agent_of(Script([[("transfer_to_billing", {})]]), speech, tools=[transfer_to_billing])
    graph = StateGraph(MessagesState).add_node("desk", first, destinations=("billing",))
    graph.add_node("billing", agent_of(billing, speech)).add_edge(START, "desk")
    graph.compile().invoke(ASKED, THREAD)
    assert records.of("handoff", "task_id", "summary") == [("job", GOAL)]
    assert records.of("message", "text") == [GOAL, "Refunded."]
    assert records.types.count("task_finished") == 1 and not billing.cued


def test_a_structured_answer_is_a_claim_and_no_call(client, records):
    class Report(BaseModel):
        summary: str

    script = Script(
        [TEST, *([("Report", {"summary": s})] for s in ("All tests pass.", "One fails."))]
    )
    speech = InnerSpeech(
        client, check_finish=True, outcome=lambda report: "fails" in report.summary and "failure"
    )
    state = agent_of(script, speech, response_format=ToolStrategy(Report)).invoke(ASKED)
    assert state["structured_response"].summary == "One fails." and script.cued == [2]
    assert records.of("action", "tool") == ["run_tests"]
    assert records.of("task_finished", "outcome") == ["failure"]


def test_a_history_with_no_thread_is_told_in_full(client, records):
    history = [("user", GOAL), ("assistant", "Which table?"), ("user", "Orders.")]
    state = agent_of(Script(["I see."]), InnerSpeech(client)).invoke({"messages": history})
    assert records.of("task_started", "goal") == [GOAL]
    assert records.of("message", "text") == [GOAL, "Orders.", "I see."]
    assert state.keys() == {"messages"}


def test_a_system_prompt_keeps_its_blocks(client):
    block = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    script, system = Script([*LOOP, "Stuck."]), SystemMessage([block])
    agent_of(script, InnerSpeech(client, placement="system"), system_prompt=system).invoke(ASKED)
    assert script.requests[3].system.startswith(f"Be brief.{MARK}") and system.content == [block]
