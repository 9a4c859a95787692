"""A fleet in its steady state, as bytes for Kafka.

A pool of runs is generated and encoded once, under a placeholder id. A load deals those runs out
under ids of the same length, so making an event costs one `bytes.replace`.

A load starts in mid-flight: each live task is at a random point of its run, and comes with the
workspace that the engine has at that point. Otherwise a short measurement over many tasks would see
only small, new workspaces, and flatter everyone. A task that is between an intent and its action
starts one event earlier, and that intent opens the load: a running host would have seen it.
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import count, cycle
from random import Random
from typing import Final, Literal, NamedTuple

from inner_speech import wire
from inner_speech.bus import partition_of
from inner_speech.bus.topics import declaration
from inner_speech.engine import Engine, Workspace
from inner_speech.engine.state.codec import dump, load
from inner_speech.protocol import Event
from inner_speech.sandbox.stories.script import Beat, claim, goal, shell

Encoding = Literal["avro", "json"]

PARTITIONS: Final = declaration().partitions
_ENCODERS: Final = {"avro": wire.to_avro, "json": wire.to_json}
_PLACEHOLDER: Final = b"task-" + b"#" * 14
# The shortest task that is sure of a cue, on its last event.
_PROBE: Final = [goal("Find the fault."), *shell("uptime", "up 3 days"), claim("The disk is full.")]
PROBE_EVENTS: Final = PARTITIONS * len(_PROBE)


class Record(NamedTuple):
    partition: int
    key: bytes
    value: bytes


class Pool:
    def __init__(self, runs: list[list[Beat]]) -> None:
        self._runs = runs
        self.events = [[_event(beat, _PLACEHOLDER) for beat in run] for run in runs]
        self._encoded: dict[Encoding, list[list[bytes]]] = {}

    def encoded(self, encoding: Encoding) -> list[list[bytes]]:
        if encoding not in self._encoded:
            encode = _ENCODERS[encoding]
            self._encoded[encoding] = [list(map(encode, run)) for run in self.events]
        return self._encoded[encoding]

    def lines(self) -> list[bytes]:
        """Each run once, one after another, as in a file of recorded runs."""
        return [
            value.replace(_PLACEHOLDER, b"task-%014d" % number, 1)
            for number, run in enumerate(self.encoded("json"))
            for value in run
        ]

    @cached_property
    def midpoints(self) -> list[tuple[int, int, bytes]]:
        """Every point within a run: the run, its next event, and the workspace before that."""
        engine, now, points = Engine(), time.time(), []
        for number, run in enumerate(self.events):
            workspace = Workspace()
            for position, event in enumerate(run[:-1], 1):
                engine.step(workspace, event, now)
                points.append((number, position, dump(workspace)))
        return points

    def chained(self, times: int) -> "Pool":
        """The same events in tasks that many times as long."""
        groups = [self._runs[at : at + times] for at in range(0, len(self._runs), times)]
        return Pool(
            [[g[0][0], *(beat for run in g for beat in run[1:-1]), g[0][-1]] for g in groups]
        )


class Load:
    """Events of `tasks` live tasks in random order. Each that finishes makes way for another."""

    def __init__(self, pool: Pool, tasks: int, encoding: Encoding, seed: int) -> None:
        self._encoding = encoding
        self._runs = pool.encoded(encoding)
        self._chance = Random(seed)
        self._numbers = count()
        self._live: list[tuple[int, bytes, Iterator[bytes]]] = []
        self.workspaces: list[Record] = []
        """Each task's stored workspace at the start, under its id."""
        self.opening: list[Record] = []
        """The first events to be taken."""
        points = pool.midpoints
        for point in self._chance.choices(range(len(points)), k=tasks):
            run, position, state = points[point]
            partition, key = self._new_task(b"task-")
            if position > 1 and pool.events[run][position - 1].type == "intent":
                state = points[point - 1][2]
                intent = self._runs[run][position - 1].replace(_PLACEHOLDER, key, 1)
                self.opening.append(Record(partition, key, intent))
            self._live.append((partition, key, iter(self._runs[run][position:])))
            self.workspaces.append(Record(partition, key, _renamed(state, key)))

    def take(self, events: int) -> list[Record]:
        live, records = self._live, self.opening[:events]
        del self.opening[:events]
        for slot in self._chance.choices(range(len(live)), k=events - len(records)):
            partition, key, rest = live[slot]
            if (value := next(rest, None)) is None:
                run = iter(self._chance.choice(self._runs))
                partition, key, _ = live[slot] = (*self._new_task(b"task-"), run)
                value = next(run)
            records.append(Record(partition, key, value.replace(_PLACEHOLDER, key, 1)))
        return records

    def probes(self) -> list[Record]:
        """A task for each partition, whose cue shows that all before it has been committed."""
        keys: dict[int, bytes] = {}
        while len(keys) < PARTITIONS:
            keys.setdefault(*self._new_task(b"last-"))
        encode = _ENCODERS[self._encoding]
        return [
            Record(partition, key, encode(_event(beat, key)))
            for partition, key in keys.items()
            for beat in _PROBE
        ]

    def _new_task(self, kind: bytes) -> tuple[int, bytes]:
        key = b"%s%014d" % (kind, next(self._numbers))
        return partition_of(key, PARTITIONS), key


def interleave(lines: list[bytes], events: int, seed: int) -> list[Record]:
    """At least `events` events: copies of whole runs under new ids, all under way at once.

    It starts from nothing, so `replay` and the worker can be given the very same work.
    """
    runs = defaultdict(list)
    for event in map(json.loads, lines):
        runs[event.get("fleet"), event["task_id"]].append(event)
    copies, turns = [], []
    for number, run in enumerate(cycle(runs.values())):
        if len(turns) >= events:
            break
        copies.append(iter(run))
        turns += [number] * len(run)
    Random(seed).shuffle(turns)
    records = []
    for number in turns:
        key = b"task-%014d" % number
        event = next(copies[number]) | {"task_id": key.decode()}
        value = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
        records.append(Record(partition_of(key, PARTITIONS), key, value.encode(errors="replace")))
    return records


def _renamed(state: bytes, key: bytes) -> bytes:
    if _PLACEHOLDER not in state:
        return state
    workspace = load(state)
    for cue in workspace.cues:
        cue.record = cue.record.replace(_PLACEHOLDER, key)
    return dump(workspace)


def _event(beat: Beat, key: bytes) -> Event:
    return wire.parse_input({**beat, "task_id": key.decode()})
