import asyncio
import json
import socket
import time
from datetime import UTC, datetime
from importlib import metadata

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import RecordsToDelete
from aiokafka.structs import TopicPartition

from inner_speech import wire
from inner_speech.bus import Connection, Topic
from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import END, Cluster
from inner_speech.bus.records.state import CHECKPOINT_KEY, task_key
from inner_speech.engine.state.codec import FORMAT
from inner_speech.operations.doctor import setup, versions
from inner_speech.operations.doctor.examination import examine
from inner_speech.operations.doctor.findings import Subject
from inner_speech.protocol import PolicyVersion
from tests.cli.support import parsed, stuck
from tests.pipeline.harness import Commands
from tests.suite.waiting import eventually
from tests.topics.support import said

CHECKPOINT = b'{"format":1,"partitions":1,"offsets":{},"cut_at":1.5}'


def hour_ago():
    return int(time.time() - 3600) * 1000


def ends(site):
    async def read(cluster):
        layout = await cluster.layout()
        return await cluster.offsets(layout.leaders(layout.existing), END)

    return site.ask(read)


def test_it_creates_nothing_and_says_what_is_missing(site):
    status, out, _ = site.run("doctor")

    assert status == 1 and not site.topics()
    assert "problem  topics        missing: " in out and "inner-speech topics apply" in out


def test_a_working_pipeline_is_well_and_lag_is_told_from_its_cause(site, tmp_path):
    site.apply("--partitions", 1)
    idle = site.findings()
    assert "no worker" in said(idle, "lag", "warning")
    assert site.run("doctor").status == 0 and site.run("doctor", "--strict").status == 1

    for event in stuck("t"):
        site.write(Topic.EVENTS, b"t", json.dumps(event).encode())
    before = ends(site)
    assert "4 waiting -> start one" in said(site.findings(), "lag", "problem")
    assert ends(site) == before

    with Commands(site.connection.model_copy(update={"partitions": 1}), tmp_path) as commands:
        worker = commands.worker(INNER_SPEECH_SESSION_SECONDS="200")
        eventually(lambda: worker.output().count("restored") == 2, 120)
        eventually(lambda: "1 worker; 0 waiting" in said(site.findings(), "lag", "ok"))
        well = site.findings("--strict")
        assert {finding["status"] for finding in well} == {"ok"}
        assert {finding["check"] for finding in well} == {
            *("broker", "topics", "rights", "lag", "transactions", "clocks", "limits", "versions")
        }
        assert "checkpoints are readable" in said(well, "versions", "ok")

        # It stays in its group for a session after it is killed, as a stalled one would.
        worker.kill()
        site.set(Topic.EVENTS, "message.timestamp.type", "CreateTime")
        site.write(Topic.EVENTS, b"t", b"{}", timestamp_ms=hour_ago())
        assert "have waited up to 3,6" in said(site.findings(), "lag", "problem")
        assert "1 waiting" in said(site.findings("--max-lag", 7200), "lag", "ok")

        events = TopicPartition(site.connection.name(Topic.EVENTS), 0)
        site.ask(lambda cluster: cluster.admin.delete_records({events: RecordsToDelete(5)}))
        assert "retention removed records" in said(site.findings(), "lag", "problem")


def test_it_finds_drift_and_what_this_release_cannot_read(site):
    site.apply("--partitions", 1)
    site.set(Topic.STATE, "cleanup.policy", "delete")
    site.set(Topic.CUES, "retention.ms", "86400000")
    site.write(Topic.STATE, task_key(("default", "newer")), bytes([FORMAT + 1]))
    site.write(Topic.STATE, task_key(("default", "damaged")), b"\xff")
    site.write(Topic.STATE, CHECKPOINT_KEY, CHECKPOINT.replace(b'"format":1', b'"format":2'))
    now, text = datetime.now(UTC), '[rules."\\u001b[2J"]\nenabled = true'
    version = PolicyVersion(
        version=1, origin="publish", author="a", reason="r", published_at=now, text=text
    )
    site.write(Topic.POLICY, b"1", wire.to_avro(version))

    found = site.findings()

    assert "cleanup.policy of" in said(found, "topics", "problem")
    assert "retention.ms of" in said(found, "topics", "warning")
    problems = said(found, "versions", "problem")
    assert f"state is in format {FORMAT + 1}" in problems and "checkpoint has format 2" in problems
    assert "policy version 1 is invalid" in problems and "policy rollback" in problems
    assert "state is damaged" in said(found, "versions", "warning")
    assert "\x1b" not in site.run("doctor").out

    site.write(
        Topic.STATE, CHECKPOINT_KEY, CHECKPOINT.replace(b'"partitions":1', b'"partitions":4')
    )
    assert "stranded" in said(site.findings(), "versions", "problem")


def test_a_transaction_is_reported_only_once_it_is_old(site):
    site.apply("--partitions", 1)
    connection = site.connection

    async def main():
        found = []
        options = connection.client_options("test") | {"transactional_id": connection.prefix}
        async with AIOKafkaProducer(**options) as producer, producer.transaction():
            for topic, at in (Topic.CUES, None), (Topic.FEEDBACK, hour_ago()):
                await producer.send_and_wait(connection.name(topic), b"", timestamp_ms=at)
            await examine(connection, lambda *each: found.append(each), seconds=30)
        return [finding for check, finding in found if check == "transactions"]

    (finding,) = asyncio.run(main())

    assert finding.status == "problem" and "offset 0" in finding.text
    assert ".feedback partition 0" in finding.text and ".cues" not in finding.text


def test_it_does_not_wait_for_a_broker_that_is_away_or_silent(cli, nowhere):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        # With so long a wait for an answer, a second try at the first would outlast the test.
        for address, seconds in (nowhere, 600), (f"127.0.0.1:{silent.getsockname()[1]}", 0.2):
            status, out, _ = cli("doctor", "--json", "--broker", address, "--timeout", seconds)

            assert status == 1
            assert f"answers at {address} -> check" in said(parsed(out), "broker", "problem")
            assert "aiokafka" in said(parsed(out), "versions", "ok")


def test_a_library_off_its_pin_is_a_problem(monkeypatch):
    real = metadata.version
    monkeypatch.setattr(metadata, "version", lambda n: "0.12.0" if n == "aiokafka" else real(n))

    (finding,) = versions.libraries()

    assert finding.status == "problem" and "pip install 'aiokafka==" in finding.remedy


@pytest.mark.parametrize(
    ("produce", "status", "text"),
    [
        ({1: 14}, "ok", "4.1 or later"),
        ({1: 13, 2: 12}, "warning", "4.0, and some brokers a later one"),
        ({1: 9}, "warning", "2.8, and only Kafka 4 is tested"),
        ({1: 7}, "problem", "older than 2.4"),
    ],
)
def test_a_brokers_release_is_told_by_its_protocol(produce, status, text):
    finding = versions.of_brokers(produce)

    assert finding.status == status and text in finding.text


@pytest.mark.parametrize(
    ("lacking", "status", "text"),
    [
        ((), "ok", "such as Redpanda"),
        ((61,), "warning", "lacks DescribeProducers"),
        ((26,), "problem", "lacks transactions"),
        (range(45, 100), "problem", "older than 2.4"),
    ],
)
async def test_an_old_produce_request_alone_makes_no_old_broker(
    broker, monkeypatch, lacking, status, text
):
    connection, real = Connection(broker=broker), Cluster.versions

    async def capped(cluster, layout):
        return {
            node: {key: known[key] for key in known.keys() - set(lacking)} | {0: 7}
            for node, known in (await real(cluster, layout)).items()
        }

    monkeypatch.setattr(Cluster, "versions", capped)
    async with admin_client(connection) as admin:
        cluster = Cluster(admin, connection)
        subject = Subject(cluster, await cluster.layout(), None, 0)
        (finding,) = [each async for each in versions.kafka(subject)]

    assert finding.status == status and text in finding.text


@pytest.mark.parametrize(
    ("protocol", "text"), [("PLAINTEXT", "are not used"), ("SASL_PLAINTEXT", "in the clear")]
)
def test_a_password_that_is_unused_or_exposed_gets_a_warning(protocol, text):
    connection = Connection(security_protocol=protocol, sasl_username="a", sasl_password="b")

    (finding,) = setup.settings(connection)

    assert finding.status == "warning" and text in finding.text
