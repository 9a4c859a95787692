"""A worker's records keep the means to read them, however the inbox joins their fetches."""

import asyncio
import threading
from functools import partial

import pytest
from aiokafka import TopicPartition

from inner_speech import wire
from inner_speech.bus import Connection, Topic
from inner_speech.bus.registry import Registry
from inner_speech.protocol import BadRecord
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
    batch = RecordBatch([Held(b"t", b"\0\0\0\0\1a", [], 0)].copy, 1, 6, 1)
    fetched, empty, lookup = Fetched([batch], 1, 1, 1), Fetched([], 0, 1, 1), framing.SchemaLookup()
    with RegistryServer() as server:
        registry = Registry(Connection(schema_registry_url=server.url))
        attach = partial(lookup.attach, registry, Topic.EVENTS)
        server.add("s", PHASE.definition)
        server.held["/schemas/ids/1"] = released = threading.Event()
        async with asyncio.timeout(60):
            assert await attach(fetched) is None
            assert (await attach(empty)).until == 0
            assert await attach(fetched) is None
            released.set()
            await lookup.asking
        assert (await attach(fetched)).until == 1

    assert server.requests == [("GET", "/schemas/ids/1")]
    assert lookup.asking is None


async def test_records_pass_up_to_the_first_whose_id_is_in_doubt():
    values = b"{}", b"\0\0\0\0\1a", b"\0\0\0\0\7a", b"{}"
    records = [Held(b"t", value, [], offset) for offset, value in enumerate(values, 10)]
    fetched = Fetched([RecordBatch(records.copy, 4, 16, 14)], 14, 14, 14)
    lookup = framing.SchemaLookup()
    with RegistryServer() as server:
        server.add("p.events-value", PHASE.definition)
        registry = Registry(Connection(prefix="p", schema_registry_url=server.url))
        while not (attached := await lookup.attach(registry, Topic.EVENTS, fetched)):
            await asyncio.wait([lookup.asking])

    assert [each.offset for each in attached.batches[0].records()] == [10, 11]
    assert attached.until == 12


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"\2\2t", "id is in the header __value_schema_id"),
        (b"\0\x08task", "id is in the header __value_schema_id"),
        (b'{"task_id": "t"}', "type: is missing"),
    ],
)
def test_an_id_in_a_header_is_named_if_it_is_the_cause(value, reason):
    records = [Held(b"t", value, [("__value_schema_id", b"\1" + bytes(16))])]
    with pytest.raises(BadRecord, match=reason):
        framing.decoder(wire.decode_event, records)(value)
