"""Which faults strike, and in what order."""

from random import Random
from typing import NamedTuple

from benchmarks.faults import faults
from benchmarks.faults.faults import CUTS, KILLS_IN_COMMIT, KILLS_IN_RESTORE, PAUSES, Fault


class Act(NamedTuple):
    """Faults on topics and workers of their own, with one comparison at the end."""

    name: str
    brokers: int
    faults: list[Fault]
    guard: str = ""
    """The one that is removed from the workers."""
    symptom: str = ""
    """What the oracle must then say of some cue."""


UNGUARDED = [
    Act("no-fencing", 1, [PAUSES["begin"]], "fencing", "repeated"),
    Act("no-isolation", 1, [KILLS_IN_COMMIT["send", "after"]], "isolation", "lost"),
]


def full(chance: Random) -> list[Act]:
    staged = [*KILLS_IN_COMMIT.values(), *KILLS_IN_RESTORE.values(), *CUTS.values()]
    single = [
        *staged * 2,
        *CUTS.values(),
        *PAUSES.values(),
        *[faults.KILL] * 8,
        *[faults.PAUSE] * 3,
        *[faults.JOIN_AND_LEAVE] * 4,
        *[faults.ROLLING_RESTART] * 2,
        *[faults.COMPACTED] * 3,
        *[faults.BROKER_KILLED] * 3,
    ]
    chance.shuffle(single)
    steps = [
        *[[faults.LEADER_KILLED, faults.LEADER_ELECTED]] * 2,
        [faults.LEADER_STOPPED, faults.LEADER_ELECTED],
        *([fault] for fault in chance.sample(list(KILLS_IN_COMMIT.values()), 3)),
        *([fault] for fault in CUTS.values() if fault.variant.startswith("during")),
        [PAUSES["send"]],
    ]
    chance.shuffle(steps)
    cluster = [fault for step in steps for fault in step]
    # In two acts, so that a difference has fewer suspects.
    halves = [Act(f"one-broker-{half + 1}", 1, single[half::2]) for half in range(2)]
    markers = [*[faults.BROKER_KILLED_IN_COMMIT] * 4, *faults.MARKERS_LOST]
    chance.shuffle(markers)
    quotas = chance.sample(faults.QUOTAS, len(faults.QUOTAS))
    return [
        *UNGUARDED,
        *halves,
        Act("lost-markers", 1, markers),
        Act("quotas", 1, quotas),
        Act("three-brokers", 3, cluster),
    ]


def short(chance: Random) -> list[Act]:
    single = [
        KILLS_IN_COMMIT["send", "after"],
        KILLS_IN_COMMIT["end", "during"],
        chance.choice(list(KILLS_IN_RESTORE.values())),
        PAUSES["begin"],
        CUTS["send", "during"],
        CUTS["end", "during"],
        faults.JOIN_AND_LEAVE,
        faults.COMPACTED,
        faults.BROKER_KILLED_IN_COMMIT,
    ]
    chance.shuffle(single)
    return [*UNGUARDED, Act("one-broker", 1, single)]
