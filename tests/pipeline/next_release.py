"""The command as a later release might be: it stores one more field in each task and checkpoint."""

import msgspec

from inner_speech.cli import main
from inner_speech.engine.state.codec import FORMAT
from inner_speech.worker.partitions import partition
from inner_speech.worker.tasks import processor


def dump(workspace):
    fields = [*msgspec.structs.astuple(workspace), "an added field"]
    return bytes([FORMAT]) + msgspec.msgpack.encode(fields)


def dump_checkpoint(checkpoint):
    return msgspec.json.encode(msgspec.to_builtins(checkpoint) | {"added": True})


if __name__ == "__main__":
    processor.dump, partition.dump_checkpoint = dump, dump_checkpoint
    main()
