"""One set of topics on the broker: writes load to it cheaply, and watches its committed cues."""

import asyncio
import time
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from aiokafka import AIOKafkaClient, errors
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from benchmarks import SENDERS_TIME
from benchmarks.speed.load import Record
from inner_speech import wire
from inner_speech.bus import Connection, Reader, Topic, ensure_topics
from inner_speech.protocol import Cue
from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.errors import SandboxError
from inner_speech.sandbox.processes import Child
from inner_speech.sandbox.worker import local_connection

Batches = dict[int, list[bytes]]
"""Kafka's own record batches for each partition, ready to be sent any number of times."""

_BATCH_BYTES: Final = 128 * 1024
_PATIENCE_SECONDS: Final = 600


def pack(records: Iterable[Record], at: float) -> Batches:
    """Compressed as `inner-speech publish` does it, and with the Kafka time `at`."""
    builders: dict[int, list[DefaultRecordBatchBuilder]] = defaultdict(lambda: [_builder()])
    offsets: dict[int, int] = defaultdict(int)
    stamp = round(at * 1000)
    for partition, key, value in records:
        while builders[partition][-1].append(offsets[partition], stamp, key, value, []) is None:
            builders[partition].append(_builder())
            offsets[partition] = 0
        offsets[partition] += 1
    return {partition: [bytes(b.build()) for b in built] for partition, built in builders.items()}


def _builder() -> DefaultRecordBatchBuilder:
    return DefaultRecordBatchBuilder(2, DefaultRecordBatch.CODEC_ZSTD, 0, -1, -1, -1, _BATCH_BYTES)


@dataclass
class Rig:
    broker: LocalBroker
    connection: Connection
    folder: Path
    cues: list[tuple[float, Cue]]
    """Each proposed cue, with when a reader of committed records got it."""
    _client: AIOKafkaClient

    async def send(self, batches: Batches, topic: Topic = Topic.EVENTS) -> None:
        """Returns once the broker has them all."""
        name = self.connection.name(topic)
        for turn in range(max(map(len, batches.values()), default=0)):
            due = {partition: own[turn] for partition, own in batches.items() if turn < len(own)}
            while due := await self._produce(name, due):
                await asyncio.sleep(0.05)

    async def _produce(self, topic: str, batches: dict[int, bytes]) -> dict[int, bytes]:
        """Returns the batches whose partitions are too new to take them."""
        request = ProduceRequest(None, 1, 30_000, [(topic, list(batches.items()))])
        [(_, answers)] = (await self._client.send(self.broker.node_id, request)).topics
        refused = {partition: errors.for_code(code) for partition, code, *_ in answers if code}
        for error in refused.values():
            if not error.invalid_metadata:
                raise error
        return {partition: batches[partition] for partition in refused}

    async def answered(self, probes: list[Record], host: Child) -> float:
        """When the last of the probes' cues was read."""
        waiting, seen = {probe.key.decode() for probe in probes}, 0
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while host.status is None and time.monotonic() < deadline:
            for when, cue in self.cues[seen:]:
                waiting.discard(cue.task_id)
                if not waiting:
                    return when
            seen = len(self.cues)
            await asyncio.sleep(0.05)
        raise SandboxError(f"{len(waiting)} partitions never answered:\n{host.output()[-3000:]}")

    def bytes_stored(self) -> tuple[int, int]:
        """The size on the broker's disk of the events, and of all that the host wrote."""
        events = written = 0
        for segment in (self.broker.data / "topics").glob(f"*{self.connection.prefix}*/*.log"):
            if segment.parent.name.rpartition("-")[0] == self.connection.name(Topic.EVENTS):
                events += segment.stat().st_size
            else:
                written += segment.stat().st_size
        return events, written


@asynccontextmanager
async def rig(broker: LocalBroker) -> AsyncIterator[Rig]:
    connection = local_connection(broker.address, f"bench-{uuid.uuid4().hex[:8]}")
    await ensure_topics(connection.model_copy(update={"topic_overrides": SENDERS_TIME}))
    folder = broker.data / connection.prefix
    folder.mkdir()
    async with AsyncExitStack() as stack:
        client = AIOKafkaClient(bootstrap_servers=broker.address)
        stack.push_async_callback(client.close)
        await client.bootstrap()
        reader = await stack.enter_async_context(Reader(connection, Topic.CUES, from_start=True))
        made = Rig(broker, connection, folder, [], client)
        stack.callback(asyncio.create_task(_collect(reader, made.cues)).cancel)
        yield made


async def _collect(reader: Reader, cues: list[tuple[float, Cue]]) -> None:
    async for records in reader.follow():
        now = time.time()
        read = (wire.decode_cue(record.value) for record in records)
        cues += [(now, cue) for cue in read if cue.status == "proposed"]
