"""What the workers have lately counted."""

import time
from contextlib import suppress

from inner_speech.analysis.tallies import Counts, read_tally
from inner_speech.bus import BusError, Connection, Reader, Topic
from inner_speech.protocol import BadRecord


async def recent_counts(connection: Connection, minutes: int) -> Counts:
    """The sum of the workers' tallies. The last record of a key replaces the others."""
    latest = {}
    async with Reader(connection, Topic.TALLIES) as reader:
        await reader.rewind(time.time() - 60 * minutes)
        async for records in reader.to_end():
            latest.update({record.key: record.value for record in records})
    counts = Counts()
    for value in latest.values():
        with suppress(BadRecord):
            counts.update({row[:4]: row[4] for row in read_tally(value).counts})
    return counts


async def fleets_heard(connection: Connection, minutes: int) -> set[str]:
    """Empty also if we may not ask."""
    with suppress(BusError):
        return {fleet for fleet, *_ in await recent_counts(connection, minutes)}
    return set()
