"""`inner-speech backtest`"""

from pathlib import Path
from typing import Annotated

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
    gathered,
)
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    AsJson,
    Broker,
    Data,
    Local,
    Prefix,
    engine_for,
)


def command(
    context: typer.Context,
    candidate: Annotated[Path, typer.Argument(metavar="POLICY", help="The policy file to try.")],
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
    """Run the retained traffic through a policy, and show the cues that would stay, go and come.

    It compares with what was really said, and writes nothing. For files, what was said is what
    `--policy` or the defaults would have said.

    Example: `inner-speech backtest examples/patient.toml --broker 127.0.0.1:9092`
    """
    from itertools import islice

    from inner_speech.analysis.questions.backtest import backtest
    from inner_speech.cli.views import answers

    engine = engine_for(candidate)
    with asking(context) as asked:
        changes = gathered(backtest(asked.source, engine, asked.only), asked.progress)
        if as_json:
            answers.print_all(islice(changes, limit))
        else:
            answers.show_backtest(changes, limit or LISTED)
