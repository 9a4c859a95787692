"""A worker's records keep the means to read them, however the inbox joins their fetches."""

from aiokafka import TopicPartition

from inner_speech.bus import Connection, Topic
from inner_speech.bus.registry import Registry
from inner_speech.wire import schemas
from inner_speech.worker import framing
from inner_speech.worker.kafka.leaders import Fetched
from inner_speech.worker.kafka.record_batches import Held, RecordBatch
from inner_speech.worker.partitions.inbox import Cursor, Inbox
from tests.bus.registry_server import RegistryServer

PHASE = schemas.newest("phase")


async def test_two_fetches_with_a_schema_each_are_read_in_one_turn():
    inbox = Inbox([cursor := Cursor(Topic.EVENTS, TopicPartition("events", 0), 0, 0)])
    with RegistryServer() as server:
        registry = Registry(Connection(schema_registry_url=server.url))
        for offset, body in enumerate([b"a", b"b"]):
            number = server.add("s", PHASE.definition | {"doc": body.decode()})
            record, end = Held(b"t", b"\0" + number.to_bytes(4) + body, [], offset), offset + 1
            fetched = Fetched([RecordBatch([record].copy, 1, 6, end)], end, end, end)
            inbox.deliver({cursor: await framing.attach(registry, Topic.EVENTS, fetched)}, 0)

    _, records = inbox.take()
    decode = framing.decoder(bytes, records)

    assert [decode(each.value) for each in records] == [PHASE.header + b"a", PHASE.header + b"b"]
