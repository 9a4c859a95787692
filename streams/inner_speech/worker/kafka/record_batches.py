"""Kafka's record batches, read from a fetch and filled for a send, with aiokafka 0.14.0's codec.

tests/worker/test_internals.py fails if what it uses there moves.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Final, NamedTuple, Protocol

import zstandard
from aiokafka import errors
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from inner_speech.bus.internals import records_in, whole_batches

SEQUENCES: Final = 2**31
"""A producer's records in a partition are numbered up to here, and then from 0 again."""

_UNPACKED_BYTES: Final = 16 * 1024 * 1024
_RECORD_COUNT: Final = slice(57, 61)
_CODEC_AT: Final = 22
_CODEC_BITS: Final = 7
_ABORT: Final = b"\x00\x00"

Headers = Sequence[tuple[str, bytes | None]]
Sendable = tuple[bytes | None, bytes | None, Headers]
"""A key, a value and headers."""


class FetchedRecord(Protocol):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


@dataclass(slots=True)
class Held:
    """A `FetchedRecord` that is not one of aiokafka's."""

    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]
    offset: int = -1
    timestamp: int = -1


class RecordBatch(NamedTuple):
    """Committed records whose checksum is right. They stay compressed until they are read."""

    records: Callable[[], list[FetchedRecord]]
    most_records: int
    size: int
    until: int


def committed(
    data: bytes, offset: int, aborted: Sequence[tuple[int, int]]
) -> tuple[list[RecordBatch], int]:
    """The committed batches from `offset` on, and the offset to fetch next."""
    batches = []
    upcoming = sorted(aborted, key=lambda transaction: -transaction[1])
    aborting: set[int] = set()
    for raw in whole_batches(data):
        batch = DefaultRecordBatch(raw)
        if batch.magic != 2 or not batch.validate_crc():
            raise errors.CorruptRecordException(f"the batch at offset {batch.base_offset}")
        while upcoming and upcoming[-1][1] < batch.next_offset:
            aborting.add(upcoming.pop()[0])
        until = max(offset, batch.next_offset)
        if batch.is_control_batch:
            # Compaction can leave a control batch with no marker in it.
            if batch.producer_id in aborting and any(m.key[2:4] == _ABORT for m in batch):
                aborting.remove(batch.producer_id)
        elif not (batch.is_transactional and batch.producer_id in aborting):
            count = int.from_bytes(raw[_RECORD_COUNT])
            batches.append(RecordBatch(partial(_read, raw, offset), count, len(raw), until))
        offset = until
    return batches, offset


def inflate(batches: Sequence[RecordBatch], until: int) -> tuple[list[FetchedRecord], int]:
    """The records of as many batches as fit in memory, and the offset that follows them."""
    records: list[FetchedRecord] = []
    size = 0
    for batch in batches:
        held = batch.records()
        records += held
        size += sum([len(record.value or b"") for record in held])
        if size > _UNPACKED_BYTES:
            return records, batch.until
    return records, until


def filled(
    outputs: Iterable[Sendable], producer: int, epoch: int, sent: int, room: int
) -> Iterator[tuple[bytes, int]]:
    """A transaction's batches and their counts, for a partition that has had `sent` records."""

    def new_batch() -> Any:
        codec, first = DefaultRecordBatch.CODEC_SNAPPY, sent % SEQUENCES
        return DefaultRecordBatchBuilder(2, codec, 1, producer, epoch, first, room)

    now, batch, count = int(time.time() * 1000), new_batch(), 0
    for key, value, headers in outputs:
        while batch.append(count, now, key, value, [*headers]) is None:
            yield batch.build(), count
            sent += count
            batch, count = new_batch(), 0
        count += 1
    if count:
        yield batch.build(), count


def _read(raw: bytes, start: int) -> list[FetchedRecord]:
    batch = DefaultRecordBatch(_without_zstd(raw))
    records = records_in(batch, raw)
    return records if batch.base_offset >= start else [r for r in records if r.offset >= start]


class _Zstd(threading.local):
    def __init__(self) -> None:
        self.reader = zstandard.ZstdDecompressor().decompressobj


_zstd: Final = _Zstd()


def _without_zstd(raw: bytes) -> bytes:
    """aiokafka sets zstd up anew for each batch, which costs more than to unpack a small one."""
    if raw[_CODEC_AT] & _CODEC_BITS != DefaultRecordBatch.CODEC_ZSTD:
        return raw
    head = bytearray(raw[: _RECORD_COUNT.stop])
    head[_CODEC_AT] &= ~_CODEC_BITS
    records = _zstd.reader(read_across_frames=True).decompress(memoryview(raw)[len(head) :])
    return b"".join((head, records))
