"""The faults. Each starts from three workers at work, shows that it struck, and ends with three.

Each returns its evidence, for the journal. One that cannot show any raises `Stalled`.
"""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Final, NamedTuple

import psutil

from benchmarks.faults import quotas
from benchmarks.faults.crew import SESSION_SECONDS, Crew, Member
from benchmarks.faults.kafka import PARTITIONS, Kafka, until
from benchmarks.faults.rigged import SETTLING, WITH_REQUESTS
from benchmarks.faults.traffic import Traffic
from inner_speech.bus import Topic
from inner_speech.sandbox.broker import LocalBroker
from inner_speech.worker.partitions.transactions import COMMIT_STAGES, RESTORE_STAGES

SETTLED: Final = "settled a transaction"
"""In a worker's log."""
THROTTLED: Final = "a quota of Kafka's holds us back"
"""Likewise."""
SKIPPED: Final = "likely deleted already and hence can be skipped"
"""In a broker's, each time that it leaves out markers."""


@dataclass
class Setup:
    brokers: list[LocalBroker]
    kafka: Kafka
    crew: Crew
    traffic: Traffic
    chance: Random
    upgraded_at: float = 0
    """When the last of the release's workers ended."""
    left: dict[str, int] = field(default_factory=dict)
    """The revision at which they left each task."""

    def anyone(self) -> Member:
        return self.chance.choice(self.crew.members)


class Fault(NamedTuple):
    kind: str
    variant: str
    strike: Callable[[Setup], str]


def _kill(setup: Setup) -> str:
    time.sleep(setup.chance.uniform(0, 0.5))
    setup.crew.kill(victim := setup.anyone())
    return _replace(setup, victim)


def _replace(setup: Setup, victim: Member) -> str:
    # Sometimes the survivors take over first, and sometimes the newcomer meets the dead one.
    if setup.chance.random() < 0.3:
        setup.crew.await_flow()
    setup.crew.add()
    return f"{victim.name} died of SIGKILL"


def _trapped(setup: Setup, stage: str, moment: str, action: str) -> tuple[Member, str]:
    crew = setup.crew
    crew.order(stage, moment, action)
    if stage in RESTORE_STAGES:
        crew.add()  # The partitions that move to it must be restored.
    return crew.await_report(stage)


def _kill_at(stage: str, moment: str, setup: Setup) -> str:
    victim, where = _trapped(setup, stage, moment, "kill")
    setup.crew.bury(victim)
    if stage in RESTORE_STAGES:
        return f"{victim.name} died in {where}"
    return f"{_replace(setup, victim)} in {where}"


def _pause(setup: Setup) -> str:
    time.sleep(setup.chance.uniform(0, 0.5))
    os.kill((victim := setup.anyone()).pid, signal.SIGSTOP)
    return _outlast(setup, victim)


def _pause_at(stage: str, setup: Setup) -> str:
    victim, where = _trapped(setup, stage, "after", "pause")
    evidence = f"{_outlast(setup, victim)}, from {where}"
    if stage in RESTORE_STAGES:
        setup.crew.stop(setup.anyone())
    return evidence


def _outlast(setup: Setup, victim: Member) -> str:
    """Wakes the worker once the others run all of its partitions. It must then find its own way."""
    crew, began = setup.crew, time.monotonic()
    process = psutil.Process(victim.pid)
    until(lambda: process.status() == psutil.STATUS_STOPPED, f"{victim.name} to stop", pause=0.02)
    crew.members.remove(victim)
    # The others may not yet have let go of what a newcomer was restoring, and so prove nothing.
    time.sleep(SESSION_SECONDS)
    crew.await_flow()
    os.kill(victim.pid, signal.SIGCONT)
    slept = time.monotonic() - began
    crew.members.append(victim)
    crew.await_flow()
    return f"{victim.name} woke after {slept:.1f} s without partitions, and got work again"


def _cut_at(stage: str, moment: str, setup: Setup) -> str:
    victim, where = _trapped(setup, stage, moment, "cut")
    return f"{victim.name} lost its connections in {where}"


def _join_and_leave(setup: Setup) -> str:
    newcomer = setup.crew.add()
    setup.crew.await_flow()
    setup.crew.stop(leaver := setup.anyone())
    return f"{newcomer.name} joined and committed; {leaver.name} left"


def _rolling_restart(setup: Setup) -> str:
    crew = setup.crew
    for member in (old := list(crew.members)):
        crew.stop(member)
        crew.add()
        crew.await_flow()
    return f"replaced {', '.join(member.name for member in old)} in turn"


def _restore_compacted(setup: Setup) -> str:
    def places() -> set[tuple[int, int]]:
        return {(entry.partition, entry.offset) for entry in setup.kafka.read(Topic.STATE)}

    def removed() -> set[tuple[int, int]] | None:
        gone = before - places()
        return gone if len({partition for partition, _ in gone}) == PARTITIONS else None

    before = places()
    gone = until(removed, "Kafka to compact every partition of the state", pause=1)
    for member in list(setup.crew.members):
        setup.crew.kill(member)
        setup.crew.add()
    return f"compaction removed {len(gone)} committed records, in all partitions; killed everyone"


def _kill_broker(aimed: bool, setup: Setup) -> str:
    (broker,), crew = setup.brokers, setup.crew
    time.sleep(setup.chance.uniform(0, 0.5))
    marks = [(member, len(member.output())) for member in crew.members]
    skipped, settled = skips(setup.brokers), crew.said(SETTLED)
    if aimed:
        # Kafka answers a commit before it writes the markers, and only the worker is that quick.
        crew.order("end", "during", "kill-broker", str(broker.pid))
        crew.await_report("end")
        until(lambda: broker.pid is None, "the broker to die", pause=0.02)
    broker.kill()
    until(
        lambda: all("the broker is away" in member.output()[mark:] for member, mark in marks),
        "every worker to miss the broker",
    )
    broker.start()
    crew.await_flow()
    return (
        "every worker missed the broker, which came back with its data and skipped markers "
        f"{skips(setup.brokers) - skipped} times; settled so far: {crew.said(SETTLED) - settled}"
    )


def skips(brokers: list[LocalBroker]) -> int:
    return sum(broker.log.read_text(errors="replace").count(SKIPPED) for broker in brokers)


def _lose_markers(topics: str, then_kill: bool, setup: Setup) -> str:
    crew, settled = setup.crew, setup.crew.said(SETTLED)
    with setup.kafka.without_verification():
        if then_kill:
            crew.order(SETTLING, "after", "kill")
        crew.order("begin", "after", "lose-markers", topics)
        victim, where = crew.await_report("begin")
        evidence = f"{victim.name} got no markers for {topics} in {where}"
        if then_kill:
            crew.bury(healer := crew.await_report(SETTLING)[0])
            evidence += f"; {_replace(setup, healer)} after writing one"
        until(lambda: crew.said(SETTLED) > settled, "a worker to settle the transaction")
    return f"{evidence}; it was settled"


def _throttle(quota: str, rate: float, setup: Setup) -> str:
    crew, connection = setup.crew, setup.kafka.connection
    before = crew.said(THROTTLED)
    asyncio.run(quotas.set_quotas(connection, "worker", {quota: rate}))
    try:
        until(lambda: crew.said(THROTTLED) > before, "Kafka to throttle a worker")
        crew.kill(victim := setup.anyone())
        newcomer = crew.add()
        crew.await_flow()
        until(lambda: THROTTLED in newcomer.output(), f"Kafka to throttle {newcomer.name}")
    finally:
        asyncio.run(quotas.set_quotas(connection, "worker", {quota: None}))
    return f"at {quota}={rate}, {newcomer.name} took over from {victim.name} and all committed"


def _leaders(setup: Setup) -> dict[int, int]:
    partitions = until(lambda: setup.kafka.partitions(Topic.STATE), "the state's leaders")
    return {number: partition.leader for number, partition in partitions.items()}


def _await_new_leaders(setup: Setup, before: dict[int, int]) -> str:
    def moved() -> int:
        after = _leaders(setup)
        return 0 if -1 in after.values() else len(after.items() - before.items())

    return f"{until(moved, 'new leaders')} partitions of the state changed leader"


def _depose(end: Callable[[LocalBroker], None], setup: Setup) -> str:
    before = _leaders(setup)
    broker = setup.brokers[setup.chance.choice(list(before.values())) - 1]
    end(broker)
    evidence = _await_new_leaders(setup, before)
    setup.crew.await_flow()
    broker.start()
    until(setup.kafka.in_sync, "the replicas to catch up", pause=0.5)
    return f"node {broker.node_id} went, {evidence}, and work went on without it"


def _elect(setup: Setup) -> str:
    before = _leaders(setup)
    setup.kafka.elect_preferred_leaders()
    return _await_new_leaders(setup, before)


_COMMIT_MOMENTS: Final = [
    *((stage, "after") for stage in COMMIT_STAGES),
    *((stage, "during") for stage in WITH_REQUESTS),
]

KILL: Final = Fault("kill -9 at random", "", _kill)
KILLS_IN_COMMIT: Final = {
    (stage, moment): Fault(
        "kill -9 in a commit", f"{moment} {stage}", partial(_kill_at, stage, moment)
    )
    for stage, moment in _COMMIT_MOMENTS
}
KILLS_IN_RESTORE: Final = {
    stage: Fault("kill -9 in a restore", f"after {stage}", partial(_kill_at, stage, "after"))
    for stage in RESTORE_STAGES
}
PAUSE: Final = Fault("pause past the session", "at random", _pause)
PAUSES: Final = {
    stage: Fault(PAUSE.kind, f"after {stage}", partial(_pause_at, stage))
    for stage in (*COMMIT_STAGES, *RESTORE_STAGES)
}
CUTS: Final = {
    (stage, moment): Fault(
        "connection cut in a commit", f"{moment} {stage}", partial(_cut_at, stage, moment)
    )
    for stage, moment in _COMMIT_MOMENTS
}
JOIN_AND_LEAVE: Final = Fault("a worker joins, one leaves", "", _join_and_leave)
ROLLING_RESTART: Final = Fault("rolling restart", "", _rolling_restart)
COMPACTED: Final = Fault("restore after compaction", "", _restore_compacted)
BROKER_KILLED: Final = Fault("the only broker killed", "at random", partial(_kill_broker, False))
BROKER_KILLED_IN_COMMIT: Final = Fault(
    BROKER_KILLED.kind, "during end", partial(_kill_broker, True)
)
MARKERS_LOST: Final = [
    Fault("markers lost", variant, partial(_lose_markers, topics, then_kill))
    for variant, topics, then_kill in [
        ("in the state", "state", False),
        ("in the cues", "cues", False),
        ("everywhere", "all", False),
        ("and kill -9 while they are written", "state cues", True),
    ]
]
QUOTAS: Final = [
    Fault("a quota, and kill -9 under it", variant, partial(_throttle, quota, rate))
    for variant, quota, rate in [
        ("on fetches", quotas.FETCH, 40_000),
        ("on writes", quotas.PRODUCE, 20_000),
        ("on requests", quotas.REQUESTS, 5),
    ]
]
LEADER_KILLED: Final = Fault("leader change", "killed", partial(_depose, LocalBroker.kill))
LEADER_STOPPED: Final = Fault("leader change", "shut down", partial(_depose, LocalBroker.stop))
LEADER_ELECTED: Final = Fault("leader change", "election", _elect)
"""Needs a broker that has lost its partitions, so it follows one of the other two."""
