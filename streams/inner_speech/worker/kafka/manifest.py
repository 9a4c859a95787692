"""What a snapshot sent where, and what that says of a transaction that lacks some of its markers.

A partition remembers each producer's epoch and last sequence number. Every abort of ours comes
with a later epoch. So a partition that still matches the manifest holds all of the snapshot's
records, and if its transaction is closed there, it was closed by a commit.
"""

from collections.abc import Mapping
from typing import Final, Literal

import msgspec
from aiokafka import TopicPartition

from inner_speech.wire.own_records import json_or_none
from inner_speech.worker.kafka.leaders import Trace
from inner_speech.worker.kafka.record_batches import FetchedRecord

MANIFEST_HEADER: Final = "manifest"
"""On the checkpoint, which is a snapshot's last record in the state."""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    producer: int
    epoch: int
    sequences: list[tuple[str, int, int]]
    """Each output's topic, without the prefix, its partition, and its last record's number."""

    def expected(self, prefix: str) -> dict[TopicPartition, tuple[int, int]]:
        """The epoch and sequence of each partition with all of the snapshot and no more."""
        return {
            TopicPartition(f"{prefix}.{topic}", number): (self.epoch, sequence)
            for topic, number, sequence in self.sequences
        }


def manifest_of(checkpoint: FetchedRecord) -> Manifest | None:
    """None if a release that writes none, or another format, wrote the checkpoint."""
    return json_or_none(dict(checkpoint.headers).get(MANIFEST_HEADER), Manifest)


def is_visible(
    expected: Mapping[TopicPartition, tuple[int, int]],
    traces: Mapping[TopicPartition, Trace | None],
) -> bool | None:
    """Whether readers can see any of a snapshot's outputs. None if the traces do not tell."""
    matching = [t for where, last in expected.items() if (t := traces.get(where)) and t[:2] == last]
    if any(trace.open_from is None for trace in matching):
        return True
    known = len(expected.keys() & traces.keys())
    # One partition that lacks records or has aborted shows that Kafka committed in none.
    return False if len(matching) < known or known == len(expected) else None
