"""Files of runs as a source. What was said is what a policy would have said."""

from collections.abc import Callable, Iterator

from inner_speech.analysis.questions.source import Arrival, Kind, NothingRead, Source, Unanswerable
from inner_speech.engine import Engine
from inner_speech.formats import FileProblem, Reading
from inner_speech.protocol import DEFAULT_FLEET, CueOutcome
from inner_speech.redaction import Redactor


class FileSource(Source):
    kind: Kind = "files"

    def __init__(
        self,
        reading: Reading,
        engine: Engine,
        redactor: Redactor,
        on_problem: Callable[[FileProblem], None] | None = None,
    ) -> None:
        """Without `on_problem`, the first becomes a note."""
        super().__init__(redactor)
        self._reading, self._engine = reading, engine
        self._on_problem = on_problem or self._note_first

    def progress(self) -> tuple[int, int]:
        return self._reading.progress()

    def arrivals(
        self, task_id: str | None = None, since: float | None = None
    ) -> Iterator[list[Arrival]]:
        engine, refused, read = self._engine, None, False
        for block in self._reading.blocks():
            self._go_on()
            found = []
            for item in block:
                if isinstance(item, FileProblem):
                    self._on_problem(refused := item)
                else:
                    task = item.fleet or DEFAULT_FLEET, item.task_id
                    found.append(Arrival(task, item, None, engine))
            read = read or bool(found)
            yield found
        if refused and not read:
            raise NothingRead(f"nothing could be read: {refused}")

    def judge(self, verdict: CueOutcome) -> None:
        raise Unanswerable("files keep no verdicts; judge cues on Kafka or in the local record")

    def _note_first(self, problem: FileProblem) -> None:
        if not self.notes:
            self.note(f"some input was left out, first at {problem}")
