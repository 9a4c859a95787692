"""A gateway, and a client with it or without, obeys the workers' policy."""

import asyncio
from itertools import count

from confluent_kafka import Producer

import inner_speech
from inner_speech import wire
from inner_speech.bus import Topic, ensure_topics
from inner_speech.bus.control.starting_policy import announce
from inner_speech.client.adapters import hooks
from inner_speech.engine.cues.rollout import lot
from inner_speech.gateway.backends.kafka import KafkaBackend
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.operations.policy import governance
from inner_speech.operations.policy.changes import next_version
from inner_speech.sandbox.worker import local_connection
from tests.cli.conftest import cli  # noqa: F401
from tests.client.support import a_cue, kafka_url
from tests.client.test_house_rules import POLICY
from tests.gateway.harness import TOKENS, GatewayProcess
from tests.suite.waiting import eventually, until


def test_the_local_check_obeys_its_own_fleets_switches(cli, broker, prefix, tmp_path, monkeypatch):  # noqa: F811
    def advised(task_id=None):
        task = client.task(task_id or next(tasks))
        return task.check("bash", {"command": "rm -rf /srv/data"}) is not None

    def roll_out(*order):
        assert cli("rollout", *order, "--broker", broker, "--prefix", prefix).status == 0

    monkeypatch.setenv("INNER_SPEECH_PARTITIONS", "1")
    tasks, tokens = count(1), ",".join(f"{fleet}:{token}" for fleet, token in TOKENS.items())
    roll_out("off", "--fleet", "red")
    settings = {"gateway_tokens": tokens, "partitions": 1}
    with (
        GatewayProcess(broker, prefix, tmp_path / "log", **settings) as gateway,
        inner_speech.connect(gateway.url, token=TOKENS["red"]) as client,
    ):
        assert not advised()
        assert gateway.get("/v1/policy").status == 401
        assert b"red" not in gateway.get("/v1/policy", token=TOKENS["blue"]).body
        roll_out("live", "--fleet", "red")
        eventually(advised)

        # So does all else that is published, for its own fleet alone.
        (tmp_path / "red.toml").write_text(POLICY.replace("[house.", "[fleets.red.house."))
        where = ("--broker", broker, "--prefix", prefix, "--reason", "r", "--parent", 2)
        assert cli("policy", "publish", tmp_path / "red.toml", *where).status == 0
        assert eventually(lambda: client.task().check("refund", {"order": 1})).hold
        blue = gateway.get("/v1/policy", token=TOKENS["blue"])
        assert blue.json["version"] == 3 and b"approv" not in blue.body
        assert gateway.get("/v1/policy?fleet=red", token=TOKENS["blue"]).status == 403
        known = {"If-None-Match": blue.headers["ETag"]}
        assert gateway.get("/v1/policy", token=TOKENS["blue"], headers=known).status == 304

        # The client names no fleet, and the lots are those of its token's.
        roll_out("live", "--fleet", "red", "--percent", "50", "--rest", "off")
        eventually(lambda: not advised())
        names = [f"task-{n}" for n in range(20)]
        assert [*map(advised, names)] == [lot("rollout", ("red", name)) < 50 for name in names]

        # A cue that still waits for its agent when the switch is thrown stays where it is.
        connection, producer = (
            local_connection(broker, prefix),
            Producer({"bootstrap.servers": broker}),
        )
        for name in "tu":
            cue = a_cue(fleet="blue", task_id=name)
            producer.produce(connection.name(Topic.CUES), wire.to_avro(cue), name.encode())
        assert producer.flush(60) == 0
        eventually(lambda: gateway.cue("t", TOKENS["blue"], peek="true").status == 200)
        roll_out("off", "--fleet", "blue")
        eventually(lambda: gateway.cue("t", TOKENS["blue"], peek="true").status == 204)
        assert gateway.cue("t", TOKENS["blue"]).status == 204
        with inner_speech.connect(kafka_url(connection), fleet="blue") as direct:
            assert direct.task("u").cue(60) is None
            roll_out("live", "--fleet", "blue")
            assert eventually(direct.task("u").cue).cue_id == cue.cue_id


async def test_with_no_file_of_its_own_a_gateway_goes_by_the_workers(broker, prefix, monkeypatch):
    monkeypatch.setenv("INNER_SPEECH_PARTITIONS", "1")
    await ensure_topics(connection := local_connection(broker, prefix))
    await announce(connection, "[lifecycle]\nexpire_attempts = 40\n")
    backend = KafkaBackend(connection, GatewaySettings())
    async with backend.running(), asyncio.timeout(60):
        while not (engine := backend.engine()) or engine.policy.lifecycle.expire_attempts != 40:
            await asyncio.sleep(0.05)


async def test_a_gateway_that_lacks_a_plug_in_holds_what_the_policy_says(
    broker, prefix, monkeypatch
):
    def holds():
        return (engine := backend.engine()) and hooks.holding(engine.policy)

    monkeypatch.setenv("INNER_SPEECH_PARTITIONS", "1")
    await ensure_topics(connection := local_connection(broker, prefix))
    plug_in = "rules.theirs.limit = 3\n"
    await announce(connection, plug_in + "rules.broken-constraint.hold = true")
    backend = KafkaBackend(connection, GatewaySettings())
    async with backend.running():
        await until(lambda: holds() == {"broken-constraint"})
        text = plug_in + "rules.irreversible-action.hold = true"
        await governance.write(connection, lambda had: next_version(had, text, "publish", "a", "r"))
        await until(lambda: holds() == {"irreversible-action"})
