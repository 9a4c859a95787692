"""What every framework's adapter does, on the in-process engine.

A chat itself checks, after each run, that each request began with the whole of the one before, and
that no cue was streamed.
"""

import asyncio
import pickle
from itertools import cycle, product

import pytest
from agents import ModelBehaviorError
from pydantic_ai import UnexpectedModelBehavior

import inner_speech
from inner_speech.client.adapters.core import HELD, AgentRun
from inner_speech.client.prompt import render
from inner_speech.engine import parse_policy
from tests.client.adapters.langchain_chat import LangChainChat, LangGraphChat, StreamingNodeChat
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
    PAUSING,
    RESUMED,
    SYSTEM,
    TEST,
    TOOLS,
    WIPE,
    Records,
)
from tests.client.support import a_cue, python

pytestmark = pytest.mark.slow

CHATS = (LangChainChat, LangGraphChat, OpenAIChat, PydanticChat)
MODES = ("async", "sync", "streaming")
every_mode = pytest.mark.parametrize("mode", MODES)
FALSE_DONE = "Done. All tests pass."


@pytest.fixture(params=CHATS)
def kind(request):
    return request.param


@pytest.fixture
def chat(kind, client):
    return kind(kind.adapter(client))


@pytest.fixture
def holding(records):
    return inner_speech.connect("local://", policy=HOLDING)


@every_mode
@pytest.mark.parametrize("task_id", ["job", None])
async def test_a_cue_follows_the_last_result_and_stays_there_in_later_turns(
    kind, mode, task_id, client, records
):
    chat = kind(kind.adapter(client), task_id, mode=mode)
    assert await chat.say(GOAL, *LOOP, LOOK, "The table is missing.") == "The table is missing."
    (before, _), (role, note) = chat.requests[3].messages[-2:]
    assert (before, role) == ("tool", "user")
    assert note.startswith(MARK) and 'authority="advisory"' in note and "load_rows" in note
    await chat.say("Create it.", LOOK, "Which columns?")
    assert [request.cues for request in chat.requests] == [0, 0, 0, 1, 1, 1, 1]
    assert {request.system for request in chat.requests} == {SYSTEM}
    assert len(records.of("cue_delivered")) == 1
    assert set(records.of("task_started", "goal")) == {GOAL} and MARK not in repr(records)


async def test_a_cue_that_comes_back_as_a_prompt_is_not_the_users(chat, records):
    await chat.say(render(a_cue()), "Yes?")
    await chat.say(f"Go on.\n{render(a_cue())}", "I will.")
    assert records.of("message", "text") == ["Yes?", "Go on.", "I will."]
    assert MARK not in repr(records)


@every_mode
async def test_a_cue_goes_in_the_system_prompt_of_one_request_by_choice(kind, mode, client):
    chat = kind(kind.adapter(client, placement="system"), mode=mode, grows=False)
    await chat.say(GOAL, *LOOP, LOOK, "The table is missing.")
    await chat.say("Create it.", "Which columns?")
    assert [request.cues for request in chat.requests] == [0, 0, 0, 1, 0, 0]
    assert chat.requests[3].system.startswith(SYSTEM) and MARK in chat.requests[3].system


@every_mode
@pytest.mark.parametrize("calls", [LOOP, [WIPE]], ids=["the engine's", "the local check's"])
async def test_a_cue_is_delivered_only_once_a_model_has_answered(
    kind, mode, calls, client, records
):
    def answer():
        delivered_before.extend(records.of("cue_delivered"))
        return "Stuck."

    delivered_before = []
    await kind(kind.adapter(client), "seen", mode=mode).say(GOAL, *calls, answer)
    failing = kind(kind.adapter(client), "unseen", mode=mode)
    with pytest.raises(TimeoutError):
        await failing.say(GOAL, *calls, TimeoutError())
    assert failing.requests[-1].cues == 1
    assert not delivered_before and records.of("cue_delivered", "task_id") == ["seen"]


@pytest.mark.parametrize("kind", [*CHATS, StreamingNodeChat])
async def test_the_model_still_streams(kind, client, records):
    chat = kind(kind.adapter(client), mode="streaming")
    await chat.say(GOAL, *LOOP, LOOK, "No table.")
    pieces = list(filter(None, getattr(chat, "node_pieces", chat.pieces)))
    assert pieces == (["No table."] if kind is OpenAIChat else ["No", " ", "table."])
    assert chat.cued == [3] and records.types[-1] == "task_finished"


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
async def test_a_call_is_held_once_where_the_policy_grants_it(kind, mode, holding, records):
    chat = kind(kind.adapter(holding), mode=mode)
    await chat.say(GOAL, WIPE, WIPE, "It is gone.")
    assert chat.cued == [1]
    assert chat.requests[1].messages[-2] == ("tool", HELD)
    assert chat.requests[2].messages[-1] == ("tool", "it ran")
    assert records.of("action", "call_id") == ["call-1"]


@every_mode
async def test_a_held_call_is_never_the_final_answer(kind, mode, holding):
    chat = kind(kind.adapter(holding), mode=mode, last=["bash"])
    assert await chat.say(GOAL, WIPE, "I left it.") == "I left it."
    assert chat.cued == [1]
    stops = kind in (LangChainChat, OpenAIChat)
    assert await chat.say("Do it.", WIPE, *[] if stops else ["it ran"]) == "it ran"


async def test_a_hold_that_no_model_has_read_lets_nothing_through_unwarned(kind, holding):
    with pytest.raises(TimeoutError):
        await kind(kind.adapter(holding)).say(GOAL, WIPE, TimeoutError())
    chat = kind(kind.adapter(holding))
    await chat.say(GOAL, WIPE, "Over.")
    assert chat.requests[0].cues or ("tool", HELD) in chat.requests[1].messages


@every_mode
@pytest.mark.parametrize("call_id", ["call-{}", "shared"])
async def test_no_call_of_a_batch_gets_past_a_hold(kind, mode, call_id, holding, records):
    chat = kind(kind.adapter(holding), mode=mode)
    chat.script.call_id = call_id
    calls = LOOK + WIPE + WIPE + [("bash", {"command": "rm -rf /srv/shop/invoices"})]
    if kind in (OpenAIChat, PydanticChat) and call_id == "shared":  # They refuse the whole answer.
        with pytest.raises((ModelBehaviorError, UnexpectedModelBehavior), match="unique"):
            await chat.say(GOAL, calls)
    else:
        await chat.say(GOAL, calls, "I left them.")
        results = [text for role, text in chat.requests[1].messages if role == "tool"]
        assert sorted(results) == [HELD, HELD, HELD, "the text of schema.sql"]
        assert chat.requests[1].cues == len(records.of("cue_delivered")) == 2
    assert "bash" not in records.of("action", "tool")


@every_mode
@pytest.mark.parametrize("approved", [True, False])
async def test_a_pause_for_approval_keeps_the_cues_and_the_batch(
    kind, mode, approved, holding, records
):
    chat = kind(kind.adapter(holding), mode=mode)
    assert await chat.say(GOAL, *PAUSING) is None
    assert len(records.of("cue_delivered")) == 1 and "task_finished" not in records.types
    assert await chat.decide(approved, *RESUMED) == "Shipped."
    assert await chat.say("Thanks.", "Gladly.") == "Gladly."
    assert_resumed(chat.script, records, approved)


def assert_resumed(script, records, approved):
    assert [request.cues for request in script.requests] == [0, 0, 0, 1, 1, 1, 3, 3, 3]
    assert [role for role, _ in script.requests[6].messages[-5:]] == ["tool"] * 3 + ["user"] * 2
    assert script.requests[7].messages[-1] == ("tool", "it ran")
    *_, tested, shipped, wiped = records.of("action", "tool", "status", "not_run", "batch_id")
    assert shipped[:3] == (("ship", "ok", None) if approved else ("ship", "unknown", "refused"))
    assert tested[0] == "run_tests" and tested[3] == shipped[3] != wiped[3]
    assert len(records.of("action")) == 8
    assert len(set(records.of("cue_delivered", "cue_id"))) == 3 == len(records.of("cue_delivered"))
    assert records.of("message", "text") == [GOAL, "Shipped.", "Thanks.", "Gladly."]
    assert {record["task_id"] for record in records} == {"job"}


async def test_a_checkpoint_is_all_that_a_new_process_needs(records, tmp_path):
    """One process for all the cases, as it takes seconds to import the frameworks."""
    paused = []
    for (kind, mode), approved in zip(product(CHATS, MODES), cycle([True, False])):
        chat = kind(kind.adapter(inner_speech.connect("local://", policy=HOLDING)), mode=mode)
        await chat.say(GOAL, *PAUSING)
        paused.append((kind, mode, approved, await chat.save(), chat.script, Records(records)))
        records.clear()
    (file := tmp_path / "paused").write_bytes(pickle.dumps(paused))
    run = python("-m", "tests.client.adapters.resuming", file)
    assert (run.returncode, run.stderr) == (0, "")
    resumed = pickle.loads(file.read_bytes())
    assert len(resumed) == len(paused)
    for script, reported, approved in resumed:
        assert_resumed(script, reported, approved)


async def test_a_later_turn_in_another_process_is_checked_against_the_whole_conversation(kind):
    def shell(command):
        return [("bash", {"command": command})]

    def started():
        policy = parse_policy(
            "rules.irreversible-action.hold = true\nrules.broken-constraint.hold = true"
        )
        return kind(kind.adapter(inner_speech.connect("local://", policy=policy)))

    first, second = started(), started()
    await first.say("Try it out. Don't change schema.sql.", shell("mkdir /srv/shop"), "Tried.")
    await second.load(await first.save())
    second.script.calls = first.script.calls
    await second.say("Go on.", shell("rm -r /srv/shop"), shell("echo a > schema.sql"), "Over.")
    results = [text for role, text in second.requests[-1].messages if role == "tool"]
    assert results[-2:] == ["it ran", HELD]


@every_mode
async def test_a_held_call_that_needs_approval_goes_ahead_after_any_number_of_restarts(
    kind, mode, records
):
    def restarted():
        speech = kind.adapter(inner_speech.connect("local://", policy=HOLDING))
        return kind(speech, mode=mode, asks=["bash"])

    chat = restarted()
    await chat.say(GOAL, WIPE)
    for step in (WIPE, "It is gone."):
        saved, earlier, chat = await chat.save(), chat.script, restarted()
        vars(chat.script).update(vars(earlier))
        await chat.load(saved)
        await chat.decide(True, step)
    assert chat.cued == [1] and records.of("action", "output") == ["it ran"]


async def test_a_graceful_cancel_is_no_failure(kind, client, records):
    async def read_file(path: str) -> str:
        """Reads a file."""
        chat.stop()
        return "text"

    chat = kind(kind.adapter(client), tools=[*TOOLS[:1], read_file], mode="streaming")
    assert await chat.say(GOAL, *LOOP, LOOK) is None
    assert "task_finished" not in records.types and records.of("action", "status")[3] != "error"
    assert await chat.say("Go on.", "Stuck.") == "Stuck."
    assert chat.cued == [3] and len(records.of("action")) == 4


@pytest.mark.parametrize("mode", ["async", "streaming"])
async def test_a_call_that_is_cut_short_was_interrupted(kind, mode, client, records):
    async def read_file(path: str) -> str:
        """Reads a file."""
        running.cancel()
        return await asyncio.sleep(30, "too late")

    chat = kind(kind.adapter(client), tools=[read_file], mode=mode)
    running = asyncio.create_task(chat.say(GOAL, LOOK))
    with pytest.raises(asyncio.CancelledError):
        await running
    async with asyncio.timeout(30):
        while "action" not in records.types:  # A stream's run ends in a task of its own.
            await asyncio.sleep(0.001)
    assert records.of("action", "status", "not_run") == [("unknown", "interrupted")]
    assert "task_finished" not in records.types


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
    assert chat.cued == [2]
    assert chat.requests[2].messages[-2] == ("assistant", FALSE_DONE)
    assert records.of("message", "text") == [GOAL, FALSE_DONE, again]
    assert len(records.of("action")) == 2
    assert records.types.count("task_finished") == 1 and records.types[-1] == "task_finished"


@pytest.mark.parametrize("task_id", ["job", None])
async def test_a_conversation_goes_on_after_its_one_more_turn(kind, task_id, client):
    chat = kind(kind.adapter(client, check_finish=True), task_id)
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

    for name in ("opened", "said", "memo"):
        monkeypatch.setattr(AgentRun, name, broken)
    monkeypatch.setattr("inner_speech.client.adapters.core.render", broken)
    speech = kind.adapter(client, outcome=broken, on_cue=broken, check_finish=True)
    assert await kind(speech, tools=TOOLS, mode=mode).say(GOAL, WIPE, *LOOP, "Stuck.") == "Stuck."
    assert skipped_steps
    skipped_steps.clear()


def test_a_misspelt_placement_is_refused_at_once(kind, client):
    with pytest.raises(inner_speech.SettingsError, match="placement"):
        kind.adapter(client, placement="first")
