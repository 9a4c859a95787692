"""Requests over aiokafka's connections. If one fails after an upgrade, a hook has moved."""

import asyncio
from io import BytesIO

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import KafkaConnectionError, NodeNotReadyError
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.transaction import EndTxnRequest, EndTxnResponse_v0

from inner_speech.bus import Topic
from inner_speech.bus.requests import DESCRIBE_PRODUCERS
from inner_speech.worker.kafka import internals
from inner_speech.worker.kafka.fetch_request import Fetch
from inner_speech.worker.kafka.link import Repeated, ask


@pytest.fixture
async def link(rig):
    """A client, the leader of a topic with one record, that topic, and the connection to it."""
    await rig.send(b"a", partition=0)
    client, topic = rig.producer.client, rig.connection.name(Topic.EVENTS)
    node = internals.leader_of(client, TopicPartition(topic, 0))
    await ask(client, node, MetadataRequest([topic]))
    return client, node, topic, client._conns[node, "link"]


def unanswered(topic):
    return Fetch(60_000, 1, 1_000, 1, [(topic, [(0, 1, 1_000)])])


@pytest.mark.parametrize("piece", [1, 7, 1_000_000])
async def test_answers_are_aiokafkas_however_their_bytes_arrive(link, piece):
    client, node, topic, connection = link
    requests = [MetadataRequest([topic]), DESCRIBE_PRODUCERS([(topic, [0], {})], {})] * 2
    expected = [(await client.send(node, request)).topics for request in requests]
    feed, held = connection._reader.feed_data, bytearray()
    connection._reader.feed_data = held.extend

    asking = asyncio.gather(*(ask(client, node, request) for request in requests))
    while not asking.done():
        await asyncio.sleep(0.1)
        for start in range(0, len(held), piece):
            feed(bytes(held[start : start + piece]))
        held.clear()

    assert [answer.topics for answer in await asking] == expected


async def test_the_answer_to_a_cancelled_request_goes_to_no_other(link):
    client, node, topic, connection = link
    first = asyncio.create_task(ask(client, node, MetadataRequest([])))
    await asyncio.sleep(0)
    assert connection._requests
    first.cancel()

    answer = await ask(client, node, MetadataRequest([topic]))

    assert [each[1] for each in answer.topics] == [topic]


@pytest.mark.parametrize(
    "trouble",
    [
        lambda connection: connection._writer.transport.abort(),
        lambda connection: connection._reader.feed_data(b"\0\0\0\4\x7f\0\0\0"),
    ],
    ids=["broken", "out of step"],
)
async def test_a_bad_connection_fails_its_request_and_the_next_gets_a_new_one(link, trouble):
    client, node, topic, connection = link
    asking = asyncio.create_task(ask(client, node, unanswered(topic)))
    await asyncio.sleep(0)

    trouble(connection)

    with pytest.raises(KafkaConnectionError):
        await asking
    assert (await ask(client, node, MetadataRequest([topic]))).topics


async def test_a_socket_that_has_just_broken_is_not_written_to(link):
    client, node, topic, connection = link
    connection._writer.transport.abort()

    with pytest.raises(KafkaConnectionError, match=f"the connection to node {node} is closed"):
        await ask(client, node, MetadataRequest([topic]))


async def test_a_request_with_no_answer_in_time_closes_its_connection(link):
    client, node, topic, connection = link
    connection._request_timeout = 0.05

    with pytest.raises(KafkaConnectionError):
        await ask(client, node, unanswered(topic))
    assert not connection.connected()


async def test_an_unknown_broker_is_an_error_to_try_again_after(link):
    with pytest.raises(NodeNotReadyError):
        await ask(link[0], 999, MetadataRequest([]))


def test_a_repeated_request_reads_each_answer_that_differs():
    request = EndTxnRequest("id", 1, 2, True)
    prepared = Repeated(request).prepare({26: (0, 5)})
    answers = [EndTxnResponse_v0(0, code).encode() for code in (0, 0, 47, 0)]

    read = [prepared.RESPONSE_TYPE.decode(BytesIO(each)) for each in answers]

    assert prepared.encode() == request.prepare({26: (0, 5)}).encode()
    assert [each.error_code for each in read] == [0, 0, 47, 0]
    assert read[0] is read[1]
