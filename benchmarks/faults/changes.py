"""Faults that change what surrounds the workers: the agents' clocks, and the release."""

import os
import sys
import time
from functools import partial
from typing import Final

from benchmarks.faults import oracle
from benchmarks.faults.crew import SIZE
from benchmarks.faults.faults import KILLS_IN_COMMIT, Fault, Setup
from benchmarks.faults.kafka import PATIENCE_SECONDS, Stalled, until
from benchmarks.faults.load import WRONG_CLOCKS
from benchmarks.release import RELEASE
from inner_speech.analysis.tallies import skew_of
from inner_speech.bus import Topic
from inner_speech.sandbox.processes import Child

_OLD_CUES: Final = 40
"""So that the release leaves tasks at every stage, some with an open cue."""


def _set_clocks(hours: int, setup: Setup) -> str:
    direction, within = skew_of(hours * 3600)

    def counted() -> float:
        figures = (member.figures() for member in setup.crew.members)
        labels = {"direction": direction, "within": within}
        return sum(each.total("clock_skew_events_total", **labels) for each in figures)

    before = counted()
    setup.traffic.set_clocks((hours * 3600,))
    until(lambda: counted() > before, "the workers to count the skew")
    evidence = setup.chance.choice(list(KILLS_IN_COMMIT.values())).strike(setup)
    setup.traffic.set_clocks(WRONG_CLOCKS)
    return f"the workers counted events that were {abs(hours)} hours {direction}; {evidence}"


def _upgrade(gently: bool, setup: Setup) -> str:
    """The changelog's steps: stop the old workers, start the new, and apply the topics."""
    crew, kafka = setup.crew, setup.kafka
    until(lambda: len(kafka.read(Topic.CUES)) >= _OLD_CUES, "the release's cues", pause=1)
    for member in list(crew.members):
        (crew.stop if gently else crew.kill)(member)
    setup.upgraded_at = time.time()
    stored = oracle.live_tasks(kafka.read(Topic.STATE))
    setup.left = {task[1]: each.revision for task, each, _ in stored if each.revision}
    for _ in range(SIZE):
        crew.add()
    crew.await_flow()
    where = ["--broker", kafka.connection.broker, "--prefix", kafka.connection.prefix]
    command = [sys.executable, "-m", "inner_speech", "topics", "apply", *where]
    plain = {k: v for k, v in os.environ.items() if not k.upper().startswith("INNER_SPEECH_")}
    applying = Child(command, crew.folder / "topics-apply.log", env=plain)
    try:
        if applying.wait(PATIENCE_SECONDS) != 0:
            raise Stalled(f"`topics apply` failed: {applying.output()[-300:]}")
    finally:
        applying.kill()
    return f"{SIZE} workers of {RELEASE} made way for new ones, and the topics were applied"


CLOCKS: Final = [
    Fault("wrong clocks, and kill -9 in a commit", f"{hours:+} hours", partial(_set_clocks, hours))
    for hours in (-30, -7, 7, 30)
]
UPGRADES: Final = [
    Fault(f"upgrade from {RELEASE}", variant, partial(_upgrade, gently))
    for variant, gently in (("after SIGTERM", True), ("after kill -9", False))
]
