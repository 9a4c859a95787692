"""Plays the simulated fleet against a Kafka and workers that someone else runs."""

import asyncio
import os
from contextlib import suppress
from datetime import UTC, datetime
from random import Random
from typing import Final

from cachetools import FIFOCache

from inner_speech import wire
from inner_speech.backoff import Backoff, retry
from inner_speech.bus import BrokerAway, Connection, Publisher, Reader, Topic
from inner_speech.protocol import BadRecord, Cue
from inner_speech.sandbox import fleet
from inner_speech.service.logs import log, log_sparingly

_REPORT_SECONDS: Final = 60
_PATIENCE_SECONDS: Final = 10
_FINISHED_KEPT: Final = 1_000
"""A task's last event can earn a cue too."""


class Simulation:
    """`agents` tasks at a time, each of which takes a step about every `step_seconds`."""

    def __init__(self, connection: Connection, agents: int, step_seconds: float, seed: int) -> None:
        self.tasks = self.events = self.cues = 0
        self._connection = connection
        self._agents = agents
        self._step_seconds = step_seconds
        self._queue = fleet.demo_agents(seed)
        self._pace = Random(seed)
        # Workers remember tasks, and would take another run's events for repeats of this one's.
        self._run = os.urandom(4).hex()
        self._known: FIFOCache[str, fleet.SimulatedAgent] = FIFOCache(agents + _FINISHED_KEPT)
        """After an outage the oldest were abandoned, and are never done."""
        self._playing = False

    def why_not_ready(self) -> str | None:
        return None if self._playing else "opening the topics"

    async def run(self) -> None:
        """Until it is cancelled. Waits while Kafka is away, and raises any other `BusError`."""
        try:
            await retry(self._session, BrokerAway, self._say_away, Backoff(1, 1))
        finally:
            self._report()

    def _say_away(self, _: BrokerAway) -> None:
        log_sparingly("the broker is away; waiting for it", broker=self._connection.broker)

    async def _session(self) -> None:
        async with (
            Publisher(self._connection, patience=_PATIENCE_SECONDS) as publisher,
            Reader(self._connection, Topic.CUES) as cues,
        ):
            log.info("playing", fleet=fleet.FLEET, agents=self._agents)
            jobs = [self._listen(cues, publisher), self._check(publisher)]
            jobs += [self._work(publisher) for _ in range(self._agents)]
            tasks = [asyncio.create_task(job) for job in jobs]
            self._playing = True
            try:
                ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                ended.pop().result()
            finally:
                self._playing = False
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _work(self, publisher: Publisher) -> None:
        for agent in self._queue:
            agent.task_id += f"-{self._run}"
            self._known[agent.task_id] = agent
            while not agent.done:
                await asyncio.sleep(self._step_seconds * self._pace.uniform(0.5, 1.5))
                await publisher.send(agent.act(datetime.now(UTC)))
                self.events += 1
            for verdict in agent.look_back():
                await publisher.send(verdict)
            self.tasks += 1

    async def _listen(self, cues: Reader, publisher: Publisher) -> None:
        async for records in cues.follow():
            for record in records:
                with suppress(BadRecord):
                    await self._answer(wire.decode_cue(record.value), publisher)

    async def _answer(self, cue: Cue, publisher: Publisher) -> None:
        agent = self._known.get(cue.task_id)
        if agent and cue.fleet == fleet.FLEET and cue.status == "proposed":
            self.cues += 1
            for outcome in (*agent.hear(cue), *agent.look_back()):
                await publisher.send(outcome)

    async def _check(self, publisher: Publisher) -> None:
        """Sending only queues, so this is what notices that Kafka takes nothing."""
        while True:
            for _ in range(_REPORT_SECONDS):
                await asyncio.sleep(1)
                await publisher.flush()
            self._report()

    def _report(self) -> None:
        log.info("so far", tasks=self.tasks, events=self.events, cues_answered=self.cues)
