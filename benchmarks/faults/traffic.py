"""Sends the load at a steady rate, from a thread, whatever is happening to Kafka."""

import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Event
from typing import Final

from confluent_kafka import KafkaError, Message, Producer

from benchmarks.faults.kafka import PATIENCE_SECONDS, Entry, Kafka, Stalled
from benchmarks.faults.load import IDLE, TIMER_SECONDS, Load
from benchmarks.faults.oracle import BRIEF

_AT_ONCE: Final = 60
_IDLE_TIMERS_A_SECOND: Final = 3
_LEAST_QUIET_SECONDS: Final = 5


class Traffic:
    """`quiet` is how long the idle partition is first left alone with its timers."""

    def __init__(
        self, kafka: Kafka, seed: str, rate: int, quiet: float, backdated: bool, released: bool
    ) -> None:
        self.began = int(time.time())
        self.sent = 0
        self.acknowledged = 0
        self.last_timer = 0.0
        self._kafka, self._rate = kafka, rate
        self._load = Load(f"{seed}/steady", backdated, released)
        self._idle_load = Load(f"{seed}/idle", backdated, released)
        self._backdated, self._longest_timer = backdated, 0.0
        self._chance = Random(seed)
        self._refusal: KafkaError | None = None
        own = {"enable.idempotence": True, "linger.ms": 20, "message.timeout.ms": 0}
        # With more, a change of leader can leave a gap in the sequence numbers. librdkafka then
        # starts a new epoch, in which Kafka takes a batch that it has already for a new one.
        own["max.in.flight"] = 1
        self._producer = Producer(kafka.options | own)
        self._stopping = Event()
        self._thread = ThreadPoolExecutor(1)
        quiet = quiet if backdated else min(quiet, max(BRIEF))
        self._running = self._thread.submit(self._run, max(quiet, _LEAST_QUIET_SECONDS))

    def set_clocks(self, ahead: tuple[int, ...]) -> None:
        """For the tasks that begin from now on."""
        self._load.clocks = self._idle_load.clocks = ahead

    def check(self) -> None:
        if self._running.done():
            self._running.result()
        if self._refusal:
            raise Stalled(f"Kafka refused the load: {self._refusal}")

    def stop(self) -> None:
        self._stopping.set()
        self._thread.shutdown()

    def finish(self) -> None:
        """Returns once Kafka has the whole of every task that was begun."""
        self.stop()
        if left := self._producer.flush(PATIENCE_SECONDS):
            raise Stalled(f"Kafka never acknowledged {left} records of the load")
        self.last_timer = max(self.last_timer, time.time() + TIMER_SECONDS)
        self.check()

    def _run(self, quiet: float) -> None:
        active: list[list[Entry]] = []
        began, done = time.monotonic(), 0
        while not self._stopping.wait(0.02):
            if time.time() > self.last_timer:
                self._wind_up(quiet)
                quiet = _LEAST_QUIET_SECONDS
            due = int((time.monotonic() - began) * self._rate)
            # On a machine that cannot keep up the rate falls, rather than this thread behind.
            for _ in range(min(due - done, self._rate // 4)):
                while len(active) < _AT_ONCE:
                    active.append(self._load.steady(time.time()))
                task = active.pop(self._chance.randrange(_AT_ONCE))
                self._send(task[:1])
                active += [task[1:]] if task[1:] else []
            done = due
            self._producer.poll(0)
        for task in active:
            self._send(task)

    def _wind_up(self, seconds: float) -> None:
        """Gives the idle partition enough timers for that long, all at once."""
        now, count = time.time(), int(seconds * _IDLE_TIMERS_A_SECOND)
        for number in range(1, count + 1):
            self._send(self._idle_load.timed(IDLE, now, seconds * number / count))
        self.last_timer, self._longest_timer = now + seconds, seconds

    def _send(self, entries: list[Entry]) -> None:
        for entry in entries:
            self._producer.produce(
                self._kafka.connection.name(entry.topic),
                entry.value,
                entry.key,
                partition=entry.partition,
                timestamp=entry.stamp,
                headers=list(entry.headers),
                on_delivery=self._delivered,
            )
            self.sent += 1

    def _delivered(self, error: KafkaError | None, record: Message) -> None:
        if record.partition() == IDLE and not self._backdated:
            # Its timer began when it arrived, which an outage may have put off.
            self.last_timer = max(self.last_timer, time.time() + self._longest_timer)
        self._refusal = self._refusal or error
        self.acknowledged += error is None
