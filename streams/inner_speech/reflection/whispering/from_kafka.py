"""Follows the cues topic for one agent's whispers."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Final

from aiokafka.structs import ConsumerRecord

from inner_speech import wire
from inner_speech.backoff import retry
from inner_speech.bus import BusError, Connection, Publisher, Reader, Topic, wait_for_broker
from inner_speech.engine.cues.budget import MONOLOGUE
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
from inner_speech.service.clock import KafkaClock
from inner_speech.service.reminders import reminder
from inner_speech.service.workers_policy import follow_policy

LOOKBACK_RECORDS: Final = 50_000
"""Of each partition. A whisper can stand for days, so no span of time would do."""
_SAME_CLOCK_SECONDS: Final = 60
_STANDING: Final = ("proposed", "accepted")


async def follow(
    connection: Connection, files: WhisperFile | ConversationFiles, whose: Callable[[Cue], bool]
) -> None:
    """A whisper is out of its file for as long as the workers' roll-out silences it."""
    whispers, warn = _Whispers(connection, files, whose), partial(log.warning, "%s")
    await asyncio.gather(
        whispers.expire(),
        follow_policy(connection, whispers.obey, warn),
        retry(whispers.read, BusError, warn),
    )


class _Whispers:
    def __init__(
        self,
        connection: Connection,
        files: WhisperFile | ConversationFiles,
        whose: Callable[[Cue], bool],
    ) -> None:
        self._connection, self._files, self._whose = connection, files, whose
        self._clock = KafkaClock()
        self._switches = Switches()
        self._has_policy = asyncio.Event()
        self._standing: dict[str, Cue] = {}
        """Also those that are silenced, which a change of the switches may bring back."""

    def obey(self, policy: LocalPolicy) -> None:
        self._switches = policy.switches
        self._has_policy.set()

    async def expire(self) -> None:
        while True:
            self._files.expire()
            await asyncio.sleep(LOOK_SECONDS)

    async def read(self) -> None:
        connection = self._connection
        await wait_for_broker(connection, patience=10)
        async with Reader(connection, Topic.CUES) as reader, Publisher(connection) as publisher:
            await self._set_clock(publisher)
            past = await self._past(reader)
            await self._has_policy.wait()
            applied = self._switches
            await self._take(past, publisher)
            log.info("following %s", connection.name(Topic.CUES))
            while True:
                if cues := self._among(await reader.poll(LOOK_SECONDS), fresh=True):
                    await self._take(cues, publisher)
                if applied is not self._switches:
                    applied = self._switches
                    await self._take(list(self._standing.values()), publisher)

    async def _set_clock(self, publisher: Publisher) -> None:
        if not self._clock.has_written:
            sent = await publisher.send(reminder((DEFAULT_FLEET, REMINDER), "clock"))
            await publisher.flush()
            self._clock.acknowledged(sent.result().timestamp, sent.result().timestamp_type)

    async def _past(self, reader: Reader) -> list[Cue]:
        """A later record may end an earlier whisper, which then must not show even for a moment."""
        await reader.rewind_by(LOOKBACK_RECORDS)
        past = [cue async for batch in reader.to_end() for cue in self._among(batch, fresh=False)]
        over = {cue.cue_id for cue in past if cue.status not in _STANDING}
        return [cue for cue in past if cue.cue_id not in over or cue.status != "proposed"]

    def _among(self, records: Iterable[ConsumerRecord], *, fresh: bool) -> list[Cue]:
        found = []
        for record in records:
            self._clock.read(record.timestamp, record.timestamp_type, fresh=fresh)
            if MONOLOGUE.encode() in (record.value or b""):
                with suppress(BadRecord):
                    found.append(wire.decode_cue(record.value))
        return [cue for cue in found if cue.role == "monologue" and self._whose(cue)]

    async def _take(self, cues: Iterable[Cue], publisher: Publisher) -> None:
        for cue in cues:
            self._standing[cue.cue_id] = cue
            if not self._switches.let_through(cue):
                self._files.take(cue.model_copy(update={"status": "expired"}))
            elif self._files.take(_by_our_clock(cue, self._clock)):
                await publisher.send(delivery_of(cue))
        for cue in list(self._standing.values()):
            if cue.status not in _STANDING or cue.has_expired(self._clock.now()):
                del self._standing[cue.cue_id]


def _by_our_clock(cue: Cue, clock: KafkaClock) -> Cue:
    """The file is emptied, and its expiry is checked, by a machine that may be hours off."""
    ahead = time.time() - clock.now()
    if cue.expires_at is None or abs(ahead) < _SAME_CLOCK_SECONDS:
        return cue
    return cue.model_copy(update={"expires_at": cue.expires_at + timedelta(seconds=ahead)})
