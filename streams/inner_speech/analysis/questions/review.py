"""Cues for a person to judge, and each rule's figures from the verdicts so far."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import islice
from typing import Final

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from inner_speech.analysis import intervals
from inner_speech.analysis.questions.cues import WANTED, Told, cue_book, wanted
from inner_speech.analysis.questions.source import Filter, Source, Unanswerable, Unknown
from inner_speech.protocol import CueOutcome
from inner_speech.protocol.outcomes import Verdict

_UNJUDGED: Final = "ifnull(verdict, 'unknown') = 'unknown'"


class CueFigures(Struct):
    """Of one rule's cues that were sent, or of those in shadow. The two never mix."""

    rule: str
    withheld: bool
    cues: int
    helpful: int
    neutral: int
    misleading: int
    helpfulness: float | None
    interval: tuple[float, float] | None
    """Of the helpfulness, at 95%."""


class Review(Struct):
    queue: list[Told]
    waiting: int
    """All the cues with no verdict, of which the queue is the start."""
    rules: list[CueFigures]


def review(source: Source, only: Filter, count: int = 20) -> Review:
    """The queue is a fair sample of each rule's cues, and the least judged rule comes first.

    Within a rule the order is by a hash of the cue's id. So it owes nothing to time, fleet or
    wording, and is the same at the next call.
    """
    with cue_book(source) as book:
        book.fill()
        book.ask("delete from cues where withheld = 'holdout'")
        counts: defaultdict[tuple[str, bool], Counter[str | None]] = defaultdict(Counter)
        grouped = "select rule, withheld is not null, verdict, count(*) from told"
        for rule, withheld, verdict, number in book.ask(
            f"{grouped} where {WANTED} group by 1, 2, 3", wanted(only)
        ):
            counts[rule, bool(withheld)][verdict] = number
        book.store.create_function("lot", 1, lambda text: xxh3_64_hexdigest(text.encode()))
        turn = (
            f"row_number() over (partition by rule, withheld is null "
            f"order by {_UNJUDGED}, lot(cue_id))"
        )
        queue = book.ask(
            "select record, delivered, outcome from told join"
            f" (select place, {turn} as turn from told where {WANTED}) using (place)"
            f" where {_UNJUDGED} order by turn, lot(cue_id) limit :count",
            wanted(only) | {"count": count},
        )
        return Review(
            [book.read(*row) for row in queue],
            sum(each[None] + each["unknown"] for each in counts.values()),
            [_figures(*key, each) for key, each in sorted(counts.items())],
        )


def _figures(rule: str, withheld: bool, counts: Counter[str | None]) -> CueFigures:
    given = counts["helpful"], counts["neutral"], counts["misleading"]
    if not (judged := sum(given)):
        return CueFigures(rule, withheld, counts.total(), *given, None, None)
    interval = intervals.for_share(given[0], judged)
    return CueFigures(rule, withheld, counts.total(), *given, given[0] / judged, interval)


def judge(
    source: Source,
    cue_id: str,
    verdict: Verdict,
    note: str | None = None,
    *,
    fleet: str | None = None,
    task_id: str | None = None,
) -> Told:
    """Gives a verdict on the cue whose id starts so. With `task_id` it reads much less."""
    with cue_book(source) as book:
        book.fill(task_id)
        starts = "(instr(cue_id, :start) = 1 or instr(cue_id, 'cue-' || :start) = 1)"
        found = list(islice(book.told(Filter(fleet), starts, start=cue_id), 2)) if cue_id else []
    if not found:
        raise Unknown(f"no cue's id starts with {cue_id[:80]}; it may have left retention")
    if len(found) > 1:
        raise Unanswerable(f"several cues' ids start with {cue_id[:80]}; give more of it")
    cue, earlier = found[0].cue, found[0].verdict
    if cue.withheld == "holdout":
        raise Unanswerable(f"{cue.cue_id} was held out, so lift judges it, and no verdict")
    if earlier not in (None, "unknown"):
        raise Unanswerable(f"{cue.cue_id} was judged {earlier} already, and a cue has one verdict")
    outcome = CueOutcome(
        task_id=cue.task_id,
        fleet=cue.fleet,
        cue_id=cue.cue_id,
        verdict=verdict,
        outcome=note or None,
        observed_at=datetime.now(UTC),
    )
    source.judge(outcome := source.redactor.apply(outcome))
    return Told(cue, found[0].delivered, verdict, outcome)
