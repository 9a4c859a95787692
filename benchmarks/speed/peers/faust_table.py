"""Stock Faust with a Table, at-least-once. Arguments: BROKER PREFIX FOLDER WORKSPACES"""

import asyncio
import pickle
import sys
from pathlib import Path

import faust
import uvloop
from faust.serializers import codecs

from benchmarks.speed.peers import step
from inner_speech.bus.topics import declaration
from inner_speech.engine import Workspace
from inner_speech.engine.state.codec import dump, load


class WorkspaceCodec(codecs.Codec):
    _dumps, _loads = staticmethod(dump), staticmethod(load)


async def main(broker: str, prefix: str, folder: str, workspaces: str) -> None:
    codecs.register("workspace", WorkspaceCodec())
    app = faust.App(
        f"{prefix}.faust",
        broker=f"kafka://{broker}",
        datadir=f"{folder}/faust",
        store="memory://",
        key_serializer="raw",
        value_serializer="raw",
        topic_partitions=declaration().partitions,
        web_enabled=False,
        # What its settings' reference gives for throughput.
        stream_buffer_maxsize=131_072,
        broker_check_crcs=False,
        producer_linger=0.05,
        producer_max_batch_size=256 * 1024,
        producer_compression_type="lz4",
        stream_recovery_delay=0,
    )
    events, cues = app.topic(f"{prefix}.events"), app.topic(f"{prefix}.cues")
    table = app.Table("tasks", key_type=bytes, value_type=bytes)
    table.value_serializer = "workspace"
    stored = pickle.loads(Path(workspaces).read_bytes())
    table.data.update({key: load(state) for key, state in stored.items()})

    @app.agent(events)
    async def apply(stream):
        async for event in stream.events():
            workspace = table.get(event.key) or Workspace()
            outputs = step(workspace, event.value, event.message.timestamp)
            table[event.key] = workspace
            for output in outputs:
                await cues.send(key=event.key, value=output)

    await app.start()
    await app.tables.recovery.completed.wait()
    print("recovered", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
