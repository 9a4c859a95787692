"""PromQL that stays right with many workers and across restarts.

Invariants:
- A counter's rate is taken for each process, and only then summed, so a restart is a reset.
- A share is a ratio of sums, and a quantile is taken of summed buckets.
- A metric that has a `fleet` or a `rule` is always filtered by the variable of that name.
- Only declared metrics and labels can be named.
"""

from collections.abc import Callable
from functools import cache
from typing import Final

from prometheus_client.metrics import MetricWrapperBase

from inner_speech.gateway import metrics as gateway
from inner_speech.reflection.metrics import Metrics
from inner_speech.worker import metrics as worker

FILTERS: Final = ("fleet", "rule")
TREND: Final = "15m"
"""The window for a share over time. Verdicts are too few for a shorter one."""

_PREFIX: Final = "inner_speech_"

Count = Callable[..., str]
"""`total` or `lately`."""


@cache
def declared() -> dict[str, tuple[str, ...]]:
    """The labels of each series' name, in all three services."""
    found: dict[str, tuple[str, ...]] = {}
    for holder in (worker, gateway, Metrics()):
        for metric in vars(holder).values():
            if isinstance(metric, MetricWrapperBase):
                name, labels = metric._name, tuple(metric._labelnames)
                if metric._type == "histogram":
                    found |= {f"{name}_count": labels, f"{name}_sum": labels}
                    found[f"{name}_bucket"] = (*labels, "le")
                else:
                    found[name + "_total" * (metric._type == "counter")] = labels
    return found


def series(name: str, where: str = "") -> str:
    filters = [f'{label}=~"${label}"' for label in FILTERS if label in declared()[_PREFIX + name]]
    matchers = ", ".join(filter(None, [*filters, where]))
    return _PREFIX + name + (f"{{{matchers}}}" if matchers else "")


def over(operator: str, inner: str, by: str = "") -> str:
    return f"{operator} by ({by}) ({inner})" if by else f"{operator}({inner})"


def rate(name: str, by: str = "", where: str = "") -> str:
    return over("sum", f"rate({series(name, where)}[$__rate_interval])", by)


def per_minute(name: str, by: str = "", where: str = "") -> str:
    return f"60 * {rate(name, by, where)}"


def total(name: str, by: str = "", where: str = "") -> str:
    """In the dashboard's time range."""
    return over("sum", f"increase({series(name, where)}[$__range])", by)


def lately(name: str, by: str = "", where: str = "") -> str:
    return over("sum", f"increase({series(name, where)}[{TREND}])", by)


def counted(name: str, by: str = "", where: str = "") -> str:
    """A total in whole numbers. Split by labels, it leaves out those with none."""
    whole = f"round({total(name, by, where)})"
    return f"sort_desc({whole} > 0)" if by else or_zero(whole)


def or_zero(query: str) -> str:
    """0 only while a worker answers, so that a blind Prometheus does not look like calm."""
    return f"{query} or 0 * count({series('partitions')})"


def share(part: str, whole: str) -> str:
    """A part that has never been counted has no series, and is 0. A share of nothing is absent."""
    # The two are extrapolated apart, so a part can come out a little above its whole.
    return f"clamp_max(({part} or 0 * {whole}) / ({whole} > 0), 1)"


def quantile(level: float, name: str, by: str = "", count: Count = rate) -> str:
    buckets = count(f"{name}_bucket", ", ".join(filter(None, ["le", by])))
    return f"histogram_quantile({level}, {buckets})"


def of_owner(name: str, by: str) -> str:
    """For a gauge of something that moves: for a moment two workers may both show it."""
    return over("max", series(name), by)


def label_values(label: str, *names: str, where: str = "") -> str:
    """A variable's choices."""
    for name in names:
        assert label in declared()[_PREFIX + name]
    matchers = filter(None, [f'__name__=~"{_PREFIX}({"|".join(names)})"', where])
    return f"label_values({{{', '.join(matchers)}}}, {label})"
