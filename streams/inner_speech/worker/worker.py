"""One worker: a member of the tasks' group and of the pools', under the published policy."""

import asyncio
from dataclasses import replace

import structlog

from inner_speech.bus import Connection
from inner_speech.bus.topics import POOLING
from inner_speech.engine import Engine
from inner_speech.service.logs import log
from inner_speech.worker import framing, preflight
from inner_speech.worker.following import Following
from inner_speech.worker.member import Member
from inner_speech.worker.pools.processor import PoolProcessor
from inner_speech.worker.processor import Processor, Shared
from inner_speech.worker.settings import WorkerSettings


class Worker(Member):
    """`engine` serves until a policy is published. `policy_text` is the file that it came from."""

    def __init__(
        self,
        connection: Connection,
        settings: WorkerSettings,
        engine: Engine,
        policy_text: str = "",
    ) -> None:
        super().__init__(Shared(connection, {}, engine), settings)
        self._following = Following(self._shared, policy_text)
        self._on_assigned = self._following.answer_due.set  # Another worker may have been killed.
        self._pooling: tuple[Member, asyncio.Task[None]] | None = None

    def stop(self) -> None:
        super().stop()
        if self._pooling:
            self._pooling[0].stop()

    async def run(self) -> None:
        try:
            await super().run()
        finally:
            if self._pooling:
                self._pooling[0].stop()
                await asyncio.wait([self._pooling[1]])
        if self._failure:
            raise self._failure
        log.info("stopped")

    def why_not_ready(self) -> str | None:
        if self._stopping.is_set():
            return "stopping"
        if not self._shared.counts:
            return "preparing the topics"
        if self._pooling is None:
            return "reading the published policy"
        return super().why_not_ready() or self._pooling[0].why_not_ready()

    async def _serve(self) -> None:
        self._shared.counts, self._shared.size_limits = await preflight.prepare(self._connection)
        self._shared.framers = await framing.framers(self._connection)
        async with asyncio.TaskGroup() as parts:
            parts.create_task(self._following.run())
            # Before the group is joined, so that no event meets a policy that has been replaced.
            await self._following.catch_up()
            pools = _Pools(replace(self._shared, stage=POOLING), self._settings, self._following)
            self._pooling = pools, self._spawn(pools.run())
            await super()._serve()


class _Pools(Member):
    def __init__(self, shared: Shared, settings: WorkerSettings, following: Following) -> None:
        super().__init__(shared, settings)
        self._following = following

    async def run(self) -> None:
        structlog.contextvars.bind_contextvars(stage=POOLING.name)
        await super().run()

    def new_processor(self, number: int) -> Processor:
        return PoolProcessor(self._following.policies, number, self._shared)

    def _measure(self) -> None:
        self._gauges.update_pools(self._owned.values(), self._following.incidents.open.values())
