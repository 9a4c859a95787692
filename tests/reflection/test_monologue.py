import json

import pytest

from inner_speech.protocol import MemoryCandidate, Offer, Policy, Reflection
from inner_speech.reflection.agents import Agents, Happening
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.entries import EventExcerpt
from inner_speech.reflection.producers import monologue
from tests.reflection.scripted import musing
from tests.reflection.support import ASK, EAGER, FAILURE, START, WHOLE, did


async def test_it_follows_an_agent_across_tasks_and_whispers_in_the_latest(rig, model):
    rig = rig(WHOLE + 'monologue.personas = { ada = "You review code." }')
    rig.send(START, did("first"), task_id="one", agent_id="ada")
    rig.send(START, did("second"), task_id="two", agent_id="ada")
    await rig.settle()
    (call,), (cue,) = model.calls, rig.cues
    assert call.system.endswith("You review code.")
    assert [ref for ref, _, text in call.lines if "run" in text] == ["task:one", "event:2"]
    assert (cue.task_id, cue.agent_id, cue.role) == ("two", "ada", "monologue")
    assert (cue.cue, cue.source_refs) == ("Run the linter before the tests.", ["event:2"])
    assert [note.text for note in rig.kept(MemoryCandidate)] == ["Lint first in this repository."]
    assert rig.kept(Reflection)[0].text not in cue.model_dump_json()

    rig.send(did("third"), task_id="two", agent_id="ada")
    await rig.settle()
    assert "Lint first" in model.calls[1].user and "come late twice" in model.calls[1].user


async def test_nothing_crosses_between_agents_fleets_or_nameless_tasks(rig, model):
    model.script = lambda call: musing(call, memory=call.lines[-1][2])
    rig = rig(EAGER)
    whose = [
        {"agent_id": "ada"},
        {"agent_id": "bob"},
        {"agent_id": "ada", "fleet": "other"},
        {"task_id": "nameless-1"},
        {"task_id": "nameless-2"},
    ]
    for _ in range(2):
        for number, who in enumerate(whose):
            rig.send(did(f"mark{number}"), **who)
        await rig.settle()
    assert len(model.calls) == 10
    for call in model.calls:
        assert sum(f"mark{number}" in call.user for number in range(5)) == 1


@pytest.mark.parametrize("nothing", ["", None, "Nothing to say.", "N/A", " none "])
async def test_nothing_to_say_is_no_whisper(rig, model, nothing):
    model.script = lambda call: musing(call, message_to_worker=nothing, memory=nothing)
    rig = rig(EAGER)
    rig.send(did("x"))
    await rig.settle()
    assert [note.message_to_worker for note in rig.kept(Reflection)] == [None]
    assert rig.kept(Offer | MemoryCandidate) == []
    assert rig.ended() == {"nothing-to-say": 1}


async def test_its_own_words_do_not_wake_it(rig, model):
    rig = rig(EAGER)
    rig.send(did("x"))
    await rig.settle()
    said = rig.cues[0].cue
    rig.send(
        did("cat internal_monologue.json") | {"output": json.dumps({"message_to_worker": said})},
        {
            "type": "message",
            "role": "user",
            "text": '<inner-speech-cue id="c">x</inner-speech-cue>',
        },
        {"type": "message", "role": "assistant", "text": f"I was told: {said}"},
        did("accept") | {"tool": "answer_cue"},
    )
    await rig.settle()
    assert len(model.calls) == 1


async def test_a_backlog_is_history_and_not_news(rig, model):
    rig = rig(EAGER)
    rig.send(START, did("old"), fresh=False)
    await rig.settle()
    assert model.calls == []
    rig.send(did("new"))
    await rig.settle()
    assert "old" in model.calls[0].user


async def test_no_call_is_made_before_an_agent_acts_or_after_a_task_with_no_user_ends(rig, model):
    rig = rig(EAGER)
    rig.send(START, {"type": "message", "role": "user", "text": "Go."})
    await rig.settle()
    rig.send(START, did("x"), {"type": "task_finished"}, task_id="batch", agent_id="ada")
    rig.send(START, did("x") | {"agent_id": "bo"}, {"type": "task_finished"}, task_id="given")
    await rig.settle()
    assert model.calls == []


async def test_a_whisper_follows_its_agent_to_the_next_task_until_it_is_heard(rig, model):
    rig = rig(WHOLE)
    rig.send(did("x"), {"type": "task_finished"}, agent_id="ada", task_id="one")
    await rig.settle()
    for task_id in ("two", "three"):
        rig.send(START, agent_id="ada", task_id=task_id)
        await rig.settle()
        rig.deliver(rig.cues[-1])
    assert ([cue.task_id for cue in rig.cues], len(model.calls)) == (["one", "two"], 1)


async def test_only_what_was_delivered_counts_as_said(rig, model):
    model.script = lambda call: musing(call, message_to_worker=f"Whisper {len(model.calls)}.")
    rig = rig(EAGER)
    for number in range(3):
        rig.send(did(number))
        await rig.settle()
        if number == 0:
            rig.deliver(rig.cues[-1])
    rig.restart()
    rig.send(did("again"))
    await rig.settle()
    for call in model.calls[1:]:
        assert [text for *_, text in call.lines if "Whisper" in text] == ["Whisper 1."]


@pytest.mark.parametrize(
    ("switch", "calls"),
    [('rollout.state = "off"', 0), ("holdout = 99.9999", 1), ('rollout.state = "shadow"', 3)],
)
async def test_the_model_is_called_only_as_far_as_a_switch_needs(rig, model, switch, calls):
    rig = rig(f"{EAGER}monologue.{switch}")
    for number in range(3):
        rig.send(did(number))
        await rig.settle()
    assert (len(model.calls), rig.cues) == (calls, [])


async def test_a_held_out_conversation_enters_the_trial_again_once_it_was_forgotten(rig, model):
    rig = rig(f"{EAGER}monologue.holdout = 99.9999")
    calls = []
    for pause in (0, 0, rig.engine.policy.workspace.join_seconds, 0):
        for entry in (each for agent in rig.agents.held.values() for each in agent.events):
            entry.received -= pause
        rig.send(ASK | {"text": "Hi."}, did("x"), {"type": "task_finished"})
        await rig.settle()
        calls.append(len(model.calls))
    assert (calls, rig.cues) == ([1, 1, 2, 2], [])


async def test_a_whisper_past_its_time_does_not_follow_its_agent(rig, model):
    rig = rig(WHOLE + "monologue.keep_seconds = 0.001")
    rig.send(did("x"), {"type": "task_finished"}, agent_id="ada", task_id="one")
    await rig.settle()
    rig.send(START, agent_id="ada", task_id="two")
    await rig.settle()
    assert [cue.task_id for cue in rig.cues] == ["one"]


async def test_it_warns_if_each_turn_is_a_task_of_its_own(rig, caplog, monkeypatch):
    monkeypatch.setattr(monologue, "_SECONDS_TO_WARN", 0)
    rig = rig(EAGER)
    for turn in range(8):
        rig.send(ASK | {"text": "Hi."}, did("x"), {"type": "task_finished"}, task_id=str(turn))
        await rig.settle()
    assert caplog.text.count("give all turns of a conversation one task_id") == 1


@pytest.mark.parametrize(
    "words",
    [
        "The user seems quite frustrated, so hurry.",
        "Keep the user's anxiety in mind.",
        "The customer secretly wants a refund.",
        "The user feels ignored.",
        "Dear user, please wait.",
    ],
)
@pytest.mark.parametrize("field", ["reflection", "message_to_worker", "memory"])
async def test_nothing_about_the_users_mind_is_kept_or_said(rig, model, field, words):
    model.script = lambda call: musing(call, **{field: words})
    rig = rig(EAGER)
    rig.send(did("x"))
    await rig.settle()
    assert rig.kept(Offer | Reflection | MemoryCandidate) == []
    assert rig.ended() == {"about-the-user": 1}


async def test_what_the_user_asked_for_may_be_said(rig, model):
    words = "The user asked for a refund, and the user table is locked. Ask the user first."
    model.script = lambda call: musing(call, message_to_worker=words)
    rig = rig(EAGER)
    rig.send(did("x"))
    await rig.settle()
    assert rig.cues[0].cue == words


async def test_the_monologue_leaves_the_end_of_a_budget_to_the_observer(rig, model, caplog):
    rig = rig(EAGER + "models.agent_calls_per_hour = 4")
    rig.send(START)
    for number in range(5):
        rig.send(did(number))
        await rig.settle()
    rig.send(FAILURE, ASK)
    await rig.settle()
    assert [call.role for call in model.calls] == ["monologue"] * 3 + ["observer"]
    assert caplog.text.count("the monologue is over its hourly budget") == 1


async def test_a_fleet_has_one_budget_of_tokens_and_it_lasts_an_hour(rig, model):
    rig = rig(EAGER + "fleets.small.models.fleet_tokens_per_hour = 3300")
    for name in "abcd":
        for fleet in ("small", "large"):
            rig.send(did(fleet), agent_id=name, fleet=fleet)
            await rig.settle()
    assert [sum(word in call.user for call in model.calls) for word in ("small", "large")] == [2, 4]
    rig.producers.calls.ledger.forget(2**40)
    rig.send(did("small again"), agent_id="a", fleet="small")
    await rig.settle()
    assert "small again" in model.calls[-1].user


async def test_the_observer_takes_the_first_free_turn(rig, model):
    rig = rig(EAGER, concurrency=1)
    rig.send(did("x"), agent_id="ada", task_id="other")
    rig.send(START, FAILURE, ASK)
    await rig.settle()
    assert [call.role for call in model.calls] == ["observer", "monologue", "monologue"]


def test_waking_waits_for_a_pause_but_not_for_ever_and_keeps_an_interval():
    agents, policy, key = Agents(), Policy().monologue, AgentKey("f", "ada", "")

    def act(time):
        agents.note(key, Happening("f", EventExcerpt("t", "ada", "", time, "action", "x")), True)

    act(1000)
    assert [agents.is_due(key, now, policy) for now in (1001.9, 1002)] == [False, True]
    for time in range(1001, 1011):
        act(time)
    assert [agents.is_due(key, now, policy) for now in (1009.9, 1010)] == [False, True]
    agents.held.get(key).reflected = 1000
    assert [agents.is_due(key, now, policy) for now in (1059, 1060)] == [False, True]
    assert not agents.is_due(key, 1121, policy) and agents.waiting() == []


def test_histories_are_bounded_in_agents_entries_and_bytes():
    agents = Agents(100_000)
    for number in range(5_000):
        name = str(number // 100 if number > 1_000 else number)
        entry = EventExcerpt("t", name, "", number, "action", "x" * 500)
        agents.note(AgentKey("f", name), Happening("f", entry), True)
        assert len(agents.held) <= 50 and agents.held.currsize <= 100_000
    for key in agents.waiting():
        agents.is_due(key, 0, Policy().monologue)
    assert len(agents.waiting()) == len(agents.held)
    assert max(len(agent.events) for _, agent in agents.held.items()) == 40
