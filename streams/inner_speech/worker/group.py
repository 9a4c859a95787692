"""The workers' group, on Faust 0.15.3, and all that we use of its private interface.

Faust gives the consumer group with its heartbeat thread, the assignor that keeps partition N of
every input on one worker, the agent and the lifecycle. Its tables, its fetching and its commits
are left out: each can lose or repeat a record.
tests/worker/test_internals.py fails if what it uses there moves.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any, Generic, Self, TypeVar

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from mode.threads import WorkerThread

from inner_speech.bus import BusError, Connection, internals
from inner_speech.bus.clients import new_consumer
from inner_speech.bus.control import answers
from inner_speech.bus.sign_in import check_sign_in
from inner_speech.bus.topics import Stage
from inner_speech.service.logs import log_sparingly

Turn = TypeVar("Turn")

_REBALANCE_SECONDS = 30
_STALL_SECONDS = 60
"""A worker whose event loop hangs for this long leaves the group."""
_ASKING_SECONDS = 5


class _DaemonThread(WorkerThread):  # type: ignore[misc]
    """Does not keep the process alive when it cannot reach Kafka to say goodbye."""

    def start(self) -> None:
        self.daemon = True
        super().start()

    def run(self) -> None:
        with suppress(KafkaError):  # It has reached the worker too, which reports it.
            super().run()


class _MemberThread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    Worker = _DaemonThread

    def _create_worker_consumer(self, transport: object) -> AIOKafkaConsumer:
        group: Group[Any] = self.app.group
        return new_consumer(
            group.connection,
            answers.member_role(),
            group_id=group.connection.group_of(group.stage),
            partition_assignment_strategy=[self.app.assignor],
            request_timeout_ms=(_REBALANCE_SECONDS + 10) * 1000,
            session_timeout_ms=int(group.session_seconds * 1000),
            heartbeat_interval_ms=500,
            rebalance_timeout_ms=_REBALANCE_SECONDS * 1000,
            max_poll_interval_ms=_STALL_SECONDS * 1000,
        )

    async def on_partitions_assigned(self, assigned: set[Any], generation_id: int = 0) -> None:
        self._consumer.pause(*self._consumer.assignment())
        await super().on_partitions_assigned(assigned, generation_id)

    def on_crash(self, *_: object, **__: object) -> None:
        """Faust would print a traceback. The error reaches the worker, which reports it."""


class _Consumer(driver.Consumer):  # type: ignore[misc]
    def _new_consumer_thread(self) -> _MemberThread:
        return _MemberThread(self, loop=self.loop, beacon=self.beacon)

    def verify_event_path(self, now: float, tp: object) -> None:
        """Faust would warn that it fetches nothing."""


class Turns(Generic[Turn]):
    """The agent's stream. Each item is queued at most once, so they are served round robin."""

    def __init__(self) -> None:
        self._queued: dict[Turn, None] = {}
        self._any = asyncio.Event()
        self._ended = False

    def add(self, turn: Turn) -> None:
        self._queued[turn] = None
        self._any.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Turn:
        while not self._ended:
            for turn in self._queued:
                del self._queued[turn]
                return turn
            self._any.clear()
            await self._any.wait()
        raise StopAsyncIteration

    def _throw(self, _: BaseException) -> None:
        """How Faust ends a stream."""
        self._ended = True
        self._any.set()


class _Agent(faust.Agent):  # type: ignore[misc]
    def stream(self, *_: object, **__: object) -> Any:
        return self.app.stream(self.app.group.turns, beacon=self.beacon)


class _Boot(faust.App.BootStrategy):  # type: ignore[misc]
    def server(self) -> Iterable[Any]:
        return [self.app.consumer, *self.agents()]


class _App(faust.App):  # type: ignore[misc]
    BootStrategy = _Boot
    group: "Group[Any]"

    def _create_directories(self) -> None:
        """Nothing is kept on disk."""

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False

    async def _stop_consumer(self) -> None:
        """There is no flow of Faust's to drain."""

    async def _on_partitions_revoked(self, revoked: set[Any]) -> None:
        """Work goes on through a rebalance. A partition's next owner fences this one."""

    async def _on_partitions_assigned(self, assigned: set[Any], generation_id: int = 0) -> None:
        self.rebalancing = False
        self.group.on_assigned(assigned)


class Group(Generic[Turn]):
    """One membership of the group, whose agent hands each of `turns` to `take`."""

    def __init__(
        self,
        connection: Connection,
        session_seconds: float,
        take: Callable[[Turn], Awaitable[None]],
        on_assigned: Callable[[set[Any]], None],
        stage: Stage,
    ) -> None:
        self.stage = stage
        self.connection = connection
        self.session_seconds = session_seconds
        self.turns: Turns[Turn] = Turns()
        self.on_assigned = on_assigned
        self._asked_at = time.monotonic()
        app = self._app = _App(
            connection.group_of(self.stage),
            broker="kafka://unused",  # The one client that Faust opens is made above.
            web_enabled=False,
            stream_wait_empty=False,
            loop=asyncio.get_running_loop(),
            Agent=_Agent,
        )
        app.group = self
        app.transport.Consumer = _Consumer
        app.assignor.replicas = 0

        async def work(stream: AsyncIterator[Turn]) -> None:
            async for turn in stream:
                await take(turn)

        app.agent(app.channel(), name="work")(work)

    @property
    def rebalancing(self) -> bool:
        return bool(self._app.rebalancing)

    async def join(self) -> None:
        try:
            await self._app.start()
            # If its thread fails before Faust waits for it, Faust raises nothing.
            if (thread := self._app.consumer._thread).crashed:
                raise KafkaError(f"Faust stopped: {thread.crash_reason!r}")
        except KafkaError:
            await self._say_if_turned_away()
            raise
        await self._app.consumer.subscribe([self.connection.name(t) for t in self.stage.inputs])

    async def check(self) -> None:
        """Call this every second or so. Raises if the membership is beyond repair."""
        # A crashed app stops without a word, and leaves the process running.
        if self._app.crashed:
            raise KafkaError(f"Faust stopped: {self._app.crash_reason!r}")
        in_reach = await self._in_thread(internals.poll)
        if not in_reach and time.monotonic() - self._asked_at > _ASKING_SECONDS:
            await self._say_if_turned_away()

    async def _say_if_turned_away(self) -> None:
        """Credentials can lapse under a running worker. It waits, since they may be renewed."""
        self._asked_at = time.monotonic()
        try:
            await check_sign_in(self.connection)
        except BusError as error:
            log_sparingly("the broker turns us away; trying again", cause=str(error))

    async def is_current(self) -> bool:
        return not self.rebalancing and await self._in_thread(internals.is_current)

    async def _in_thread(self, ask: Callable[[AIOKafkaConsumer], Awaitable[bool]]) -> bool:
        thread = self._app.consumer._thread
        return bool(await thread.call_thread(lambda: ask(thread._consumer)))

    async def leave(self) -> None:
        await self._app.stop()
