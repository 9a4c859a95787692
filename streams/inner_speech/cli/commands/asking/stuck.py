"""`inner-speech stuck`"""

import time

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
    """List the tasks whose trouble is still going on, worst first.

    A task stays listed when it rejected its cue or was told nothing, and leaves when it recovers or
    ends. From Kafka this reads the workers' own list, so it is quick however much is retained.

    Example: `inner-speech stuck --broker 127.0.0.1:9092 --fleet support`
    """
    from inner_speech.analysis.questions.stuck import stuck
    from inner_speech.cli.views import answers

    with asking(context) as asked:
        with asked.progress():
            found = stuck(asked.source, asked.only, time.time())
        if as_json:
            answers.print_all(found[:limit])
        else:
            answers.show_stuck(found, limit or LISTED)
