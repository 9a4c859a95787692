"""Follows the cues topic for one agent's whispers."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Final

from aiokafka.structs import ConsumerRecord

from inner_speech import wire
from inner_speech.backoff import retry
from inner_speech.bus import BusError, Connection, Publisher, Reader, Topic, wait_for_broker
from inner_speech.bus.clock import KafkaClock
from inner_speech.engine.cues.switches import Switches
from inner_speech.engine.local_policy import LocalPolicy
from inner_speech.engine.state.repeats import REMINDER
from inner_speech.protocol import DEFAULT_FLEET, BadRecord, Cue
from inner_speech.reflection.trouble import log
from inner_speech.reflection.whispering.whisper_file import (
    LOOK_SECONDS,
    ConversationFiles,
    WhisperFile,
    delivery_of,
)
from inner_speech.service.reminders import reminder
from inner_speech.service.workers_policy import follow_policy

_LOOKBACK_SECONDS: Final = 3_600
_SAME_CLOCK_SECONDS: Final = 60
_STANDING: Final = ("proposed", "accepted")


async def follow(
    connection: Connection, files: WhisperFile | ConversationFiles, whose: Callable[[Cue], bool]
) -> None:
    """A whisper is out of its file for as long as the workers' roll-out silences it."""
    switches, heard, clock = Switches(), asyncio.Event(), KafkaClock()
    standing: dict[str, Cue] = {}

    async def expire() -> None:
        while True:
            files.expire()
            await asyncio.sleep(LOOK_SECONDS)

    def whispers(records: Iterable[ConsumerRecord], *, fresh: bool = False) -> list[Cue]:
        found = []
        for record in records:
            clock.read(record.timestamp, record.timestamp_type, fresh=fresh)
            with suppress(BadRecord):
                found.append(wire.decode_cue(record.value))
        return [cue for cue in found if cue.role == "monologue" and whose(cue)]

    def use(policy: LocalPolicy) -> None:
        nonlocal switches
        switches = policy.switches
        heard.set()

    def warn(error: BusError) -> None:
        log.warning("%s", error)

    async def read() -> None:
        await wait_for_broker(connection, patience=10)
        async with Reader(connection, Topic.CUES) as reader, Publisher(connection) as publisher:

            async def take(cues: Iterable[Cue]) -> None:
                for cue in cues:
                    standing[cue.cue_id], is_live = cue, switches.let_through(cue)
                    silenced = cue.model_copy(update={"status": "expired"})
                    if files.take(_by_our_clock(cue, clock) if is_live else silenced):
                        await publisher.send(delivery_of(cue))
                for cue in list(standing.values()):
                    if cue.status not in _STANDING or cue.has_expired(clock.now()):
                        del standing[cue.cue_id]

            if not clock.has_written:
                sent = await publisher.send(reminder((DEFAULT_FLEET, REMINDER), "clock"))
                await publisher.flush()
                clock.acknowledged(sent.result().timestamp, sent.result().timestamp_type)
            await reader.rewind(clock.now() - _LOOKBACK_SECONDS)
            # A later record may end an earlier whisper, which then must not show even for a moment.
            past = [cue async for batch in reader.to_end() for cue in whispers(batch)]
            over = {cue.cue_id for cue in past if cue.status not in _STANDING}
            await heard.wait()
            applied = switches
            await take(cue for cue in past if cue.cue_id not in over or cue.status != "proposed")
            log.info("following %s", connection.name(Topic.CUES))
            while True:
                if cues := whispers(await reader.poll(LOOK_SECONDS), fresh=True):
                    await take(cues)
                if applied is not switches:
                    applied = switches
                    await take(list(standing.values()))

    await asyncio.gather(
        expire(), follow_policy(connection, use, warn), retry(read, BusError, warn)
    )


def _by_our_clock(cue: Cue, clock: KafkaClock) -> Cue:
    """The file is emptied, and its expiry is checked, by a machine that may be hours off."""
    ahead = time.time() - clock.now()
    if cue.expires_at is None or abs(ahead) < _SAME_CLOCK_SECONDS:
        return cue
    return cue.model_copy(update={"expires_at": cue.expires_at + timedelta(seconds=ahead)})
