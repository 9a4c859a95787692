"""How commands read files of runs: problems on standard error, and a bar if the work is long."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final, cast

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import check_local, engine_for
from inner_speech.cli.views.display import counted, safe, warn

if TYPE_CHECKING:
    from inner_speech.analysis.replay import Replay
    from inner_speech.protocol import Event, Outcome
    from inner_speech.record.folder import Folder

_BAR_AFTER_SECONDS: Final = 1.0
_BAR_EVERY_SECONDS: Final = 0.2

_PATHS_HELP: Final = (
    "Events or transcripts: files (also `.gz` and `.xz`), folders, or `-` for standard input."
)

Paths = Annotated[list[str], typer.Argument(metavar="FILE", show_default=False, help=_PATHS_HELP)]
PathsUnlessLocal = Annotated[
    list[str] | None, typer.Argument(metavar="[FILE]...", show_default=False, help=_PATHS_HELP)
]


class Inputs:
    """The records of some files. Iterate inside `progress`, write inside `aside`, then `finish`."""

    def __init__(self, paths: list[str]) -> None:
        from inner_speech.formats import read

        self.reading = read(paths)
        self.problems = 0
        self._terminal = threading.RLock()
        self._bar_shown = False

    def replay(self, policy: Path | None) -> "Replay":
        from inner_speech.analysis.replay import Replay

        return Replay(engine_for(policy))

    def __iter__(self) -> "Iterator[Event | Outcome]":
        return chain.from_iterable(self.blocks())

    def blocks(self) -> "Iterator[list[Event | Outcome]]":
        from inner_speech.formats import Problem

        for block in self.reading.blocks():
            if Problem not in map(type, block):
                yield cast("list[Event | Outcome]", block)
                continue
            for item in block:
                if isinstance(item, Problem):
                    self.problems += 1
                    with self.aside():
                        warn(item)
                else:
                    yield [item]

    @contextmanager
    def progress(self) -> Iterator[None]:
        """For the length of the work. The bar has its own thread, so records pay nothing for it."""
        # Records and workspaces hold no cycles, so the collector need seldom look.
        thresholds = gc.get_threshold()
        gc.set_threshold(500_000)
        done = threading.Event()
        painter = threading.Thread(target=self._paint, args=(done,), daemon=True)
        if sys.stderr.isatty():
            painter.start()
        try:
            yield
        finally:
            done.set()
            if painter.ident:
                painter.join()
            gc.set_threshold(*thresholds)
            self._erase()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Takes the bar off the terminal while something else is written there."""
        with self._terminal:
            self._erase()
            yield

    def finish(self, *replays: "Replay") -> None:
        """Says what was left out, and exits with status 1 if any input was refused."""
        from inner_speech.engine.decision import LEFT_OUT

        for replay in replays:
            for rule, error in replay.failed_rules.items():
                warn(f"the rule {rule} raised {error}, and was skipped where it did")
            for kind, count in replay.left_out.items():
                warn(f"past a limit, {LEFT_OUT[kind]} ({counted(count, 'time')})")
        if skipped := self.reading.skipped:
            warn(f"skipped {counted(len(skipped), 'file')} with no run in it, such as {skipped[0]}")
        if self.problems:
            raise typer.Exit(1)

    def _erase(self) -> None:
        if self._bar_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._bar_shown = False

    def _paint(self, done: threading.Event) -> None:
        pause = _BAR_AFTER_SECONDS
        while not done.wait(pause):
            pause = _BAR_EVERY_SECONDS
            read, total = self.reading.progress()
            if total:
                bar = "#" * (30 * read // total)
                line = f"\r[{bar:.<30}] {read / total:4.0%} of {total / 1e6:,.1f} MB\x1b[K"
                with self._terminal:
                    print(line, end="", file=sys.stderr, flush=True)
                    self._bar_shown = True


class LocalInputs(Inputs):
    """The records that `gateway --local` has kept."""

    def __init__(self, data: Path | None) -> None:
        from inner_speech.record.reading import RecordReading

        super().__init__([])
        self.reading = self.record = RecordReading(local_record(data))

    def replay(self, policy: Path | None) -> "Replay":
        """With no policy given, each record meets the one that it met live."""
        from inner_speech.record.reading import RecordReplay

        return RecordReplay(self.record, engine_for(policy) if policy else None)


def inputs_of(context: typer.Context, files: list[str] | None, data: Path | None) -> Inputs:
    """For a command that takes either files or `--local`."""
    check_local(context)
    if bool(files) == context.params["local"]:
        both = ", not both" if files else f"; see `{context.command_path} --help`"
        raise CommandError(f"give either files or --local{both}", 2)
    return Inputs(files) if files else LocalInputs(data)


def local_record(data: Path | None) -> "Folder":
    from inner_speech.record.folder import Folder, RecordError

    try:
        (folder := Folder(data)).require()
    except RecordError as error:
        raise CommandError(safe(str(error))) from None
    return folder
