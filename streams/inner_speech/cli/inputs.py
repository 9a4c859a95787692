"""How commands read files of runs: problems on standard error, and a bar if the work is long."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final, cast

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import check_local, engine_for
from inner_speech.cli.views.display import counted, safe, warn
from inner_speech.cli.views.progress import Bar

if TYPE_CHECKING:
    from inner_speech.analysis.replay import Replay
    from inner_speech.protocol import Event, Outcome
    from inner_speech.record.folder import Folder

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
        bar = Bar(lambda: self.reading.progress(), "MB")
        self.progress, self.aside = bar.shown, bar.aside

    def replay(self, policy: Path | None) -> "Replay":
        from inner_speech.analysis.replay import Replay

        return Replay(engine_for(policy))

    def __iter__(self) -> "Iterator[Event | Outcome]":
        return chain.from_iterable(self.blocks())

    def blocks(self) -> "Iterator[list[Event | Outcome]]":
        from inner_speech.formats import FileProblem

        for block in self.reading.blocks():
            if FileProblem not in map(type, block):
                yield cast("list[Event | Outcome]", block)
                continue
            for item in block:
                if isinstance(item, FileProblem):
                    self.problems += 1
                    with self.aside():
                        warn(item)
                else:
                    yield [item]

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
