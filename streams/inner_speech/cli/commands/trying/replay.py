"""`inner-speech replay`"""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech.cli.inputs import Inputs, PathsUnlessLocal, inputs_of
from inner_speech.cli.options import AsJson, Data, Local, PolicyFile
from inner_speech.cli.views import display, masking

if TYPE_CHECKING:
    from inner_speech.analysis.replay import Replay
    from inner_speech.protocol import Cue


def command(
    context: typer.Context,
    files: PathsUnlessLocal = None,
    local: Local = False,
    data: Data = None,
    as_json: AsJson = False,
    policy: PolicyFile = None,
    events: Annotated[
        bool,
        typer.Option(
            "--events", help="Print the events, masked, one JSON object a line, and no cues."
        ),
    ] = False,
) -> None:
    """Run recorded agents through the engine, with no broker, and show the cues they would get.

    Reads our events, OpenAI and Anthropic messages, Claude Code sessions, ATIF and OTLP/JSON, and
    tells them apart by content. A bad line is reported on standard error, the rest is processed,
    and the exit status is 1.

    Example: `inner-speech replay ~/.claude/projects`
    """
    inputs = inputs_of(context, files, data)
    if events:
        with inputs.progress():
            _print_events(inputs)
        inputs.finish()
        return

    with inputs.progress():
        replay = inputs.replay(policy)
        (_print_cues if as_json else _show_cues)(inputs, replay)
    inputs.finish(replay)


def _print_events(inputs: Inputs) -> None:
    from inner_speech.wire import to_json

    out = sys.stdout.buffer
    on_terminal = sys.stdout.isatty()
    for record in map(masking.redactor().apply, inputs):
        if on_terminal:
            with inputs.aside():
                display.print_json(to_json(record))
        else:
            out.write(to_json(record) + b"\n")
    out.flush()


def _print_cues(inputs: Inputs, replay: "Replay") -> None:
    from inner_speech.wire import to_json

    for cue in _cues(inputs, replay):
        with inputs.aside():
            display.print_json(to_json(cue))


def _cues(inputs: Inputs, replay: "Replay") -> "Iterator[Cue]":
    for block in inputs.blocks():
        cues = [each.cue for each in replay.apply_all(block) if each.cue is not None]
        yield from [masking.redactor().mask(cue) for cue in cues]


def _show_cues(inputs: Inputs, replay: "Replay") -> None:
    from rich.text import Text

    console = display.console()
    rules: Counter[str] = Counter()
    cued: set[tuple[str | None, str]] = set()
    for cue in _cues(inputs, replay):
        with inputs.aside():
            console.print(display.cue_view(cue))
            task = cue.fleet, cue.task_id
            if task not in cued and (origin := inputs.reading.origins.get(cue.task_id)):
                console.print(Text(f"  in {display.safe(origin)}", "dim"), soft_wrap=True)
            console.print()
        rules[cue.rule] += 1
        cued.add(task)

    revisions = replay.events_by_task()
    if not revisions and inputs.problems:
        return
    read = (
        f"{display.counted(sum(revisions), 'event')} in {display.counted(len(revisions), 'task')}"
    )
    with inputs.aside():
        if not rules:
            console.print(f"{read}: no cues.", style="bold")
        else:
            console.print(
                f"{read}: {display.counted(rules.total(), 'cue')} for "
                f"{display.counted(len(cued), 'task')}, "
                f"silence rate {1 - rules.total() / sum(revisions):.1%}.",
                style="bold",
            )
            for rule, count in rules.most_common():
                console.print(f"{count:>7,}  {display.safe(rule)}")
        if inputs.problems:
            console.print(f"{display.counted(inputs.problems, 'problem')} in the input, see above.")
