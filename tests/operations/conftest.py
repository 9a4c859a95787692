import asyncio

import pytest
from structlog.testing import capture_logs

from inner_speech.bus import Connection
from tests.cli.conftest import cli  # noqa: F401
from tests.worker.harness import Rig


@pytest.fixture
async def rig(broker, prefix):
    async with Rig(Connection(broker=broker, prefix=prefix, partitions=2)) as rig:
        yield rig


@pytest.fixture
def operate(cli, rig):  # noqa: F811
    """Runs a command on the rig's topics, in a thread, so that the rig's workers go on."""

    async def invoke(*arguments, status=0):
        where = ("--broker", rig.connection.broker, "--prefix", rig.connection.prefix)
        result = await asyncio.to_thread(cli, *arguments, *where)
        assert result.status == status, result.out + result.err
        return result

    with capture_logs():  # Or the workers' lines would be taken for the command's.
        yield invoke
