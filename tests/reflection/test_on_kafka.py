"""The real commands on real Kafka, with a scripted model."""

import asyncio
import json
import re
from contextlib import ExitStack

import pytest

import inner_speech
from inner_speech import wire
from inner_speech.bus import Topic
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.kafka import stored
from inner_speech.sandbox.processes import Child
from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.client.adapters.test_over_kafka import session_on
from tests.client.support import kafka_url
from tests.gateway.harness import GatewayProcess
from tests.pipeline.harness import PROGRAM, Commands
from tests.reflection.scripted import HANG, musing, sensible
from tests.reflection.support import ASK, FAILURE, START, Kafka, LocalReflector, did
from tests.reflection.test_advice import waits_for_advice
from tests.reflection.test_turns import TURNS, hears_whispers, through_hooks
from tests.suite.waiting import eventually

POLICY = """
monologue = { quiet_seconds = 0.3, interval_seconds = 0.1, persona = "You keep shops." }
fleets.default.monologue.memory = "agent"
fleets.watched = { monologue.enabled = false, observer.answer_seconds = 120 }
fleets.hurried = { monologue.enabled = false, observer.answer_seconds = 3 }
fleets.thrifty.models.fleet_calls_per_hour = 1
fleets.advised.monologue.enabled = false
fleets.advised.advice = { rules = ["repeated-failure"], answer_seconds = 600 }
fleets.chats.monologue = { quiet_seconds = 0.02, interval_seconds = 0.01 }
fleets.chats.models = { agent_calls_per_hour = 999, agent_tokens_per_hour = 9999999 }
"""


class Pipeline(Kafka):
    def __init__(self, connection, folder, stack, url):
        super().__init__(connection)
        self.folder, self.stack, self.url = folder, stack, url
        (folder / "policy.toml").write_text(POLICY)
        arguments = ("--policy", str(folder / "policy.toml"), "--partitions", "2")
        self.worker = LocalWorker(connection, folder / "worker.log", arguments=arguments)
        stack.enter_context(self.worker).wait_until_working(2)
        self.commands = Commands(connection, folder)

    def reflector(self):
        reflector = LocalReflector(self.connection, self.folder / "reflector.log", self.url)
        self.stack.callback(lambda: print(reflector.output()))
        return self.stack.enter_context(reflector)


@pytest.fixture
def pipeline(broker, prefix, tmp_path, model):
    connection = local_connection(broker, prefix).model_copy(update={"partitions": 2})
    with ExitStack() as stack:
        yield Pipeline(connection, tmp_path, stack, model.url)


def owning(reflector, partitions):
    eventually(lambda: reflector.metric("reflector_partitions") == partitions)
    return reflector


def test_both_producers_reach_the_agent_through_the_workers_gate(pipeline, model):
    pipeline.send(START, did("backlog"), task_id="old", agent_id="ada")
    pipeline.send(START, did("backlog"), task_id="old", agent_id="idle")
    file = pipeline.folder / "internal_monologue.json"
    whisper = Child(
        [*PROGRAM, "whisper", "--agent", "ada", "--out", str(file)],
        pipeline.folder / "whisper.log",
        env=pipeline.commands.env,
    )
    pipeline.stack.callback(whisper.kill)
    reflector = owning(pipeline.reflector(), 2)
    pipeline.wait_for_observer(pipeline.worker)

    # The observer, also for events without ids that came to the wrong partition.
    pipeline.send(START, FAILURE, ASK, task_id="seen", fleet="watched")
    pipeline.misplace("astray", *(each | {"fleet": "watched"} for each in (START, FAILURE, ASK)))
    eventually(lambda: len(pipeline.cues(role="observer")) == 2)
    assert {tuple(cue.source_refs) for cue in pipeline.cues()} == {("event:3",)}
    assert [call.role for call in model.calls] == ["observer"] * 2

    # The monologue, under the worker's policy.
    pipeline.send(START, did("password=hunter2hunter2"), task_id="new", agent_id="ada")
    said = eventually(lambda: (c := json.loads(file.read_text()))["message_to_worker"] and c)
    (call,) = model.of("monologue")
    assert "backlog" in call.user and "hunter2" not in call.user and "shops" in call.system
    assert (said["task_id"], said["source_refs"]) == ("new", ["event:2"])
    verdict = {"type": "cue_outcome", "cue_id": said["cue_id"], "verdict": "helpful"}
    eventually(lambda: pipeline.read(Topic.OUTCOMES))
    pipeline.send(verdict, task_id="new")
    feedback = wire.decode_feedback(eventually(lambda: pipeline.read(Topic.FEEDBACK))[0])
    assert (feedback.rule, feedback.delivered) == ("monologue", True)
    pipeline.send({"type": "task_finished"}, task_id="new")
    eventually(lambda: not json.loads(file.read_text())["message_to_worker"])
    notes = pipeline.commands.run("notes", "memories", "--agent", "ada", "--json").stdout
    assert json.loads(notes)["text"] == "Lint first in this repository."
    assert "come late twice" in pipeline.commands.run("notes").stdout

    # A model that hangs, and then answers after all.
    model.script = lambda call: HANG
    pipeline.send(START, FAILURE, ASK, task_id="late", fleet="hurried")
    eventually(lambda: pipeline.cues(task_id="late"))
    model.released.set()
    reflector.stop()
    assert [cue.model for cue in pipeline.cues(task_id="late")] == [None]
    assert reflector.status == 0 and "Traceback" not in reflector.output()
    eventually(lambda: not pipeline.worker.samples().total("observer_present"))


def test_whispers_and_advice_reach_agents_by_every_way_and_are_in_the_report(pipeline, model):
    connection = pipeline.connection
    owning(pipeline.reflector(), 2)
    pipeline.wait_for_observer(pipeline.worker)
    with (
        inner_speech.connect(kafka_url(connection), fleet="chats") as speech,
        pipeline.watching_cues() as await_cue,
    ):
        asyncio.run(hears_whispers(speech, model, await_cue))
    assert "your earlier message" in model.calls[-1].user
    with GatewayProcess(connection.broker, connection.prefix, pipeline.folder / "log") as gateway:
        with pipeline.watching_cues() as await_cue:
            session = session_on(gateway, wait=30, fleet="chats")
            assert through_hooks(session, model, await_cue) >= TURNS / 2
        for url in (kafka_url(connection), gateway.url):
            with inner_speech.connect(url, fleet="advised") as speech:
                waits_for_advice(speech, model, 3)
    report = json.loads(pipeline.commands.run("report", "--json").stdout)
    lines = {line["producer"]: line for line in report["spending"]}
    assert [lines["advice"][name] for name in ("calls", "tokens", "cues")] == [2, 2 * 790, 2]
    assert lines["monologue"]["calls"] >= lines["monologue"]["delivered"] >= 90


def test_reflectors_share_agents_and_budgets_and_hand_over_what_they_know(pipeline, model):
    def script(call):
        mark = re.findall(r"mark-\w+", call.user)
        return musing(call, memory=f"lesson of {mark[0]}") if mark else sensible(call)

    model.script = script
    first, second = pipeline.reflector(), pipeline.reflector()
    eventually(lambda: [each.metric("reflector_partitions") for each in (first, second)] == [1, 1])

    def one_in_each(fleet):
        return {stored.home_of(AgentKey(fleet, name, ""), 2): name for name in "abcdefgh"}.values()

    names = one_in_each("default")
    pipeline.send(START, FAILURE, task_id="long", fleet="watched")
    pipeline.send(
        *(did(f"mark-{n}") | {"agent_id": n, "task_id": t} for n in names for t in "wxyz")
    )
    eventually(lambda: len(pipeline.read(Topic.MEMORIES)) >= 2)
    assert all(each.metric("model_calls_total") for each in (first, second))

    def woken():
        return [each.metric("reflections_total", fleet="thrifty") for each in (first, second)]

    spender, latecomer = one_in_each("thrifty")
    for count, name in enumerate((spender, latecomer), 1):
        pipeline.send(did("spend"), agent_id=name, fleet="thrifty")
        eventually(lambda count=count: sum(woken()) == count)
    assert woken() == [1, 1] and sum("spend" in call.user for call in model.calls) == 1

    first.stop()
    second.stop()
    del model.calls[:]
    owning(pipeline.reflector(), 2)
    pipeline.wait_for_observer(pipeline.worker)
    assert model.calls == []
    pipeline.send(*(did("again") | {"agent_id": name} for name in names))
    pipeline.send(ASK, task_id="long", fleet="watched")
    eventually(lambda: len(model.calls) == 3)
    for call in model.of("monologue"):
        (mark,) = set(re.findall(r"mark-\w+", call.user))
        assert f"lesson of {mark}" in call.user
        assert sorted(ref for ref in call.refs if ref.startswith("task:")) == [
            f"task:{task_id}" for task_id in "wxyz"
        ]
    url = f"kafka://{pipeline.connection.broker}?prefix={pipeline.connection.prefix}"
    with inner_speech.connect(url, fleet="thrifty") as speech:
        assert eventually(speech.task("t", spender).cue).role == "monologue"
    (observed,) = model.of("observer")
    assert (observed.lines[0][2], observed.refs[2]) == (START["goal"], "event:2")
