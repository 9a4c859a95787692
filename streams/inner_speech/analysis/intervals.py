"""95% intervals for the difference between two arms, over strata.

Strata have Mantel and Haenszel's weights. Every arm of every stratum must hold at least one task.
"""

import math
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

_Z: Final = 1.959964
_BORROWED: Final = 30
"""In judging an arm's spread, that of all tasks counts as much as this many of its own."""
_LEAST_VARIANCE: Final = 0.25
"""A few equal counts do not show that the next will be equal too."""


class Sample(NamedTuple):
    size: int
    total: float
    squares: float = 0

    @property
    def mean(self) -> float:
        return self.total / self.size


Strata = Sequence[tuple[Sample, Sample]]


def means(strata: Strata) -> tuple[float, float]:
    """Each arm's mean, as if both had the same mix of strata."""
    weighted = list(zip(_weights(strata), strata, strict=True))
    return (
        sum(weight * first.mean for weight, (first, _) in weighted),
        sum(weight * second.mean for weight, (_, second) in weighted),
    )


def for_shares(strata: Strata) -> tuple[float, float]:
    """Miettinen and Nurminen's score interval, which also holds at shares of 0 and 1."""
    first, second = means(strata)
    seen, weighted = first - second, list(zip(_weights(strata), strata, strict=True))

    def fits(difference: float) -> bool:
        variance = sum(w**2 * _variance_if(difference, *arms) for w, arms in weighted)
        return (seen - difference) ** 2 <= _Z**2 * variance

    return _edge(fits, seen, -1), _edge(fits, seen, 1)


def for_counts(strata: Strata) -> tuple[float, float]:
    """For skewed counts: an interval for each arm on the log scale, joined by Zou's MOVER.

    A small arm that has missed the long tail looks both low and steady, which is what breaks
    Welch's interval. So it is taken to be at least about as spread out as the other tasks are.
    """
    samples = [sample for arms in strata for sample in arms]
    freedom = sum(sample.size - 1 for sample in samples)
    pooled = sum((s.size - 1) * _relative_variance(s) for s in samples) / max(freedom, 1)
    weights, centres, reaches = _weights(strata), means(strata), []
    for centre, arm in zip(centres, zip(*strata, strict=True), strict=True):
        variance = sum(
            w**2 * _variance_of_mean(s, pooled) for w, s in zip(weights, arm, strict=True)
        )
        # One is added throughout, since a count may be zero.
        ratio = math.exp(_t(sum(s.size - 1 for s in arm)) * math.sqrt(variance) / (centre + 1))
        reaches.append(((centre + 1) * (1 - 1 / ratio), (centre + 1) * (ratio - 1)))
    (first_down, first_up), (second_down, second_up) = reaches
    seen = centres[0] - centres[1]
    return seen - math.hypot(first_down, second_up), seen + math.hypot(first_up, second_down)


def _weights(strata: Strata) -> list[float]:
    weights = [first.size * second.size / (first.size + second.size) for first, second in strata]
    whole = sum(weights)
    return [weight / whole for weight in weights]


def _edge(fits: Callable[[float], bool], inside: float, outside: float) -> float:
    for _ in range(30):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if fits(middle) else (inside, middle)
    return inside


def _variance_if(difference: float, first: Sample, second: Sample) -> float:
    """At the likeliest two shares that differ by that much: Farrington and Manning's cubic."""
    ratio, p, q = second.size / first.size, first.mean, second.mean
    a = 1 + ratio
    b = -(a + p + ratio * q + difference * (ratio + 2))
    c = difference**2 + difference * (2 * p + a) + p + ratio * q
    d = -p * difference * (1 + difference)
    v = (b / (3 * a)) ** 3 - b * c / (6 * a**2) + d / (2 * a)
    u = math.copysign(math.sqrt(max((b / (3 * a)) ** 2 - c / (3 * a), 1e-30)), v)
    p = 2 * u * math.cos((math.pi + math.acos(max(-1, min(1, v / u**3)))) / 3) - b / (3 * a)
    q, size = p - difference, first.size + second.size
    return max(0, p * (1 - p) / first.size + q * (1 - q) / second.size) * size / (size - 1)


def _relative_variance(sample: Sample) -> float:
    spread = max(0, sample.squares - sample.total * sample.mean)
    return spread / max(sample.size - 1, 1) / (sample.mean + 1) ** 2


def _variance_of_mean(sample: Sample, pooled: float) -> float:
    own, freedom = _relative_variance(sample), sample.size - 1
    relative = max(own, (own * freedom + pooled * _BORROWED) / (freedom + _BORROWED))
    return max(relative * (sample.mean + 1) ** 2, _LEAST_VARIANCE) / sample.size


def _t(freedom: int) -> float:
    """Student's 97.5th percentile, by its series in 1/freedom."""
    n = max(freedom, 2)
    return _Z + (_Z**3 + _Z) / (4 * n) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * n**2)


def for_share(count: int, total: int) -> tuple[float, float]:
    """Wilson's interval for one share. Of nothing, it could be any."""
    if not total:
        return 0, 1
    spread = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    centre, weight = count + _Z**2 / 2, total + _Z**2
    return max(0, (centre - spread) / weight), min(1, (centre + spread) / weight)
