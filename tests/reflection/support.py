"""The producers beside a real engine, turned by hand."""

import asyncio
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from aiokafka import AIOKafkaProducer

from inner_speech import wire
from inner_speech.bus import Publisher, Reader, Topic, key_of, partition_of
from inner_speech.engine import Engine, Workspace, parse_policy
from inner_speech.protocol import CueDelivered, MemoryCandidate, Offer, Reflection
from inner_speech.reflection.agents import Agents, deliveries, happenings
from inner_speech.reflection.metrics import Metrics
from inner_speech.reflection.models.client import Model
from inner_speech.reflection.models.settings import ModelSettings
from inner_speech.reflection.producers import Producers
from inner_speech.reflection.tasks import TaskHistories
from inner_speech.sandbox.processes import Child, free_port
from inner_speech.sandbox.worker import LocalWorker
from tests.pipeline.harness import PROGRAM
from tests.suite.waiting import eventually

EAGER = "monologue.quiet_seconds = 0.000001\nmonologue.interval_seconds = 0.000001\n"
WHOLE = EAGER + 'monologue.memory = "agent"\n'
LAVISH = "models = { agent_calls_per_hour = 9999, agent_tokens_per_hour = 99999999 }\n"
ADVISED = 'advice.rules = ["repeated-failure"]\nmonologue.enabled = false\n'
FINISH = {"type": "task_finished"}
OBSERVER_ONLY = "monologue.enabled = false\n"
START = {
    "type": "task_started",
    "goal": "Move the shop to the new region.",
    "constraints": ["Never drop orders"],
}
ASK = {"type": "message", "role": "user", "text": "What am I missing?"}
FAILURE = {"type": "action", "tool": "deploy", "args": {}, "status": "error", "output": "no route"}


def said(role, text, **fields):
    return {"type": "message", "role": role, "text": text, **fields}


def did(what):
    return {"type": "action", "tool": "run", "args": {"x": what}, "status": "ok", "output": "done"}


def event(fields, **more):
    return wire.parse_input({"task_id": "t"} | fields | more)


class Rig:
    def __init__(self, url, policy, api="openai", **settings):
        self.engine = Engine(parse_policy(policy))
        self.engine.observer_present = True
        self.workspaces = defaultdict(Workspace)
        self.tasks, self.agents, self.metrics = TaskHistories(), Agents(), Metrics()
        self.results, self.cues = [], []
        self.model = Model(ModelSettings.load(url, "small", api, **settings))
        self.producers = Producers(self.model, self.engine.policy, self._take, self.metrics)

    def send(self, *events, fresh=True, seen=True, **fields):
        for each in (event(given, **fields) for given in events):
            now = time.time()
            decision = self.engine.step(self.workspaces[each.task], each, now)
            if seen:
                task, entry = self.tasks.note(each, now, self.engine.policy.workspace)
                for happening in happenings(each.task[0], task, entry) if entry else ():
                    self.producers.monologue.take(self.agents, happening, fresh)
            if decision.request:
                self.producers.requests.ask(decision.request, self.tasks)

    def deliver(self, cue):
        outcome = CueDelivered(task_id=cue.task_id, fleet=cue.fleet, cue_id=cue.cue_id)
        self.engine.join(self.workspaces[outcome.task], outcome, time.time())
        for heard in deliveries(outcome, self.tasks, time.time()):
            self.producers.monologue.take(self.agents, heard, True)

    def restart(self):
        """Only the notes last."""
        self.tasks, self.agents = TaskHistories(), Agents()
        self.workspaces.clear()
        for note in self.kept(Reflection | MemoryCandidate):
            self.agents.remember(note)

    def turn(self):
        self.producers.turn([self.agents])

    async def settle(self):
        """Until nothing is under way, and nothing more would start."""
        await asyncio.sleep(0.001)
        self.turn()
        while running := list(self.producers.calls.running):
            await asyncio.wait(running)
            await asyncio.sleep(0)
            self.turn()

    async def close(self):
        await self.producers.stop()
        await self.model.close()

    def kept(self, kind):
        """Without the offers that only report a cost."""
        found = (result for result in self.results if isinstance(result, kind))
        return [result for result in found if getattr(result, "result", "") != "nothing"]

    def ended(self):
        """How each reflection ended, by the metrics."""
        samples = self.metrics.reflections.collect()[0].samples
        return {s.labels["result"]: s.value for s in samples if s.name.endswith("_total")}

    def _take(self, result):
        self.results.append(result)
        if isinstance(result, Offer):
            cue = self.engine.offer(self.workspaces[result.task], result, time.time()).cue
            self.cues += [cue] if cue else []


class LocalReflector(LocalWorker):
    """`inner-speech reflect`, as a process."""

    def __init__(self, connection, log, url, *arguments):
        self.port = free_port()
        command = [
            *PROGRAM,
            "reflect",
            "--broker",
            connection.broker,
            "--prefix",
            connection.prefix,
        ]
        command += ["--model-url", url, "--model", "small", "--metrics-port", str(self.port)]
        Child.__init__(self, [*command, *arguments], log)

    def metric(self, name, **labels):
        samples = self.samples()
        return samples.total(name, **labels) if samples else 0


class Kafka:
    """Publishes and reads without an event loop of the caller's."""

    def __init__(self, connection):
        self.connection = connection

    def send(self, *events, **fields):
        async def publish():
            async with Publisher(self.connection) as publisher:
                for each in events:
                    await publisher.send(event(each, **fields))

        asyncio.run(publish())

    def misplace(self, task_id, *events):
        """Sends them to a partition that is not their task's."""

        async def publish():
            name = self.connection.name(Topic.EVENTS)
            async with AIOKafkaProducer(**self.connection.client_options("test")) as producer:
                wrong = 1 - partition_of(key_of(task_id), 2)
                for each in events:
                    value = wire.to_json(event(each, task_id=task_id))
                    await producer.send_and_wait(name, value, partition=wrong)

        asyncio.run(publish())

    def read(self, topic):
        async def values():
            async with Reader(self.connection, topic, from_start=True, wait=0.02) as reader:
                return [record.value async for batch in reader.to_end() for record in batch]

        return asyncio.run(values())

    def cues(self, **fields):
        cues = map(wire.decode_cue, self.read(Topic.CUES))
        wanted = {"status": "proposed"} | fields
        return [cue for cue in cues if wanted.items() <= vars(cue).items()]

    @contextmanager
    def watching_cues(self):
        """Gives a function that waits, for a few seconds at most, for a cue with that text."""
        values, changed, over = [], threading.Condition(), threading.Event()

        async def follow():
            async with Reader(self.connection, Topic.CUES, from_start=True) as reader:
                while not over.is_set():
                    records = await reader.poll(0.2)
                    with changed:
                        values.extend(record.value for record in records)
                        changed.notify_all()

        def await_cue(text):
            with changed:
                changed.wait_for(lambda: any(text.encode() in value for value in values), 3)

        with ThreadPoolExecutor(1) as pool:
            following = pool.submit(asyncio.run, follow())
            try:
                yield await_cue
            finally:
                over.set()
                following.result()

    def wait_for_observer(self, worker):
        eventually(lambda: worker.samples().total("observer_present"))
