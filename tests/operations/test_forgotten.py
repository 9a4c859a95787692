"""Kafka keeps what was forgotten until retention ends, and no answer shows it."""

import asyncio
import time
from functools import partial
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from inner_speech import wire
from inner_speech.bus import Topic, key_of, partition_of
from inner_speech.bus.admin import admin_client
from inner_speech.console.visit import Site
from inner_speech.operations.forgetting import erasing, tasks
from inner_speech.operations.questions.evidence import supporting
from inner_speech.operations.questions.kafka import KafkaSource
from inner_speech.protocol import Incident
from inner_speech.redaction import Redactor
from inner_speech.sandbox.console import LocalConsole
from tests.cli.support import parsed
from tests.console.support import Reader, serving
from tests.console.test_scans import answer
from tests.suite.waiting import until
from tests.worker.harness import phase, trouble

QUESTIONS = (
    ("export", "tasks"),
    ("export", "cues"),
    ("export", "feedback"),
    ("troubles",),
    ("stuck",),
    ("review",),
    ("report",),
)


async def answers(operate, *more):
    return {each: (await operate(*each, "--json")).out for each in (*QUESTIONS, *more)}


async def judge_all(rig, count):
    async def sent():
        found = await rig.read(Topic.CUES)
        return len(found) == count and found

    cues = await until(sent)
    for cue in cues:
        about = {"task_id": cue.task_id, "cue_id": cue.cue_id, "outcome": f"of {cue.agent_id}"}
        await rig.send({"type": "cue_outcome", "verdict": "misleading"} | about)

    async def joined():
        return len(await rig.read(Topic.FEEDBACK)) == count

    await until(joined)
    return SimpleNamespace(rule=cues[0].rule, supporting_cue_feedback=[c.cue_id for c in cues])


@pytest.mark.parametrize("skew", [-3_600, 3_600])
async def test_a_task_is_in_no_answer_until_it_starts_afresh(rig, operate, monkeypatch, skew):
    for module in erasing, tasks:
        clock = SimpleNamespace(time=lambda: time.time() + skew, monotonic=time.monotonic)
        monkeypatch.setattr(module, "time", clock)
    rig.start()
    await rig.send(*trouble("medlar"), *trouble("sloe"), *trouble("quince"))
    proposal = await judge_all(rig, 3)
    times = dict.fromkeys(("first_seen_at", "raised_at", "last_seen_at"), time.time())
    about = {"fleet": "default", "signature": 1, "kind": "throttled", "approach": "get", "tasks": 2}
    examples = ["quince", "sloe"]
    outage = Incident(incident_id="i", status="open", example_task_ids=examples, **times, **about)
    await rig.send(wire.to_avro(outage), topic=Topic.INCIDENTS, partition=0)
    before = await answers(operate)
    assert all("quince" in out for asked, out in before.items() if asked != ("review",))

    await operate("forget", "--task", "quince")

    for asked, out in (await answers(operate)).items():
        assert "quince" not in out, asked
        assert asked == ("review",) or "sloe" in out or "medlar" in out, asked
    assert "was forgotten" in (await operate("explain", "--task", "quince", status=1)).err
    assert {each.task_id for each in await supporting(rig.connection, proposal)} == {
        "medlar",
        "sloe",
    }

    await rig.send(*trouble("quince", tool="anew"))
    await rig.reach({"quince": 3, "medlar": 3, "sloe": 3})
    told = await operate("explain", "--task", "quince", "--json")
    assert [entry["workspace_revision"] for entry in parsed(told.out)] == [1, 2, 3]
    assert "deploy" not in told.out and "disagree" not in told.err
    assert "`anew`" in (await operate("review", "--json")).out


async def test_an_agent_is_in_no_answer_and_the_others_keep_their_numbers(rig, operate):
    rig.start()
    await rig.send(*trouble("shared", agent_id="quince", tool="prune_quince"))
    await rig.send(*(phase("shared", agent_id="sloe") for _ in range(20)))
    await rig.send(*trouble("shared", agent_id="sloe"))
    await judge_all(rig, 2)
    explain = ("explain", "--task", "shared")
    assert "of quince" in (await answers(operate, explain))[explain]

    await operate("forget", "--agent", "quince")

    after = await answers(operate, explain)
    assert [asked for asked, out in after.items() if "quince" in out] == []
    entries = parsed(after[explain])
    assert [entry["type"] for entry in entries[:4]] == ["forgotten"] * 3 + ["phase"]
    assert [entry["workspace_revision"] for entry in entries if "cue" in entry] == [26]
    assert "of sloe" in after[explain]
    assert "disagree" not in (await operate(*explain, "--json")).err
    refusal = await operate("export", "scenario", "--task", "shared", status=1)
    assert "a part of it was forgotten" in refusal.err


async def test_the_queue_keeps_a_cue_that_outlasts_its_events_until_it_is_forgotten(rig, operate):
    rig.start()
    await rig.send(*trouble("quince"))
    await rig.reach({"quince": 3})
    place = TopicPartition(rig.connection.name(Topic.EVENTS), partition_of(key_of("quince"), 2))
    async with admin_client(rig.connection) as admin:
        await admin.delete_records({place: RecordsToDelete(3)})
    site = Site(lambda: KafkaSource(rig.connection, Redactor()), "kafka", "Kafka", patience=100)

    with serving(site) as reader:
        queue = await asyncio.to_thread(reader.get, "/review")
        assert "events have left retention" in queue.text and "quince" in queue.text
        assert "event:2, which is not here any more" in queue.text

        await operate("forget", "--task", "quince")

        after = await asyncio.to_thread(reader.get, queue.url)
        assert "That was the last of this sample" in after.text and "quince" not in after.html


async def expire(rig, *topics):
    """As retention would."""
    everything = RecordsToDelete(-1)
    async with admin_client(rig.connection) as admin:
        for topic in topics:
            numbers = {record.partition for record in await rig.raw(topic)}
            name = rig.connection.name(topic)
            await admin.delete_records({TopicPartition(name, n): everything for n in numbers})
            assert await rig.raw(topic) == []


async def test_what_is_kept_the_longest_stays_hidden_when_the_notes_have_expired(rig, operate):
    rig.start("rollout.state = 'shadow'")
    await rig.send(*trouble("quince"), *trouble("sloe"))
    await rig.reach({"quince": 3, "sloe": 3})
    await operate("forget", "--task", "quince")

    await expire(rig, Topic.EVENTS, Topic.CANDIDATES, Topic.REFLECTIONS, Topic.MEMORIES)

    assert {cue.task_id for cue in await rig.read(Topic.WITHHELD)} == {"quince", "sloe"}
    after = await answers(operate)
    assert [asked for asked, out in after.items() if "quince" in out] == []
    assert "sloe" in after["report",]


async def test_an_order_that_is_older_than_its_topic_still_hides(rig, operate):
    rig.start()
    await rig.send(*trouble("quince"), *trouble("sloe"))
    await rig.reach({"quince": 3, "sloe": 3})
    await operate("forget", "--task", "quince")

    await expire(rig, Topic.ORDERS)

    tasks = (await operate("export", "tasks", "--json")).out
    assert "sloe" in tasks and "quince" not in tasks


async def test_a_console_drops_the_troubles_that_it_kept(rig, operate, tmp_path):
    rig.start()
    await rig.send(*trouble("quince"), *trouble("sloe"), *trouble("medlar"))
    await rig.reach({"quince": 3, "sloe": 3, "medlar": 3})
    source = ["--broker", rig.connection.broker, "--prefix", rig.connection.prefix]

    with LocalConsole(source, tmp_path / "log") as console:
        await asyncio.to_thread(console.wait_until_listening)
        look = partial(asyncio.to_thread, answer, Reader(console.url), "/troubles")
        assert "3 of 3 tasks" in (await look()).text
        await rig.send(*trouble("damson"))
        assert "3 of 3 tasks" in (await look()).text, "it is kept"

        await operate("forget", "--task", "quince")

        after = await look()
        assert "damson" in after.html and "quince" not in after.html
