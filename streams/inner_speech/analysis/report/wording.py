"""How figures are put, on the page and in the demo."""

from datetime import datetime
from typing import Final

from inner_speech.analysis.lift import Difference, Lift
from inner_speech.analysis.report.markup import Content, tag
from inner_speech.analysis.report.summary import Verdicts

FINDINGS: Final = {
    "higher": "higher when cued",
    "lower": "lower when cued",
    "no-clear-difference": "no clear difference",
    "not-enough-data": "not enough data",
    "nothing-measured": "nothing was measured, as no cue was delivered",
    "not-applicable": "this rule has nothing to clear",
}


def measures(lift: Lift) -> list[tuple[str, Difference, bool]]:
    """Each with its name, and whether it is a share."""
    return [
        ("Recovery", lift.recovery, True),
        ("Task success", lift.success, True),
        ("Steps spent", lift.steps, False),
    ]


def signed(value: float | None, is_share: bool) -> str:
    return f"{100 * (value or 0):+z.1f}" if is_share else f"{value or 0:+z,.1f}"


def estimate(difference: Difference, is_share: bool, unit: str = "steps") -> str:
    return f"{signed(difference.estimate, is_share)} {'points' if is_share else unit}"


def interval(difference: Difference, is_share: bool) -> str:
    return f"{signed(difference.low, is_share)} to {signed(difference.high, is_share)}"


def percent(part: int, whole: int) -> str:
    """Never rounded to all or none, unless it is so."""
    if not whole:
        return "n/a"
    text = f"{part / whole:.1%}"
    if part and part != whole and text in ("0.0%", "100.0%"):
        return "<0.1%" if text == "0.0%" else ">99.9%"
    return text


def helpfulness(verdicts: Verdicts) -> Content:
    share = tag("b", percent(verdicts.helpful, verdicts.judged))
    if not verdicts.interval:
        return share
    return share, tag("small", "95% interval {:.0%} to {:.0%}".format(*verdicts.interval))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def moment(time: datetime | str) -> str:
    when = datetime.fromisoformat(time) if isinstance(time, str) else time
    return f"{when:%Y-%m-%d %H:%M} UTC"
