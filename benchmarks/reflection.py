"""What the reflector costs: in rule cues' latency while its model hangs, and in tokens.

python -m benchmarks.reflection latency [--rounds 3] [--seconds 30] [--rate 300]
python -m benchmarks.reflection tokens [--tasks 100] [--pace 5]

`tokens` needs llama-server and the small model, as .ci/install obtains them.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from benchmarks.speed import runs
from benchmarks.speed.load import Pool
from inner_speech import wire
from inner_speech.bus import Publisher, Reader, Topic
from inner_speech.engine import Engine, Workspace, parse_policy
from inner_speech.protocol import Offer
from inner_speech.reflection import producers
from inner_speech.reflection.agents import Agents, happenings
from inner_speech.reflection.metrics import Metrics
from inner_speech.reflection.models import prompts
from inner_speech.reflection.models.apis import Completion
from inner_speech.reflection.models.client import CircuitBreaker
from inner_speech.reflection.models.replies import Observation
from inner_speech.reflection.models.settings import ModelSettings
from inner_speech.reflection.tasks import TaskHistories
from inner_speech.sandbox import fleet
from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.processes import LOOPBACK
from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.reflection.scripted import HANG, ScriptedModel, challenge, musing
from tests.reflection.support import LocalReflector
from tests.reflection.test_real_model import SmallModel
from tests.suite.waiting import eventually

PARTITIONS = 2


async def waits(connection, name, seed, rate, seconds):
    """Milliseconds from an event's send to its committed cue, for cues that are not delegated."""
    found = []

    async def listen(reader):
        async for batch in reader.follow():
            for cue in (wire.decode_cue(record.value) for record in batch):
                ours = cue.status == "proposed" and cue.task_id.startswith(name)
                if ours and cue.mode != "inside-outsider":
                    found.append(1000 * (time.time() - cue.created_at.timestamp()))

    async with Reader(connection, Topic.CUES) as reader, Publisher(connection) as publisher:
        listening, began = asyncio.create_task(listen(reader)), time.time()
        for number, event in enumerate(fleet.generate(10**9, seed=seed, trouble=0.8)):
            if number >= rate * seconds:
                break
            # Stamped with when it was due, so that a stall of ours flatters nothing.
            due = began + number / rate
            await asyncio.sleep(due - time.time())
            event.task_id, event.at = name + event.task_id, datetime.fromtimestamp(due, UTC)
            await publisher.send(event)
        await asyncio.sleep(2)
        listening.cancel()
    return found


def latency(options, folder):
    """The arm whose model answers tells the cost of a hang from that of sharing the machine."""
    found = {"without": [], "answering": [], "hanging": []}
    with (
        LocalBroker() as broker,
        ScriptedModel() as answering,
        ScriptedModel(lambda call: HANG) as model,
    ):
        urls = {"answering": answering.url, "hanging": model.url}
        connection = local_connection(broker.address)
        arguments = ("--partitions", str(PARTITIONS))
        with LocalWorker(connection, folder / "worker.log", arguments=arguments) as worker:
            worker.wait_until_working(PARTITIONS)
            asyncio.run(waits(connection, "warm-up", 0, options.rate, options.seconds / 2))
            for turn in range(options.rounds):
                # The same events in all arms, and each arm first in turn.
                for arm in ([*found] * 2)[turn % len(found) :][: len(found)]:
                    with ExitStack() as stack:
                        if arm in urls:
                            reflector = LocalReflector(connection, folder / "log", urls[arm])
                            stack.callback(reflector.stop)
                            eventually(
                                lambda r=reflector: r.metric("reflector_partitions") == PARTITIONS
                            )
                        present = arm in urls
                        eventually(
                            lambda p=present: worker.samples().total("observer_present") == p
                        )
                        load = (f"{arm}-{turn}", turn, options.rate, options.seconds)
                        found[arm] += asyncio.run(waits(connection, *load))
    if not model.calls:
        raise SystemExit("the model was never called, so nothing hung; run for longer")
    cuts = {arm: statistics.quantiles(ms, n=100, method="inclusive") for arm, ms in found.items()}
    print(f"{len(model.calls)} model calls hung, and {len(answering.calls)} were answered")
    for arm, ms in found.items():
        median, p95 = cuts[arm][49], cuts[arm][94]
        ratio = cuts["hanging"][49] / median
        figures = f"{len(ms)} cues, median {median:.1f} ms, p95 {p95:.1f} ms"
        print(f"{arm}: {figures}; the hanging arm's median is {ratio:.2f} times this")


class CountingModel:
    """Counts each prompt with a real tokenizer, and takes each reply to be as long as it may be."""

    reply_tokens = 600

    def __init__(self, server):
        self.settings, self.breaker = ModelSettings.load(server.url, "small"), CircuitBreaker()
        self.room, self.counts, self._port = prompts.ROOM, Counter(), server.port

    async def ask(self, write, reply, seconds):
        prompt = write(self.room)
        with closing(HTTPConnection(LOOPBACK, self._port)) as http:
            http.request("POST", "/tokenize", json.dumps({"content": prompt.system + prompt.user}))
            read = len(json.load(http.getresponse())["tokens"])
        written = self.reply_tokens
        role, say = ("observer", challenge) if reply is Observation else ("monologue", musing)
        self.counts.update({f"{role} calls": 1, "prompt tokens": read, "reply tokens": written})
        return prompt, Completion(json.dumps(say(prompt)), read, written)


async def spend(model, events, pace):
    """The real engine and producers with an agent's whole memory, on a simulated clock."""
    engine = Engine(parse_policy('monologue.memory = "agent"'))
    workspaces, tasks, agents = defaultdict(Workspace), TaskHistories(), Agents()
    engine.observer_present, now = True, time.time()

    def outlet(result):
        if isinstance(result, Offer):
            engine.offer(workspaces[result.task], result, now)

    with ExitStack() as stack:
        clock = SimpleNamespace(time=lambda: now, monotonic=lambda: now)
        for module in (producers, producers.calls, producers.requests, producers.monologue):
            stack.enter_context(patch.object(module, "time", clock))
        both = producers.Producers(model, engine.policy, outlet, Metrics())
        for event in events:
            decision = engine.step(workspaces[event.task], event, now)
            task, entry = tasks.note(event, now, engine.policy.workspace)
            for happening in happenings(event.task[0], task, entry) if entry else ():
                both.monologue.take(agents, happening, True)
            if decision.request:
                both.requests.ask(decision.request, tasks)
            for _ in range(5):
                now += pace / 5
                both.turn([agents])
                await asyncio.sleep(0)
                await asyncio.sleep(0)


def tokens(options, folder):
    pool = Pool(runs.generate(options.tasks, seed=0))
    with closing(SmallModel(folder / "model.log")) as server:
        for shape, agent_id in (("one agent_id", "builder"), ("no agent_id", None)):
            events = [
                event.model_copy(update={"task_id": str(number), "agent_id": agent_id, "at": None})
                for number, run in enumerate(pool.events)
                for event in run
            ]
            model = CountingModel(server)
            asyncio.run(spend(model, events, options.pace))
            each = (f"{1000 * n / len(events):,.1f} {name}" for name, n in model.counts.items())
            print(f"{shape}, per 1,000 of {len(events):,} events: {', '.join(each)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["latency", "tokens"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=30, help="of each arm of a round")
    parser.add_argument("--rate", type=float, default=300, help="events a second")
    parser.add_argument("--tasks", type=int, default=100)
    parser.add_argument("--pace", type=float, default=5, help="seconds between an agent's events")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"latency": latency, "tokens": tokens}[options.what](options, Path(folder))


if __name__ == "__main__":
    main()
