"""The record as the source of an operator's questions."""

import json
import sys
import time
from collections.abc import Callable, Iterator

from inner_speech import os_errors, wire
from inner_speech.analysis.questions.files import FileSource
from inner_speech.analysis.questions.source import Arrival, Unanswerable, Unknown
from inner_speech.engine import Engine
from inner_speech.formats import FileProblem
from inner_speech.protocol import CueOutcome
from inner_speech.record import entries
from inner_speech.record.course import Course
from inner_speech.record.entries import Kept
from inner_speech.record.journal import Journal
from inner_speech.record.pruning import Limits
from inner_speech.record.reading import RecordReading
from inner_speech.redaction import Redactor


class RecordSource(FileSource):
    kind = "local"

    def __init__(
        self,
        reading: RecordReading,
        redactor: Redactor,
        on_problem: Callable[[FileProblem], None] | None = None,
    ) -> None:
        super().__init__(reading, Engine(), redactor, on_problem)
        self._record = reading

    def arrivals(
        self, task_id: str | None = None, since: float | None = None
    ) -> Iterator[list[Arrival]]:
        engine = self._engine
        # The name may be an id, `fleet/id`, or the start of either.
        written = json.dumps((task_id or "").rpartition("/")[2], ensure_ascii=False)
        self._record.mentioning = written[1:-1].encode(errors="replace")
        for block in super().arrivals():
            for arrival in block:
                kept = self._record.kept(arrival.record)
                arrival.engine = engine = self._record.engines(kept.policy) or engine
                arrival.received, arrival.revision = kept.received, kept.revision
                arrival.state = kept.state
            yield block

    def judge(self, verdict: CueOutcome) -> None:
        """Appends it as a gateway would, which then finds it as it finds another gateway's."""
        folder, engine, course = self._record.folder, self._engine, Course()
        journal = Journal(folder, verdict.task, Limits(sys.maxsize, sys.maxsize))
        try:
            with folder.locked():
                if not (earlier := journal.news().entries):
                    raise Unknown("the cue's task has left the record")
                for record, kept in earlier:
                    engine = self._record.engines(kept.policy) or engine
                    course.resume(engine, kept)
                    course.apply(engine, record, kept.received)
                course.tick(engine, now := round(time.time(), 3))
                kept = Kept(entries.FORMAT, now, course.workspace.revision, kept.policy)
                if journal.begins_file(now):
                    kept.state = course.state()
                journal.append(entries.line_of(wire.to_json(verdict), kept), now)
        except OSError as error:
            raise Unanswerable(f"cannot write the record: {os_errors.explain(error)}") from None
