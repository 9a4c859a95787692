import pytest

from inner_speech.bus import Connection
from tests.worker.harness import Rig


@pytest.fixture
async def rig(broker, prefix):
    async with Rig(Connection(broker=broker, prefix=prefix, partitions=2)) as rig:
        yield rig
