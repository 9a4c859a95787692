"""How often each arm of a rehearsal repeated the trouble, with 95% intervals.

All arms meet the same moments, so a difference is judged in pairs. Moments of one run are not
independent, so no interval is narrower than the spread between runs allows.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Final, Literal, NamedTuple

from msgspec import Struct

ARMS: Final = ("none", "rule", "advice")
_Z: Final = 1.959964


class Played(NamedTuple):
    rule: str
    task: tuple[str, str]
    repeats: Sequence[bool]
    """For each of `ARMS`."""
    was_advised: bool


class ArmShare(Struct):
    repeated: int
    share: float
    low: float
    high: float


class ArmDifference(Struct):
    """The share of `arm`, minus that of `against`."""

    arm: str
    against: str
    estimate: float
    low: float
    high: float
    finding: Literal["lower", "higher", "no-clear-difference"]


class Findings(Struct):
    rule: str | None
    """None for all rules together."""
    moments: int
    advised: int
    """At the others the model gave no usable advice, so that arm had the rule's own cue."""
    arms: dict[str, ArmShare]
    changes: list[ArmDifference]


def findings(played: Sequence[Played]) -> list[Findings]:
    """Of all rules, and then of each if there are several."""
    rules = [rule for rule, _ in Counter(each.rule for each in played).most_common()]
    groups = {None: played} | {
        rule: [each for each in played if each.rule == rule] for rule in rules if len(rules) > 1
    }
    return [
        Findings(
            rule,
            len(group),
            sum(each.was_advised for each in group),
            {arm: _share(group, place) for place, arm in enumerate(ARMS)},
            [_change(group, *pair) for pair in ((1, 0), (2, 0), (2, 1))],
        )
        for rule, group in groups.items()
    ]


def _share(played: Sequence[Played], arm: int) -> ArmShare:
    """Wilson's interval, for as many independent moments as these are worth."""
    values = [int(each.repeats[arm]) for each in played]
    share, between_runs = sum(values) / len(values), _variance_between_runs(played, values)
    size: float = len({each.task for each in played})
    if between_runs:
        size = min(len(values), share * (1 - share) / between_runs)
    middle, weight = share + _Z**2 / (2 * size), 1 + _Z**2 / size
    reach = _Z * math.sqrt(share * (1 - share) / size + (_Z / (2 * size)) ** 2)
    low, high = max(0, (middle - reach) / weight), min(1, (middle + reach) / weight)
    return ArmShare(sum(values), share, low, high)


def _change(played: Sequence[Played], arm: int, against: int) -> ArmDifference:
    """Bonett and Price's interval for paired shares, which holds in small samples too."""
    values = [each.repeats[arm] - each.repeats[against] for each in played]
    size = len(values) + 2
    more, fewer = ((values.count(sign) + 1) / size for sign in (1, -1))
    variance = (more + fewer - (more - fewer) ** 2) / size
    reach = _Z * math.sqrt(max(variance, _variance_between_runs(played, values)))
    low, high = max(-1, more - fewer - reach), min(1, more - fewer + reach)
    finding: Literal["lower", "higher", "no-clear-difference"] = (
        "lower" if high < 0 else "higher" if low > 0 else "no-clear-difference"
    )
    estimate = sum(values) / len(values)
    return ArmDifference(
        ARMS[arm], ARMS[against], estimate, min(low, estimate), max(high, estimate), finding
    )


def _variance_between_runs(played: Sequence[Played], values: Sequence[int]) -> float:
    """Of the values' mean."""
    mean = sum(values) / len(values)
    residues: dict[tuple[str, str], float] = {}
    for each, value in zip(played, values, strict=True):
        residues[each.task] = residues.get(each.task, 0) + value - mean
    spread = sum(residue**2 for residue in residues.values()) / len(values) ** 2
    return spread * len(residues) / max(len(residues) - 1, 1)
