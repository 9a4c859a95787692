"""Real Kafka, whose topic policy has the limits of Confluent Cloud and of MSK Serverless."""

import asyncio
import os
import subprocess
from pathlib import Path
from random import Random

import pytest

from inner_speech.bus import Connection, Topic, ensure_topics
from inner_speech.protocol.dead_letters import TRUNCATED
from inner_speech.sandbox import jars
from inner_speech.sandbox.broker import QUICK, LocalBroker
from tests.topics.support import Site, said
from tests.worker.harness import Rig, trouble

pytestmark = [pytest.mark.programs, pytest.mark.kafka]

MIB = 2**20
LOWERED = f"max.message.bytes is lowered from {32 * MIB} to {8 * MIB}"


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    path = os.pathsep.join(map(str, [classes, *jars.obtain(print)]))
    source = Path(__file__).with_name("Limits.java")
    compiling = ["javac", "--release", "17", "-proc:none", "-cp", path, "-d", classes, source]
    subprocess.run(compiling, check=True, timeout=120)
    policies = {f"{each}.policy.class.name": "Limits" for each in ("create.topic", "alter.config")}
    with LocalBroker(properties=policies, jvm_options=[*QUICK, "-cp", path]) as kafka:
        yield kafka.address


@pytest.mark.parametrize(
    ("service", "segment", "told"),
    [
        ("confluent", 50 * MIB, f"segment.bytes is raised from {16 * MIB} to {50 * MIB}"),
        ("serverless", 1024 * MIB, "segment.bytes is left to the broker"),
    ],
)
def test_apply_creates_what_is_allowed_and_says_so(limited, cli, service, segment, told):
    site = Site(Connection(broker=limited, prefix=service), cli)

    out = site.apply("--partitions", 1).out

    assert f"{service}.dead-letters  {LOWERED}" in out and f"{service}.state  {told}" in out
    state = site.config(Topic.STATE)
    assert (state["cleanup.policy"], state["segment.bytes"]) == ("compact", str(segment))
    status, lines = site.drift()
    assert status == 0 and all(line["limited"] for line in lines.values())
    assert lines["dead-letters", "max.message.bytes"]["found"] == str(8 * MIB)
    findings = site.findings()
    assert "the broker's limits" in said(findings, "topics", "ok")
    assert not said(findings, "topics", "warning")

    site.set(Topic.DEAD_LETTERS, "max.message.bytes", str(2 * MIB))
    site.apply()
    assert site.config(Topic.DEAD_LETTERS)["max.message.bytes"] == str(8 * MIB)


def test_neither_an_override_nor_keeping_the_policy_for_ever_yields(limited, cli, tmp_path):
    (tmp_path / "ours.toml").write_text(f"cues.max.message.bytes = {9 * MIB}")
    for prefix, options, named in (
        ("confluent-own", ["--overrides", "ours.toml"], f"cues: max.message.bytes of {9 * MIB}"),
        ("forgetful", [], "retention.ms of -1"),
    ):
        site = Site(Connection(broker=limited, prefix=prefix), cli)

        status, _, err = site.run("topics", "apply", "--partitions", 1, *options)

        assert status == 1 and named in err and not site.topics()


async def test_several_may_create_the_topics_at_once(limited):
    connection = Connection(broker=limited, prefix="serverless-race", partitions=1)

    async def after(seconds):
        await asyncio.sleep(seconds)
        return await ensure_topics(connection)

    assert await asyncio.gather(*map(after, (0, 0, 0.1, 0.3))) == [dict.fromkeys(Topic, 1)] * 4


async def test_a_worker_makes_its_topics_and_sets_the_largest_input_aside(limited, caplog):
    largest, large = (Random(1).randbytes(size) for size in (8 * MIB - 100, 7 * MIB))
    async with Rig(Connection(broker=limited, prefix="confluent-worker", partitions=1)) as rig:
        for value in largest, large:
            await rig.send(value)
        await rig.send(*trouble("behind"))
        rig.start()

        await rig.read(Topic.CUES, 1)
        cut, whole = await rig.read(Topic.DEAD_LETTERS, 2)

    assert (cut.offset, cut.value) == (0, largest[: 64 * 1024]) and cut.reason.endswith(TRUNCATED)
    assert whole.value == large
    assert LOWERED in caplog.text
