"""All that a report says. `--json` prints it, so to change or remove a field raises the format."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Final, Literal, Self

from msgspec import Struct

from inner_speech.analysis.intervals import for_share
from inner_speech.analysis.lift import Lift
from inner_speech.analysis.recovery import RuleRecovery
from inner_speech.analysis.report.spending import Spending

FORMAT: Final = 2


class ReportScope(Struct, frozen=True):
    """Which records count. The period includes its start, and not its end."""

    fleet: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def has_fleet(self, fleet: str) -> bool:
        return self.fleet in (None, fleet)

    def has_time(self, at: float | None) -> bool:
        if at is None:
            return not (self.since or self.until)
        return self.overlaps(at, at)

    def overlaps(self, start: float, end: float) -> bool:
        return not (
            (self.since and end < self.since.timestamp())
            or (self.until and start >= self.until.timestamp())
        )


class Verdicts(Struct):
    """Those that an agent or a person gave."""

    helpful: int = 0
    neutral: int = 0
    misleading: int = 0
    unknown: int = 0
    helpfulness: float | None = None
    """None with no verdicts, and in a replay."""
    interval: tuple[float, float] | None = None
    """Of the helpfulness, at 95%."""

    @classmethod
    def of(cls, counts: Mapping[Any, int], rated: bool) -> Self:
        made = cls(counts["helpful"], counts["neutral"], counts["misleading"], counts["unknown"])
        if rated and made.judged:
            made.helpfulness = made.helpful / made.judged
            made.interval = for_share(made.helpful, made.judged)
        return made

    @property
    def judged(self) -> int:
        return self.helpful + self.neutral + self.misleading


class RuleFigures(Struct):
    rule: str
    cues: int
    delivered: int
    held_out: int
    shadowed: int
    reported: Verdicts


class Cohort(Struct):
    """The tasks of one model, or of one release."""

    name: str | None
    events: int
    cues: int
    finished_tasks: int
    never_cued_tasks: int
    failed_tasks: int
    tokens: int
    seconds: float
    reported: Verdicts


class Period(Struct):
    start: datetime
    events: int
    cues: int


class NoisyTask(Struct):
    fleet: str
    task_id: str
    cues: int
    rules: list[str]
    latest_cue: str


class ShadowCue(Struct):
    fleet: str
    task_id: str
    cue_id: str
    cue: str
    verdict: str | None


class ShadowRule(Struct):
    rule: str
    cues: int
    tasks: int
    reported: Verdicts
    latest: list[ShadowCue]


class Shadow(Struct):
    """What would have been said. None of it counts in the figures for cues that were sent."""

    cues: int
    tasks: int
    reported: Verdicts
    rules: list[ShadowRule]


class Summary(Struct, kw_only=True):
    format: int = FORMAT
    source: Literal["kafka", "local", "replay"]
    origin: str
    """The topics' prefix and the broker, or the files."""
    made_at: datetime
    scope: ReportScope
    unreadable_records: int
    events: int
    cues: int
    silence_rate: float | None
    silences: dict[str, int]
    finished_tasks: int
    never_cued_tasks: int
    delivered: int
    reported: Verdicts
    recovery: list[RuleRecovery]
    orphans: int
    rules: list[RuleFigures]
    tokens: int
    seconds: float
    models: list[Cohort]
    releases: list[Cohort]
    shadow: Shadow | None
    period_seconds: int
    timeline: list[Period]
    """Without the periods in which nothing happened."""
    lift: list[Lift]
    lift_by_cohort: list[Lift]
    pending_proposals: list[dict[str, Any]]
    incident_count: int
    incidents: list[dict[str, Any]]
    """The latest, newest first."""
    noisiest_tasks: list[NoisyTask]
    spending: list[Spending] = []
