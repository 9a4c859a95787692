"""What every framework's adapter does, on the in-process engine."""

import asyncio

import pytest

import inner_speech
from inner_speech.client.adapters.core import HELD, Run
from tests.client.adapters.langchain_chat import LangChainChat, LangGraphChat
from tests.client.adapters.openai_chat import OpenAIChat
from tests.client.adapters.pydantic_chat import PydanticChat
from tests.client.adapters.support import (
    ANSWER,
    FAIL,
    GOAL,
    HOLDING,
    LOOK,
    LOOP,
    MARK,
    SYSTEM,
    TEST,
    TOOLS,
    WIPE,
)

pytestmark = pytest.mark.slow

CHATS = (LangChainChat, LangGraphChat, OpenAIChat, PydanticChat)
every_mode = pytest.mark.parametrize("mode", ["async", "sync", "streaming"])
FALSE_DONE = "Done. All tests pass."


@pytest.fixture(params=CHATS)
def kind(request):
    return request.param


@pytest.fixture
def chat(kind, client):
    return kind(kind.adapter(client))


@every_mode
async def test_a_cue_follows_the_last_result_of_one_request_and_is_kept_nowhere(
    kind, mode, client, records
):
    chat = kind(kind.adapter(client), mode=mode)
    assert await chat.say(GOAL, *LOOP, LOOK, "The table is missing.") == "The table is missing."
    assert chat.cued == [3]
    (before, _), (role, note) = chat.requests[3].messages[-2:]
    assert (before, role) == ("tool", "user")
    assert note.startswith(MARK) and 'authority="advisory"' in note and "load_rows" in note
    assert {request.system for request in chat.requests} == {SYSTEM}
    assert "The table is missing." in repr(chat.kept) and MARK not in repr(chat.kept)
    assert len(records.of("cue_delivered")) == 1


@every_mode
async def test_a_cue_goes_in_the_system_prompt_by_choice(kind, mode, client):
    chat = kind(kind.adapter(client, placement="system"), mode=mode)
    await chat.say(GOAL, *LOOP, LOOK, "The table is missing.")
    assert chat.cued == [3]
    assert chat.requests[3].system.startswith(SYSTEM) and MARK in chat.requests[3].system
    assert MARK not in repr(chat.requests[3].messages) + repr(chat.kept)


@every_mode
async def test_a_run_is_reported_from_goal_to_end(kind, mode, client, records):
    chat = kind(kind.adapter(client), mode=mode)
    await chat.say(GOAL, LOOK, FAIL, "The table is missing.")
    assert not chat.cued
    assert records.types == [
        *("task_started", "message", "intent", "action", "intent", "action"),
        *("message", "task_finished"),
    ]
    assert records.of("task_started", "goal") == [GOAL]
    assert records.of("message", "role", "text")[1] == ("assistant", "The table is missing.")
    assert records.of("intent", "tool", "args") == [*LOOK, *FAIL]
    assert records.of("action", "status", "call_id") == [("ok", "call-0"), ("error", "call-1")]
    worked, failed = records.of("action", "output")
    assert worked == "the text of schema.sql" and "relation orders does not exist" in failed
    assert {(record["task_id"], record["agent_id"]) for record in records} == {("job", None)}


async def test_each_user_message_is_reported_once(chat, records):
    await chat.say(GOAL, LOOK, "Which table?")
    await chat.say("Orders.", LOOK, "And which year?")
    await chat.say("Orders.", "I see.")
    assert ("user", GOAL) in chat.requests[-1].messages
    said = [text for role, text in records.of("message", "role", "text") if role == "user"]
    assert said == [GOAL, "Orders.", "Orders."]
    assert len(records.of("task_started")) == 1 and len(records.of("action")) == 2


async def test_parallel_calls_are_one_attempt(chat, records):
    await chat.say(GOAL, FAIL * 4, LOOK, "The table is missing.")
    *together, alone = records.of("action", "batch_id")
    assert len(together) == 4 and len(set(together)) == 1 and alone not in together
    assert not chat.cued


async def test_a_cue_never_stands_between_parallel_results(chat):
    await chat.say(GOAL, FAIL, FAIL, FAIL + LOOK + TEST, "The table is missing.")
    assert chat.cued == [3]
    assert [role for role, _ in chat.requests[3].messages[-4:]] == ["tool", "tool", "tool", "user"]


async def test_a_call_with_wrong_arguments_is_a_failure(chat, records):
    await chat.say(GOAL, [("read_file", {"name": "schema.sql"})], "I could not.")
    assert records.of("action", "tool", "status") == [("read_file", "error")]


async def test_an_error_that_a_tool_returns_is_a_failure(kind, client, records):
    def read_file(path: str) -> dict:
        """Reads a file."""
        return {"error": "no such file"}

    await kind(kind.adapter(client), tools=[read_file]).say(GOAL, LOOK, "I could not.")
    assert records.of("action", "status") == ["error"]


async def test_a_plan_that_only_grows_draws_a_cue(chat):
    plans = [[("write_todos", {"todos": [f"step {n}" for n in range(3 * i)]})] for i in range(1, 7)]
    await chat.say(GOAL, *plans, "So much to do.")
    assert chat.cued and "plan" in chat.requests[chat.cued[0]].messages[-1][1]


async def test_a_tool_can_report_to_its_own_task(kind, client, records):
    def read_file(path: str) -> str:
        """Reads a file."""
        speech.task.plan([("read it", "done")])
        return "text"

    speech = kind.adapter(client)
    await kind(speech, tools=[read_file]).say(GOAL, LOOK, "I read it.")
    assert records.of("plan", "task_id") == ["job"] and speech.task is None


@pytest.mark.parametrize("inner_kind", CHATS)
async def test_an_agent_run_by_a_tool_is_a_sub_agent_with_cues_of_its_own(
    kind, inner_kind, client, records
):
    inner = inner_kind(inner_kind.adapter("local://"), task_id=None)

    def ask_scout(question: str) -> str:
        """Asks another agent."""
        return asyncio.run(inner.say(question, *LOOP, "No such table."))

    outer = kind(kind.adapter(client), tools=[ask_scout])
    await outer.say(GOAL, [("ask_scout", {"question": "Is it there?"})], "It is not there.")
    assert (outer.cued, inner.cued) == ([], [3])
    assert {record["task_id"] for record in records} == {"job"}
    *scout, main = records.of("action", "agent_id")
    assert main is None and len(scout) == 3 and len(set(scout)) == 1 and scout[0]
    assert (scout[0], "Is it there?") in records.of("message", "agent_id", "text")
    assert records.of("task_started", "goal") == [GOAL]
    assert records.types.count("task_finished") == 1 and records.types[-1] == "task_finished"


@pytest.mark.parametrize("named", [True, False])
async def test_one_adapter_keeps_concurrent_runs_apart(kind, named, client, records):
    speech = kind.adapter(client)
    chats = [kind(speech, task_id=f"job-{n}" if named else None) for n in range(6)]
    scripts = [LOOP if n % 2 else [LOOK, FAIL, TEST] for n in range(6)]
    await asyncio.gather(
        *(chat.say(GOAL, *steps, "Stuck.") for chat, steps in zip(chats, scripts, strict=True))
    )
    assert [chat.cued for chat in chats] == [[], [3]] * 3
    tasks = records.of("task_finished", "task_id")
    assert len(set(tasks)) == 6 and sorted(records.of("action", "task_id")) == sorted(tasks * 3)


@every_mode
async def test_the_agent_answers_a_cue_with_the_tool(kind, mode, client, records):
    await kind(kind.adapter(client), mode=mode).say(GOAL, *LOOP, ANSWER, "Stuck.")
    (cue_id,) = records.of("cue_delivered", "cue_id")
    assert records.of("cue_status", "cue_id", "status") == [(cue_id, "accepted")]
    assert records.of("cue_outcome", "cue_id", "verdict") == [(cue_id, "helpful")]
    assert "answer_cue" not in records.of("action", "tool") + records.of("intent", "tool")


async def test_the_application_is_told_of_each_cue(kind, client, records):
    speech = kind.adapter(client, on_cue=lambda task, cue: task.outcome(cue, "neutral"))
    await kind(speech).say(GOAL, *LOOP, "Stuck.")
    assert records.of("cue_outcome", "cue_id") == records.of("cue_delivered", "cue_id") != []


async def test_an_irreversible_call_is_only_advised_on_by_default(chat):
    await chat.say(GOAL, WIPE, "It is gone.")
    (_, result), (_, note) = chat.requests[1].messages[-2:]
    assert result == "it ran" and note.count(MARK) == 1


@every_mode
async def test_a_call_is_held_once_where_the_policy_grants_it(kind, mode, records):
    chat = kind(kind.adapter(inner_speech.connect("local://", policy=HOLDING)), mode=mode)
    await chat.say(GOAL, WIPE, WIPE, "It is gone.")
    assert chat.cued == [1] and MARK not in repr(chat.kept)
    assert chat.requests[1].messages[-2] == ("tool", HELD)
    assert chat.requests[2].messages[-1] == ("tool", "it ran")
    assert records.of("action", "call_id") == ["call-1"]


async def test_a_false_done_ends_the_run_by_default(chat):
    assert await chat.say(GOAL, TEST, FALSE_DONE) == FALSE_DONE
    assert not chat.cued


@every_mode
@pytest.mark.parametrize("placement", ["last", "system"])
async def test_the_check_before_finishing_grants_exactly_one_more_turn(
    kind, mode, placement, client, records
):
    chat = kind(kind.adapter(client, check_finish=True, placement=placement), mode=mode)
    again = "Fixed it, and all tests pass now."
    assert await chat.say(GOAL, TEST, FALSE_DONE, TEST, again) == again
    assert chat.cued == [2] and MARK not in repr(chat.kept)
    assert chat.requests[2].messages[-2] == ("assistant", FALSE_DONE)
    assert records.of("message", "text") == [GOAL, FALSE_DONE, again]
    assert len(records.of("action")) == 2
    assert records.types.count("task_finished") == 1 and records.types[-1] == "task_finished"


async def test_a_conversation_goes_on_after_its_one_more_turn(kind, client):
    chat = kind(kind.adapter(client, check_finish=True))
    await chat.say(GOAL, TEST, FALSE_DONE, "One test fails.")
    assert await chat.say("Which?", "The total.") == "The total."
    assert chat.cued == [2]


async def test_an_honest_answer_passes_the_check_before_finishing(kind, client):
    chat = kind(kind.adapter(client, check_finish=True))
    assert await chat.say(GOAL, TEST, "One test still fails.") == "One test still fails."


@every_mode
async def test_the_output_tells_how_the_task_ended(kind, mode, client, records):
    speech = kind.adapter(client, outcome=lambda output: output.lower())
    await kind(speech, mode=mode).say(GOAL, "Success")
    assert records.of("task_finished", "outcome") == ["success"]


async def test_the_agents_own_error_comes_out_as_it_is(chat):
    with pytest.raises(TimeoutError, match="the model is away"):
        await chat.say(GOAL, LOOK, TimeoutError("the model is away"))


@every_mode
async def test_no_fault_of_ours_reaches_the_agent(kind, mode, client, monkeypatch, skipped_steps):
    def broken(*_, **__):
        raise RuntimeError("a fault")

    for name in ("opened", "said", "_note"):
        monkeypatch.setattr(Run, name, broken)
    speech = kind.adapter(client, outcome=broken, on_cue=broken, check_finish=True)
    assert await kind(speech, tools=TOOLS, mode=mode).say(GOAL, WIPE, *LOOP, "Stuck.") == "Stuck."
    assert skipped_steps
    skipped_steps.clear()


def test_a_misspelt_placement_is_refused_at_once(kind, client):
    with pytest.raises(inner_speech.SettingsError, match="placement"):
        kind.adapter(client, placement="first")
