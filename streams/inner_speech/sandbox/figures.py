"""The headline figures, worked out from a worker's metrics. A share of nothing is None."""

from dataclasses import dataclass
from itertools import product

from inner_speech.analysis.recovery import ARMS, RuleRecovery, recoveries
from inner_speech.sandbox.worker import Samples


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None


class HeadlineFigures:
    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self.events = self._count("events_total")
        self.cues = self._count("cues_total")
        self.cues_by_rule = samples.by("cues_total", "rule")
        self.silence = Share(self.events - self.cues, self.events)
        self.never_cued = Share(
            self._count("tasks_finished_total", cued="never-cued"),
            self._count("tasks_finished_total"),
        )
        self.delivered = Share(self._count("cues_delivered_total"), self.cues)
        self.judged = Share(self._count("verdicts_total", source="reported"), self.cues)
        helpful, misleading, neutral = (
            self._count("verdicts_total", source="reported", verdict=verdict)
            for verdict in ("helpful", "misleading", "neutral")
        )
        self.helpfulness = Share(helpful, helpful + misleading + neutral)
        self.feedback = self._count("verdicts_total")
        self.trials = self._count("trials_total")
        timed = self._count("event_to_cue_seconds_count")
        self.mean_latency = samples.total("event_to_cue_seconds_sum") / timed if timed else None

    def recovery(self, fleet: str) -> list[RuleRecovery]:
        counts = {}
        for arm, said in product(ARMS, ("yes", "no")):
            labels = {"fleet": fleet, "arm": arm, "recovered": said}
            for rule, count in self._samples.by("cue_recoveries_total", "rule", **labels).items():
                counts[fleet, rule, arm, said == "yes"] = round(count)
        return recoveries(counts)

    def _count(self, name: str, **labels: str) -> int:
        return round(self._samples.total(name, **labels))
