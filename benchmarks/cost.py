"""What it costs to run: the broker's disk, and the tokens that cues add to prompts.

python -m benchmarks.cost disk [--rate 200] [--seconds 60]
python -m benchmarks.cost tokens [--runs DIR]

`tokens` needs llama-server and the small model, as .ci/install obtains them.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.speed import hosts, runs
from benchmarks.speed.load import PARTITIONS, Load, Pool
from benchmarks.speed.rig import rig
from inner_speech import render, wire
from inner_speech.analysis.replay import Replay
from inner_speech.bus import Publisher, Reader, Topic
from inner_speech.bus.publisher import Encoded
from inner_speech.bus.topics import declaration
from inner_speech.engine import Engine
from inner_speech.formats import FileProblem, read
from inner_speech.operations.forgetting.retention import longest_stay
from inner_speech.sandbox.broker import QUICK, LocalBroker
from inner_speech.sandbox.processes import LOOPBACK
from tests.reflection.scripted import ScriptedModel, challenge, musing
from tests.reflection.support import LocalReflector
from tests.reflection.test_real_model import SmallModel
from tests.suite.waiting import eventually

PACE_SECONDS = 5
"""Between one task's events."""
RECEIPT_EVERY = 10
MODEL_TOPICS = (Topic.REFLECTIONS, Topic.MEMORIES, Topic.SPENDING)
"""These grow with model calls, which budgets bound, and not with events."""
ANSWERS = (
    {"type": "cue_delivered"},
    {"type": "cue_status", "status": "accepted"},
    {"type": "cue_outcome", "verdict": "helpful"},
)


def reply(call):
    """Notes of about the length that a model writes, and no whisper."""
    if call.role == "observer":
        return challenge(call)
    words = " ".join(text for _, _, text in call.lines)
    return musing(call, reflection=words[-400:], memory=words[:150], message_to_worker="")


def sizes(setup):
    folder, name = setup.broker.data / "topics", setup.connection.name
    return Counter(
        {t: sum(f.stat().st_size for f in folder.glob(f"{name(t)}-[0-9]*/*.log")) for t in Topic}
    )


async def play(connection, records, rate):
    """Sends each event when it is due, and answers every cue as a diligent agent would."""

    async def answer(cues):
        async for batch in cues.follow():
            for cue in (wire.decode_cue(record.value) for record in batch):
                for fields in ANSWERS if cue.status == "proposed" else ():
                    about = {"task_id": cue.task_id, "cue_id": cue.cue_id}
                    await publisher.send(wire.parse_input(about | fields))

    async with Reader(connection, Topic.CUES) as cues, Publisher(connection) as publisher:
        answering, began = asyncio.create_task(answer(cues)), time.time()
        for number, (_, key, value) in enumerate(records):
            await asyncio.sleep(began + number / rate - time.time())
            receipt = None if number % RECEIPT_EVERY else b"%032d" % number
            event = Encoded(Topic.EVENTS, key, value)
            await publisher.send_encoded(event, receipt=receipt)
        await asyncio.sleep(2)
        answering.cancel()


async def written(broker, model, options):
    """The growth of each topic's log files, the events that caused it, and the model's calls."""
    pool = Pool(runs.generate(options.pool, options.seed))
    load = Load(pool, options.rate * PACE_SECONDS, "avro", options.seed)
    records = load.take(options.rate * options.seconds)
    async with rig(broker) as setup:
        await hosts.store_workspaces(setup, load)
        log = setup.folder / "reflector.log"
        with (
            hosts.worker(setup) as worker,
            LocalReflector(setup.connection, log, model.url) as reflector,
        ):

            def reaches(count, name):
                return asyncio.to_thread(eventually, lambda: reflector.metric(name) >= count, 240)

            await hosts.working(worker)
            await reaches(PARTITIONS, "reflector_partitions")
            before = sizes(setup)
            await play(setup.connection, records, options.rate)
            await reaches(len(records), "reflector_events_total")
            await asyncio.to_thread(
                eventually, lambda: worker.samples().total("events_total") >= len(records)
            )
            await asyncio.to_thread(reflector.stop)
            return sizes(setup) - before, len(records), len(model.calls)


def disk(options):
    held_off = {"log.cleaner.backoff.ms": 86_400_000}
    with (
        LocalBroker(properties=held_off, jvm_options=QUICK) as broker,
        ScriptedModel(reply) as model,
    ):
        grown, events, calls = asyncio.run(written(broker, model, options))
    print(f"{events:,} events at {options.rate:,} a second, and {calls:,} model calls")
    print(f"{'topic':<17}{'bytes':>8}  {'for each':<11}{'days':>7}{'MB for 1 event/s':>18}")
    totals = Counter()
    for topic, config in declaration().configs.items():
        if topic in MODEL_TOPICS:
            print(f"{topic:<17}{grown[topic] / max(1, calls):>8.1f}  model call")
            continue
        each, line = grown[topic] / events, ""
        # A compacted topic's size goes by its keys, and not by time.
        if config["cleanup.policy"] == "delete" and longest_stay(config):
            seconds = int(config["retention.ms"]) / 1000
            totals[topic is Topic.HISTORIES] += each * seconds / 1e6
            line = f"{seconds / 86_400:>7.3g}{each * seconds / 1e6:>18.1f}"
        print(f"{topic:<17}{each:>8.1f}  {'event':<11}{line}")
    print(f"In all: {totals[False]:,.0f} MB, and {totals[True]:,.1f} MB more with a reflector")


def tokens(options):
    if options.runs:
        records = [item for item in read([str(options.runs)]) if not isinstance(item, FileProblem)]
    else:
        lines = Pool(runs.generate(options.pool, options.seed)).lines()
        records = list(map(wire.decode_event, lines))
    replay = Replay(Engine())
    cues = [cue for record in records if (cue := replay.apply(record).cue)]
    if not cues:
        raise SystemExit("these runs get no cue, so there is nothing to count")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(SmallModel(Path(folder) / "model.log")) as server,
    ):

        def count(text):
            with closing(HTTPConnection(LOOPBACK, server.port)) as http:
                http.request("POST", "/tokenize", json.dumps({"content": text}))
                return len(json.load(http.getresponse())["tokens"])

        whole, words = [count(render(cue)) for cue in cues], [count(cue.cue) for cue in cues]
    tasks, cued = len(replay.workspaces), len({(cue.fleet, cue.task_id) for cue in cues})
    print(f"{len(cues):,} cues in {cued:,} of {tasks:,} tasks, over {len(records):,} events")
    print(f"tokens a cue, as prompted: median {statistics.median(whole):.0f}, most {max(whole)}")
    print(f"of which its own words: median {statistics.median(words):.0f}")
    print(f"tokens for 1,000 events: {1000 * sum(whole) / len(records):,.0f}")
    print(f"tokens a task: {sum(whole) / tasks:,.0f}")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["disk", "tokens"])
    parser.add_argument("--rate", type=int, default=200, help="events a second")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--runs", type=Path, help="recorded runs, instead of generated ones")
    parser.add_argument("--pool", type=int, default=1_000, help="how many runs to generate")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    {"disk": disk, "tokens": tokens}[options.what](options)


if __name__ == "__main__":
    main()
