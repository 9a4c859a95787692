"""`inner-speech troubles`"""

import typer

from inner_speech.cli.asking import (
    LISTED,
    Files,
    FilesPolicy,
    Limit,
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
    limit: Limit = None,
    as_json: AsJson = False,
    policy: FilesPolicy = None,
) -> None:
    """List the errors that recur across tasks, by tool and class, the most widespread first.

    Each has its wasted work, examples and trend, and its share of each model's and release's tasks.
    It counts every failed call, whether or not it drew a cue.

    Example: `inner-speech troubles --broker 127.0.0.1:9092 --since 1d`
    """
    from inner_speech.analysis.questions.troubles import troubles
    from inner_speech.cli.views import answers

    with asking(context) as asked:
        with asked.progress():
            found = troubles(asked.source, asked.only, limit if as_json else None)
        if as_json:
            answers.print_all(found)
        else:
            answers.show_troubles(found, limit or LISTED)
