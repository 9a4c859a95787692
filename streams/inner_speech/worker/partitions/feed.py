"""Keeps the partitions' inboxes filled, with one fetch at a time in flight to each broker.

A fetch names its topic, so one that was deleted and created again would answer in its place. After
a restore, an error or a pause, an answer therefore counts only once the topic's id has been seen.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Final

from aiokafka import TopicPartition, errors

from inner_speech.backoff import retry
from inner_speech.bus import BusError, Connection
from inner_speech.bus.admin import group_offsets
from inner_speech.bus.clients import apart
from inner_speech.bus.cluster import END, START
from inner_speech.bus.errors import DENIALS, denial
from inner_speech.bus.registry import Registry
from inner_speech.service.logs import log, log_sparingly
from inner_speech.worker import metrics
from inner_speech.worker.kafka import leaders
from inner_speech.worker.kafka.leaders import Fetched
from inner_speech.worker.kafka.quotas import Ration
from inner_speech.worker.partitions.inbox import Cursor, Inbox
from inner_speech.worker.partitions.pace import Pace
from inner_speech.worker.partitions.partition import Partition

_FETCH_BYTES: Final = 1024 * 1024
_IDLE_SECONDS: Final = 0.2
_CROWDED_SECONDS: Final = 0.025
"""The longest that partitions with room wait for a full one, so as to share a fetch with it."""
_RETRY_SECONDS: Final = 0.25
_REQUEST_SECONDS: Final = 10
_SURE_SECONDS: Final = 1
"""Too short for a topic to be deleted, created and filled past our offset, and no fetch to fail."""
_REPLACED: Final = "INPUT REPLACED: the topic was deleted and created again"

_Wanted = dict[TopicPartition, tuple[Partition, Inbox, Cursor]]
_Deliveries = defaultdict[tuple[Partition, Inbox], dict[Cursor, Fetched]]


class Feed:
    def __init__(
        self,
        connection: Connection,
        partitions: Callable[[], Iterable[Partition]],
        on_input: Callable[[Partition], None],
    ) -> None:
        self._connection = connection
        self._partitions = partitions
        self._on_input = on_input
        self._client = leaders.new_client(connection.client_options("worker"), _REQUEST_SECONDS)
        self._fetching: dict[int, asyncio.Event] = {}
        self._changed = asyncio.Event()
        self._away: set[int] = set()
        self._rations = defaultdict[int, Ration](lambda: Ration(leaders.RESPONSE_BYTES))
        self._registry = Registry.of(connection)

    def wake(self) -> None:
        """A partition has room that it did not have."""
        for room in self._fetching.values():
            room.set()
        if not self._fetching:
            self._changed.set()

    async def run(self) -> None:
        try:
            await retry(lambda: leaders.bootstrap(self._client), errors.KafkaError)
            await self._client.force_metadata_update()
            async with asyncio.TaskGroup() as fetchers:
                while True:
                    cursors = [c for p in self._partitions() for c in p.inbox.cursors]
                    nodes = {leaders.leader_of(self._client, c.where) for c in cursors}
                    for node in nodes - self._fetching.keys():
                        if node is None:
                            self._client.set_topics({cursor.where.topic for cursor in cursors})
                            self._client.force_metadata_update()
                        else:
                            self._fetching[node] = asyncio.Event()
                            fetchers.create_task(self._keep_fetching(node))
                    await _wait(self._changed, 0.1)
        finally:
            await apart(self._client.close())

    async def _keep_fetching(self, node: int) -> None:
        """Runs for as long as the node leads any of our inputs."""
        last, pace = 0.0, Pace(time.monotonic(), time.thread_time())
        while led := self._led_by(node):
            wanted = {where: place for where, place in led.items() if place[1].has_room}
            crowded = len(wanted) < len(led)
            early = last + _CROWDED_SECONDS - time.monotonic() if crowded else 0
            # The loop's timers count whole milliseconds.
            if early > 0.001 or not wanted:
                await _wait(self._fetching[node], early if wanted else _IDLE_SECONDS)
                continue
            last = time.monotonic()
            if not await self._fetch(node, wanted, 0 if crowded else _IDLE_SECONDS):
                self._client.force_metadata_update()
                await asyncio.sleep(_RETRY_SECONDS)
            now = time.monotonic()
            await asyncio.sleep(last + pace.gap(now, time.thread_time()) - now)
        del self._fetching[node]

    def _led_by(self, node: int) -> _Wanted:
        return {
            cursor.where: (partition, partition.inbox, cursor)
            for partition in self._partitions()
            for cursor in partition.inbox.cursors
            if leaders.leader_of(self._client, cursor.where) == node
        }

    async def _fetch(self, node: int, wanted: _Wanted, wait: float) -> bool:
        """False if there was trouble and no progress."""
        # A batch larger than the fetch comes only when it is first, so each must get to be first.
        cursors = sorted((cursor for _, _, cursor in wanted.values()), key=_need)
        offsets = {cursor.where: cursor.fetched for cursor in cursors}
        asked_at, ration = time.time(), self._rations[node]
        sure_until = time.monotonic() + _SURE_SECONDS
        try:
            answers = await leaders.fetch(
                self._client, node, offsets, size=_FETCH_BYTES, wait=wait, total=ration.size
            )
            ids = await self._ids_in_doubt(node, wanted, answers)
        except errors.KafkaError as error:
            if node not in self._away:
                self._away.add(node)
                log.warning("the broker is away; waiting for it", node=node, cause=repr(error))
            return False
        ration.adjust(served=bool(answers))
        if node in self._away:
            self._away.remove(node)
            log.info("the broker is back", node=node)

        deliveries: _Deliveries = defaultdict(dict)
        failures, stalled = {}, False
        for where, answer in answers.items():
            _, _, cursor = wanted[where]
            if self._registry and isinstance(answer, Fetched):
                attached = await cursor.schemas.attach(self._registry, cursor.topic, answer)
                stalled |= attached is None  # It stays in Kafka, and is fetched again.
                answers[where] = attached or Fetched((), offsets[where], *answer[2:])
        for where, answer in answers.items():
            partition, inbox, cursor = wanted[where]
            # Around a change of leader, two brokers may have been asked for the same records.
            if cursor.fetched != offsets[where]:
                continue
            if where in ids and not _is_same_topic(ids[where], partition, inbox, cursor):
                stalled = True
            elif isinstance(answer, Fetched):
                deliveries[partition, inbox][cursor], cursor.sure_until = answer, sure_until
            else:
                failures[where], cursor.sure_until = answer, 0
        for (partition, inbox), delivery in deliveries.items():
            inbox.deliver(delivery, asked_at)
            self._on_input(partition)
        for where, failure in failures.items():
            await self._handle(failure, *wanted[where])
        return not (failures or stalled) or any(cursor.served_at == asked_at for cursor in cursors)

    async def _ids_in_doubt(
        self, node: int, wanted: _Wanted, answers: Mapping[TopicPartition, object]
    ) -> dict[TopicPartition, int]:
        """Asked for after the fetch: an id that is still the same was so during it too."""
        now = time.monotonic()
        doubted = [
            where
            for where, answer in answers.items()
            if isinstance(answer, errors.OffsetOutOfRangeError)
            or (wanted[where][2].sure_until < now and isinstance(answer, Fetched))
        ]
        names = {where.topic for where in doubted}
        ids = {name: await leaders.topic_id(self._client, node, name) for name in names}
        return {where: ids[where.topic] for where in doubted}

    async def _handle(
        self, error: Exception, partition: Partition, inbox: Inbox, cursor: Cursor
    ) -> None:
        if isinstance(error, DENIALS):
            raise denial(error, "worker")
        if isinstance(error, errors.OffsetOutOfRangeError):
            with suppress(errors.KafkaError, BusError):
                await self._find_our_place(partition, inbox, cursor)
            return
        self._client.force_metadata_update()
        if not isinstance(error, errors.NotLeaderForPartitionError):
            topic, number = cursor.where
            log_sparingly("cannot read an input", topic=topic, partition=number, cause=repr(error))

    async def _find_our_place(self, partition: Partition, inbox: Inbox, cursor: Cursor) -> None:
        """The input no longer holds the offset that we need. Says so, and goes on."""
        offset = cursor.fetched
        start = await leaders.log_offset(self._client, cursor.where, START)
        end = await leaders.log_offset(self._client, cursor.where, END)
        if offset < start:
            resume, news = start, "INPUT LOST: retention removed records before they were read"
        elif offset <= end:
            return
        # For when the topic's id was not known. Kafka drops a group's offsets with their topic.
        elif cursor.topic in await group_offsets(
            self._connection, partition.stage, partition.number
        ):
            resume, news = end, "INPUT TRUNCATED: Kafka has lost records that were already read"
        else:
            resume, news = start, _REPLACED
        if inbox is partition.inbox and cursor.fetched == offset:
            _resume_at(resume, news, partition, cursor)


def _is_same_topic(topic_id: int, partition: Partition, inbox: Inbox, cursor: Cursor) -> bool:
    """If it is not, the cursor goes to the new one's start, at this fetch or a later one."""
    if not topic_id or cursor.topic_id in (0, topic_id):
        cursor.topic_id = cursor.topic_id or topic_id
        return True
    # Not while records wait, or a checkpoint could have the new id beside the old offset.
    if inbox is partition.inbox and not inbox:
        cursor.topic_id = topic_id
        _resume_at(0, _REPLACED, partition, cursor)
    return False


def _resume_at(resume: int, news: str, partition: Partition, cursor: Cursor) -> None:
    (topic, number), offset = cursor.where, cursor.fetched
    log.error(news, topic=topic, partition=number, wanted=offset, resuming_at=resume)
    partition.inbox.deliver({cursor: Fetched((), resume, resume, resume + 1)}, time.time())
    tally = partition.processor.outbox.tally
    tally.add(metrics.RESETS, cursor.topic)
    tally.add(metrics.LOST, cursor.topic, amount=max(0, resume - offset))


def _need(cursor: Cursor) -> tuple[float, str]:
    """The longest unserved first. The rest go by topic, which keeps the request short."""
    return cursor.served_at if cursor.fetched < cursor.readable else math.inf, cursor.topic


async def _wait(event: asyncio.Event, seconds: float) -> None:
    timer = asyncio.get_running_loop().call_later(seconds, event.set)
    await event.wait()
    timer.cancel()
    event.clear()
