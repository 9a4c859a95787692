"""Confluent's own client and serializers, on both sides of a worker, a gateway and a client."""

import asyncio
import json
import subprocess
import sys
import threading
from uuid import uuid4

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

import inner_speech
from inner_speech import wire
from inner_speech.bus import Connection, Reader, Topic, key_of, partition_of, registry
from inner_speech.bus.registry import RegistryAway
from inner_speech.client.kafka.cues import KafkaCues
from inner_speech.gateway.backends.link import Link
from inner_speech.sandbox.worker import LocalWorker
from inner_speech.service.clock import KafkaClock
from inner_speech.wire import schemas
from tests.bus.registry_server import RegistryServer
from tests.gateway.harness import GatewayProcess, environment, failures, published
from tests.suite.waiting import eventually

ACTION = schemas.newest("action").definition


class Site:
    """A worker with a registry, and a neighbour who uses only Confluent's libraries."""

    def __init__(self, broker, server):
        self.server = server
        self.settings = {"schema_registry_url": f"http://key:hunter2@{server.address}"}
        prefix = f"registry-{uuid4().hex[:8]}"
        self.connection = Connection(broker=broker, prefix=prefix, **self.settings)
        self.client = SchemaRegistryClient(
            {"url": server.url, "basic.auth.user.info": "key:hunter2"}
        )
        self.producer = Producer({"bootstrap.servers": broker, "partitioner": "murmur2"})

    def context(self, topic):
        return SerializationContext(self.connection.name(topic), MessageField.VALUE)

    def serialize(self, schema, records):
        """Under a subject of the schema's own, as with Confluent's record name strategy."""
        own = {"subject.name.strategy": lambda *_: uuid4().hex}
        serializer = AvroSerializer(self.client, json.dumps(schema), conf=own)
        return [serializer(record, self.context(Topic.EVENTS)) for record in records]

    def produce(self, task_id, values, **options):
        for value in values:
            self.producer.produce(self.connection.name(Topic.EVENTS), value, task_id, **options)
        assert self.producer.flush(60) == 0

    def consume(self, topic, task_id):
        """The task's first record in a topic, with the name of its branch if it has one."""
        deserializer = AvroDeserializer(self.client, return_record_name=True)
        consumer = Consumer({"bootstrap.servers": self.connection.broker, "group.id": "neighbour"})
        name = self.connection.name(topic)
        consumer.assign([TopicPartition(name, number, OFFSET_BEGINNING) for number in (0, 1)])
        try:
            found = eventually(
                lambda: [m for m in consumer.consume(99, 0.05) if m.key() == task_id.encode()]
            )
        finally:
            consumer.close()
        return deserializer(found[0].value(), self.context(topic))


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    with RegistryServer(b"key:hunter2") as server:
        site, log = Site(broker, server), tmp_path_factory.mktemp("worker") / "log"
        server.failure = (503, b"")
        with LocalWorker(
            site.connection, log, settings=site.settings | {"partitions": 2}
        ) as worker:
            eventually(lambda: "the schema registry is away" in worker.output())
            server.failure = None
            worker.wait_until_working(2)
            site.worker = worker
            yield site
            assert "hunter2" not in worker.output()


def for_avro(batch, **more):
    return [event | {"args": json.dumps(event["args"])} | more for event in batch]


def test_events_written_with_the_subjects_union_earn_a_cue_that_confluent_reads(site):
    latest = {"auto.register.schemas": False, "use.latest.version": True}
    serializer, batch = AvroSerializer(site.client, conf=latest), for_avro(failures())
    task_id = batch[0]["task_id"]
    context = site.context(Topic.EVENTS)
    site.produce(task_id, [serializer(("inner_speech.Action", e), context) for e in batch])
    assert site.consume(Topic.CUES, task_id)["rule"] == "repeated-failure"

    command = [sys.executable, "-m", "inner_speech", "tail", "cues", "--json"]
    env = environment(broker=site.connection.broker, prefix=site.connection.prefix, **site.settings)
    shown = subprocess.check_output([*command, "--from-start", "--to-end"], env=env, timeout=120)
    assert task_id in [json.loads(line)["task_id"] for line in shown.splitlines()]


def test_framings_and_schemas_mix_in_one_task_even_in_the_wrong_partition(site):
    first, second, third = failures()
    changed = ACTION | {"fields": [{"name": "cost", "type": "double"}, *ACTION["fields"][::-1]]}
    for partition in 0, 1:
        task = {"task_id": uuid4().hex}
        values = site.serialize(ACTION, for_avro([first], **task))
        values += site.serialize(changed, for_avro([second], cost=0.5, **task))
        site.produce(task["task_id"], [*values, json.dumps(third | task)], partition=partition)
        assert site.consume(Topic.CUES, task["task_id"])["workspace_revision"] == 3


def test_an_unknown_id_is_a_dead_letter_that_holds_the_record_as_it_came(site):
    site.produce("stray", [b"\0\0\0\x10\0\2t"])
    letter = site.consume(Topic.DEAD_LETTERS, "stray")
    assert (letter["cause"], letter["value"]) == ("unknown-schema", b"\0\0\0\x10\0\2t")
    assert letter["reason"].startswith("the schema registry has no schema with the id 4096,")


def test_a_403_sets_a_stray_record_aside_and_lost_rights_set_none_aside(site):
    batch = for_avro(failures())
    task_id, server = batch[0]["task_id"], site.server
    values = site.serialize(ACTION | {"doc": "Behind a stray record."}, batch)
    server.readable = lambda _: False
    try:
        site.produce(task_id, [b"\0\0\0\x20\0\2t", *values])
        proof = "GET", f"/subjects/{site.connection.name(Topic.EVENTS)}-value/versions/latest"
        before = server.requests.count(proof)
        eventually(lambda: server.requests.count(proof) > before)
        server.readable = lambda _: True
        assert site.consume(Topic.CUES, task_id)["workspace_revision"] == 3
        letter = site.consume(Topic.DEAD_LETTERS, task_id)
    finally:
        server.readable = None
    assert letter["cause"] == "unknown-schema" and "id 8192" in letter["reason"]


async def test_while_the_registry_is_away_records_wait(site, monkeypatch):
    monkeypatch.setattr(registry, "_REST_SECONDS", 0)
    batch = for_avro(failures())
    task_id = batch[0]["task_id"]
    values = site.serialize(ACTION | {"doc": "Never looked up before."}, batch)
    asked = ("GET", f"/schemas/ids/{len(site.server.schemas)}")
    site.server.failure = (500, {"error_code": 50001})
    async with Reader(site.connection, Topic.EVENTS) as reader:
        try:
            site.produce(task_id, values)
            eventually(lambda: site.server.requests.count(asked) >= 2)
            with pytest.raises(RegistryAway):
                await anext(reader.follow())
        finally:
            site.server.failure = None
    assert site.consume(Topic.CUES, task_id)["workspace_revision"] == 3


def test_records_that_come_while_a_schema_is_awaited_are_each_applied_once(site):
    names = (uuid4().hex for _ in range(99))
    slow, other = (next(n for n in names if partition_of(key_of(n), 2) == p) for p in (0, 1))
    first, *later = for_avro(failures(), task_id=slow)
    values = site.serialize(ACTION | {"doc": "Slow to come."}, [first])
    asked = "GET", f"/schemas/ids/{len(site.server.schemas)}"
    site.server.held[asked[1]] = released = threading.Event()
    try:
        site.produce(slow, values)
        eventually(lambda: asked in site.server.requests)
        site.produce(slow, site.serialize(ACTION | {"doc": "Came since."}, later))
        site.produce(other, [json.dumps(each | {"task_id": other}) for each in failures()])
        assert site.consume(Topic.CUES, other)["rule"] == "repeated-failure"
    finally:
        released.set()
    assert site.consume(Topic.CUES, slow)["workspace_revision"] == 3


def test_a_gateway_writes_and_reads_the_framing(site, tmp_path):
    broker, prefix, batch = site.connection.broker, site.connection.prefix, failures()
    task_id = batch[0]["task_id"]
    with GatewayProcess(broker, prefix, tmp_path / "log", **site.settings) as gateway:
        gateway.post("/v1/events", batch)
        verdict = {"type": "cue_outcome", "task_id": task_id, "verdict": "helpful"}
        verdict["cue_id"] = gateway.cue(task_id, wait=60, peek="true").json["cue_id"]
        gateway.post("/v1/outcomes", verdict)
    name, event = site.consume(Topic.EVENTS, task_id)
    assert (name, event["output"]) == ("inner_speech.Action", "connection refused")
    assert site.consume(Topic.OUTCOMES, task_id)[0] == "inner_speech.CueOutcome"
    assert site.consume(Topic.FEEDBACK, task_id)["verdict"] == "helpful"
    assert published(site.connection, Topic.FEEDBACK, wire.decode_feedback, task_id)


def test_a_stray_outcome_holds_up_no_cue_at_a_gateway(broker, prefix, tmp_path):
    batch = failures()
    task_id, producer = batch[0]["task_id"], Producer({"bootstrap.servers": broker})
    with RegistryServer() as server:
        settings = {"schema_registry_url": server.url, "partitions": 2}
        connection = Connection(broker=broker, prefix=prefix, **settings)
        server.broken[77] = 500, {}
        with (
            LocalWorker(connection, tmp_path / "worker.log", settings=settings),
            GatewayProcess(broker, prefix, tmp_path / "log", **settings) as gateway,
        ):
            elsewhere = 1 - partition_of(key_of(task_id), 2)
            producer.produce(connection.name(Topic.OUTCOMES), b"\0\0\0\0M", partition=elsewhere)
            assert producer.flush(60) == 0
            eventually(lambda: ("GET", "/schemas/ids/77") in server.requests)
            gateway.post("/v1/events", batch)
            assert gateway.cue(task_id, wait=40).json["rule"] == "repeated-failure"


async def test_a_client_does_not_sit_out_a_stray_outcomes_rounds(site, monkeypatch):
    monkeypatch.setattr(registry, "_REST_SECONDS", 1_000)
    monkeypatch.setattr("inner_speech.client.kafka.cues._STRAY_SECONDS", 1_000)
    batch, producer = failures(), Producer({"bootstrap.servers": site.connection.broker})
    task_id = batch[0]["task_id"]
    producer.produce(
        site.connection.name(Topic.OUTCOMES),
        b"\0\0\0\x30\0",
        partition=partition_of(key_of(task_id), 2),
    )
    assert producer.flush(60) == 0
    site.produce(task_id, map(json.dumps, batch))
    async with KafkaCues(site.connection) as cues:
        assert await cues.wait(("default", task_id), None, 30)


def test_a_client_writes_and_reads_the_framing(site, monkeypatch):
    monkeypatch.setenv("INNER_SPEECH_SCHEMA_REGISTRY_URL", site.settings["schema_registry_url"])
    monkeypatch.setenv("INNER_SPEECH_PREFIX", site.connection.prefix)
    with inner_speech.connect(f"kafka://{site.connection.broker}") as speech:
        task = speech.task()
        for _ in range(3):
            task.action("bash", {"command": "make"}, status="error", output="connection refused")
        assert eventually(task.cue).rule == "repeated-failure"
    assert site.consume(Topic.EVENTS, task.task_id)[0] == "inner_speech.Action"


async def test_a_cue_waits_until_its_reader_may_see_the_schema(site):
    batch = failures()
    task_id, server = batch[0]["task_id"], site.server
    site.produce(task_id, map(json.dumps, batch))
    site.consume(Topic.CUES, task_id)
    subject = f"{site.connection.name(Topic.CUES)}-value"
    asked = "GET", f"/schemas/ids/{server.subjects[subject][-1]}"
    before = server.requests.count(asked)
    server.readable = lambda name: server.subjects[name] != server.subjects[subject]
    try:
        async with KafkaCues(site.connection) as cues:
            cues.watch(task_id)
            # More often than it takes to give up on a stray id.
            await asyncio.to_thread(eventually, lambda: server.requests.count(asked) > before + 6)
            server.readable = None
            assert (await cues.wait(("default", task_id), None, 30)).rule == "repeated-failure"
    finally:
        server.readable = None


async def test_a_gateway_connects_again_while_the_registry_is_away(site):
    link = Link(site.connection, 10, KafkaClock())
    for failure in None, (503, b""):
        site.server.failure, running = failure, asyncio.create_task(link.run())
        link.tried.clear()
        try:
            await link.tried.wait()
            assert link.is_up
        finally:
            site.server.failure = None
            running.cancel()
            await asyncio.wait([running])
