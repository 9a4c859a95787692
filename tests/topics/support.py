"""One prefix on a real Kafka, with the means to leave it in a mess."""

import asyncio
import socket
from contextlib import contextmanager

from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewTopic

from inner_speech.bus import requests
from inner_speech.bus.admin import admin_client, topic_configs
from inner_speech.bus.cluster import Cluster
from tests.cli.support import parsed
from tests.suite.waiting import eventually


@contextmanager
def refusing():
    """An address that is ours, and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


class Site:
    def __init__(self, connection, cli):
        self.connection, self._cli = connection, cli

    def run(self, *arguments):
        where = ("--broker", self.connection.broker, "--prefix", self.connection.prefix)
        return self._cli(*arguments, *where)

    def apply(self, *arguments):
        done = self.run("topics", "apply", *arguments)
        assert done.status == 0, done.err
        return done

    def drift(self, *arguments):
        """The plan's exit status, and its lines by topic and subject."""
        status, out, _ = self.run("topics", "plan", "--json", *arguments)
        return status, {(d["topic"].partition(".")[2], d["what"]): d for d in parsed(out)}

    def findings(self, *arguments):
        status, out, err = self.run("doctor", "--json", *arguments)
        found = parsed(out)
        assert not err and all(f["remedy"] for f in found if f["status"] != "ok")
        assert "--strict" in arguments or status == any(f["status"] == "problem" for f in found)
        return found

    def ask(self, act):
        async def main():
            async with admin_client(self.connection, 60) as admin:
                return await act(Cluster(admin, self.connection))

        return asyncio.run(main())

    def topics(self):
        return self.ask(Cluster.layout).existing

    def counts(self):
        return {topic: len(found.partitions) for topic, found in self.topics().items()}

    def config(self, topic):
        return asyncio.run(topic_configs(self.connection, [topic]))[topic]

    def create(self, topic, partitions, **configs):
        new = NewTopic(self.connection.name(topic), partitions, 1, topic_configs=configs)
        self.ask(lambda cluster: cluster.admin.create_topics([new]))
        eventually(lambda: topic in self.topics())

    def set(self, topic, name, value):
        change = requests.SET_CONFIGS([(2, self.connection.name(topic), [(name, 0, value)])], False)
        self.ask(lambda cluster: cluster.send(change))
        eventually(lambda: self.config(topic)[name] == value)

    def write(self, topic, key, value, *, timestamp_ms=None, **options):
        async def main():
            async with AIOKafkaProducer(**self.connection.client_options("test"), **options) as p:
                await p.send_and_wait(self.connection.name(topic), value, key, 0, timestamp_ms)

        asyncio.run(main())


def said(findings, check, status):
    return " | ".join(
        f"{f['text']} -> {f['remedy']}"
        for f in findings
        if (f["check"], f["status"]) == (check, status)
    )
