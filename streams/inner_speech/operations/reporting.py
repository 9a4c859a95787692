"""A report of what the workers committed. The engine is not run, so nothing is worked out anew."""

import math
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Final, TypeVar

from aiokafka.structs import ConsumerRecord

from inner_speech import wire
from inner_speech.analysis.report.ledger import ReportLedger
from inner_speech.analysis.tallies import PERIOD_SECONDS, read_tally, writer_of
from inner_speech.bus import Connection, Reader, Topic
from inner_speech.bus.reader import read_all
from inner_speech.operations.forgetting.hiding import Hidden, read_orders
from inner_speech.operations.proposals import read_proposals
from inner_speech.protocol import BadRecord, Cue

_T = TypeVar("_T")
_CLOCKS_SECONDS: Final = 86_400
"""A cue has the broker's time, and feedback a worker's."""


async def gather(connection: Connection, ledger: ReportLedger) -> None:
    """What has been forgotten is still in the tallies, which name nobody. Raises `BusError`."""
    hidden = Hidden(await read_orders(connection))

    async def read(
        records: AsyncIterator[ConsumerRecord], decode: Callable[[bytes | None], _T]
    ) -> AsyncIterator[tuple[_T, int]]:
        async for record in records:
            try:
                item = decode(record.value)
            except BadRecord:
                ledger.unreadable += 1
            else:
                if not (isinstance(item, Cue) and hidden.covers(item, record.timestamp / 1000)):
                    yield item, _minute_of(record)

    oldest = math.inf
    async for cue, minute in read(read_all(connection, Topic.CUES), wire.decode_cue):
        ledger.add_cue(cue, minute)
        oldest = min(oldest, minute)
    # Tallies before feedback, so that a verdict which a worker joins meanwhile never counts twice.
    async for tally, _ in read(_final(read_all(connection, Topic.TALLIES)), read_tally):
        ledger.add_counts({row[:4]: row[4] for row in tally.counts}, tally.minute)
    async for feedback, _ in read(_feedback_since(connection, oldest), wire.decode_feedback):
        ledger.add_feedback(feedback)
    async for cue, minute in read(read_all(connection, Topic.WITHHELD), wire.decode_cue):
        ledger.shadow.add_cue(cue, minute)
    # A verdict on a cue that was not sent, or whose task is forgotten, becomes an orphan in time.
    async for orphan, minute in read(read_all(connection, Topic.ORPHANS), wire.decode_outcome):
        ledger.shadow.add_orphan(orphan, minute)
    async for record in read_all(connection, Topic.OUTCOMES):
        with suppress(BadRecord):  # It is among the dead letters.
            ledger.shadow.add_outcome(wire.decode_outcome(record.value), _minute_of(record))
    async for trial, minute in read(read_all(connection, Topic.TRIALS), wire.decode_trial):
        ledger.add_trial(trial, minute)
    async for incident, _ in read(read_all(connection, Topic.INCIDENTS), wire.decode_incident):
        ledger.add_incident(hidden.taken_from(incident))
    for proposal in await read_proposals(connection):
        ledger.add_proposal(proposal)


def _minute_of(record: ConsumerRecord) -> int:
    """That in which it was written, so that all topics are cut alike."""
    return int(record.timestamp // 1000 // PERIOD_SECONDS * PERIOD_SECONDS)


async def _feedback_since(connection: Connection, since: float) -> AsyncIterator[ConsumerRecord]:
    """It is kept far longer than the cues, and only theirs is needed."""
    if since == math.inf:
        return
    async with Reader(connection, Topic.FEEDBACK, from_start=True) as reader:
        await reader.rewind(max(0, since - _CLOCKS_SECONDS))
        async for records in reader.to_end():
            for record in records:
                yield record


async def _final(tallies: AsyncIterator[ConsumerRecord]) -> AsyncIterator[ConsumerRecord]:
    """The last record of each key, whether or not Kafka has compacted the others away yet."""
    latest: dict[tuple[int, bytes], ConsumerRecord] = {}
    async for record in tallies:
        writer = record.partition, writer_of(record.key)
        if (earlier := latest.get(writer)) and earlier.key != record.key:
            yield earlier
        latest[writer] = record
    for record in latest.values():
        yield record
