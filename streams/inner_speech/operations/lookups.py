"""What an operator's commands ask Kafka before they act. Nothing here creates or joins anything."""

from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import Cluster
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import BusError, Denied
from inner_speech.bus.topics import Topic


async def existing(connection: Connection, *topics: Topic) -> dict[Topic, int]:
    """Each topic's partition count. A mistyped prefix is an error, and gets no topics made."""
    async with admin_client(connection) as admin:
        found = (await Cluster(admin, connection).layout()).topics
    for topic in topics:
        if found[topic].hidden:
            raise Denied(f"access to a topic ({connection.name(topic)})", "operator")
        if not found[topic].partitions:
            raise BusError(
                f"Kafka at {connection.broker} has no topic {connection.name(topic)}; check "
                "--prefix, or create the topics with `inner-speech topics apply`"
            )
    return {topic: len(found[topic].partitions) for topic in topics}


async def has_members(connection: Connection, group: str) -> bool:
    async with admin_client(connection) as admin:
        cluster = Cluster(admin, connection)
        found = await cluster.group(group, await cluster.layout())
    if found.allowed == frozenset():
        raise Denied(f"access to a group ({group})", "operator")
    return bool(found.members)
