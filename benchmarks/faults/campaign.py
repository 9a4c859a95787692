"""One act: start the workers and the load, strike, let the work end, and ask the oracle."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from typing import Final

from confluent_kafka import KafkaException

from benchmarks.faults import oracle, upgrade
from benchmarks.faults.crew import SIZE, Crew
from benchmarks.faults.faults import SETTLED, Fault, Setup, skips
from benchmarks.faults.kafka import Entry, Kafka, Stalled, until
from benchmarks.faults.load import IDLE
from benchmarks.faults.plans import Act
from benchmarks.faults.traffic import Traffic
from inner_speech import wire
from inner_speech.bus import Topic
from inner_speech.sandbox.broker import QUICK, LocalBroker
from inner_speech.sandbox.errors import SandboxError
from inner_speech.sandbox.worker import local_connection

_BROKER: Final = {
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.backoff.ms": 2000,
    "auto.leader.rebalance.enable": "false",
    "auto.create.topics.enable": "false",
    # By default, a restart forgets a producer whose last record is a day old. The load's are
    # backdated by up to two, so a batch that it sent again would be stored twice.
    "producer.id.expiration.ms": 2_000 * oracle.EVICT_SECONDS,
}
JVM_OPTIONS: Final = (
    *QUICK,
    "-Dorg.slf4j.simpleLogger.log.kafka.coordinator.transaction.TransactionMarkerChannelManager=info",
)
_COMPACT_SOON: Final = {"segment.ms": "3000", "min.cleanable.dirty.ratio": "0.01"}
_HOURS_OF_SKEW: Final = (" 6h", " 1d", " more")
_SECONDS_A_FAULT: Final = 2
"""On the low side: the act must wait for the idle partition's last timer."""


@dataclass
class Result:
    act: Act
    seed: int = 0
    struck: list[tuple[Fault, float]] = field(default_factory=list)
    """Each fault, with the seconds until all three workers were committing again."""
    inputs: Counter[str] = field(default_factory=Counter)
    expected: Counter[str] = field(default_factory=Counter)
    differences: list[oracle.Difference] = field(default_factory=list)
    idle_delays: list[float] = field(default_factory=list)
    """For each cue that a timer expired on the idle partition, how long after its time."""
    skewed: int = 0
    """Events whose `at` was over an hour from their arrival, on topics with default settings."""
    upgraded: int = 0
    """Tasks whose events were applied partly by the release and partly by the new workers."""
    skipped: int = 0
    """How often Kafka itself skipped markers."""
    settled: int = 0
    """Transactions that hung, through that or because the campaign withheld their markers."""
    trouble: str = ""
    """Why the act could not be played to its end."""

    @property
    def symptoms(self) -> int:
        return sum(each[:2] == (self.act.symptom, "cues") for each in self.differences)

    @property
    def problems(self) -> list[str]:
        if self.trouble:
            return [self.trouble]
        if self.act.symptom:
            return [] if self.symptoms else [f"the oracle found no {self.act.symptom} cue"]
        problems = [f"{verdict} ({kind}): {detail}" for verdict, kind, detail in self.differences]
        problems += [f"the load led to no {k}" for k in oracle.KINDS if not self.expected[k]]
        if not (self.act.backdated or self.skewed):
            problems.append("no agent's clock was wrong by hours")
        if self.act.from_release and not self.upgraded:
            problems.append("no task was under way at the upgrade")
        if not self.idle_delays:
            problems.append("no timer fired on the idle partition")
        elif (earliest := min(self.idle_delays)) < 0:
            problems.append(f"a timer fired {-earliest:.3f} s early")
        return problems


def broker_properties(nodes: int) -> dict[str, object]:
    """A killed node is let back in once its session ends, and one alone has no peer to miss it."""
    return _BROKER | ({"broker.session.timeout.ms": 3000} if nodes == 1 else {})


def play(
    act: Act,
    brokers: list[LocalBroker],
    folder: Path,
    seed: int,
    say: Callable[[str], None],
) -> Result:
    folder.mkdir(parents=True)
    connection = local_connection(",".join(broker.address for broker in brokers), act.name)
    kafka, crew, result = Kafka(connection), Crew(connection, folder, act.guard), Result(act, seed)
    traffic, doing, skipped = None, "the start", skips(brokers)
    try:
        if not act.from_release:
            # Compaction removes aborted records, and with them what a missing guard would let in.
            state = {} if act.symptom else _COMPACT_SOON
            changed = {Topic.STATE: state, Topic.RECEIPTS: {"retention.ms": "-1"}}
            kafka.create_topics(changed, act.backdated)
        for _ in range(SIZE):
            crew.add(act.from_release)
        crew.await_sharing()
        name, quiet = f"{seed}/{act.name}", _SECONDS_A_FAULT * len(act.faults)
        traffic = Traffic(kafka, name, act.rate, quiet, act.backdated, act.from_release)
        setup = Setup(brokers, kafka, crew, traffic, Random(f"{name}/faults"))
        crew.await_flow()
        for number, fault in enumerate(act.faults, 1):
            doing = f"fault {number}/{len(act.faults)}, {fault.kind} {fault.variant}".rstrip()
            began, before = time.monotonic(), traffic.sent
            evidence = fault.strike(setup)
            crew.await_flow()
            traffic.check()
            if traffic.sent == before:
                raise Stalled("no load was sent meanwhile")
            result.struck.append((fault, seconds := time.monotonic() - began))
            sent = traffic.sent - before
            say(f"{act.name}, {doing}: {evidence} ({seconds:.1f} s, {sent} records sent)")
        doing = "the end"
        _settle(kafka, crew, traffic, guarded=not act.guard)
        _judge(setup, result)
    except (Stalled, SandboxError, KafkaException) as error:
        result.trouble = f"at {doing}: {error}"
    finally:
        if traffic:
            traffic.stop()
        crew.close()
    result.skipped, result.settled = skips(brokers) - skipped, crew.said(SETTLED)
    return result


def _settle(kafka: Kafka, crew: Crew, traffic: Traffic, *, guarded: bool) -> None:
    """Waits for the workers, and never for the right answer."""

    def timers_fired() -> bool:
        tasks = oracle.live_tasks(kafka.read(Topic.STATE))
        return all(oracle.ENGINE.deadline(each) > traffic.last_timer for _, each, _ in tasks)

    traffic.finish()
    until(lambda: kafka.drained(Topic.EVENTS, Topic.OUTCOMES), "the workers to read all input")
    until(lambda: kafka.drained(Topic.FORWARDED), "the workers to read all that they forwarded")
    time.sleep(max(0, traffic.last_timer + 1 - time.time()))
    if guarded:  # Otherwise a task's last record may be a stale one, whose timer nobody holds.
        until(timers_fired, "the last timers to fire", pause=0.5)
    crew.await_sharing()
    for member in list(crew.members):
        crew.stop(member)


def _judge(setup: Setup, result: Result) -> None:
    kafka, traffic = setup.kafka, setup.traffic
    read = cache(kafka.read)
    inputs = read(Topic.EVENTS) + read(Topic.OUTCOMES)
    if len(inputs) != traffic.acknowledged:
        raise Stalled(f"Kafka acknowledged {traffic.acknowledged} inputs and has {len(inputs)}")
    result.inputs = Counter(str(entry.topic) for entry in inputs)
    result.inputs[Topic.FORWARDED] = len(read(Topic.FORWARDED))
    expected = oracle.expect(inputs, traffic.last_timer, kafka.connection)
    found = oracle.observe(read)
    if not result.act.backdated:
        # The oracle takes Kafka's times as they are, so it would agree with a sender's wrong one.
        if not all(traffic.began <= entry.stamp / 1000 <= time.time() for entry in inputs):
            raise Stalled("Kafka kept a sender's wrong timestamp")
        result.skewed = sum(
            item.content["count"]
            for key, items in expected.items()
            if key.endswith(_HOURS_OF_SKEW)
            for item in items
        )
        times = oracle.arrivals(inputs)
        for ledger in (expected, found):
            oracle.allow_any_arrival(ledger, times)
        if result.act.from_release:
            moment = setup.upgraded_at * 1000
            earlier = {task for task, own in times.items() if min(own) <= moment}
            last = {
                task[1]: each.revision for task, each, _ in oracle.live_tasks(read(Topic.STATE))
            }
            result.upgraded = sum(last.get(task, 0) > n for task, n in setup.left.items())
            result.differences = upgrade.repeated_cues(found)
            expected, found = (upgrade.comparable(each, earlier) for each in (expected, found))
    result.expected = expected.counts()
    result.differences += oracle.compare(expected, found)
    result.idle_delays = _idle_delays(read(Topic.CUES))


def _idle_delays(cues: list[Entry]) -> list[float]:
    idle = ((entry, wire.decode_cue(entry.value)) for entry in cues if entry.partition == IDLE)
    return [
        (entry.stamp - round(cue.expires_at.timestamp() * 1000)) / 1000
        for entry, cue in idle
        if cue.status_reason == "its time ran out" and cue.expires_at
    ]
