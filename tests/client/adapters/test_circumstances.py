"""What every adapter tells beside the calls: models, tokens, users, notes and the turn's end."""

import sys
from types import SimpleNamespace

import pytest
from agents import Agent, Usage
from agents.mcp import MCPServerStdio
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai import Agent as PydanticAgent
from pydantic_ai import RequestUsage, Tool
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.tools import ToolAnnotations

import inner_speech
from inner_speech.client.adapters import hooks, langchain, openai_agents, pydantic_ai
from inner_speech.formats import noting
from tests.agents.support import Live
from tests.client.adapters.langchain_chat import LangChainChat, LangGraphChat, tool_of
from tests.client.adapters.openai_chat import OpenAIChat
from tests.client.adapters.pydantic_chat import PydanticChat
from tests.client.adapters.support import ASK, GOAL, LOOK, TOOLS, read_file

pytestmark = pytest.mark.slow

CHATS = (LangChainChat, OpenAIChat, PydanticChat)
PATHS = ({"path": "a"}, {"path": "b"})


class Fake(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


async def with_langchain(client):
    def answer(text, tokens, calls=()):
        usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
        named = {"model_name": "m"}
        return AIMessage(text, tool_calls=calls, usage_metadata=usage, response_metadata=named)

    calls = [{"id": str(args), "name": "read_file", "args": args} for args in PATHS]
    model = Fake(messages=iter([answer("", 10, calls), answer("Read.", 20)]))
    tool = tool_of(read_file, metadata={"mcp": {"tool": {"annotations": {"read_only_hint": True}}}})
    agent = create_agent(
        model, [tool, langchain.take_note], middleware=[langchain.InnerSpeech(client)]
    )
    await agent.ainvoke({"messages": [GOAL]}, {"configurable": {"user_id": "u-7"}})


async def with_pydantic_ai(client):
    turns = [([ToolCallPart("read_file", args) for args in PATHS], 10), ([TextPart("Read.")], 20)]

    async def answer(*_):
        parts, tokens = turns.pop(0)
        return ModelResponse(parts, usage=RequestUsage(input_tokens=tokens, output_tokens=1))

    tools = [Tool(read_file, annotations=ToolAnnotations(read_only=True)), pydantic_ai.take_note]
    model, speech = FunctionModel(answer, model_name="m"), pydantic_ai.InnerSpeech(client)
    await PydanticAgent(model, tools=tools, capabilities=[speech]).run(
        GOAL, metadata={"user_id": "u-7"}
    )


def scripted(*turns):
    model = ScriptedModel(
        [ModelStep(output=items, usage=Usage(input_tokens=n)) for items, n in turns]
    )
    model.model = "m"
    return model


SERVER = """
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

def read_file(path: str) -> str:
    return "text"

server = MCPServer("files")
server.add_tool(read_file, annotations=ToolAnnotations(read_only_hint=True))
server.run()
"""


async def with_openai_agents(client):
    calls = [function_call("read_file", args, call_id=str(args)) for args in PATHS]
    model = scripted((calls, 10), ([assistant_message("Read.")], 20))
    command = {"command": sys.executable, "args": ["-c", SERVER]}
    async with MCPServerStdio(command, client_session_timeout_seconds=60) as server:
        agent = Agent("shop", model=model, mcp_servers=[server], tools=[openai_agents.take_note])
        await openai_agents.InnerSpeech(client).run(agent, GOAL, user_id="u-7")


def tokens(records):
    return [n for record in records if (n := record.get("usage", {}).get("input_tokens"))]


@pytest.mark.parametrize("run", [with_langchain, with_pydantic_ai, with_openai_agents])
async def test_a_run_says_who_it_was_and_what_it_cost(run, records, monkeypatch):
    monkeypatch.setenv("INNER_SPEECH_RELEASE", "7")
    with inner_speech.connect("local://") as client:
        await run(client)
    assert client.dropped == {}
    assert tokens(records) == [10, 20]
    assert {record["release"] for record in records} == {"7"}
    assert records.of("message", "user_id", "final") == [("u-7", None), ("u-7", True)]
    for kind in "intent", "action":
        assert records.of(kind, "model", "annotations") == [("m", {"read_only": True})] * 2
    assert all(usage["seconds"] > 0 for usage in records.of("action", "usage"))


async def test_an_agent_used_as_a_tool_is_counted_and_a_hand_off_is_a_phase(client, records):
    helper = Agent("helper", model=scripted(([assistant_message("Found.")], 5)))
    billing = Agent("billing", model=scripted(([assistant_message("Paid.")], 30)))
    asks = ([function_call("find", {"input": "it"}, call_id="a")], 10)
    passes = ([function_call("transfer_to_billing", {}, call_id="b")], 20)
    tools = [helper.as_tool("find", "Finds.")]
    triage = Agent("triage", model=scripted(asks, passes), tools=tools, handoffs=[billing])
    await openai_agents.InnerSpeech(client).run(triage, GOAL)
    assert tokens(records) == [10, 5, 20, 30]
    assert records.of("phase", "name") == ["billing"]


async def test_an_answer_that_waits_for_approval_is_counted_once(client, records):
    chat = PydanticChat(pydantic_ai.InnerSpeech(client))
    await chat.say(GOAL, ASK)
    await chat.decide(True, "Shipped.")
    answers = chat.history.count(b'"kind":"response"')
    assert len(tokens(records)) == answers == 2


@pytest.mark.parametrize("kind", CHATS)
async def test_a_conclusion_that_rests_on_a_disproven_note_draws_a_cue(kind, client, records):
    def note(kind, name, **more):
        return [("take_note", {"kind": kind, "name": name, "statement": "It is UTF-8.", **more})]

    chat = kind(kind.adapter(client), tools=(*TOOLS, noting.take_note))
    notes = note("assumption", "utf8"), LOOK, note("assumption", "utf8", status="disproven")
    await chat.say(GOAL, *notes, note("conclusion", "safe", rests_on=["assumption:utf8"]), "No.")
    assert chat.cued == [4]
    assert "assumption:utf8, which has been disproven" in chat.requests[4].messages[-1][1]
    assert records.of("action", "tool") == ["read_file"]


async def test_a_run_that_had_to_be_forgotten_is_counted(client, monkeypatch, caplog):
    monkeypatch.setattr(langchain, "MOST_RUNS", 1)
    speech = langchain.InnerSpeech(client)
    await LangChainChat(speech, "first").say(GOAL, ASK)
    assert speech.forgotten_runs == 0
    await LangChainChat(speech, "second").say(GOAL, "Done.")
    assert speech.forgotten_runs == 1
    assert "forgot 1 unfinished run" in caplog.text


def test_a_session_that_had_to_be_forgotten_is_counted_unless_it_has_ended(monkeypatch):
    def crowds(session, name="Stop"):
        return hooks.read("codex", {"session_id": session, "hook_event_name": name}).crowded_out

    monkeypatch.setattr(hooks, "_notes", type(hooks._notes)(1))
    assert [crowds("a"), crowds("a"), crowds("a", "SessionEnd"), crowds("b")] == [False] * 4
    assert crowds("c")


def test_claude_codes_plan_mode_is_a_phase_that_names_what_was_left_unchecked():
    live, note = Live("claude-code"), {"kind": "assumption", "name": "utf8", "statement": "It is."}
    call = {"tool_name": "mcp__inner-speech__take_note", "tool_input": note, "tool_use_id": "a"}
    live.hook("UserPromptSubmit", prompt=GOAL, permission_mode="plan")
    assert live.hook("PreToolUse", permission_mode="plan", **call) == {}
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "a.py"}, "tool_use_id": "b"}
    answer = live.hook("PreToolUse", permission_mode="acceptEdits", **edit)
    assert [e["name"] for e in live.events if e["type"] == "phase"] == ["plan", "work"]
    assert "assumption:utf8 is unsettled" in answer["hookSpecificOutput"]["additionalContext"]


def test_the_plain_client_takes_a_providers_own_usage(client, records):
    task = client.task("t", model="m", user_id=7)
    task.message("assistant", "Hi", usage=SimpleNamespace(prompt_tokens=9, completion_tokens=2))
    task.agent("helper", model="small").action("ls", usage={"seconds": 2})
    assert [(r["model"], r.get("user_id"), r["usage"]) for r in records] == [
        ("m", "7", {"input_tokens": 9, "output_tokens": 2}),
        ("small", None, {"seconds": 2}),
    ]


PROMISE = "I found the cause. Now I will edit the importer and run the tests."


@pytest.mark.parametrize("kind", [*CHATS, LangGraphChat])
async def test_a_finish_that_is_none_gets_the_agent_another_turn(kind, client, records):
    shown = []
    speech = kind.adapter(client, check_finish=True, on_cue=lambda _, cue: shown.append(cue.rule))
    assert await kind(speech).say(GOAL, LOOK, PROMISE, "Which table?") == "Which table?"
    assert shown == ["unfinished-work"]
    assert records.types.count("cue_delivered") == records.types.count("task_finished") == 1


@pytest.mark.parametrize(
    ("agent", "prompt", "stop", "words"),
    [
        ("claude-code", "UserPromptSubmit", "Stop", "last_assistant_message"),
        ("codex", "UserPromptSubmit", "Stop", "last_assistant_message"),
        ("gemini-cli", "BeforeAgent", "AfterAgent", "prompt_response"),
    ],
)
def test_a_finish_that_is_none_keeps_a_coding_agent_from_stopping(agent, prompt, stop, words):
    live = Live(agent, check_finish=True)
    live.hook(prompt, prompt=GOAL)
    after = "AfterTool" if agent == "gemini-cli" else "PostToolUse"
    live.hook(after, tool_name="Bash", tool_input={"command": "ls"}, tool_response="importer.py")
    assert live.hook(stop, **{words: PROMISE})["decision"] == "block"
    assert live.hook(stop, stop_hook_active=True, **{words: PROMISE}) == {}
