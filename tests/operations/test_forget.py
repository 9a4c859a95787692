"""`inner-speech forget`, with workers and a reflector on real Kafka."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from datetime import datetime

from inner_speech import wire
from inner_speech.bus import Topic, key_of, partition_of
from inner_speech.operations.forgetting import erasing
from inner_speech.operations.forgetting.hiding import read_orders
from inner_speech.operations.forgetting.notes import DECODERS
from inner_speech.protocol import MemoryCandidate, Reflection
from inner_speech.redaction import Redactor
from inner_speech.reflection.kafka import partition
from inner_speech.reflection.kafka.service import ReflectorService
from inner_speech.reflection.models.settings import ModelSettings
from inner_speech.reflection.notebook import Notebook
from inner_speech.worker.partitions.partition import Partition
from inner_speech.worker.tasks import forgetting, processor
from tests.cli.support import parsed
from tests.reflection.scripted import ScriptedModel, musing
from tests.reflection.support import did
from tests.suite.waiting import until
from tests.worker.harness import phase, task_in, trouble

EAGER = "monologue = { quiet_seconds = 0.05, interval_seconds = 0.05 }"


async def test_what_workers_forget_stays_forgotten(rig, operate, monkeypatch):
    refusal = await operate("forget", "--task", "t", status=1)
    assert "no worker is running" in refusal.err and "nothing was forgotten" in refusal.err
    assert await rig.raw(Topic.CANDIDATES) == []

    worker = rig.start()
    own = [task_in(n % 2, stem=f"own{n}") for n in range(5)]
    await rig.send(*trouble("t"), *(phase(task, agent_id="ada") for task in own))
    await rig.send(*trouble("shared", agent_id="ada"), phase("shared", agent_id="bo"))
    await rig.reach({"t": 3, "shared": 4} | dict.fromkeys(own, 1))

    # Earlier events that wait, one even in the wrong partition, must not bring the task back.
    with monkeypatch.context() as stalled:
        stalled.setattr(Partition, "has_work", False)
        for number in 0, 1:
            await rig.send(phase("t"), partition=number)
        refusal = await operate("forget", "--task", "t", "--wait", 1, status=1)
        assert "yet to apply 2 earlier" in refusal.err and await rig.raw(Topic.CANDIDATES) == []
    await rig.send(phase("t"))
    said = (await operate("forget", "--task", "t")).out
    assert "Forgot task t in fleet default." in said
    assert "removed 1 task, expired 1 open cue" in said and "none is running" in said
    assert "t" not in await rig.revisions()

    monkeypatch.setattr(forgetting, "TASKS_AN_ORDER", 2)
    (found,) = parsed((await operate("forget", "--agent", "ada", "--json")).out)
    assert (found["confirmed"], found["tasks_removed"], found["tasks_shared"]) == (True, 5, 1)
    days = {
        topic: until and round((datetime.fromisoformat(until).timestamp() - time.time()) / 86_400)
        for topic, until in found["kept_until"].items()
    }
    assert days.items() >= {"events": 14, "feedback": 97, "state": 1, "pools": None}.items()
    assert found["retention_from"] == "kafka"
    orders = parsed((await operate("tail", "candidates", "--json", "--from-start", "--to-end")).out)
    assert {order["type"] for order in orders} == {"forget"}

    await rig.stop(worker)
    rig.start()
    await rig.send(phase("t"), phase("shared", agent_id="bo"))
    await rig.reach({"t": 1, "shared": 5})
    assert "ada" not in (await operate("inspect", "shared", "--json")).out
    assert await rig.read(Topic.DEAD_LETTERS) == []

    # A worker that cannot read the order.
    monkeypatch.setattr(processor, "order_in", lambda headers: None)
    refusal = await operate("forget", "--task", "t", "--wait", 1, status=1)
    assert "did not answer" in refusal.err and "Forgot" not in refusal.out
    assert await rig.revisions() == {"t": 1, "shared": 5}
    refusal = await operate("dead-letters", "retry", "--all", "--force", status=1)
    assert "run `forget` again" in refusal.out


async def test_with_no_fleet_given_a_task_is_found_and_its_notes_are_erased(rig, operate):
    def note(kind, task, text):
        about = {"fleet": "shop", "task_id": task, "agent_id": "ada", "created_at": time.time() - 9}
        return wire.to_avro(kind(note_id=task, model="m", text=text, source_refs=[], **about))

    rig.start()
    await rig.send(phase("t", fleet="shop"), phase("twin"), phase("twin", fleet="shop"))
    await rig.send(phase("hers", fleet="shop", agent_id="bo"))
    kinds = {Topic.REFLECTIONS: Reflection, Topic.MEMORIES: MemoryCandidate}
    for topic, kind in kinds.items():
        notes = (
            note(kind, "before", "medlar"),
            note(kind, "t", "quince"),
            note(kind, "after", "sloe"),
        )
        await rig.send(*notes, topic=topic, partition=1)
    await rig.reach({"t": 1, "twin": 1, "hers": 1})

    refusal = await operate("forget", "--task", "twin", status=1)
    assert "2 fleets have task twin (default, shop), so nothing was forgotten" in refusal.err
    refusal = await operate("forget", "--task", "t", "--fleet", "shpo", status=1)
    assert "fleet shpo has no task t, so nothing was forgotten; it is in shop" in refusal.err
    for _ in range(2):  # It is safe to repeat, though another fleet has that id.
        await operate("forget", "--task", "twin", "--fleet", "default")
    await rig.send(phase("twin"))
    (found,) = parsed((await operate("forget", "--task", "t", "--json")).out)
    assert (found["confirmed"], found["fleet"], found["notes_withdrawn"]) == (True, "shop", 2)
    assert (await erasing.forget(rig.connection, agent_id="bo")).tasks_removed == 1

    assert await rig.revisions() == {"twin": 1}
    for topic, decode in DECODERS.items():
        left = [decode(record.value).text for record in await rig.raw(topic) if record.value]
        assert left == ["medlar", "sloe"]
    assert (await read_orders(rig.connection)).cover("shop", "t", None, 0)


async def test_with_no_fleet_given_what_the_workers_no_longer_hold_is_found(rig, operate):
    async def fleet_of(*whom):
        return parsed((await operate("forget", *whom, "--json")).out)[0]["fleet"]

    rig.start()
    await rig.send(phase("t", fleet="shop", agent_id="zoë"), phase("t2", fleet="bank"))
    await rig.send(phase("stray", fleet="mill"), partition=1 - partition_of(key_of("stray"), 2))
    about = {"fleet": "farm", "task_id": "later", "created_at": time.time() - 9, "model": "m"}
    note = MemoryCandidate(note_id="n", text="quince", source_refs=[], drawn_from=["old"], **about)
    await rig.send(wire.to_avro(note), topic=Topic.MEMORIES, partition=0)
    await rig.reach({"t": 1, "t2": 1, "stray": 1})

    # The first order leaves only the events, as an eviction does.
    assert [await fleet_of("--task", "t") for _ in range(2)] == ["shop", "shop"]
    assert [await fleet_of("--task", "stray") for _ in range(2)] == ["mill", "mill"]
    assert await fleet_of("--agent", "zoë") == "shop"
    assert await fleet_of("--task", "old") == "farm"
    assert not any(record.value for record in await rig.raw(Topic.MEMORIES))


@asynccontextmanager
async def reflecting(rig, model):
    settings = ModelSettings.load(model.url, "small", None)
    service = ReflectorService(rig.connection, settings, None, Redactor(), time.time())
    running = asyncio.create_task(service.run())
    try:
        await until(lambda: service.metrics.partitions._value.get() == 2)
        # Its lease comes later, and until a worker has read that, it hands no cue over.
        await until(lambda: all(worker._shared.engine.observer_present for worker in rig.runs))
        yield
    finally:
        running.cancel()
        await asyncio.wait([running])


async def test_what_reflectors_forget_is_never_prompted_again(rig, operate, monkeypatch):
    async def prompt_after(agent, word):
        await rig.send(did(word) | {"task_id": f"{agent}-task", "agent_id": agent})
        return await until(lambda: next((c.user for c in model.calls if word in c.user), None))

    async def stored():
        latest = {record.key: record.value for record in await rig.raw(Topic.REFLECTOR_STATE)}
        return b"".join(filter(None, latest.values()))

    async def memories():
        notes = parsed((await operate("notes", "memories", "--json")).out)
        return {note["text"] for note in notes}

    def script(call):
        said = json.loads(call.lines[-1][2].split()[1])["x"]
        return musing(call, memory=f"Lesson of {said}.", message_to_worker="")

    rig.start(EAGER)
    await rig.send(phase("any"))
    await rig.reach({"any": 1})
    monkeypatch.setattr(partition, "_STORE_SECONDS", 0)
    with ScriptedModel(script) as model:
        async with reflecting(rig, model):
            for agent, word in ("ada", "quince"), ("bo", "medlar"), ("cy", "damson"):
                await prompt_after(agent, word)

            async def all_kept():
                state = await stored()
                kept = all(state.count(word) >= 2 for word in (b"quince", b"medlar", b"damson"))
                return kept and len(await memories()) == 3

            await until(all_kept)
            said = (await operate("forget", "--agent", "ada")).out
            assert "dropped what they held" in said and "Notes: 2 erased" in said
            assert b"quince" not in await stored() and b"medlar" in await stored()
            assert "quince" not in await prompt_after("ada", "rowan")

        # With none running. The next finds the task in its state, and then in the events as well.
        await operate("forget", "--task", "bo-task")
        assert await memories() - {"Lesson of rowan."} == {"Lesson of damson."}
        for number in 0, 1:
            start = b"\x01\x93\xa4mark\x80\x00"
            await rig.send(start, topic=Topic.REFLECTOR_STATE, key=b'["mark"]', partition=number)
        async with reflecting(rig, model):
            assert "medlar" not in await prompt_after("bo", "sloe")
            again = await prompt_after("ada", "hazel")
            assert "rowan" in again and "quince" not in again
            assert "Lesson of damson" in await prompt_after("cy", "elder")
            await rig.send(did("holly") | {"task_id": "another-user", "agent_id": "cy"})
            other = await until(lambda: next((c for c in model.calls if "holly" in c.user), None))
            assert len(other.lines) == 1
        assert b"medlar" not in await stored() and b"quince" not in await stored()


def test_notes_in_a_folder_are_deleted(cli, tmp_path):
    assert "holds no notes" in cli("forget", "--agent", "ada", "--folder", tmp_path).err
    notebook = Notebook(tmp_path)
    same = {"note_id": "n", "created_at": time.time(), "model": "m", "source_refs": []}
    for fleet, task, agent in ("default", "t", "ada"), ("x", "t", "ada"), ("default", "u", None):
        notebook.add(Reflection(fleet=fleet, task_id=task, agent_id=agent, text="quince", **same))
    forget = ("forget", "--agent", "ada", "--folder", ".")
    assert "2 fleets have agent ada (default, x)" in cli(*forget).err
    assert "Deleted 1 note of agent ada" in cli(*forget, "--fleet", "default").out
    assert cli("forget", "--task", "u", "--folder", ".", "--json").out == '{"notes": 1}\n'
    assert [note.fleet for note in notebook.read("reflections")] == ["x"]
    assert (tmp_path / "reflections.v1.jsonl").read_text().count("quince") == 1


def test_a_folders_note_that_only_draws_on_the_task_is_found_in_its_fleet(cli, tmp_path):
    about = {"fleet": "x", "task_id": "later", "created_at": time.time(), "model": "m"}
    Notebook(tmp_path).add(
        MemoryCandidate(note_id="n", text="quince", source_refs=[], drawn_from=["t"], **about)
    )
    assert (
        "Deleted 1 note of task t in fleet x" in cli("forget", "--task", "t", "--folder", ".").out
    )
