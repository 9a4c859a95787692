"""What an order takes from a reflector's memory. tests/operations has the command, on Kafka."""

import asyncio
import threading
import time

from inner_speech.protocol import MemoryCandidate, Offer, Reflection
from inner_speech.protocol.forgetting import Order
from inner_speech.reflection import forgetting
from inner_speech.reflection.kafka import stored
from tests.reflection.scripted import musing
from tests.reflection.support import ASK, EAGER, OBSERVER_ONLY, START, WHOLE, did, said


def forget(rig, fleet="default", **whom):
    orders = rig.agents.orders
    orders.add(Order(order_id="o", fleet=fleet, at=time.time(), **whom))
    forgetting.from_tasks(orders, rig.tasks)
    forgetting.from_agents(orders, rig.agents)
    rig.producers.requests.drop_snapshots()


def held(rig):
    held = (*rig.tasks.held.items(), *rig.agents.held.items())
    return b"".join(stored.dump(value) for _, value in held)


async def test_an_agent_goes_from_a_shared_task_and_the_rest_can_still_be_observed(rig, model):
    rig = rig(OBSERVER_ONLY)
    told = {"type": "message", "role": "user", "text": "Do not touch quince."}
    item = {"type": "item", "kind": "evidence", "id": "e", "statement": "quince is ripe"}
    rig.send(START)
    rig.send(told, item, did("quince"), agent_id="ada")
    rig.send(did("medlar"), agent_id="bo")
    rig.send(START | {"goal": "Pick quince."}, did("x"), agent_id="ada", task_id="own")
    rig.send(did("damson"), agent_id="ada", fleet="other")
    forget(rig, agent_id="ada")
    assert b"quince" not in held(rig) and b"medlar" in held(rig) and b"damson" in held(rig)
    rig.send(ASK, agent_id="bo")
    await rig.settle()
    (call,) = model.calls
    assert START["goal"] in call.user and "quince" not in call.user


async def test_a_task_goes_from_its_agents_history_with_its_goal_and_notes(rig, model):
    rig = rig(WHOLE)
    rig.send(did("medlar"), agent_id="ada", task_id="earlier")
    rig.send(START | {"goal": "Pick quince."}, did("quince"), agent_id="ada")
    await rig.settle()
    forget(rig, task_id="t")
    assert b"quince" not in held(rig) and b"medlar" in held(rig) and not rig.agents.notes
    rig.send(did("rowan"), agent_id="ada")
    forgetting.from_agents(rig.agents.orders, rig.agents)
    assert b"rowan" in held(rig)


async def test_a_task_takes_its_own_entries_out_of_an_account_that_goes_on(rig, model):
    def script(call):
        ref, _, text = next(line for line in reversed(call.lines) if line[1].startswith("user"))
        keep = [{"kind": "remember", "text": text, "source": ref}]
        gossip = "Mind the quince." if "quince" in call.user else "Go on."
        return musing(call, keep=keep, reflection=gossip, memory=text, source_refs=[ref])

    model.script, rig = script, rig(WHOLE)
    rig.send(said("user", "I cannot eat quince."), task_id="a", agent_id="ada")
    rig.send(did("x"), task_id="b", agent_id="ada")
    await rig.settle()
    rig.send(said("user", "I like medlar."), task_id="b", agent_id="ada")
    await rig.settle()
    assert {n.task_id for n in rig.kept(MemoryCandidate) if "quince" in n.text} == {"a", "b"}
    forget(rig, task_id="a")
    rig.send(did("y"), task_id="b", agent_id="ada")
    await rig.settle()
    assert b"quince" not in held(rig) and "quince" not in model.calls[-1].user
    assert ["to keep in mind", "I like medlar."] in [line[1:] for line in model.calls[-1].lines]


async def test_a_reflection_under_way_leaves_nothing(rig, model):
    asked, answer = threading.Event(), threading.Event()

    def script(call):
        asked.set()
        answer.wait(60)
        return musing(call)

    model.script, rig = script, rig(EAGER)
    rig.send(did("quince"), agent_id="ada")
    settling = asyncio.create_task(rig.settle())
    assert await asyncio.to_thread(asked.wait, 60)
    forget(rig, agent_id="ada")
    answer.set()
    await settling
    assert rig.kept(Reflection | MemoryCandidate | Offer) == [] and rig.ended() == {"moved-on": 1}
