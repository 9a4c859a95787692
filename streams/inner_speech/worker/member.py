"""A member of one stage's group, its partitions, and the feed that fills them."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, Final

from aiokafka import TopicPartition
from aiokafka.errors import InvalidSessionTimeoutError, KafkaError

from inner_speech.bus.clients import apart
from inner_speech.bus.errors import DENIALS, denial
from inner_speech.service.errors import ServiceError
from inner_speech.service.logs import log, log_sparingly
from inner_speech.worker.group import Group
from inner_speech.worker.partitions.feed import Feed
from inner_speech.worker.partitions.gauges import Gauges
from inner_speech.worker.partitions.partition import Partition
from inner_speech.worker.processor import Processor, Shared
from inner_speech.worker.settings import WorkerSettings
from inner_speech.worker.tasks.processor import TaskProcessor

_LAST_COMMIT_SECONDS: Final = 6
_LEAVE_SECONDS: Final = 3
_ROUND_SECONDS: Final = 0.25
_LONG_TURN_SECONDS: Final = 0.002
_PASSES_A_REQUEST: Final = 2
"""An answer from Kafka needs this many passes of the event loop to become the next request. With
a turn between each two, a cue would wait for twice as many turns."""


class Member:
    def __init__(self, shared: Shared, settings: WorkerSettings) -> None:
        self.commit_seconds = settings.commit_seconds
        self._connection = shared.connection
        self._settings = settings
        self._shared = shared
        self._gauges = Gauges()
        self._owned: dict[int, Partition] = {}
        self._runs: dict[Partition, asyncio.Task[None]] = {}
        self._line: dict[Partition, None] = {}
        """Those with a long chunk to make. One at a time, so that few records lie unpacked."""
        self._feed = Feed(shared.connection, self._owned.values, self.queue_turn)
        self._group: Group[Partition] | None = None
        self._assigned_in: Group[Partition] | None = None
        """The membership that last had an assignment, be it an empty one."""
        self._on_assigned: Callable[[], object] = lambda: None
        self._stopping = asyncio.Event()
        self._failure: BaseException | None = None

    def stop(self) -> None:
        """Makes `run` commit, leave the group and return."""
        self._stopping.set()

    async def run(self) -> None:
        """Works until stopped. Raises `ServiceError` or `BusError` if it cannot go on."""
        serving = self._spawn(self._serve())
        await self._stopping.wait()
        self._release(self._owned, handing_over=False)
        if runs := list(self._runs.values()):
            await asyncio.wait(runs, timeout=_LAST_COMMIT_SECONDS)
        for task in (*runs, serving):
            task.cancel()
        await asyncio.wait([*runs, serving])
        await self._leave()
        if self._failure:
            raise self._failure

    @property
    def rebalancing(self) -> bool:
        return self._group is None or self._group.rebalancing

    def why_not_ready(self) -> str | None:
        # A later rebalance does not count: work goes on through it.
        group = self._connection.group_of(self._shared.stage)
        if self._group is None or self._assigned_in is not self._group:
            return f"joining the group {group}"
        if waiting := sorted(number for number, one in self._owned.items() if not one.running):
            return f"restoring partitions of {group}: {', '.join(map(str, waiting))}"
        return None

    def new_processor(self, number: int) -> Processor:
        return TaskProcessor(number, self._shared)

    def queue_turn(self, partition: Partition) -> None:
        if self._group and partition.has_work:
            self._group.turns.add(partition)

    def want_input(self) -> None:
        self._feed.wake()

    async def confirm_assignment(self) -> None:
        """Returns once the coordinator says that our assignment still stands."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._settings.session_seconds):
                    if self._group and await self._group.is_current():
                        return
            await asyncio.sleep(_ROUND_SECONDS)

    async def _serve(self) -> None:
        async with asyncio.TaskGroup() as parts:
            parts.create_task(self._feed.run())
            parts.create_task(self._stay_in_group())
            parts.create_task(self._keep_house())

    async def _stay_in_group(self) -> None:
        session = self._settings.session_seconds
        while True:
            group = Group(self._connection, session, self._take, self._assign, self._shared.stage)
            self._group = group
            try:
                await group.join()
                while True:
                    await asyncio.sleep(1)
                    await group.check()
            except DENIALS as error:
                raise denial(error, "worker") from None
            except InvalidSessionTimeoutError:
                raise ServiceError(
                    f"Kafka does not allow sessions of {session:g} s; set "
                    "INNER_SPEECH_SESSION_SECONDS within its group.min/max.session.timeout.ms"
                ) from None
            except KafkaError as error:
                log_sparingly("lost the group; joining it again", cause=repr(error))
            await self._leave()
            await asyncio.sleep(1)

    async def _leave(self) -> None:
        group, self._group = self._group, None
        if group:
            await apart(group.leave(), _LEAVE_SECONDS)

    async def _keep_house(self) -> None:
        while True:
            for partition in self._owned.values():
                self.queue_turn(partition)
            self._keep_to_task_limit()
            self._measure()
            await asyncio.sleep(_ROUND_SECONDS)

    def _measure(self) -> None:
        self._gauges.update(self._owned.values())

    def _assign(self, assigned: Iterable[TopicPartition]) -> None:
        if self._stopping.is_set():
            return
        events = self._connection.name(self._shared.stage.inputs[0])
        numbers = {number for topic, number in assigned if topic == events}
        log.info("assigned", partitions=sorted(numbers))
        if max(numbers, default=0) >= self._shared.counts[self._shared.stage.state]:
            self._fail(ServiceError(f"{events} has gained partitions; use a new prefix for them"))
            return
        self._release(self._owned.keys() - numbers, handing_over=True)
        for number in sorted(numbers - self._owned.keys()):
            partition = self._owned[number] = Partition(number, self._shared, self)
            self._runs[partition] = self._spawn(partition.run())
        self._runs = {partition: run for partition, run in self._runs.items() if not run.done()}
        self._assigned_in = self._group
        self._on_assigned()

    def _release(self, numbers: Iterable[int], *, handing_over: bool) -> None:
        for number in list(numbers):
            partition = self._owned.pop(number)
            partition.close(handing_over=handing_over)
            if not partition.running and (run := self._runs.get(partition)):
                run.cancel()

    async def _take(self, partition: Partition) -> None:
        began, line = time.monotonic(), self._line
        if partition.inbox.has_long_chunk:
            line[partition] = None
        if partition not in line or partition is next(iter(line)):
            try:
                live = partition.processor.tasks.live
                before = len(live)
                partition.take_turn()
                if len(live) > before:
                    self._keep_to_task_limit()
            except Exception as error:
                # Faust would restart the agent, over half-changed memory.
                self._fail(error)
            if not (partition.inbox.in_chunk and partition.has_work):
                line.pop(partition, None)
            self.queue_turn(partition)
        if line and self._group:
            self._group.turns.add(next(iter(line)))
        long_turn = time.monotonic() - began > _LONG_TURN_SECONDS
        if long_turn or any(owned.hurrying for owned in self._owned.values()):
            for _ in range(_PASSES_A_REQUEST):
                await asyncio.sleep(0)

    def _keep_to_task_limit(self) -> None:
        processors = [
            partition.processor for partition in self._owned.values() if partition.running
        ]
        limit = self._settings.max_tasks
        while (excess := sum([len(p.tasks.live) for p in processors]) - limit) > 0:
            fullest = max(processors, key=lambda processor: len(processor.tasks.live))
            # A few more than needed, so that this is not paid at every turn.
            fullest.evict(min(excess + limit // 1000, 512), time.time())
            log_sparingly("at the limit of live tasks; evicting some", max_tasks=limit)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        def ended(task: "asyncio.Task[None]") -> None:
            if not task.cancelled() and (error := task.exception()):
                self._fail(error)

        task = asyncio.create_task(work)
        task.add_done_callback(ended)
        return task

    def _fail(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._failure = self._failure or error
        # With no last commit, as nothing in memory can be trusted.
        self._release(self._owned, handing_over=True)
        self.stop()
