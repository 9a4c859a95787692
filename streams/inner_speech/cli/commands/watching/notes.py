"""`inner-speech notes`"""

from collections import deque
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech import os_errors
from inner_speech.cli import on_kafka
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import DEFAULT_BROKER, DEFAULT_PREFIX, AsJson, Broker, Prefix
from inner_speech.cli.views import display, masking

if TYPE_CHECKING:
    from inner_speech.protocol.reflections import Note


class NoteKind(StrEnum):
    REFLECTIONS = "reflections"
    MEMORIES = "memories"


def command(
    kind: Annotated[NoteKind, typer.Argument(help="Which notes.")] = NoteKind.REFLECTIONS,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="This agent's only.")] = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="This task's only.")] = None,
    fleet: Annotated[str | None, typer.Option(metavar="NAME", help="This fleet's only.")] = None,
    last: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only the newest this many.")
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="Read an in-process reflector's notes, not Kafka."
        ),
    ] = None,
    everything: Annotated[
        bool,
        typer.Option(
            "--all", help="Also memories that the model has dropped, and conversations' briefs."
        ),
    ] = False,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    as_json: AsJson = False,
) -> None:
    """Print the monologue's reflections or its memories, oldest first.

    Example: `inner-speech notes memories --agent builder`
    """
    from inner_speech import wire
    from inner_speech.bus import Topic
    from inner_speech.operations.forgetting.notes import read_notes
    from inner_speech.reflection.notebook import Notebook

    def is_wanted(note: "Note") -> bool:
        pairs = ((agent, note.agent_id), (task, note.task_id), (fleet, note.fleet))
        return all(wanted in (None, found) for wanted, found in pairs)

    try:
        if folder:
            notes: list[Note] = [note for note in Notebook(folder).read(kind) if is_wanted(note)]
        else:
            notes = on_kafka.run(broker, prefix, lambda on: read_notes(on, Topic(kind), is_wanted))
    except OSError as error:
        raise CommandError(
            display.safe(f"cannot read {folder}: {os_errors.explain(error)}")
        ) from None
    if not everything:
        notes = [note for note in notes if _is_kept(note)]
    newest = deque(sorted(notes, key=lambda note: note.created_at), last)
    for note in map(masking.redactor().mask, newest):
        if as_json:
            display.print_json(wire.to_json(note))
        else:
            _show(note)
    if not notes and not as_json:
        display.warn(f"no {kind} found")


def _is_kept(note: "Note") -> bool:
    return not getattr(note, "dropped", False) and getattr(note, "kind", "") != "brief"


def _show(note: "Note") -> None:
    from rich.text import Text

    console = display.console()
    heading = Text(f"{note.created_at.astimezone():%Y-%m-%d %H:%M:%S}  ", "dim")
    heading.append(display.task_name(note.fleet, note.task_id, note.agent_id), "not dim bold")
    console.print(heading.append(f"  {display.safe(note.model)}"))
    kind = getattr(note, "kind", "") + ", dropped" * getattr(note, "dropped", False)
    lines = [Text.assemble((f"{kind}: " if kind else "", "dim"), display.safe(note.text))]
    lines += (Text(f"constraint: {display.safe(c)}") for c in getattr(note, "constraints", ()))
    if said := getattr(note, "message_to_worker", None):
        unheard = "" if getattr(note, "delivered", False) else " (not known to be delivered)"
        lines.append(Text.assemble((f"whisper: {display.safe(said)}", "cyan"), (unheard, "dim")))
    if note.source_refs:
        lines.append(Text(f"cites: {display.safe(', '.join(note.source_refs))}", "dim"))
    for line in lines:
        console.print(display.Indented(line, 2))
