"""A socket that breaks under uvloop, which the worker and the gateway run on."""

import asyncio

import pytest
import uvloop
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.metadata import MetadataRequest

import inner_speech.bus  # noqa: F401


@pytest.mark.parametrize(
    "write",
    [lambda link: link.send(MetadataRequest([])), lambda link: link._send_sasl_token(b"")],
    ids=["request", "sign-in"],
)
def test_a_write_before_the_break_is_noticed_is_a_connection_error(broker, write):
    async def break_and_write():
        host, port = broker.split(":")
        link = await create_conn(host, int(port))
        # After a reset there is no end of file, and aiokafka hears of it only some passes later.
        link._reader.feed_eof = lambda: None
        link._writer.transport.abort()
        await asyncio.sleep(0)
        assert link.connected()

        with pytest.raises(KafkaConnectionError):
            await write(link)

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        runner.run(break_and_write())
