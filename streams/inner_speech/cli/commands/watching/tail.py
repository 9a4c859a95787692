"""`inner-speech tail`"""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech.cli import on_kafka
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import DEFAULT_BROKER, DEFAULT_PREFIX, AsJson, Broker, Prefix
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.bus import Connection, Topic


def _topics() -> list[str]:
    from inner_speech.bus import Topic

    return [topic.value for topic in Topic]


def command(
    topic: Annotated[
        str,
        typer.Argument(
            metavar="TOPIC",
            autocompletion=_topics,
            help="`cues`, `feedback`, `dead-letters`, `events`, `outcomes`, `incidents`, "
            "`withheld`, `trials`, `orphans`, or any other topic.",
        ),
    ],
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    as_json: AsJson = False,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Begin with the oldest record, not the next one.")
    ] = False,
    to_end: Annotated[
        bool, typer.Option("--to-end", help="Stop on catching up, instead of following.")
    ] = False,
) -> None:
    """Print a topic's committed records, and follow it until Ctrl-C.

    Records of one task are in order, and secrets are masked. With `--json`, bytes are shown as text
    where they are valid UTF-8, and otherwise as base64, with a field such as `value_encoding` to
    say so.

    Example: `inner-speech tail cues --from-start --to-end`
    """
    from inner_speech.bus import Topic

    try:
        known = Topic(topic.removeprefix(f"{prefix}."))
    except ValueError:
        raise CommandError(
            f"there is no topic called {display.safe(topic)}; choose from {', '.join(Topic)}", 2
        ) from None
    with suppress(KeyboardInterrupt):
        on_kafka.run(broker, prefix, lambda on: _tail(on, known, as_json, from_start, to_end))


async def _tail(
    connection: "Connection", topic: "Topic", as_json: bool, from_start: bool, to_end: bool
) -> None:
    from inner_speech.bus import Reader, Topic
    from inner_speech.cli.views import records

    console = display.console()
    async with Reader(connection, topic, from_start=from_start) as reader:
        if console.is_terminal and not to_end:
            display.warn(f"following {connection.name(topic)}; Ctrl-C stops")
        async for batch in reader.to_end() if to_end else reader.follow():
            for record in batch:
                if as_json:
                    display.print_json(records.as_json(topic, record))
                else:
                    console.print(records.view(topic, record), soft_wrap=topic is not Topic.CUES)
