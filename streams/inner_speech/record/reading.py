"""The record as the input of a command: every task's entries, and the cues that they drew."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from inner_speech import os_errors
from inner_speech.analysis.replay import Replay
from inner_speech.analysis.tallies import UNCOUNTED, mark_of
from inner_speech.engine import Decision, Engine
from inner_speech.formats import FileProblem, Reading
from inner_speech.protocol import BaseOutcome, Event, Outcome
from inner_speech.record import entries
from inner_speech.record.course import LOST_POLICY, Course, engines_of
from inner_speech.record.entries import Kept, RecordEntry
from inner_speech.record.folder import CURRENT, Folder, files_of

Task = tuple[str, str]


class RecordReading(Reading):
    """Task by task, the one longest idle first."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(())
        self.folder = folder
        self.engines = engines_of(folder)
        self.mentioning = b""
        """Files without these bytes are passed over."""
        self._kept: dict[int, Kept] = {}
        self._policies = {""}

    def kept(self, record: object) -> Kept:
        """Of a record in the latest block."""
        return self._kept[id(record)]

    def blocks(self) -> Iterator[list[Event | Outcome | FileProblem]]:
        tasks = [_measured(task) for task in self.folder.tasks.iterdir() if task.is_dir()]
        self._total = sum(size for _, _, size in tasks)
        for _, task, _ in sorted(tasks):
            try:
                with self.folder.locked():
                    paths = files_of(task)
                    latest = paths[-1].read_bytes() if paths and paths[-1].name == CURRENT else b""
            except OSError as error:
                yield [_unreadable(task, error)]
                continue
            for path in paths:
                try:
                    data = latest if path.name == CURRENT else path.read_bytes()
                except FileNotFoundError:
                    continue  # It has just been pruned.
                except OSError as error:
                    yield [_unreadable(path, error)]
                    continue
                found = list(entries.read(data, task.name)) if self.mentioning in data else []
                self._kept = {id(e.record): e.kept for e in found if isinstance(e, RecordEntry)}
                yield from self._check_policies()
                yield [
                    e.record if isinstance(e, RecordEntry) else FileProblem(str(path), *e)
                    for e in found
                ]
                self._done += len(data)

    def _check_policies(self) -> Iterator[list[Event | Outcome | FileProblem]]:
        for name in {kept.policy for kept in self._kept.values()} - self._policies:
            self._policies.add(name)
            if self.engines(name) is None:
                yield [FileProblem(str(self.folder.policies / f"{name}.toml"), None, LOST_POLICY)]


class RecordReplay(Replay):
    """Applies each record at the time that it came, under the policy of that time or another."""

    def __init__(self, reading: RecordReading, engine: Engine | None = None) -> None:
        super().__init__(engine or Engine())
        self.on_time: Callable[[Task, float, Decision], None] = lambda *_: None
        """Gets what the wall clock did between records."""
        self.mark = UNCOUNTED
        """Where the latest record's task stood just before it."""
        self._reading = reading
        self._engines = None if engine else reading.engines
        self._courses: dict[Task, tuple[Course, Engine]] = {}
        self._events: Counter[Task] = Counter()

    def apply_all(self, records: list[Event | Outcome], explain: bool = False) -> list[Decision]:
        return [self._apply(record, explain) for record in records]

    def events_by_task(self) -> list[int]:
        return list(self._events.values())

    def tick(self, now: float) -> None:
        for task, (course, engine) in self._courses.items():
            for due, decision in course.tick(engine, now):
                self.on_time(task, due, decision)

    def _apply(self, record: Event | Outcome, explain: bool) -> Decision:
        task, kept = record.task, self._reading.kept(record)
        course, engine = self._courses.get(task) or (Course(), self.engine)
        if self._engines:
            engine = self._engines(kept.policy) or engine
        # A stored state holds the cues of its own policy, so under another it is only a start.
        use_state = self._engines is not None or task not in self._courses
        self._courses[task] = course, engine
        for due, passed in course.resume(engine, kept, use_state=use_state):
            self.on_time(task, due, passed)
        self.mark = mark_of(course.workspace)
        decision = course.apply(engine, record, kept.received, explain)
        self.workspaces[task] = course.workspace
        self.failed_rules.update(decision.failed_rules)
        if not (decision.ignored or isinstance(record, BaseOutcome)):
            self._events[task] += 1
        return decision


def _measured(task: Path) -> tuple[float, Path, int]:
    """When it was last written, and its size."""
    try:
        found = [os.stat(path) for path in files_of(task)]
    except OSError:
        found = []  # Reading it will say why.
    return max((f.st_mtime for f in found), default=0), task, sum(f.st_size for f in found)


def _unreadable(path: Path, error: OSError) -> FileProblem:
    return FileProblem(str(path), None, f"cannot be read: {os_errors.explain(error)}")


def fleets_of(folder: Folder, task_id: str) -> set[str]:
    """Those in which the record has a task of that id. Raises `OSError`."""
    fleets, written = set(), json.dumps(task_id, ensure_ascii=False).encode(errors="replace")
    for task in filter(Path.is_dir, folder.tasks.iterdir()):
        with folder.locked():
            data = b"".join(path.read_bytes() for path in files_of(task)[-2:])
        found = entries.read(data if written in data else b"", task.name)
        first = next((each.record for each in found if isinstance(each, RecordEntry)), None)
        if first and first.task_id == task_id:
            fleets.add(first.task[0])
    return fleets
