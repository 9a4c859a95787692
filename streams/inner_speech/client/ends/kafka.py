"""The end that talks to Kafka itself.

A receipt makes the worker commit at once, so events ask for one only in a client that waits, or
before a cue is given.
Nothing is read until a cue is first asked for.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Final

from aiokafka.errors import (
    InvalidTimestampError,
    MessageSizeTooLargeError,
    RecordListTooLargeError,
)

from inner_speech.bus import BusError, Connection, Publisher
from inner_speech.bus.admin import admin_client
from inner_speech.bus.errors import Denied, explained
from inner_speech.bus.publisher import Encoded
from inner_speech.client.claims import RESERVED_SECONDS, CueClaim
from inner_speech.client.current import TaskKey, current
from inner_speech.client.drafts import OUTCOME_TYPES, Draft, encoded
from inner_speech.client.ends.background import THREAD_NAME
from inner_speech.client.ends.base import CATCH_UP_SECONDS, Answer, Heard
from inner_speech.client.ends.remote import Away, RemoteEnd
from inner_speech.client.kafka.cues import KafkaCues
from inner_speech.client.track import Track
from inner_speech.client.trouble import TroubleLog, log
from inner_speech.engine.cues.switches import Switches
from inner_speech.engine.local_policy import LocalPolicy
from inner_speech.protocol import DEFAULT_FLEET, BadRecord, Cue, Policy
from inner_speech.redaction import Redactor
from inner_speech.service.clock import KafkaClock
from inner_speech.service.reminders import reminder
from inner_speech.service.workers_policy import follow_policy

_Sendable = tuple[Encoded, bytes | None]

_PATIENCE_SECONDS: Final = 10
_LATE_SECONDS: Final = 5
"""How long a receipt is still looked for after the caller has given up."""
_LONGEST_TRAVEL: Final = 0.75
_CUES: Final = 20_000
_NO_MODEL_CALL_FOLLOWS: Final = OUTCOME_TYPES | {"intent", "task_finished"}
_FOR_GOOD: Final = (InvalidTimestampError, MessageSizeTooLargeError, RecordListTooLargeError)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """aiokafka logs each retry as an error. For our own connections, we say it once a minute."""
    return record.threadName != THREAD_NAME or log.level == logging.DEBUG


for _name in list(logging.root.manager.loggerDict):
    if _name.partition(".")[0] == "aiokafka":
        logging.getLogger(_name).addFilter(_is_worth_logging)


class KafkaEnd(RemoteEnd[_Sendable]):
    screens_cues = False

    def __init__(
        self, connection: Connection, policy: Policy, redactor: Redactor, trouble: TroubleLog
    ) -> None:
        self._connection = connection
        self._lifecycle = policy.lifecycle
        self._redactor = redactor
        self._clock = KafkaClock()
        self._switches = Switches()
        super().__init__(trouble)

    def _reset(self) -> None:
        super()._reset()
        self._waits = self.is_answering = False
        self._publisher = Publisher(self._connection, linger_ms=0, patience=_PATIENCE_SECONDS)
        self._publishing: AsyncExitStack | None = None
        self._round_trip = 0.0
        """How long Kafka took to acknowledge the last batch."""
        self._turn = asyncio.Lock()
        self._unsent_claims: dict[str, _Sendable] = {}
        self._policy_tried = asyncio.Event()
        self._kafka_cues: KafkaCues | None = None
        self._reading = AsyncExitStack()

    def send(self, track: Track, draft: Draft) -> None:
        if self._waits and draft.fields["type"] not in _NO_MODEL_CALL_FOLLOWS:
            draft.receipt = True
        super().send(track, draft)

    def cues(self, track: Track) -> Sequence[Cue]:
        return self._kafka_cues.cues(track.key) if self._kafka_cues else ()

    def may_give(self, track: Track, cue: Cue) -> bool:
        return track.reserved.get(cue.cue_id, 0) > time.monotonic()

    def held(self, track: Track) -> Sequence[Cue]:
        return self._kafka_cues.held(track.key) if self._kafka_cues else ()

    def now(self) -> float:
        return self._clock.now()

    def ask(self, track: Track, agent_id: str | None, wait: float) -> Future[Answer] | None:
        if not wait:
            if not track.watched:
                track.watched = True
                self._request(lambda: self._open(track), None)
            return None
        self._waits = True
        last_id, events = self._ask_for_receipt(track), track.events

        async def answer() -> Answer:
            await self._reserve(track, agent_id)  # The engine may be too late for the caller.
            settled = await self._settle(track, last_id, events, wait + _LATE_SECONDS)
            await self._reserve(track, agent_id)
            if self._kafka_cues and any(cue.agent_id == agent_id for cue in self.held(track)):
                await self._kafka_cues.advised(track.key, wait)
                await self._reserve(track, agent_id)
            return settled

        return self._request(answer, Answer(seen=False))

    def fetch(self, track: Track, agent_id: str | None) -> Future[Answer] | None:
        if not any(map(self._switches.let_through, self._waiting(track, agent_id))):
            return None
        last_id, events = self._ask_for_receipt(track), track.events

        async def answer() -> Answer:
            await self._reserve(track, agent_id)
            travel = min(2 * self._round_trip, _LONGEST_TRAVEL)
            await self._settle(track, last_id, events, CATCH_UP_SECONDS + travel)
            return await self._reserve(track, agent_id)

        return self._request(answer, Answer(seen=False))

    def _ask_for_receipt(self, track: Track) -> str | None:
        """The id of the task's last event, unless the engine is known to have seen it."""
        last_id = None if track.last_id == track.seen_id else track.last_id
        if last_id and track.last and not self._buffer.ask_for_receipt(track.last):
            track.last = Draft(dict(reminder(track.key, last_id)))
            self.send(track, track.last)
        return last_id

    def follow_policy(self, heard: Heard) -> Future[None]:
        def tried(policy: LocalPolicy | None) -> None:
            heard(policy)
            self._switches = policy.switches if policy else self._switches
            self._policy_tried.set()

        def failed(error: BusError) -> None:
            if isinstance(error, Denied):
                self._trouble.warn("policy", f"cannot read the workers' policy: {error}")
            tried(None)

        async def greet() -> None:
            async with admin_client(self._connection):
                self.is_answering = True

        self._request(greet, None)
        return self._request(lambda: follow_policy(self._connection, tried, failed), None)

    async def _watch(self, task: TaskKey) -> KafkaCues:
        if self._kafka_cues is None:
            self._kafka_cues = KafkaCues(
                self._connection,
                cues=_CUES,
                lifecycle=self._lifecycle,
                trouble=self._trouble,
                clock=self._clock,
            )
            await self._reading.enter_async_context(self._kafka_cues)
        self._kafka_cues.watch(task[1])
        return self._kafka_cues

    async def _open(self, track: Track) -> KafkaCues:
        """Only a write tells Kafka's time, so an agent that asks first writes what is ignored."""
        kafka_cues = await self._watch(track.key)
        if not (self._clock.has_written or track.last_id):
            async with self._turn:
                if not self._clock.has_written:
                    with suppress(Away, BadRecord):
                        ignored = self._publisher.encode(reminder(track.key, self._taker))
                        await self._publish([(ignored, None)])
        return kafka_cues

    def _waiting(self, track: Track, agent_id: str | None) -> list[Cue]:
        return [
            cue
            for cue in (*self.cues(track), *self.held(track))
            if current((cue,), agent_id, track.progress, track.delivered, self.now())
        ]

    async def _reserve(self, track: Track, agent_id: str | None) -> Answer:
        """Keeps the agent's open cues from every other process that asks in its name."""
        with suppress(TimeoutError, Away):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                waiting = self._waiting(track, agent_id)
                for cue in [cue for cue in waiting if not self.may_give(track, cue)]:
                    await self._policy_tried.wait()  # It may have been switched off since.
                    until = time.monotonic() + RESERVED_SECONDS / 2
                    if self._switches.let_through(cue) and await self._claim(cue):
                        still = {k: v for k, v in track.reserved.items() if v > time.monotonic()}
                        track.reserved = still | {cue.cue_id: until}
                return Answer(seen=True)
        return Answer(seen=False)

    async def _claim(self, cue: Cue) -> bool | None:
        kafka_cues = await self._watch((cue.fleet, cue.task_id))
        claim, send = CueClaim(self._taker, reserves=True), partial(self._send_claim, cue)
        return await kafka_cues.claim(cue, claim, send, _LATE_SECONDS)

    async def _send_claim(self, cue: Cue, claim: CueClaim) -> None:
        """With all others that wait for their turn, or each would cost the rest a round trip."""
        unsent, record = self._unsent_claims, self._publisher.encode(claim.outcome(cue))
        unsent[claim.attempt] = record._replace(headers=(claim.header(),)), None
        try:
            async with self._turn:
                if claim.attempt in unsent:
                    together = unsent.copy()
                    await self._publish([*together.values()])
                    for attempt in together:
                        unsent.pop(attempt, None)
        finally:
            unsent.pop(claim.attempt, None)

    async def _settle(
        self, track: Track, last_id: str | None, events: int, seconds: float
    ) -> Answer:
        kafka_cues = await self._open(track)
        if self._buffer:
            self._hurry.set()
        if last_id is None:
            return Answer(await kafka_cues.ready(track.key[1], seconds))
        token = kafka_cues.token_of(last_id)
        if seen := await kafka_cues.seen(track.key, token, seconds):
            track.seen_id = last_id
            if revision := kafka_cues.revision(track.key, token):
                track.elsewhere = revision - events
        return Answer(seen)

    def _encode(self, draft: Draft) -> _Sendable:
        fields = draft.fields
        if self._kafka_cues:
            self._kafka_cues.watch(fields["task_id"])
        token = KafkaCues.token_of(fields["event_id"]) if draft.receipt else None
        try:
            return encoded(fields, self._redactor, self._publisher.encode), token
        except BadRecord as bad:
            if token is None:
                raise
            # Someone may be waiting for its receipt.
            self._trouble.invalid(bad)
            task = (fields["fleet"] or DEFAULT_FLEET, fields["task_id"])
            return self._publisher.encode(reminder(task, fields["event_id"])), token

    async def _deliver(self, batch: list[_Sendable]) -> None:
        async with self._turn:  # A claim does not go through the buffer.
            await self._publish(batch)

    async def _publish(self, batch: list[_Sendable]) -> None:
        try:
            if self._publishing is None:
                stack = AsyncExitStack()
                await stack.enter_async_context(self._publisher)
                self._publishing = stack
            with explained(self._connection.broker):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    began = time.monotonic()
                    await self._send_all(batch)
                    self._round_trip = time.monotonic() - began
        except Exception as error:
            await self._stop_publishing()
            raise Away(str(error)) if isinstance(error, BusError) else error from None

    async def _send_all(self, batch: list[_Sendable]) -> None:
        send = self._publisher.send_encoded
        sent = [await send(record, receipt=token) for record, token in batch]
        failures = []
        for entry, future in zip(batch, sent, strict=True):
            try:
                stored = await future
                self._clock.acknowledged(stored.timestamp, stored.timestamp_type)
            except _FOR_GOOD as error:
                self._trouble.drop("refused", f"Kafka answered {type(error).__name__}")
            except Exception as error:
                failures.append((entry, error))
        batch[:] = [entry for entry, _ in failures]
        if failures:
            raise failures[0][1]

    async def _stop_publishing(self) -> None:
        stack, self._publishing = self._publishing, None
        if stack:
            # As if by an error, so that it does not wait for what we send again ourselves.
            await stack.__aexit__(Away, None, None)

    async def _disconnect(self) -> None:
        await asyncio.gather(self._stop_publishing(), self._reading.aclose())
