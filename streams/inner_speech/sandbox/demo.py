"""The demo: the simulated fleet, live, against a real Kafka and a real worker.

Agents learn of their cues only from the cues topic, and every figure comes from the worker's
metrics or topics. Nothing here runs the engine.
"""

import asyncio
import tempfile
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import TypeVar

from cachetools import FIFOCache

from inner_speech import wire
from inner_speech.analysis.lift import Lift, lifts
from inner_speech.bus import Connection, Publisher, Reader, Topic, decode_receipt
from inner_speech.bus.topics import declaration
from inner_speech.protocol import BadRecord, Cue, Event, Feedback, Outcome, Proposal, Trial
from inner_speech.sandbox import fleet, mishaps
from inner_speech.sandbox.broker import QUICK, LocalBroker
from inner_speech.sandbox.console import LocalConsole
from inner_speech.sandbox.figures import HeadlineFigures
from inner_speech.sandbox.jars import KAFKA_VERSION, obtain
from inner_speech.sandbox.spotlight import Spotlight
from inner_speech.sandbox.worker import LocalWorker, Samples, local_connection

AGENTS = 100
WATCHED = 6
"""The first agents, all of whose cues are news."""
POLICY = f"rules.{fleet.MEASURED_RULE}.holdout = 50\n"
_ARRIVAL_SECONDS = 0.06
_STEP_SECONDS = (0.2, 0.5)
_SETTLE_SECONDS = 20
_PATIENCE_SECONDS = 4
_TASKS_REMEMBERED = 2_000
_TRIALS_REMEMBERED = 5_000

_T = TypeVar("_T")


@dataclass(frozen=True)
class DemoStage:
    broker: LocalBroker
    worker: LocalWorker
    connection: Connection
    console: LocalConsole


@contextmanager
def stage(policy: Path | None, report: Callable[[str], None]) -> Iterator[DemoStage]:
    """A Kafka, a worker and a console that are ready for work, and leave nothing behind."""
    obtain(report)
    report(f"Starting Apache Kafka {KAFKA_VERSION} and a worker")
    with ExitStack() as started:
        folder = Path(started.enter_context(tempfile.TemporaryDirectory(prefix="inner-speech-")))
        if policy is None:
            policy = folder / "policy.toml"
            policy.write_text(POLICY, encoding="utf-8")
        broker = LocalBroker(jvm_options=QUICK)
        started.callback(broker.close)
        connection = local_connection(broker.address)
        # The worker waits for Kafka, so the two can load side by side.
        arguments = ["--policy", str(policy)]
        worker = LocalWorker(connection, folder / "worker.log", arguments=arguments)
        started.enter_context(worker)
        console = LocalConsole(["--broker", broker.address], folder / "console.log")
        started.enter_context(console)
        broker.start()
        worker.wait_until_working(declaration().partitions)
        console.wait_until_listening()
        yield DemoStage(broker, worker, connection, console)


@dataclass
class Desk:
    """Where one agent after another does its task."""

    agent: fleet.SimulatedAgent
    watched: bool
    trail: list[Event | Cue] = field(default_factory=list)


class Demo:
    """While `run` goes on, its figures are current, and `news` gathers for the viewer."""

    def __init__(
        self, stage: DemoStage, seed: int, seconds: float | None, *, with_mishaps: bool = False
    ) -> None:
        self.stage = stage
        self.seconds = seconds
        self._seed = seed
        self._with_mishaps = with_mishaps
        self._queue = fleet.demo_agents(seed)
        self.desks = [Desk(next(self._queue), number < WATCHED) for number in range(AGENTS)]
        self.figures = HeadlineFigures(Samples())
        self.lift: Lift | None = None
        """Of the rule with the most tasks in its trial."""
        self.proposals: list[Proposal] = []
        self.news: deque[Cue | Feedback | Proposal | str] = deque()
        self._awaited: dict[bytes, asyncio.Event] = {}
        self._spotlight = Spotlight()
        self._trials: deque[Trial] = deque(maxlen=_TRIALS_REMEMBERED)
        self._trials_read = self._feedback_read = 0
        self._began = time.monotonic()
        self._known: FIFOCache[str, Desk] = FIFOCache(max(_TASKS_REMEMBERED, len(self.desks)))
        self._known.update((desk.agent.task_id, desk) for desk in self.desks)
        self._events_sent = 0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    async def run(self) -> None:
        """Starts tasks for `seconds`, lets them finish, and waits until all is counted."""
        connection = self.stage.connection
        async with (
            Publisher(connection) as publisher,
            Reader(connection, Topic.CUES, from_start=True) as cues,
            Reader(connection, Topic.FEEDBACK, from_start=True) as feedback,
            Reader(connection, Topic.TRIALS, from_start=True) as trials,
            Reader(connection, Topic.PROPOSALS, from_start=True) as proposals,
            Reader(connection, Topic.RECEIPTS, from_start=True) as receipts,
        ):
            self._publisher = publisher
            self._began = time.monotonic()
            jobs = [self._play(), self._hear(cues), self._follow(feedback), self._measure()]
            jobs += [self._collect(trials), self._announce(proposals), self._release(receipts)]
            if self._with_mishaps:
                jobs.append(mishaps.play(publisher, self.news.append))
            tasks = [asyncio.create_task(job) for job in jobs]
            try:
                # All but the play go on for ever, unless they fail.
                await next(asyncio.as_completed(tasks))
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
                self._estimate()

    async def _play(self) -> None:
        await asyncio.gather(*map(self._work, range(AGENTS)))
        deadline = self.elapsed + _SETTLE_SECONDS
        while self.elapsed < deadline and not self._is_settled():
            await asyncio.sleep(0.1)

    def _is_settled(self) -> bool:
        figures = self.figures
        return (
            figures.events >= self._events_sent
            and figures.judged.part >= figures.cues
            and self._trials_read >= figures.trials
            and self._feedback_read >= figures.feedback
        )

    async def _work(self, number: int) -> None:
        pace = Random(f"{self._seed}/pace/{number}")
        # The crowd comes in one by one, or all its first cues would come at once.
        await asyncio.sleep(max(0, number - WATCHED) * _ARRIVAL_SECONDS)
        if number >= WATCHED and self._is_over():
            return
        while True:
            await asyncio.sleep(pace.uniform(*_STEP_SECONDS))
            desk = self.desks[number]
            if not desk.agent.done:
                event = desk.agent.act(datetime.now(UTC))
                desk.trail.append(event)
                self._events_sent += 1
                # Of intents, only one that cannot be undone gets a cue.
                telling = event.type != "intent" or desk.agent.trouble == "irreversible"
                if desk.agent.astray and telling and not desk.agent.done:
                    await self._send_and_wait(event)
                else:
                    await self._send([event, *desk.agent.look_back()])
            elif self._is_over():
                return
            else:
                desk = self.desks[number] = Desk(next(self._queue), number < WATCHED)
                self._known[desk.agent.task_id] = desk

    def _is_over(self) -> bool:
        return self.seconds is not None and self.elapsed >= self.seconds

    async def _send(self, records: list[Event | Outcome]) -> None:
        for record in records:
            await self._publisher.send(record)

    async def _send_and_wait(self, event: Event) -> None:
        """As a client can. On a busy machine the story would otherwise be over before its cue."""
        token = event.task_id.encode()
        answered = self._awaited[token] = asyncio.Event()
        await self._publisher.send(event, receipt=token)
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await answered.wait()
        del self._awaited[token]

    async def _release(self, receipts: Reader) -> None:
        async for receipt in _records(receipts, decode_receipt):
            # If there is a cue, the agent goes on once it has read that from the cues topic.
            if not receipt.cue and (answered := self._awaited.get(receipt.token)):
                answered.set()

    async def _hear(self, cues: Reader) -> None:
        async for cue in _records(cues, wire.decode_cue):
            if cue.status != "proposed":
                continue
            if (desk := self._desk_of(cue)) is None:
                self.news.append(cue)
                continue
            watched, misleads = desk.watched, desk.agent.trouble is None
            if self._spotlight.shows_cue(cue, self.elapsed, watched=watched, misleads=misleads):
                self.news.append(cue)
            desk.trail.append(cue)
            await self._send([*desk.agent.hear(cue), *desk.agent.look_back()])
            if answered := self._awaited.get(cue.task_id.encode()):
                answered.set()

    def _desk_of(self, record: Cue | Feedback) -> Desk | None:
        return self._known.get(record.task_id) if record.fleet == fleet.FLEET else None

    async def _follow(self, feedback: Reader) -> None:
        async for record in _records(feedback, wire.decode_feedback):
            self._feedback_read += 1
            if record.verdict_source != "reported":
                continue
            if self._desk_of(record) is None or self._spotlight.shows_verdict(record):
                self.news.append(record)

    async def _collect(self, trials: Reader) -> None:
        async for trial in _records(trials, wire.decode_trial):
            self._trials_read += 1
            # No simulated task resumes, so none of these replaces another.
            if trial.fleet == fleet.FLEET:
                self._trials.append(trial)

    async def _announce(self, proposals: Reader) -> None:
        async for proposal in _records(proposals, wire.decode_proposal):
            self.proposals.append(proposal)
            self.news.append(proposal)

    def _estimate(self) -> None:
        found = lifts(self._trials)
        self.lift = max(found, key=lambda one: one.cued.tasks + one.withheld.tasks, default=None)

    async def _measure(self) -> None:
        while True:
            if self.stage.broker.pid is None:
                raise self.stage.broker.wait()
            if samples := await asyncio.to_thread(self.stage.worker.samples):
                self.figures = HeadlineFigures(samples)
            self._estimate()
            await asyncio.sleep(0.25)


async def _records(reader: Reader, decode: Callable[[bytes | None], _T]) -> AsyncIterator[_T]:
    async for batch in reader.follow():
        for record in batch:
            # Anyone on this machine may write to the demo's Kafka.
            with suppress(BadRecord):
                yield decode(record.value)
