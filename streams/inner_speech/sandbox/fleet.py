"""A seeded, simulated fleet. No model runs: each agent acts out a story. Nothing here does I/O."""

from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count, cycle
from random import Random

from pydantic import TypeAdapter

from inner_speech.protocol import Cue, CueDelivered, CueOutcome, CueStatus, Event, Outcome
from inner_speech.protocol.outcomes import Verdict
from inner_speech.sandbox.stories import HEALTHY, MISREAD, TROUBLED, Story

FLEET = "simulated"
START = datetime(2026, 1, 1, tzinfo=UTC)

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
_STUBBORN_EVERY = 7
"""One in this many agents in trouble rejects its cues."""
MEASURED_RULE = "repeated-failure"
_DEMO_PARTS = "Mh.hMh?hMhhhhMhhhhhh"
"""A round of the demo's tasks: for the measured rule, other trouble, misread, and healthy."""
_DEMO_MENDS = 0.3


class SimulatedAgent:
    """Acts out one task. `trouble` names what goes wrong in it, if anything.

    One that `heeds` recovers on hearing a cue. One that `mends` does so in the end with none.
    """

    def __init__(
        self, number: int, story: Story, trouble: str | None, heeds: bool, mends: bool = False
    ) -> None:
        self.task_id = f"{story.topic}-{number:03}"
        self.trouble = trouble
        self.done = False
        self._story = story
        self._heeds = heeds
        self._mends = mends
        self._beats = deque(story.opening + story.trouble)
        self._sent = 0
        self._recovered = False
        self._mended = False
        self._verdicts: list[Outcome] = []

    @property
    def astray(self) -> bool:
        """Its trouble has begun, and no cue has ended it."""
        return bool(self.trouble) and self._sent > len(self._story.opening) and not self._recovered

    def act(self, at: datetime | None) -> Event:
        """The next event. The last one finishes the task, and sets `done`."""
        if not self._beats and self._mends and not self._recovered:
            # From here on a cue changes nothing, and is not to blame either.
            self._beats, self._mends, self._heeds = deque(self._story.recovery), False, False
            self._mended = True
        if self._beats:
            beat = self._beats.popleft()
        else:
            self.done = True
            succeeded = self.trouble is None or self._recovered or self._mended
            beat = {"type": "task_finished", "outcome": "success" if succeeded else "failure"}
        self._sent += 1
        ids = {"task_id": self.task_id, "fleet": FLEET, "event_id": f"e{self._sent}"}
        return _EVENT.validate_python({**beat, **ids, "at": at})

    def hear(self, cue: Cue) -> list[Outcome]:
        """Read a cue, and answer it. The verdict waits for the end of the task."""
        ids = {"task_id": self.task_id, "fleet": FLEET, "cue_id": cue.cue_id}
        verdict: Verdict
        if not self.astray:
            verdict, action = "misleading", "carried on, as nothing was wrong"
        elif self.done or not self._heeds:
            verdict, action = "neutral", "carried on regardless"
        else:
            verdict, action = "helpful", "changed course, and finished the task"
            self._beats, self._recovered = deque(self._story.recovery), True
        self._verdicts.append(CueOutcome(**ids, verdict=verdict, action_taken=action))
        return [
            CueDelivered(**ids),
            CueStatus(**ids, status="accepted" if verdict == "helpful" else "rejected"),
        ]

    def look_back(self) -> list[Outcome]:
        """Once the task is done, its verdicts on the cues that it heard. Each is given once."""
        if not self.done:
            return []
        verdicts, self._verdicts = self._verdicts, []
        return verdicts


def agents(seed: int = 0, trouble: float = 0.2) -> Iterator[SimulatedAgent]:
    """Agents without end. That share of them is in trouble, the first too, each kind in turn."""
    kinds = list(TROUBLED)
    number = troubled = 0
    while True:
        number += 1
        chance = Random(f"{seed}/{number}")
        if troubled < trouble * number:
            kind = kinds[troubled % len(kinds)]
            story = chance.choice(TROUBLED[kind])(chance)
            troubled += 1
            yield SimulatedAgent(number, story, kind, heeds=troubled % _STUBBORN_EVERY != 0)
        else:
            yield SimulatedAgent(number, chance.choice(HEALTHY)(chance), None, heeds=True)


def demo_agents(seed: int = 0) -> Iterator[SimulatedAgent]:
    """Agents without end, with a planted effect of cues, and a task that one rule gets wrong."""
    others = cycle(kind for kind in TROUBLED if kind != MEASURED_RULE)
    for number, part in zip(count(1), cycle(_DEMO_PARTS)):
        chance = Random(f"{seed}/{number}")
        kind = MEASURED_RULE if part == "M" else next(others) if part == "." else None
        tellers = TROUBLED[kind] if kind else MISREAD if part == "?" else HEALTHY
        heeds = number % _STUBBORN_EVERY != 0
        mends = chance.random() < _DEMO_MENDS and kind == MEASURED_RULE
        story = chance.choice(tellers)(chance)
        if mends:  # Before a second cue would be due, so that the baseline of recovery shows it.
            del story.trouble[len(story.trouble) * 2 // 3 :]
        yield SimulatedAgent(number, story, kind, heeds, mends)


def generate(
    tasks: int = 100,
    *,
    seed: int = 0,
    trouble: float = 0.2,
    at_once: int = 20,
    start: datetime = START,
) -> Iterator[Event]:
    """The events of that many whole tasks, `at_once` of them interleaved, whose agents hear no cue.

    The same arguments give the same events. Each has an `event_id` and a time, which moves a
    millisecond an event from `start`.
    """
    chance = Random(seed)
    queue = agents(seed, trouble)
    active: list[SimulatedAgent] = []
    while tasks or active:
        while tasks and len(active) < at_once:
            active.append(next(queue))
            tasks -= 1
        index = chance.randrange(len(active))
        yield active[index].act(start)
        start += timedelta(milliseconds=1)
        if active[index].done:
            active[index] = active[-1]
            active.pop()
