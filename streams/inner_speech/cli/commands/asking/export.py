"""`inner-speech export`"""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from inner_speech.cli.asking import (
    Files,
    FilesPolicy,
    OnlyFleet,
    OnlyRule,
    Since,
    Until,
    asking,
    gathered,
)
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    Broker,
    Data,
    Local,
    Prefix,
    checked_id,
)


class What(StrEnum):
    TASKS = "tasks"
    CUES = "cues"
    FEEDBACK = "feedback"
    SCENARIO = "scenario"


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


def command(
    context: typer.Context,
    what: Annotated[
        What, typer.Argument(metavar="WHAT", help="tasks, cues, feedback or scenario.")
    ],
    files: Files = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="ID", callback=checked_id, help="For a scenario: its task."),
    ] = None,
    form: Annotated[Format, typer.Option("--format", help="CSV or JSON Lines.")] = Format.CSV,
    as_json: Annotated[bool, typer.Option("--json", help="Short for `--format jsonl`.")] = False,
    local: Local = False,
    data: Data = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    fleet: OnlyFleet = None,
    rule: OnlyRule = None,
    since: Since = None,
    until: Until = None,
    policy: FilesPolicy = None,
) -> None:
    """Print tasks, cues or feedback as a table, or one task as a scenario file. All is redacted.

    A scenario expects the cues that the task got. Take out a bad one's line, and `policy check`
    fails until the policy no longer gives it.

    Example: `inner-speech export cues --broker 127.0.0.1:9092 --since 7d > cues.csv`
    """
    from inner_speech.analysis.questions import as_scenario, export
    from inner_speech.cli.views import answers

    if (what is What.SCENARIO) != bool(task):
        raise CommandError("`export scenario` needs --task, and nothing else takes it", 2)
    with asking(context) as asked:
        if task:
            with asked.progress():
                text = as_scenario.scenario(asked.source, task, fleet)
            sys.stdout.buffer.write(text.encode())
            return
        shape, question = export.TABLES[what]
        rows = gathered(question(asked.source, asked.only), asked.progress)
        if as_json or form is Format.JSONL:
            answers.print_all(rows)
        else:
            sys.stdout.buffer.writelines(export.csv_lines(shape, rows))
