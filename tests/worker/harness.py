"""Workers inside the test's own process, on real Kafka, and plain ways to feed and read them."""

import asyncio
import itertools
import json
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaProducer

from inner_speech import wire
from inner_speech.bus import (
    RECEIPT_HEADER,
    Reader,
    Topic,
    decode_receipt,
    ensure_topics,
    partition_of,
)
from inner_speech.bus.records.state import task_of
from inner_speech.engine import Engine, parse_policy
from inner_speech.engine.state.codec import load
from inner_speech.worker import metrics
from inner_speech.worker.kafka.producer import Producer
from inner_speech.worker.partitions.transactions import Transactions
from inner_speech.worker.settings import WorkerSettings
from inner_speech.worker.worker import Worker
from tests.suite.waiting import until

DECODERS = {
    Topic.CUES: wire.decode_cue,
    Topic.FEEDBACK: wire.decode_feedback,
    Topic.DEAD_LETTERS: wire.decode_dead_letter,
    Topic.RECEIPTS: decode_receipt,
    Topic.WITHHELD: wire.decode_cue,
    Topic.TRIALS: wire.decode_trial,
    Topic.ORPHANS: wire.decode_outcome,
    Topic.REQUESTS: wire.decode_request,
    Topic.SIGNALS: wire.decode_signal,
    Topic.INCIDENTS: wire.decode_incident,
    Topic.PROPOSALS: wire.decode_proposal,
}


def phase(task, **fields):
    return {"task_id": task, "type": "phase", "name": "work", **fields}


def trouble(task, **fields):
    """Events of which one gets a cue."""
    failure = {
        "task_id": task,
        "type": "action",
        "tool": "deploy",
        "args": {"target": "staging"},
        "status": "error",
        "output": "error: permission denied for staging",
        **fields,
    }
    return [failure] * 3


def task_in(number, partitions=2, stem="task"):
    names = (f"{stem}-{n}" for n in itertools.count())
    return next(name for name in names if partition_of(name.encode(), partitions) == number)


def counted(name, **labels):
    """The sum of this process's samples that have those labels."""
    return total(metrics.REGISTRY.collect(), name, **labels)


def total(families, name, **labels):
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"inner_speech_{name}" and labels.items() <= sample.labels.items()
    )


def wrap(monkeypatch, stage, after):
    """Calls `after` with the stage's arguments, each time that it has run for tasks."""
    run = getattr(Transactions, stage)

    async def wrapped(self, *arguments):
        result = await run(self, *arguments)
        if self.stage.state is Topic.STATE:
            await after(self, *arguments)
        return result

    monkeypatch.setattr(Transactions, stage, wrapped)


@asynccontextmanager
async def started_producer(connection):
    """The worker's kind of producer. Each fences the one before it."""
    producer = Producer(connection, connection.prefix, transaction_seconds=60, request_seconds=30)
    try:
        await asyncio.wait_for(producer.start(), 60)
        yield producer
    finally:
        await producer.abandon()


class Topics:
    """One prefix's topics, as any producer and reader would use them."""

    def __init__(self, connection):
        self.connection = connection

    async def __aenter__(self):
        await ensure_topics(self.connection)
        self.producer = AIOKafkaProducer(
            **self.connection.client_options("test"), max_request_size=2**26, acks="all"
        )
        await self.producer.start()
        return self

    async def __aexit__(self, *_):
        await self.producer.stop()

    async def send(self, *records, topic=None, receipt=None, **options):
        """Each is a dictionary, sent as JSON and keyed by its task, or a value as it is."""
        sends = []
        for record in records:
            given = {"key": b"key", "value": record} | options
            if isinstance(record, dict):
                given = {"key": record["task_id"].encode(), "value": json.dumps(record).encode()}
                given |= options
            is_outcome = isinstance(record, dict) and record.get("type", "").startswith("cue_")
            name = self.connection.name(topic or (Topic.OUTCOMES if is_outcome else Topic.EVENTS))
            if receipt is not None:
                given["headers"] = [(RECEIPT_HEADER, receipt)]
            sends.append(await self.producer.send(name, **given))
        return await asyncio.gather(*sends)

    async def raw(self, topic):
        async with Reader(self.connection, topic, from_start=True) as reader:
            return [record async for records in reader.to_end() for record in records]

    async def read(self, topic, at_least=0):
        """All that is committed, once there is at least that much."""
        async with Reader(self.connection, topic, from_start=True) as reader, asyncio.timeout(60):
            records = [record async for records in reader.to_end() for record in records]
            while len(records) < at_least:
                records += await reader.poll()
        return [DECODERS[topic](record.value) for record in records]

    async def revisions(self):
        """The committed revision of each live task, by its id."""
        latest = {task_of(record.key): record.value for record in await self.raw(Topic.STATE)}
        return {task[1]: load(state).revision for task, state in latest.items() if task and state}

    async def reach(self, revisions):
        async def reached():
            return await self.revisions() == revisions

        await until(reached)


class Rig(Topics):
    def __init__(self, connection):
        super().__init__(connection)
        self.runs = {}

    async def __aexit__(self, *_):
        try:
            for worker in list(self.runs):
                await self.stop(worker)
        finally:
            await super().__aexit__()

    def start(self, policy="", engine=None, **settings):
        engine = engine or Engine(parse_policy(policy.encode()))
        worker = Worker(
            self.connection, WorkerSettings(**{"commit_seconds": 0.05} | settings), engine, policy
        )
        self.runs[worker] = asyncio.create_task(worker.run())
        return worker

    async def stop(self, worker):
        worker.stop()
        await self.ended(worker)

    async def ended(self, worker):
        await asyncio.wait_for(self.runs.pop(worker), 60)
