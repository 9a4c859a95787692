"""What the engine decided, counted in the same way by a worker and by a replay.

A worker's tally is the running total of one partition for one minute. Each commit writes it again
under the same key, so the last record of a key replaces the others, and compaction drops them.
"""

import math
import secrets
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Final

import msgspec
from msgspec import Meta, Struct

from inner_speech.engine import Decision, Workspace
from inner_speech.protocol import BadRecord, Silence
from inner_speech.wire.own_records import DAMAGE

FORMAT: Final = 2
PERIOD_SECONDS: Final = 60
FLEETS: Final = 200
"""In one tally. Any more share one name."""
OTHER_FLEETS: Final = "(other)"
COURSES: Final = {True: "recovered", False: "not-recovered"}
"""The two measures of recovery, whose detail is the arm."""
COHORT: Final = "cohort "
"""How a measure begins whose rule is a model, and whose detail is a release."""
COHORTS: Final = 50
"""In one tally, over all its fleets. Any more share one name."""
_NAME_CHARACTERS: Final = 100
SKEW_SECONDS: Final = 60
"""An event is skewed when its `at` is further than this from its arrival."""
SKEWS: Final = {"10m": 600, "1h": 3_600, "6h": 21_600, "1d": 86_400, "more": math.inf}
"""The detail of the measure `skew` is `ahead` or `behind`, a space, and one of these."""

Counts = Counter[tuple[str, str, str, str]]
"""By fleet, measure, rule and detail. The last two are empty where the measure has none."""
Mark = tuple[int, int, float]
"""A task's events, tokens and seconds so far."""
UNCOUNTED: Final[Mark] = (0, 0, 0)


def count_events(counts: Counts, fleet: str, silence: Silence | None, events: int = 1) -> None:
    counts[fleet, "events", "", silence.value if silence else ""] += events


def skew_of(seconds: float) -> tuple[str, str]:
    """The direction and the size, for an event whose `at` is that far ahead of its arrival."""
    within = next(name for name, most in SKEWS.items() if abs(seconds) <= most)
    return "ahead" if seconds > 0 else "behind", within


def count_decision(counts: Counts, fleet: str, decision: Decision) -> None:
    """Everything but the event and its silence."""
    if decision.cue:
        counts[fleet, "cues", decision.cue.rule, ""] += 1
    for cue in decision.delivered:
        counts[fleet, "delivered", cue.rule, ""] += 1
    for cue in decision.withheld:
        counts[fleet, "withheld", cue.rule, str(cue.withheld)] += 1
    for joined in decision.feedback:
        if joined.verdict_source != "inferred":
            counts[fleet, joined.verdict_source, joined.rule, joined.verdict] += 1
    for recovery in decision.recoveries:
        counts[fleet, COURSES[recovery.recovered], recovery.rule, recovery.arm] += 1
    for producer, what, count in decision.modelled:
        counts[fleet, "model", "", f"{producer} {what}"] += count
    if decision.finished:
        counts[fleet, "finished", "", decision.finished] += 1
    if decision.orphaned:
        counts[fleet, "orphans", "", ""] += decision.orphans


def mark_of(workspace: Workspace) -> Mark:
    """Until a task says what it runs on or spends, nothing of it has been counted for a cohort."""
    spent = workspace.spent
    return (workspace.revision, spent.tokens, spent.seconds) if spent else UNCOUNTED


def count_cohort(
    counts: Counts, fleet: str, workspace: Workspace, since: Mark, decisions: Iterable[Decision]
) -> None:
    """What the task has done since that mark, under its model and release."""
    if (spent := workspace.spent) is None:
        return
    news = [
        ("events", workspace.revision - since[0]),
        ("tokens", spent.tokens - since[1]),
        ("milliseconds", round(1000 * spent.seconds) - round(1000 * since[2])),
    ]
    for decision in decisions:
        if decision.cue:
            news.append(("cues", 1))
        if decision.finished:
            news += (decision.finished, 1), ("failure", workspace.outcome == "failure")
        news += ((f.verdict, 1) for f in decision.feedback if f.verdict_source == "reported")
    model, release = spent.model[:_NAME_CHARACTERS], spent.release[:_NAME_CHARACTERS]
    for measure, count in news:
        if count > 0:
            counts[fleet, COHORT + measure, model, release] += count


class Tally(Struct):
    format: int
    minute: Annotated[int, Meta(ge=0, lt=2**37)]
    """Its start on the worker's clock, in epoch seconds."""
    counts: list[tuple[str, str, str, str, Annotated[int, Meta(ge=0, lt=2**53)]]]


def read_tally(value: bytes | None) -> Tally:
    """In the present format, whichever it was stored in. Raises `BadRecord`."""
    try:
        tally = msgspec.json.decode(value or b"", type=Tally)
    except DAMAGE as error:
        raise BadRecord("broken-json", f"not a tally: {error}") from None
    if tally.format == 1:
        return _from_format_1(tally)
    if tally.format != FORMAT:
        raise BadRecord("unknown-schema", f"a tally in format {tally.format}, from a later release")
    return tally


def _from_format_1(tally: Tally) -> Tally:
    """It has recovery only after delivered cues, as verdicts whose source is `inferred`."""
    rows = [
        (fleet, COURSES[detail == "helpful"], rule, "delivered", count)
        if measure == "inferred"
        else (fleet, measure, rule, detail, count)
        for fleet, measure, rule, detail, count in tally.counts
    ]
    return Tally(FORMAT, tally.minute, rows)


def writer_of(key: bytes | None) -> bytes:
    """A writer never returns to a key that it has left."""
    return (key or b"").partition(b"/")[0]


class RunningTally:
    """One partition's. Drop it when a commit is in doubt: a new one starts a key of its own."""

    def __init__(self, partition: int) -> None:
        self._partition = partition
        self._minute = -1
        self._key = b""
        self._counts = Counts()
        self._fleets: set[str] = set()
        self._cohorts: set[tuple[str, str, str]] = set()

    def add(self, counts: Counts, now: float) -> tuple[bytes, bytes]:
        """Returns the key and the value to commit with what was counted."""
        minute = int(now // PERIOD_SECONDS * PERIOD_SECONDS)
        if minute != self._minute:
            self._minute, self._counts, self._fleets = minute, Counts(), set()
            self._cohorts = set()
            self._key = f"{self._partition}/{secrets.token_hex(8)}".encode()
        for (fleet, measure, rule, detail), count in counts.items():
            if len(self._fleets) < FLEETS:
                self._fleets.add(fleet)
            named = fleet if fleet in self._fleets else OTHER_FLEETS
            if measure.startswith(COHORT):
                if len(self._cohorts) < COHORTS:
                    self._cohorts.add((named, rule, detail))
                if (named, rule, detail) not in self._cohorts:
                    rule = detail = OTHER_FLEETS
            self._counts[named, measure, rule, detail] += count
        rows = [(*key, min(count, 2**53 - 1)) for key, count in self._counts.items()]
        return self._key, msgspec.json.encode(Tally(FORMAT, minute, rows))
