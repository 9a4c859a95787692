import pytest

from inner_speech.bus import Connection
from tests.worker.harness import Rig


@pytest.fixture
async def backdating_rig(broker, prefix, tmp_path):
    """Its events keep their sender's timestamp, so a test need not wait for a backlog to age."""
    overrides = tmp_path / "overrides.toml"
    overrides.write_text('[events]\n"message.timestamp.type" = "CreateTime"\n')
    connection = Connection(broker=broker, prefix=prefix, partitions=2, topic_overrides=overrides)
    async with Rig(connection) as rig:
        yield rig


@pytest.fixture
async def rig(broker, prefix):
    async with Rig(Connection(broker=broker, prefix=prefix, partitions=2)) as rig:
        yield rig
