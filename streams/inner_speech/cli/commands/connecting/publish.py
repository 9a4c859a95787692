"""`inner-speech publish`"""

import sys
from collections import Counter
from typing import Annotated

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.cli.inputs import PathsUnlessLocal, inputs_of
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


def command(
    context: typer.Context,
    files: PathsUnlessLocal = None,
    local: Local = False,
    data: Data = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    fleet: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            callback=checked_id,
            help="Send all as this fleet's, whichever they name.",
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Write the records as JSON instead of Avro.")
    ] = False,
) -> None:
    """Send the events and outcomes in files, or in the local record, to Kafka.

    Reads all that `replay` reads. It masks secrets and trims huge text, but adds no ids or times,
    so a worker gives the same cues as `replay`. A bad line is reported on standard error, the rest
    is sent, and the exit status is 1.

    Example: `inner-speech publish examples/runs.jsonl --broker 127.0.0.1:9092`
    """
    from inner_speech.bus import BusError, Connection
    from inner_speech.operations.publishing import BlockingPublisher
    from inner_speech.protocol import BadRecord, BaseOutcome
    from inner_speech.redaction import RedactionError, Redactor

    inputs = inputs_of(context, files, data)
    sent: Counter[bool] = Counter()
    try:
        redact = Redactor.from_environment().apply
        connection = Connection.load(broker=broker, prefix=prefix)
        with BlockingPublisher(connection, as_json=as_json) as publisher, inputs.progress():
            for record in inputs:
                record.fleet = fleet or record.fleet
                try:
                    publisher.send(redact(record))
                except BadRecord as bad:
                    inputs.problems += 1
                    with inputs.aside():
                        display.warn(f"task {record.task_id}: {bad.reason}")
                else:
                    sent[isinstance(record, BaseOutcome)] += 1
    except (BusError, RedactionError) as error:
        raise CommandError(str(error)) from None
    outcomes = f" and {display.counted(sent[True], 'outcome')}" if sent[True] else ""
    print(f"Published {display.counted(sent[False], 'event')}{outcomes}.", file=sys.stderr)
    inputs.finish()
