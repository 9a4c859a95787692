"""What must be in Kafka, by the engine run offline; what is in Kafka; and how the two differ.

Both sides are filed in ledgers. Under one key the order matters, as with a cue's statuses.
Between keys it does not. Nothing here uses the runtime, but for the shape of a state key.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Final, NamedTuple

import msgspec

from benchmarks.faults.kafka import Entry
from inner_speech import wire
from inner_speech.analysis import tallies
from inner_speech.bus import RECEIPT_HEADER, Connection, Topic, decode_receipt
from inner_speech.bus.records.state import task_of
from inner_speech.engine import Decision, Engine, Workspace, parse_policy
from inner_speech.engine.state.codec import dump, load
from inner_speech.protocol import BadRecord, Cue, DeadLetter, Feedback, Header, Trial

EXPIRE_SECONDS: Final = 86_400
EVICT_SECONDS: Final = 2 * EXPIRE_SECONDS
FLEETING: Final = "fleeting"
"""A fleet whose tasks are evicted before their cues expire."""
BRIEF: Final = {seconds: f"brief-{seconds}" for seconds in (1, 2, 3, 5, 8, 13, 21, 34)}
"""Fleets whose cues expire that soon, for timers where nothing can be backdated."""
# So long that only the timers fire which the load has backdated. Incidents depend on timing.
POLICY: Final = f"""
lifecycle.expire_seconds = {EXPIRE_SECONDS}
lifecycle.deferred_seconds = {EXPIRE_SECONDS}
workspace.idle_seconds = {EVICT_SECONDS}
workspace.join_seconds = {EVICT_SECONDS}
incidents.enabled = false
fleets.{FLEETING}.lifecycle.expire_seconds = {2 * EVICT_SECONDS}
rules.repeated-failure.holdout = 25
""" + "".join(f"fleets.{name}.lifecycle.expire_seconds = {each}\n" for each, name in BRIEF.items())
ENGINE: Final = Engine(parse_policy(POLICY.encode()))

KINDS: Final = (
    "cues",
    "status changes",
    "reported feedback",
    "inferred feedback",
    "dead letters",
    "receipts",
    "withheld cues",
    "trials",
    "report totals",
    "final states",
)
_DECODERS: Final = {Topic.EVENTS: wire.decode_event, Topic.OUTCOMES: wire.decode_outcome}


class Item(NamedTuple):
    kind: str
    content: dict[str, Any]
    place: str = ""
    """Where it was found. It takes no part in the comparison."""
    task: str = ""


class Difference(NamedTuple):
    verdict: str
    kind: str
    detail: str


class Ledger(defaultdict[str, list[Item]]):
    def __init__(self) -> None:
        super().__init__(list)

    def counts(self) -> Counter[str]:
        return Counter(item.kind for items in self.values() for item in items)

    def cue(self, cue: Cue, place: str = "") -> None:
        kind = "cues" if cue.status == "proposed" else "status changes"
        kind = "withheld cues" if cue.withheld else kind
        self[f"{cue.cue_id} of {cue.task_id}"].append(
            Item(kind, cue.model_dump(), place, cue.task_id)
        )

    def feedback(self, joined: Feedback, place: str = "") -> None:
        kind = f"{joined.verdict_source} feedback"
        item = Item(kind, joined.model_dump(), place, joined.task_id)
        self[f"{kind} on {joined.cue_id} of {joined.task_id}"].append(item)

    def letter(self, letter: DeadLetter, place: str = "") -> None:
        item = Item("dead letters", letter.model_dump(), place)
        self[f"letter for {letter.topic}[{letter.partition}]@{letter.offset}"].append(item)

    def receipt(self, token: bytes, revision: int, cue: Cue | None, place: str = "") -> None:
        content = {"revision": revision, "cue": cue and cue.model_dump()}
        self[f"receipt {token.decode()}"].append(
            Item("receipts", content, place, token.decode().rpartition("/")[0])
        )

    def state(self, task: tuple[str, str], workspace: Workspace, place: str = "") -> None:
        item = Item(
            "final states",
            msgspec.structs.asdict(load(dump(workspace), thorough=True)),
            place,
            task[1],
        )
        self[f"state of {task[1]}"].append(item)

    def trial(self, trial: Trial, place: str = "") -> None:
        item = Item("trials", trial.model_dump(), place, trial.task_id)
        self[f"trial of {trial.cue_id} of {trial.task_id}"].append(item)

    def totals(self, counts: tallies.Counts) -> None:
        for names, count in counts.items():
            item = Item("report totals", {"count": count})
            self[f"total of {' '.join(filter(None, names))}"].append(item)

    def decision(self, decision: Decision) -> None:
        for cue in filter(None, (decision.cue, *decision.changes, *decision.withheld)):
            self.cue(cue)
        for joined in decision.feedback:
            self.feedback(joined)
        for trial in decision.trials:
            self.trial(trial)


def expect(inputs: Iterable[Entry], now: float, connection: Connection) -> Ledger:
    """Applies the inputs in the order given, and then the timers that are due by `now`."""
    ledger, counts = Ledger(), tallies.Counts()
    tasks: defaultdict[tuple[str, str], Workspace] = defaultdict(Workspace)
    for entry in inputs:
        try:
            record = _DECODERS[entry.topic](entry.value)
        except BadRecord as bad:
            ledger.letter(_letter(entry, bad, connection))
            continue
        workspace = tasks[record.task]
        apply = ENGINE.step if entry.topic is Topic.EVENTS else ENGINE.join
        ledger.decision(decision := apply(workspace, record, entry.stamp / 1000))
        tallies.count_decision(counts, record.task[0], decision)
        if entry.topic is Topic.EVENTS and not decision.ignored:
            tallies.count_events(counts, record.task[0], decision.silence)
        at = getattr(record, "at", None)
        if at and abs(skew := at.timestamp() - entry.stamp / 1000) > tallies.SKEW_SECONDS:
            counts[record.task[0], "skew", "", " ".join(tallies.skew_of(skew))] += 1
        if token := dict(entry.headers).get(RECEIPT_HEADER):
            ledger.receipt(token, workspace.revision, decision.cue)
    for task, workspace in tasks.items():
        while (due := ENGINE.deadline(workspace)) <= now:
            ledger.decision(decision := ENGINE.tick(workspace, due))
            tallies.count_decision(counts, task[0], decision)
            if decision.evict:
                break
        else:
            ledger.state(task, workspace)
    ledger.totals(counts)
    return ledger


def _letter(entry: Entry, bad: BadRecord, connection: Connection) -> DeadLetter:
    return DeadLetter(
        topic=connection.name(entry.topic),
        partition=entry.partition,
        offset=entry.offset,
        received_at=datetime.fromtimestamp(entry.stamp / 1000, UTC),
        cause=bad.cause,
        reason=bad.reason,
        key=entry.key,
        value=entry.value,
        headers=[Header(name=name, value=value) for name, value in entry.headers],
    )


def observe(read: Callable[[Topic], list[Entry]]) -> Ledger:
    ledger = Ledger()
    for entry in read(Topic.CUES) + read(Topic.WITHHELD):
        ledger.cue(wire.decode_cue(entry.value), _place(entry))
    for entry in read(Topic.FEEDBACK):
        ledger.feedback(wire.decode_feedback(entry.value), _place(entry))
    for entry in read(Topic.DEAD_LETTERS):
        ledger.letter(wire.decode_dead_letter(entry.value), _place(entry))
    for entry in read(Topic.RECEIPTS):
        receipt = decode_receipt(entry.value)
        ledger.receipt(receipt.token, receipt.revision, receipt.cue, _place(entry))
    for entry in read(Topic.TRIALS):
        ledger.trial(wire.decode_trial(entry.value), _place(entry))
    counts = tallies.Counts()
    for entry in _latest(read(Topic.TALLIES)):
        for *names, count in tallies.read_tally(entry.value).counts:
            counts[*names] += count
    ledger.totals(counts)
    for task, workspace, entry in live_tasks(read(Topic.STATE)):
        ledger.state(task, workspace, _place(entry))
    return ledger


def live_tasks(state: list[Entry]) -> Iterator[tuple[tuple[str, str], Workspace, Entry]]:
    for entry in _latest(state):
        if task := task_of(entry.key):
            yield task, load(entry.value), entry


def _latest(compacted: list[Entry]) -> list[Entry]:
    """By partition too, so that a task which is held in two of them shows twice."""
    latest = {(entry.partition, entry.key): entry for entry in compacted}
    return [entry for entry in latest.values() if entry.value is not None]


def _place(entry: Entry) -> str:
    written = datetime.fromtimestamp(entry.stamp / 1000, UTC).strftime("%H:%M:%S.%f")[:-3]
    return f"{entry.topic}[{entry.partition}]@{entry.offset}, written {written}"


def arrivals(inputs: Iterable[Entry]) -> dict[str, set[int]]:
    """The Kafka times of each task's records."""
    found = defaultdict(set)
    for entry in inputs:
        with suppress(BadRecord):
            found[_DECODERS[entry.topic](entry.value).task_id].add(entry.stamp)
    return found


def allow_any_arrival(ledger: Ledger, times: dict[str, set[int]]) -> None:
    """Three fields tell which of a task's records a worker had last seen, of events and outcomes.

    Kafka gives the two topics no common order. So each must go by the arrival of some record of
    its task, and is then set aside. Any other value stays, and is a difference.
    """
    for item in (item for items in ledger.values() for item in items):
        own = times.get(item.task, ())
        if item.kind in ("inferred feedback", "trials"):
            if (at := item.content["observed_at"]) and round(at.timestamp() * 1000) in own:
                item.content["observed_at"] = "an arrival"
        elif item.kind == "final states":
            for cue in item.content["cues"]:
                if cue.answer and round((cue.deadline - EXPIRE_SECONDS) * 1000) in own:
                    cue.deadline = 0


def compare(expected: Ledger, found: Ledger) -> list[Difference]:
    differences = []
    for key in sorted(expected.keys() | found.keys()):
        wanted, got = expected.get(key, []), found.get(key, [])
        if [item.content for item in wanted] != [item.content for item in got]:
            differences += _explain(key, wanted, got)
    return differences


def _explain(key: str, wanted: list[Item], got: list[Item]) -> list[Difference]:
    missing, differences, strangers = list(wanted), [], []
    for item in got:
        if (bare := item._replace(place="")) in missing:
            missing.remove(bare)
        elif bare in wanted:
            places = " and ".join(each.place for each in got if each.content == item.content)
            differences.append(Difference("repeated", item.kind, f"{key}: {places}"))
        else:
            strangers.append(item)
    for item in strangers:
        if match := next((each for each in missing if each.kind == item.kind), None):
            missing.remove(match)
            fields = "; ".join(
                f"{name} is {item.content[name]!r:.200}, not {value!r:.200}"
                for name, value in match.content.items()
                if item.content[name] != value
            )
            differences.append(Difference("wrong", item.kind, f"{key}, {item.place}: {fields}"))
        else:
            differences.append(Difference("unexpected", item.kind, f"{key}: {item.place}"))
    differences += [Difference("lost", item.kind, key) for item in missing]
    return differences or [Difference("reordered", got[0].kind, f"{key}: {got[0].place}")]
