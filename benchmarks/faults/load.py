"""Seeded tasks whose results do not depend on how events, outcomes and timers interleave.

Invariants:
- All records of a task have one timestamp. Where Kafka keeps it, no result shows which came last.
- A task's events go to one partition and its outcomes to one, so each keeps its order.
- An agent answers and judges a cue only if that cue came of its last event. Other cues are only
  delivered. A task has no outcomes unless they give the same result before its events as after.
- A timer is made to fire by backdating its task, which ends with its first cue. A task that is
  to be evicted is one record, so the eviction cannot fall inside it.
- Where Kafka stamps the records, a timer is that of a fleet with brief cues, and only a task whose
  events have `at` gets outcomes, since only its cues are known beforehand.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from random import Random
from typing import Any, Final

from benchmarks.faults import oracle, upgrade
from benchmarks.faults.kafka import PARTITIONS, Entry
from inner_speech import wire
from inner_speech.bus import RECEIPT_HEADER, Topic, key_of, partition_of
from inner_speech.engine import Workspace
from inner_speech.protocol import Cue, CueDelivered, CueOutcome, CueStatus, Event, Intent, Outcome
from inner_speech.sandbox import fleet
from inner_speech.sandbox.worker import local_connection

IDLE: Final = PARTITIONS - 1
"""The steady load sends nothing to this partition."""
TIMER_SECONDS: Final = 2
"""The steady load's timers are due within this long."""
WRONG_CLOCKS: Final = (0, 0, -660, 660, -3 * 3600, 3 * 3600)
"""Seconds ahead. Each task's agent has one of these clocks."""

_NOWHERE: Final = local_connection("unused")
_RASH: Final = {"command": "git push --force origin main"}
"""It is cued with no history. The text is never run."""
_ANSWERS: Final = (
    ("accepted",),
    ("rejected",),
    ("accepted", "accepted", "satisfied"),
    ("deferred", "accepted"),
)
_BAD: Final = (
    None,
    b'{"type": "action", "task_id": ',
    b'{"type": "no-such-type", "task_id": "a"}',
    b'{"type": "cue_status", "task_id": "a"}',
    b'{"type": "phase", "name": "a", "task_id": "' + b"x" * 600 + b'"}',
    b"\xc3\x01" + bytes(12),
    b"\xff\xfe\x00",
)


class Load:
    """Each method gives one task's records, in the order to send them."""

    def __init__(self, seed: int | str, backdated: bool = True, released: bool = False) -> None:
        """With `released`, the records are those that the last release's agents could send."""
        self.clocks: tuple[int, ...] = (0,) if backdated or released else WRONG_CLOCKS
        self._backdated, self._released = backdated, released
        self._chance = chance = Random(seed)
        self._agents = fleet.agents(chance.randrange(2**32), trouble=0.7)
        self._numbers = count()

    def steady(self, now: float) -> list[Entry]:
        chance = self._chance
        home, lot = chance.randrange(IDLE), chance.random()
        if lot < 0.15:
            return self.bad(home, now)
        if lot < 0.3:
            return self.timed(home, now, chance.uniform(0, TIMER_SECONDS))
        now += chance.choice(self.clocks)
        events, cues = self._story(home, now)
        if cues and lot < 0.65:
            last = chance.choice(list(cues))
            answered = self._delivered(cues[last]) + self._answers(cues[last])
            return self._weave(events[: last + 1], answered, now, home)
        outcomes = [outcome for cue in cues.values() for outcome in self._delivered(cue)]
        return self._weave(events, outcomes, now, home)

    def timed(self, home: int, now: float, seconds: float) -> list[Entry]:
        """A task whose cue expires within that long, or that is evicted then."""
        due, clock, name = now + seconds, now + self._chance.choice(self.clocks), fleet.FLEET
        if not self._backdated:
            name = oracle.BRIEF[max(each for each in oracle.BRIEF if each <= max(1, seconds))]
        events, cues = self._story(home, clock, name)
        while not cues:
            events, cues = self._story(home, clock, name)
        first = min(cues)
        if self._backdated and self._chance.random() < 0.3:
            stamp = int((due - oracle.EVICT_SECONDS) * 1000)
            only = Intent(task_id=events[0].task_id, fleet=oracle.FLEETING, tool="bash", args=_RASH)
            return [Entry(Topic.EVENTS, home, -1, stamp, key_of(only.task_id), wire.to_avro(only))]
        time = due - oracle.EXPIRE_SECONDS if self._backdated else clock
        return self._weave(events[: first + 1], self._delivered(cues[first]), time, home)

    def bad(self, home: int, now: float) -> list[Entry]:
        topic = self._chance.choice((Topic.EVENTS, Topic.OUTCOMES))
        key, value = self._chance.choice((None, b"bad")), self._chance.choice(_BAD)
        return [Entry(topic, home, -1, int(now * 1000), key, value, (("origin", b"load"),))]

    def _story(
        self, home: int, clock: float, its_fleet: str = fleet.FLEET
    ) -> tuple[list[Event], dict[int, Cue]]:
        """A task's events, and its cues by the index of their event."""
        chance, agent = self._chance, next(self._agents)
        names = (f"{agent.task_id}-{number}" for number in self._numbers)
        name = next(name for name in names if partition_of(key_of(name), PARTITIONS) == home)
        # With ids, the engine would hide an event that a worker applied twice. So most have none.
        with_ids, with_times = chance.random() < 0.3, chance.random() < 0.8
        changes = {"task_id": name, "fleet": its_fleet} | ({} if with_ids else {"event_id": None})
        events: list[Event] = []
        while not agent.done:
            at = datetime.fromtimestamp(int(clock) + len(events), UTC) if with_times else None
            event = agent.act(at).model_copy(update=changes)
            event = upgrade.as_released(event) if self._released else event
            events += [event] * (2 if chance.random() < 0.03 else 1)
        if not (with_times or self._backdated):
            return events, {}
        workspace = Workspace()
        cues = (oracle.ENGINE.step(workspace, event, 1.0).cue for event in events)
        return events, {index: cue for index, cue in enumerate(cues) if cue}

    def _delivered(self, cue: Cue) -> list[Outcome]:
        return [CueDelivered(**_ids(cue))] * self._chance.choice((1, 1, 1, 2))

    def _answers(self, cue: Cue) -> list[Outcome]:
        chance, ids = self._chance, _ids(cue)
        verdict = CueOutcome(**ids, verdict=chance.choice(("helpful", "neutral", "misleading")))
        statuses = [CueStatus(**ids, status=status) for status in chance.choice(_ANSWERS)]
        return [*statuses, *[verdict] * chance.choice((1, 1, 1, 2))]

    def _weave(
        self, events: list[Event], outcomes: list[Outcome], time: float, home: int
    ) -> list[Entry]:
        """The outcomes start anywhere, so that many come before their cue."""
        chance, stamp = self._chance, int(time * 1000)
        first = list(self._entries(Topic.EVENTS, events, stamp, home))
        at = chance.choice((len(first), chance.randrange(len(first))))
        second = list(self._entries(Topic.OUTCOMES, outcomes, stamp, home))
        if second and _result(first + second) != _result(second + first):
            return first
        return [*first[:at], *second, *first[at:]]

    def _entries(
        self, topic: Topic, records: list[Event] | list[Outcome], stamp: int, home: int
    ) -> Iterator[Entry]:
        chance = self._chance
        astray, keyless = home != IDLE and chance.random() < 0.25, chance.random() < 0.5
        partition = chance.randrange(IDLE) if astray else home
        to_avro = upgrade.to_avro if self._released else wire.to_avro
        for index, record in enumerate(records):
            key = None if astray and keyless else key_of(record.task_id)
            value = chance.choice((to_avro, wire.to_json))(record)
            asks = topic is Topic.EVENTS and chance.random() < 0.02
            headers = ((RECEIPT_HEADER, f"{record.task_id}/{index}".encode()),) if asks else ()
            yield Entry(topic, partition, -1, stamp, key, value, headers)


def _ids(cue: Cue) -> dict[str, Any]:
    return {"task_id": cue.task_id, "fleet": cue.fleet, "cue_id": cue.cue_id}


def _result(records: list[Entry]) -> oracle.Ledger:
    return oracle.expect(records, 0, _NOWHERE)
