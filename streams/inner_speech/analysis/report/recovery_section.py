"""The page's section on recovery."""

from typing import Final

from inner_speech.analysis.recovery import Followed, RuleRecovery
from inner_speech.analysis.report.markup import Content, Html, note, section, table, tag, theirs
from inner_speech.analysis.report.summary import Summary
from inner_speech.analysis.report.wording import percent, plural

_SHOWN: Final = 40
_COLUMNS: Final = {"Rule": "name", "After delivered cues": "arm", "After withheld cues": "arm"}
_WITHHELD: Final = {"holdout": "held out", "shadow": "in shadow"}


def recovery_section(summary: Summary) -> Html:
    if not summary.recovery:
        return section("Recovery", note("No delivered or withheld cue has run its course."))
    more = len(summary.recovery) - _SHOWN
    return section(
        "Recovery",
        note(
            "How often a cue's trouble cleared, as read from what the task did next. Agents also "
            "recover unaided, so this says nothing of a cue without a baseline: the same rule's "
            "withheld cues, in the same fleet. A task that stays in trouble can count several "
            "times, which widens any gap. For the size of an effect, read Lift."
        ),
        table(_COLUMNS, map(_row, summary.recovery[:_SHOWN])),
        note(f"{more:,} more are in the JSON; or choose one fleet.") if more > 0 else None,
    )


def _row(recovery: RuleRecovery) -> list[Content]:
    how = " or ".join(_WITHHELD[arm] for arm in recovery.withheld_by)
    return [
        (theirs(recovery.rule), tag("small", theirs(recovery.fleet))),
        _arm(recovery.delivered, "delivered") or tag("span", "none", class_="muted"),
        _arm(recovery.baseline, how) or tag("span", "no baseline", class_="muted"),
    ]


def _arm(followed: Followed | None, how: str) -> Content:
    if followed is None:
        return None
    basis = f"{followed.recovered:,} of {plural(followed.cues, 'cue')} {how}"
    return tag("b", percent(followed.recovered, followed.cues)), tag("small", basis)
