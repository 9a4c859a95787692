"""`inner-speech tools`"""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech.cli import on_kafka
from inner_speech.cli.errors import CommandError
from inner_speech.cli.inputs import PathsUnlessLocal, inputs_of
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    AsJson,
    Broker,
    Data,
    Local,
    PolicyFile,
    Prefix,
    check_local,
    checked_id,
    engine_for,
    was_typed,
)
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.analysis.tools import Tool


def command(
    context: typer.Context,
    files: PathsUnlessLocal = None,
    policy: PolicyFile = None,
    fleet: Annotated[
        str | None, typer.Option(metavar="NAME", callback=checked_id, help="Only this fleet.")
    ] = None,
    only_starter: Annotated[
        bool, typer.Option("--starter", help="Print only the tables for the unknown tools.")
    ] = False,
    as_json: AsJson = False,
    last: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="On Kafka, the events to read from each partition."),
    ] = 10_000,
    local: Local = False,
    data: Data = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """List the tools that agents call, what each is taken for and why, and tables for the unknown.

    It reads files, or the local record, or else the latest events on Kafka. There the policy is the
    published one, unless `--policy` gives another.

    Example: `inner-speech tools runs/ --starter >> policy.toml`
    """
    from inner_speech.analysis.tools import TOOLS, Inventory, starter

    check_local(context, "broker")
    if only_starter and as_json:
        raise CommandError("give either --starter or --json, not both", 2)
    if files and was_typed(context, "broker"):
        raise CommandError("give either files or --broker, not both", 2)
    inputs = inputs_of(context, files, data) if files or local else None
    if inputs:
        inventory = Inventory(engine_for(policy), fleet)
        with inputs.progress():
            for record in inputs:
                inventory.add(record)
    else:
        from inner_speech.operations.policy.tools import take_inventory

        engine = engine_for(policy) if policy else None
        inventory = on_kafka.run(broker, prefix, lambda on: take_inventory(on, engine, fleet, last))

    tools = inventory.tools()
    if not tools:
        display.warn("no call of a tool was found")
    elif as_json:
        for tool in tools:
            display.print_object(tool.as_json())
    else:
        if not only_starter:
            _show(tools)
        if tables := starter(tools):
            sys.stdout.flush()
            sys.stdout.buffer.write(f"\n{tables}".encode(errors="replace"))
    if inventory.left_out:
        calls = display.counted(inventory.left_out, "call")
        display.warn(f"left out {calls} of tools past the first {TOOLS:,}")
    if inputs:
        inputs.finish()


def _show(tools: list["Tool"]) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in ("tool", "calls", "taken for", "why"):
        table.add_column(
            heading, justify="right" if heading == "calls" else "left", overflow="fold"
        )
    for tool in tools:
        name = f"{tool.name} ({tool.fleet})" if tool.fleet else tool.name
        cells = name, f"{tool.calls:,}", ", ".join([tool.effect, *tool.details]), tool.why
        style = "yellow" if tool.is_unknown else None
        table.add_row(*(Text(display.safe(cell, 120)) for cell in cells), style=style)
    display.console().print(table)
