"""Reading the dead letters, and which of them have been retried.

A letter's id is its place in the dead-letters topic. A retry leaves a mark in that topic: no value,
and the id in a header. Being later than its letter, the mark is kept for at least as long.
"""

from collections.abc import AsyncIterator
from typing import Final, NamedTuple

from aiokafka.structs import ConsumerRecord

from inner_speech import wire
from inner_speech.bus.connection import Connection
from inner_speech.bus.reader import read_all
from inner_speech.bus.topics import Topic
from inner_speech.operations import lookups
from inner_speech.protocol import BadRecord, DeadLetter

RETRIED_HEADER: Final = "inner-speech-retried"


class Letter(NamedTuple):
    partition: int
    offset: int
    refused_at: float
    record: DeadLetter | None
    """None if this release cannot read it."""
    retried: bool

    @property
    def id(self) -> str:
        return f"{self.partition}:{self.offset}"


def retried_in(record: ConsumerRecord) -> str | None:
    """The id of the letter that this record marks as retried, if it is such a mark."""
    marked = dict(record.headers).get(RETRIED_HEADER) if record.value is None else None
    return marked.decode(errors="replace") if marked else None


async def read_letters(connection: Connection) -> AsyncIterator[Letter]:
    """Those that are there now, in each partition's order. Raises `BusError`.

    The topic is read twice, since a mark follows its letter and the letters may not fit in memory.
    """
    await lookups.existing(connection, Topic.DEAD_LETTERS)
    retried: set[str | None] = set()
    last: dict[int, int] = {}
    async for record in read_all(connection, Topic.DEAD_LETTERS):
        retried.add(retried_in(record))
        last[record.partition] = record.offset
    async for record in read_all(connection, Topic.DEAD_LETTERS):
        # What a retry itself gets refused is left for the next, or it would never end.
        if record.offset > last.get(record.partition, -1) or retried_in(record):
            continue
        try:
            found = wire.decode_dead_letter(record.value)
        except BadRecord:
            found = None
        letter = Letter(record.partition, record.offset, record.timestamp / 1000, found, False)
        yield letter._replace(retried=letter.id in retried)
