"""Which faults strike, and in what order."""

from random import Random
from typing import Final, NamedTuple

from benchmarks.faults import changes, faults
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
    backdated: bool = False
    """The topics keep the senders' timestamps. Otherwise they have their default settings."""
    from_release: bool = False
    """The last release makes the topics, and its workers begin."""
    rate: int = 150
    """Records a second. A quota must be below it, and a short act needs every kind of output."""


SEEDS: Final = (1, 2, 3, 4, 5)
_LIGHT: Final = 60
"""The rate of the long acts, so that several fit on two cores."""
UNGUARDED = [
    Act("no-fencing", 1, [PAUSES["begin"]], "fencing", "repeated", backdated=True),
    Act("no-isolation", 1, [KILLS_IN_COMMIT["send", "after"]], "isolation", "lost", backdated=True),
]


def full(chance: Random) -> list[Act]:
    single = [
        *[*KILLS_IN_COMMIT.values(), *CUTS.values()] * 2,
        *KILLS_IN_RESTORE.values(),
        *PAUSES.values(),
        *[faults.KILL] * 4,
        *[faults.PAUSE, faults.JOIN_AND_LEAVE, faults.COMPACTED, faults.BROKER_KILLED] * 2,
        faults.ROLLING_RESTART,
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
    with_clocks = [*single[1::2], *changes.CLOCKS]
    chance.shuffle(with_clocks)
    upgrade = [
        chance.choice(changes.UPGRADES),
        chance.choice(list(KILLS_IN_RESTORE.values())),
        *chance.sample(list(KILLS_IN_COMMIT.values()), 2),
        chance.choice(changes.CLOCKS),
    ]
    markers = [*[faults.BROKER_KILLED_IN_COMMIT] * 2, *faults.MARKERS_LOST]
    chance.shuffle(markers)
    quotas = chance.sample(faults.QUOTAS, len(faults.QUOTAS))
    # Those that kill the broker come first, since it starts slower with every act's topics.
    return [
        Act("lost-markers", 1, markers, rate=_LIGHT),
        Act("wrong-clocks", 1, with_clocks, rate=_LIGHT),
        Act("backdated", 1, single[::2], backdated=True, rate=_LIGHT),
        Act("quotas", 1, quotas),
        Act("upgrade", 1, upgrade, from_release=True),
        Act("three-brokers", 3, cluster, rate=_LIGHT),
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
    return [Act("one-broker", 1, single, backdated=True)]
