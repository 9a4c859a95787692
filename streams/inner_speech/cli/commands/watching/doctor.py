"""`inner-speech doctor`"""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from inner_speech.cli.commands.running.topics import ROLES, Overrides, role_named
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import DEFAULT_BROKER, DEFAULT_PREFIX, AsJson, Broker, Prefix
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.operations.doctor.findings import Diagnosis

_STYLES: Final = {"ok": "green", "skipped": "dim", "warning": "yellow", "problem": "bold red"}


def command(
    context: typer.Context,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    role: Annotated[
        str | None,
        typer.Option(
            "--role", metavar="ROLE", help=f"Hold these credentials to one role's rights: {ROLES}."
        ),
    ] = None,
    max_lag: Annotated[
        float,
        typer.Option(
            min=0,
            max=31_536_000,
            metavar="SECONDS",
            help="How long a record may wait for a worker.",
        ),
    ] = 60,
    timeout: Annotated[
        float,
        typer.Option(min=0.1, max=600, metavar="SECONDS", help="How long to wait for an answer."),
    ] = 5,
    overrides: Overrides = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on a warning too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check agents' hooks, the broker, topics, rights, lag and versions, and say what to do.

    It changes nothing. Where a coding agent is connected, it checks Kafka only if a broker is
    named. It uses the same `INNER_SPEECH_*` settings as every other command, so run it where they
    run.
    Exit status: 1 if it finds a problem, and otherwise 0.

    Example: `inner-speech doctor --broker 127.0.0.1:9092 --role worker`
    """
    from rich.text import Text

    from inner_speech.bus import BusError, Connection
    from inner_speech.operations.connecting import arrivals
    from inner_speech.operations.doctor.examination import examine
    from inner_speech.service import interrupts

    chosen = role_named(role) if role else None
    try:
        connection = Connection.load(broker=broker, prefix=prefix, topic_overrides=overrides)
    except BusError as error:
        raise CommandError(display.safe(error)) from None
    console = display.console()
    counts: Counter[str] = Counter()

    def tell(check: str, finding: "Diagnosis") -> None:
        counts[finding.status] += 1
        if as_json:
            display.print_json(json.dumps({"check": check, **finding._asdict()}).encode())
            return
        status = (f"{finding.status:9}", _STYLES[finding.status])
        line = Text.assemble(status, f"{check:14}", display.safe(finding.text, 600))
        if finding.remedy:
            line.append(f"\n{'':23}-> {display.safe(finding.remedy)}")
        console.print(line, soft_wrap=True)

    connected = list(arrivals.examine(Path.cwd()))
    for agent, finding in connected:
        tell(agent.name, finding)
    source = context.get_parameter_source("broker")
    if not connected or role or (source and source.name != "DEFAULT"):
        interrupts.run(examine(connection, tell, role=chosen, max_lag=max_lag, seconds=timeout))
    if not as_json:
        found = (display.counted(counts[status], status) for status in ("problem", "warning"))
        console.print(f"\n{' and '.join(found)}.")
    if counts["problem"] or (strict and counts["warning"]):
        raise typer.Exit(1)
