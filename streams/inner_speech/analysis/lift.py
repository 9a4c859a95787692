"""Lift: how tasks that were cued went, against tasks from which the same cue was withheld.

Invariants:
- A task counts in the arm that it was assigned to, whether or not its cue was delivered.
- Tasks are compared only within a stratum: one fleet, at one holdout share. Only there was the
  lot drawn alike for all, so a share that changes as the work changes cannot fake an effect.
- No task is dropped for how it ended. One whose outcome is unknown has not reported success.
- Memory grows with the strata, not with the tasks.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Final, Literal

from msgspec import Struct
from msgspec.structs import replace

from inner_speech.analysis import intervals
from inner_speech.analysis.intervals import Sample, Strata
from inner_speech.protocol import Trial
from inner_speech.redaction import scrub

LEAST_TASKS: Final = 10
"""In each arm."""
_UNLIKELY: Final = 2.58
"""In standard deviations. A fair lot strays further once in a hundred."""
_NONE: Final = Sample(0, 0)
_MOST: Final = 1e18

Finding = Literal[
    "higher",
    "lower",
    "no-clear-difference",
    "not-enough-data",
    "nothing-measured",
    "not-applicable",
]


class Difference(Struct, frozen=True):
    """Cued minus withheld, with its 95% interval. Without enough data there are no figures."""

    finding: Finding
    cued: float | None = None
    withheld: float | None = None
    estimate: float | None = None
    low: float | None = None
    high: float | None = None


class Arm(Struct, frozen=True):
    tasks: int
    delivered: int
    unknown_outcomes: int
    unfinished: int


class Lift(Struct, frozen=True):
    rule: str
    fleet: str | None
    """None where several fleets are taken together."""
    cued: Arm
    withheld: Arm
    unmatched_tasks: int
    """Left out, because their stratum has no task in the other arm."""
    unbalanced: bool
    """The arms' sizes do not fit the holdout share, as when one arm's tasks are still running."""
    recovery: Difference
    success: Difference
    success_bounds: tuple[float, float] | None
    """The least and the most that its estimate could be, if the unknown outcomes were known."""
    steps: Difference
    tokens: Difference | None = None
    seconds: Difference | None = None
    """These two are of the whole task, among the tasks whose events gave them."""
    model: str | None = None
    release: str | None = None
    """One is set where only the tasks of that model or release are compared."""


@dataclass
class _Sums:
    tasks: int = 0
    delivered: int = 0
    unfinished: int = 0
    followed: int = 0
    recovered: int = 0
    succeeded: int = 0
    unknown: int = 0
    steps: int = 0
    squares: int = 0
    expected_withheld: float = 0
    lot_variance: float = 0
    tokens: Sample = _NONE
    seconds: Sample = _NONE

    def add(self, trial: Trial) -> None:
        steps, share = max(trial.steps, 0), trial.holdout / 100
        self.tasks += 1
        self.delivered += trial.delivered
        self.unfinished += not trial.finished
        self.followed += trial.recovered is not None
        self.recovered += bool(trial.recovered)
        self.succeeded += trial.outcome == "success"
        self.unknown += trial.outcome == "unknown"
        self.steps += steps
        self.squares += steps**2
        self.expected_withheld += share
        self.lot_variance += share * (1 - share)
        self.tokens = _with(self.tokens, trial.tokens)
        self.seconds = _with(self.seconds, trial.seconds)


def _with(sample: Sample, amount: float | None) -> Sample:
    if not amount or not 0 < amount < _MOST:
        return sample
    return Sample(sample.size + 1, sample.total + amount, sample.squares + amount**2)


_Pair = tuple[_Sums, _Sums]


def lifts(trials: Iterable[Trial]) -> list[Lift]:
    """Each rule's lift, then that in each of its fleets if it has several.

    Give each `cue_id` once: its latest trial.
    """
    rules: defaultdict[str, defaultdict[str, defaultdict[float, _Pair]]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(lambda: (_Sums(), _Sums())))
    )
    for trial in trials:
        rules[trial.rule][trial.fleet][trial.holdout][trial.arm == "withheld"].add(trial)
    found = []
    for rule, fleets in sorted(rules.items()):
        if len(fleets) > 1:
            together = [pair for shares in fleets.values() for pair in shares.values()]
            found.append(_lift(rule, None, together))
        found += [_lift(rule, fleet, list(fleets[fleet].values())) for fleet in sorted(fleets)]
    return found


def lifts_by(
    field: Literal["model", "release"], trials: Iterable[Trial], shown: Callable[[str], str] = scrub
) -> list[Lift]:
    """Each rule's lift in each model or release that tasks have named, over all fleets."""
    groups: defaultdict[tuple[str, str], defaultdict[tuple[str, float], _Pair]] = defaultdict(
        lambda: defaultdict(lambda: (_Sums(), _Sums()))
    )
    for trial in trials:
        if name := getattr(trial, field):
            pair = groups[trial.rule, shown(name)][trial.fleet, trial.holdout]
            pair[trial.arm == "withheld"].add(trial)
    return [
        replace(_lift(rule, None, list(strata.values())), **{field: name})
        for (rule, name), strata in sorted(groups.items())
    ]


def _lift(rule: str, fleet: str | None, every: list[_Pair]) -> Lift:
    pairs = [pair for pair in every if pair[0].tasks and pair[1].tasks]
    cued, withheld = (_arm([pair[side] for pair in pairs]) for side in (0, 1))

    def strata(sample: Callable[[_Sums], Sample]) -> Strata:
        return [
            (one, other) for one, other in (map(sample, p) for p in pairs) if one.size * other.size
        ]

    recovery = Difference("not-applicable")
    if any(sums.followed for pair in every for sums in pair):
        recovery = _compare(strata(lambda s: Sample(s.followed, s.recovered)), intervals.for_shares)

    success, bounds = Difference("not-enough-data"), None
    if min(arm.tasks - arm.unknown_outcomes for arm in (cued, withheld)) >= LEAST_TASKS:
        sure = strata(lambda s: Sample(s.tasks, s.succeeded))
        success = _compare(sure, intervals.for_shares)
        if cued.unknown_outcomes or withheld.unknown_outcomes:
            least = intervals.means(sure)
            most = intervals.means(strata(lambda s: Sample(s.tasks, s.succeeded + s.unknown)))
            bounds = least[0] - most[1], most[0] - least[1]

    steps = _compare(strata(lambda s: Sample(s.tasks, s.steps, s.squares)), intervals.for_counts)
    unmatched = sum(sums.tasks for pair in every for sums in pair) - cued.tasks - withheld.tasks
    tokens, seconds = (
        _compare(given, intervals.for_counts) if given else None
        for given in (strata(lambda s: s.tokens), strata(lambda s: s.seconds))
    )
    if cued.tasks and not cued.delivered:
        # The arms were treated alike, so even a clear difference would be chance.
        recovery = success = steps = Difference("nothing-measured")
        tokens = seconds = bounds = None
    return Lift(
        rule,
        fleet,
        cued,
        withheld,
        unmatched,
        _is_unbalanced(every),
        recovery,
        success,
        bounds,
        steps,
        tokens,
        seconds,
    )


def _is_unbalanced(pairs: list[_Pair]) -> bool:
    both = [sums for pair in pairs for sums in pair]
    gap = abs(sum(pair[1].tasks for pair in pairs) - sum(s.expected_withheld for s in both))
    return max(0, gap - 0.5) ** 2 > _UNLIKELY**2 * sum(s.lot_variance for s in both)


def _arm(sums: list[_Sums]) -> Arm:
    return Arm(
        tasks=sum(each.tasks for each in sums),
        delivered=sum(each.delivered for each in sums),
        unknown_outcomes=sum(each.unknown for each in sums),
        unfinished=sum(each.unfinished for each in sums),
    )


def _compare(strata: Strata, interval: Callable[[Strata], tuple[float, float]]) -> Difference:
    if min(sum(arms[side].size for arms in strata) for side in (0, 1)) < LEAST_TASKS:
        return Difference("not-enough-data")
    (cued, withheld), (low, high) = intervals.means(strata), interval(strata)
    finding: Finding = "higher" if low > 0 else "lower" if high < 0 else "no-clear-difference"
    return Difference(finding, cued, withheld, cued - withheld, low, high)
