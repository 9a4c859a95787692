"""`inner-speech judge`"""

from enum import StrEnum
from typing import Annotated

import typer

from inner_speech.cli.asking import OnlyFleet, asking
from inner_speech.cli.commands.tuning.governing import checked_note
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    Broker,
    Data,
    Local,
    Prefix,
    checked_id,
)
from inner_speech.cli.views import display


class VerdictChoice(StrEnum):
    HELPFUL = "helpful"
    NEUTRAL = "neutral"
    MISLEADING = "misleading"


def command(
    context: typer.Context,
    cue_id: Annotated[
        str, typer.Argument(metavar="CUE", callback=checked_id, help="Its id, or the start of it.")
    ],
    verdict: Annotated[
        VerdictChoice, typer.Argument(metavar="VERDICT", help="helpful, neutral or misleading.")
    ],
    note: Annotated[
        str | None, typer.Option(metavar="TEXT", callback=checked_note, help="Why.")
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="ID", callback=checked_id, help="Its task, which finds it sooner."),
    ] = None,
    fleet: OnlyFleet = None,
    local: Local = False,
    data: Data = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Give a verdict on a cue, sent or in shadow. A cue has one, and it cannot be changed.

    Example: `inner-speech judge cue-3f9a helpful --broker 127.0.0.1:9092`
    """
    from inner_speech.analysis.questions.review import judge

    with asking(context) as asked:
        with asked.progress():
            cue = judge(asked.source, cue_id, verdict.value, note, fleet=fleet, task_id=task).cue
        whose = display.task_name(cue.fleet, cue.task_id)
        display.say(f"Judged {verdict}: {cue.cue_id}, the {cue.rule} cue of {whose}.")
