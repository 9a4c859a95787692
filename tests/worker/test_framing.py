"""A worker's records keep the means to read them, however the inbox joins their fetches."""

import asyncio
import threading
from functools import partial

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
            while not (attached := await cursor.schemas.attach(registry, Topic.EVENTS, fetched)):
                await cursor.schemas.asking
            inbox.deliver({cursor: attached}, 0)

    _, records = inbox.take()
    decode = framing.decoder(bytes, records)

    assert [decode(each.value) for each in records] == [PHASE.header + b"a", PHASE.header + b"b"]


async def test_a_slow_answer_holds_up_no_fetch_and_is_asked_for_once(monkeypatch):
    monkeypatch.setattr("inner_speech.bus.registry._REQUEST_SECONDS", 600)
    batch = RecordBatch([Held(b"t", b"\0\0\0\0\7a", [], 0)].copy, 1, 6, 1)
    fetched, empty, lookup = Fetched([batch], 1, 1, 1), Fetched([], 0, 1, 1), framing.SchemaLookup()
    with RegistryServer() as server:
        registry = Registry(Connection(schema_registry_url=server.url))
        attach = partial(lookup.attach, registry, Topic.EVENTS)
        server.held["/schemas/ids/7"] = released = threading.Event()
        async with asyncio.timeout(60):
            assert await attach(fetched) is None
            assert (await attach(empty)).until == 0
            assert await attach(fetched) is None
            released.set()
            await lookup.asking
        assert (await attach(fetched)).until == 1

    assert server.requests == [("GET", "/schemas/ids/7")]
    assert lookup.asking is None  # So that a later record of that id has it asked for again.
