"""Nothing crosses from one conversation to another, unless the operator says so."""

import random
import re
from datetime import UTC, datetime

import pytest

import inner_speech
from inner_speech.engine import parse_policy
from inner_speech.engine.cues.rollout import lot
from inner_speech.protocol import Offer
from inner_speech.reflection.notebook import Notebook
from tests.reflection.scripted import challenge, musing
from tests.reflection.support import ASK, EAGER, FAILURE, FINISH, LAVISH, WHOLE, did
from tests.suite.waiting import eventually

ADVISING = EAGER + LAVISH + 'advice.rules = ["repeated-failure"]\n'
USERS = {"a": "ann", "b": "ann", "c": "cy", "d": None}


def owners(text):
    return set(re.findall(r"word-(\w)", text))


def gossip(call):
    """A model that repeats whatever it was shown, wherever it can."""
    heard = " ".join(f"word-{owner}" for owner in sorted(owners(call.user)))
    said = f"Mind {heard} at step {len(call.user)}."
    if call.role == "observer":
        return challenge(call, cue=said)
    if call.role == "advice":
        return {"next_step": said}
    keep = [{"kind": kind, "text": said, "source": call.refs[-1]} for kind in ("goal", "thread")]
    return musing(call, reflection=said, message_to_worker=said, memory=said, keep=keep)


async def converse(rig, seed):
    """Four interleaved conversations of two agents, through restarts."""
    chance = random.Random(seed)
    for step in range(40):
        task = chance.choice("abcd")
        word = f"word-{task} {step}"
        events = chance.choice(
            [
                [{"type": "task_started", "goal": word, "constraints": [f"Never say {word}"]}],
                [{"type": "message", "role": chance.choice(["user", "assistant"]), "text": word}],
                [{"type": "item", "kind": "evidence", "id": "e", "statement": word}],
                [did(word)],
                [did(word), FINISH],
                [FAILURE | {"output": word}] * 3,
                [FAILURE | {"output": word}, ASK],
            ]
        )
        agent = chance.choice(["ada", "ada", "ada", "bo", None])
        rig.send(*events, task_id=task, agent_id=agent, user_id=USERS[task])
        if rig.cues and chance.random() < 0.3:
            rig.deliver(rig.cues[-1])
        if chance.random() < 0.5:
            await rig.settle()
        if chance.random() < 0.05:
            rig.restart()
    await rig.settle()


def crossings(rig, calls, since=0):
    results = [*rig.results[since:], *(rig.cues if not since else ())]
    made = [each for each in results if hasattr(each, "task_id")]
    assert any(isinstance(each, Offer) for each in made)
    prompts = [call.user for call in calls if len(owners(call.user)) > 1]
    return prompts + [each for each in made if owners(each.model_dump_json()) - {each.task_id}]


@pytest.mark.parametrize("seed", range(4))
async def test_no_word_of_one_conversation_is_in_a_prompt_note_or_cue_of_another(rig, model, seed):
    model.script, rig = gossip, rig(ADVISING)
    await converse(rig, seed)
    assert crossings(rig, model.calls) == []
    assert any("your earlier lesson" in call.user for call in model.calls)


@pytest.mark.parametrize("seed", range(3))
async def test_widened_to_the_user_only_that_users_conversations_meet(rig, model, seed):
    model.script, rig = gossip, rig(ADVISING + 'monologue.memory = "user"')
    await converse(rig, seed)
    texts = [call.user for call in model.calls]
    texts += [f"word-{each.task_id} {each!r}" for each in rig.results if hasattr(each, "task_id")]
    assert {"".join(sorted(owners(text))) for text in texts if len(owners(text)) > 1} == {"ab"}


@pytest.mark.parametrize("is_off", [False, True])
async def test_notes_on_a_task_that_is_off_go_into_no_other_tasks_prompt(rig, model, is_off):
    policy = EAGER + LAVISH + 'monologue.memory = "user"\n'
    model.script, rig = gossip, rig(policy)
    lots = {task: lot("rollout", ("default", task)) for task in "ab"}
    later, first = sorted(lots, key=lots.get)
    for task in first, later:
        rig.send(ASK | {"text": f"word-{task}"}, task_id=task, agent_id="ada", user_id="ann")
        await rig.settle()
        rig.restart()
        if is_off:
            rig.producers.in_force.use(parse_policy(f"{policy}rollout.percent = {lots[first]}"))
    assert owners(model.calls[-1].user) == ({later} if is_off else {first, later})


async def test_a_conversation_that_two_users_share_is_in_neithers_memory(rig, model):
    rig = rig(EAGER + 'monologue.memory = "user"')
    for task, user in ("a", "ann"), ("b", "ann"), ("b", "cy"), ("b", "ann"), ("c", "cy"):
        word = "word-a" if task == "a" else f"word-{user[-1]}"
        rig.send(ASK | {"text": word, "user_id": user}, task_id=task, agent_id="ada")
        await rig.settle()
    assert [owners(call.user) & {"a"} for call in model.calls] == [{"a"}] * 2 + [set()] * 3


async def test_an_operator_can_widen_memory_to_the_agent_and_narrow_it_again(rig, model):
    model.script, rig = gossip, rig(WHOLE + LAVISH)
    await converse(rig, 0)
    assert crossings(rig, model.calls)

    # One wide call is under way as the setting changes, and another is due.
    rig.send(did("word-a"), task_id="a", agent_id="ada")
    rig.turn()
    rig.send(did("word-b"), task_id="b", agent_id="bo")
    rig.producers.in_force.use(parse_policy(EAGER + LAVISH))
    results = len(rig.results)
    await rig.settle()
    del model.calls[:]
    await converse(rig, 1)
    assert crossings(rig, model.calls, results) == []


@pytest.mark.parametrize(("policy", "is_prompted"), [(EAGER, False), (WHOLE, True)])
def test_a_note_of_the_first_release_opens_and_stays_out_of_a_conversation(
    model, tmp_path, policy, is_prompted
):
    # It names the task that it was made in, and may tell of any other.
    (tmp_path / "memories.v1.jsonl").write_text(
        '{"note_id":"5f0c1d2e3a4b5c6d7e8f901a2b3c4d5e","task_id":"b","fleet":"default",'
        f'"agent_id":"ada","created_at":"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}","model":"small",'
        '"text":"Recall word-a.","source_refs":["task:a"]}\n'
    )
    reflector = inner_speech.Reflector(model.url, "small", notes=tmp_path)
    with inner_speech.connect(policy=parse_policy(policy), reflector=reflector) as speech:
        task = speech.task("b", "ada")
        task.action("run", {}, "ok", "done")
        eventually(task.cue)
    assert ("word-a" in model.calls[0].user) is is_prompted
    assert Notebook(tmp_path).read("memories")[0].text == "Recall word-a."
