"""How often trouble cleared after delivered cues, beside how often it did after withheld ones.

Rules and fleets are never added together. Some troubles clear more readily than others, so a sum
would differ between the arms by its mix alone.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Final

from msgspec import Struct

_WITHHELD: Final = ("holdout", "shadow")
ARMS: Final = ("delivered", *_WITHHELD)


class Followed(Struct, frozen=True):
    """Cues whose course is known, and those of them whose trouble cleared."""

    cues: int
    recovered: int


class RuleRecovery(Struct, frozen=True):
    rule: str
    fleet: str
    delivered: Followed | None
    baseline: Followed | None
    """After the same rule's withheld cues, in the same fleet. None if there is no baseline."""
    withheld_by: list[str]


def recoveries(counts: Mapping[tuple[str, str, str, bool], int]) -> list[RuleRecovery]:
    """From counts by fleet, rule, arm and recovery. Those that can be compared come first."""
    groups: defaultdict[tuple[str, str], Counter[tuple[str, bool]]] = defaultdict(Counter)
    for (fleet, rule, arm, recovered), count in counts.items():
        if count:
            groups[rule, fleet][arm, recovered] += count
    found = [
        RuleRecovery(
            rule,
            fleet,
            delivered=_followed(group, "delivered"),
            baseline=_followed(group, *_WITHHELD),
            withheld_by=[arm for arm in _WITHHELD if _followed(group, arm)],
        )
        for (rule, fleet), group in sorted(groups.items())
    ]
    return sorted(found, key=_evidence, reverse=True)


def _followed(group: Counter[tuple[str, bool]], *arms: str) -> Followed | None:
    cues = sum(group[arm, True] + group[arm, False] for arm in arms)
    return Followed(cues, sum(group[arm, True] for arm in arms)) if cues else None


def _evidence(recovery: RuleRecovery) -> list[int]:
    """The smaller arm's size, then the larger's."""
    return sorted(arm.cues if arm else 0 for arm in (recovery.delivered, recovery.baseline))
