"""Sets a policy's cues against how each run ended."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from statistics import median
from unicodedata import normalize

from inner_speech.analysis.labels import Label, Labels
from inner_speech.analysis.replay import Replay
from inner_speech.engine import Engine
from inner_speech.protocol import Event, Outcome

Task = tuple[str, str]


@dataclass(frozen=True)
class LabelledRun:
    """A labelled task under one policy."""

    fleet: str
    task_id: str
    group: str
    failed: bool
    events: int
    cues: tuple[tuple[str, int], ...]
    """Each cue's rule and revision, in order."""


@dataclass(frozen=True)
class Count:
    """The runs of one outcome. The medians are over those that were cued."""

    runs: int
    cued: int
    cues: int
    median_first_event: float | None
    median_first_share: float | None
    """How much of the run had passed at its first cue, from 0 to 1."""


@dataclass(frozen=True)
class RunCounts:
    failed: Count
    successful: Count


@dataclass(frozen=True)
class Evaluation:
    total: RunCounts
    groups: dict[str, RunCounts]
    rules: dict[str, RunCounts]
    rules_by_group: dict[str, dict[str, RunCounts]]


@dataclass(frozen=True)
class ChangedRun:
    """A run whose cues differ between two policies."""

    before: LabelledRun
    after: LabelledRun


class NotedReplay(Replay):
    """A replay that remembers which rule spoke when."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._cues: dict[Task, list[tuple[str, int]]] = {}

    def take(self, record: Event | Outcome) -> None:
        if cue := self.apply(record).cue:
            self._cues.setdefault(record.task, []).append((cue.rule, cue.workspace_revision))

    def runs(self, labelled: Mapping[Task, Label]) -> list[LabelledRun]:
        return [
            LabelledRun(
                *task,
                group=label.group,
                failed=label.failed,
                events=self.workspaces[task].revision,
                cues=tuple(self._cues.get(task, ())),
            )
            for task, label in labelled.items()
        ]


def match(
    tasks: Iterable[Task], labels: Labels, origins: Mapping[str, str]
) -> tuple[dict[Task, Label], list[str]]:
    """Each task's label, and the names in the labels that no task answers to.

    A converted task also answers to its file, and to its id without the digest at the end.
    """
    labelled: dict[Task, Label] = {}
    unused = dict(labels.runs)
    for fleet, task_id in tasks:
        names = [task_id]
        if origin := origins.get(task_id):
            file = PurePath(origin)
            bare = file.name.removesuffix(".gz").removesuffix(".xz")
            names += [origin, file.name, PurePath(bare).stem, task_id.rpartition("-")[0]]
        # macOS stores the accents in a file's name as characters of their own.
        keys = ((scope, normalize("NFC", name)) for name in names for scope in (fleet, ""))
        if key := next((key for key in keys if key in labels.runs), None):
            labelled[fleet, task_id] = labels.runs[key]
            unused.pop(key, None)
    return labelled, [name for _, name in unused]


def report(runs: list[LabelledRun], rules: Iterable[str]) -> Evaluation:
    groups: dict[str, list[LabelledRun]] = {}
    for run in sorted(runs, key=lambda run: run.group):
        groups.setdefault(run.group, []).append(run)
    names = list(dict.fromkeys([*rules, *(rule for run in runs for rule, _ in run.cues)]))
    return Evaluation(
        total=_tally(runs),
        groups={group: _tally(members) for group, members in groups.items()},
        rules={rule: _tally(runs, rule) for rule in names},
        rules_by_group={
            group: {rule: _tally(members, rule) for rule in names}
            for group, members in groups.items()
        },
    )


def changes(before: list[LabelledRun], after: list[LabelledRun]) -> list[ChangedRun]:
    pairs = zip(before, after, strict=True)
    return [ChangedRun(old, new) for old, new in pairs if old.cues != new.cues]


def _tally(runs: list[LabelledRun], rule: str | None = None) -> RunCounts:
    return RunCounts(
        failed=_count([run for run in runs if run.failed], rule),
        successful=_count([run for run in runs if not run.failed], rule),
    )


def _count(runs: list[LabelledRun], rule: str | None) -> Count:
    spoken = [(run, [at for name, at in run.cues if rule in (None, name)]) for run in runs]
    cued = [(run, revisions) for run, revisions in spoken if revisions]
    if not cued:
        return Count(len(runs), 0, 0, None, None)
    return Count(
        runs=len(runs),
        cued=len(cued),
        cues=sum(len(revisions) for _, revisions in cued),
        median_first_event=median(revisions[0] for _, revisions in cued),
        median_first_share=round(median(revisions[0] / run.events for run, revisions in cued), 4),
    )
