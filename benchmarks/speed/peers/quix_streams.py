"""Quix Streams, exactly-once. Arguments: BROKER PREFIX FOLDER PROBE_EVENTS"""

import math
import sys

from quixstreams import Application, State

from benchmarks.speed.peers import step
from inner_speech.engine import Workspace
from inner_speech.engine.state.codec import FORMAT, dump, load


def main(broker: str, prefix: str, folder: str, probe_events: str) -> None:
    # Its checkpoints stay five seconds apart, the default: good for its speed, bad for latency.
    app = Application(
        broker_address=broker,
        consumer_group=f"{prefix}.quix",
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        state_dir=f"{folder}/quix",
        loglevel="WARNING",
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        producer_extra_config={"compression.type": "lz4", "linger.ms": 50},
    )
    raw = {"key_deserializer": "bytes", "value_deserializer": "bytes"}
    raw |= {"key_serializer": "bytes", "value_serializer": "bytes"}
    probed = 0

    def apply(value: bytes, key: bytes, timestamp: int, headers: object, state: State):
        nonlocal probed
        if value[0] == FORMAT:
            state.set_bytes("workspace", value)
            return []
        stored = state.get_bytes("workspace")
        workspace = load(stored) if stored else Workspace()
        outputs = step(workspace, value, timestamp / 1000)
        state.set_bytes("workspace", dump(workspace))
        if key.startswith(b"last-"):
            probed += 1
            if not probed % int(probe_events):
                # A backlog's end is committed at once, so the wait is not held against its speed.
                app._processing_context.checkpoint._created_at = -math.inf
        return outputs

    stream = app.dataframe(app.topic(f"{prefix}.events", **raw))
    cues = stream.apply(apply, stateful=True, metadata=True, expand=True)
    cues.to_topic(app.topic(f"{prefix}.cues", **raw))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
