"""Three real brokers, which the tests share in the order in which they are written."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition

from inner_speech import wire
from inner_speech.bus import BusError, Connection, Publisher, Topic, admin, ensure_topics
from inner_speech.bus.admin import topic_configs
from inner_speech.bus.cluster import Cluster
from inner_speech.bus.rights import Role
from inner_speech.operations.topics import planning
from inner_speech.sandbox.broker import QUICK, LocalBroker, LocalCluster
from tests.reflection.support import START
from tests.sandbox.support import read_first, write
from tests.secured.kafka import grant
from tests.suite.waiting import eventually, until
from tests.topics.support import Site, said

pytestmark = pytest.mark.kafka

GUARDED = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
    "sasl.enabled.mechanisms": "PLAIN",
    "listener.name.clear.plain.sasl.jaas.config": (
        'org.apache.kafka.common.security.plain.PlainLoginModule required user_operator="s3cret";'
    ),
}


@pytest.fixture(scope="module")
def cluster():
    options = {"properties": GUARDED, "listeners": {"CLEAR": "SASL_PLAINTEXT"}}
    with closing(LocalCluster(3, jvm_options=QUICK, **options)) as cluster:
        yield cluster


def as_operator(cluster, prefix):
    """With that role's rights alone, which do not show it the brokers' settings."""
    grant(cluster.address, prefix, [Role.OPERATOR])
    return Connection(
        broker=",".join(broker.addresses["CLEAR"] for broker in cluster.brokers),
        prefix=prefix,
        partitions=1,
        security_protocol="SASL_PLAINTEXT",
        sasl_username="operator",
        sasl_password="s3cret",
    )


async def versions_of_the_third(cluster):
    """By a client that started before that broker did."""

    async def layout_of_three():
        layout = await cluster.layout([])
        return len(layout.brokers) == 3 and layout

    await until(layout_of_three, 200)
    await asyncio.sleep(2)  # Until every broker has heard of it.
    return (await cluster.versions(await layout_of_three()))[3]


def test_topics_survive_one_of_three_brokers_and_writes_wait_for_their_replicas(
    cli, cluster, monkeypatch
):
    site = Site(Connection(broker=cluster.address), cli)

    async def publish(patience):
        async with Publisher(site.connection, patience=patience) as publisher:
            await publisher.send(wire.parse_input({"task_id": "t"} | START))

    with ThreadPoolExecutor() as pool:
        # The third has never been seen, so only these two can tell of it.
        list(pool.map(LocalBroker.start, cluster.brokers[:2]))
        early = as_operator(cluster, "early")
        for connection in site.connection, early:
            with monkeypatch.context() as patch, pytest.raises(BusError, match="too few brokers"):
                patch.setattr(admin, "_CREATION_SECONDS", 2)
                asyncio.run(ensure_topics(connection))
            assert asyncio.run(planning.plan(connection)).replication == 3
        first_worker = pool.submit(asyncio.run, ensure_topics(early))
        newcomer = pool.submit(site.ask, versions_of_the_third)
        starting = pool.submit(cluster.start)
        site.apply("--wait", 200, "--partitions", 1)
        starting.result()
        first_worker.result()
        assert newcomer.result()
    eventually(lambda: {found.replication for found in Site(early, cli).topics().values()} == {3})
    cues = site.connection.name(Topic.CUES)
    site.ask(lambda cluster: cluster.admin.delete_topics([cues]))
    eventually(lambda: all(Topic.CUES not in site.topics() for _ in range(12)))
    site.apply()
    eventually(lambda: all(len(site.topics()) == len(Topic) for _ in range(12)))

    assert {found.replication for found in site.topics().values()} == {3}
    configs = asyncio.run(topic_configs(site.connection))
    assert [config["min.insync.replicas"] for config in configs.values()] == ["2"] * len(Topic)

    cluster.brokers[2].stop()
    eventually(lambda: "out of sync" in said(site.findings(), "broker", "warning"))
    assert site.drift() == (0, {})
    asyncio.run(publish(60))
    late = as_operator(cluster, "late")
    assert asyncio.run(planning.apply(late)).replication == 3

    # Kafka holds only `acks=all` to the minimum in sync.
    site.set(Topic.EVENTS, "min.insync.replicas", "3")
    eventually(lambda: "too few replicas" in said(site.findings(), "broker", "problem"))
    site.write(Topic.EVENTS, b"t", b"{}", acks=1)
    with pytest.raises(BusError):
        asyncio.run(publish(1))


async def test_a_command_outlasts_a_broker_that_is_stopped_while_it_runs(cluster):
    connection = Connection(broker=cluster.address)

    async def brokers():
        async with admin.admin_client(connection) as client:
            return len((await Cluster(client, connection).layout([])).brokers)

    def await_brokers(count):
        def agreed():
            with suppress(BusError):
                return all(asyncio.run(brokers()) == count for _ in range(12))

        eventually(agreed)

    def stop_one():
        cluster.brokers[2].stop()
        await_brokers(2)

    elsewhere = partial(asyncio.get_running_loop().run_in_executor, None)
    cluster.start()
    await elsewhere(await_brokers, 3)
    async with admin.admin_client(connection, lend=True):
        await elsewhere(stop_one)
        assert [await brokers() for _ in range(30)] == [2] * 30


async def test_a_cluster_keeps_a_record_when_its_leader_is_killed(cluster):
    cluster.start()
    await write(cluster.address, b"replicated")
    async with AIOKafkaProducer(bootstrap_servers=cluster.address) as producer:
        await producer.partitions_for("notes")
        leader = producer.client.cluster.leader_for_partition(TopicPartition("notes", 0))
    cluster.brokers[leader - 1].kill()
    assert await read_first(cluster.address) == b"replicated"
