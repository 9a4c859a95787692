"""Follows the cues topic for one agent's whispers."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Final

from aiokafka.structs import ConsumerRecord

from inner_speech import wire
from inner_speech.backoff import retry
from inner_speech.bus import BusError, Connection, Publisher, Reader, Topic, wait_for_broker
from inner_speech.protocol import BadRecord, Cue
from inner_speech.reflection.trouble import log
from inner_speech.reflection.whispering.whisper_file import (
    LOOK_SECONDS,
    ConversationFiles,
    WhisperFile,
    delivery_of,
)

_LOOKBACK_SECONDS: Final = 3_600


async def follow(
    connection: Connection, files: WhisperFile | ConversationFiles, whose: Callable[[Cue], bool]
) -> None:
    async def expire() -> None:
        while True:
            files.expire()
            await asyncio.sleep(LOOK_SECONDS)

    def whispers(records: Iterable[ConsumerRecord]) -> list[Cue]:
        found = []
        for record in records:
            with suppress(BadRecord):
                found.append(wire.decode_cue(record.value))
        return [cue for cue in found if cue.role == "monologue" and whose(cue)]

    async def read() -> None:
        await wait_for_broker(connection, patience=10)
        async with Reader(connection, Topic.CUES) as reader, Publisher(connection) as publisher:

            async def take(cues: Iterable[Cue]) -> None:
                for cue in cues:
                    if files.take(cue):
                        await publisher.send(delivery_of(cue))

            await reader.rewind(time.time() - _LOOKBACK_SECONDS)
            # A later record may end an earlier whisper, which then must not show even for a moment.
            past = [cue async for batch in reader.to_end() for cue in whispers(batch)]
            over = {cue.cue_id for cue in past if cue.status not in ("proposed", "accepted")}
            await take(cue for cue in past if cue.cue_id not in over or cue.status != "proposed")
            log.info("following %s", connection.name(Topic.CUES))
            async for batch in reader.follow():
                await take(whispers(batch))

    await asyncio.gather(expire(), retry(read, BusError, lambda error: log.warning("%s", error)))
