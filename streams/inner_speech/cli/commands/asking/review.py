"""`inner-speech review`"""

from typing import Annotated

import typer

from inner_speech.cli.asking import (
    LISTED,
    Files,
    FilesPolicy,
    OnlyFleet,
    OnlyRule,
    Since,
    Until,
    asking,
)
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    AsJson,
    Broker,
    Data,
    Local,
    Prefix,
)


def command(
    context: typer.Context,
    files: Files = None,
    local: Local = False,
    data: Data = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    fleet: OnlyFleet = None,
    rule: OnlyRule = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[
        int, typer.Option(min=1, max=10**9, metavar="N", help="How many cues.")
    ] = LISTED,
    as_json: AsJson = False,
    policy: FilesPolicy = None,
) -> None:
    """Show a fair sample of the cues that have no verdict, and each rule's verdicts so far.

    Cues in shadow are among them. `judge` gives a verdict.

    Example: `inner-speech review --broker 127.0.0.1:9092 --rule repeated-failure`
    """
    from inner_speech.analysis.questions.review import review
    from inner_speech.cli.views import answers

    with asking(context) as asked:
        with asked.progress():
            found = review(asked.source, asked.only, limit)
        if as_json:
            answers.print_all(
                told.cue.model_dump(mode="json", exclude_none=True) | {"delivered": told.delivered}
                for told in found.queue
            )
        else:
            answers.show_review(found)
