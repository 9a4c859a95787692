"""`inner-speech report`"""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from inner_speech import os_errors
from inner_speech.cli import on_kafka
from inner_speech.cli.asking import OnlyFleet, Since, Until, period
from inner_speech.cli.errors import CommandError
from inner_speech.cli.inputs import LocalInputs, inputs_of
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    Broker,
    Data,
    Local,
    Prefix,
    check_local,
    engine_for,
    was_typed,
)
from inner_speech.cli.views import display, masking

if TYPE_CHECKING:
    from inner_speech.analysis.report.ledger import ReportLedger
    from inner_speech.analysis.report.summary import Summary

_PAGE: Final = Path("inner-speech-report.html")


def command(
    context: typer.Context,
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...",
            show_default=False,
            help="Runs to replay, as for `replay`. With none, the report is read from Kafka.",
        ),
    ] = None,
    local: Local = False,
    data: Data = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help=f"Where the page goes, or `-` for standard output. By default, `{_PAGE}`.",
        ),
    ] = None,
    as_json: Annotated[
        bool,
        typer.Option("--json", help="Print the figures as JSON. A page then needs `--output`."),
    ] = False,
    fleet: OnlyFleet = None,
    since: Since = None,
    until: Until = None,
    policy: Annotated[
        Path | None,
        typer.Option(envvar="INNER_SPEECH_POLICY", metavar="FILE", help="A policy for a replay."),
    ] = None,
) -> None:
    """Write one HTML page on silence, cues, verdicts, recovery, lift, proposals and incidents.

    From Kafka, or with `--local`, it shows what agents were told. From files it shows what the
    policy would have said, which nobody heard, so there is no helpfulness, recovery or lift. The
    page needs no network and runs no script.

    Example: `inner-speech report --broker 127.0.0.1:9092 --since 7d`
    """
    import sqlite3

    from inner_speech.analysis.replay import Replay
    from inner_speech.analysis.report import from_replay
    from inner_speech.analysis.report.ledger import ReportLedger
    from inner_speech.analysis.report.summary import ReportScope

    scope = ReportScope(fleet, *period(since, until))
    check_local(context, "broker", "prefix")
    if files and was_typed(context, "broker"):
        raise CommandError("give either files to replay or --broker, not both", 2)
    if not files and was_typed(context, "policy"):
        raise CommandError("--policy is for a replay; give files too, or leave it out", 2)
    page = output or (None if as_json else _PAGE)
    _check(page, files or [], as_json)

    try:
        with closing(ReportLedger(scope, masking.redactor())) as ledger:
            if not (files or local):
                _write(_from_kafka(broker, prefix, ledger), page, as_json)
                return
            inputs = inputs_of(context, files, data)
            if isinstance(inputs, LocalInputs):
                _write(_from_record(inputs, ledger), page, as_json)
                inputs.finish()
                return
            replay = Replay(engine_for(policy))
            with inputs.progress():
                from_replay.gather(inputs, replay, ledger)
            ledger.unreadable = inputs.problems
            # A mistyped name must not replace a good page with an empty one.
            if replay.workspaces or not inputs.problems:
                _write(ledger.summary("replay", _named(files or [])), page, as_json)
            inputs.finish(replay)
    except sqlite3.Error as error:
        raise CommandError(f"cannot keep working data ({error}); make room in TMPDIR") from None


def _check(page: Path | None, files: list[str], as_json: bool) -> None:
    """Refuses, before the work, a place where the page cannot or must not go."""
    if page is None:
        return
    name = display.safe(page)
    if name == "-" and as_json:
        raise CommandError("the page and the JSON cannot both go to standard output", 2)
    if os.path.isdir(page) or not os.path.isdir(page.parent):
        raise CommandError(f"cannot write {name}: name a file in a folder that exists")
    if name != "-" and os.path.realpath(page) in map(os.path.realpath, files):
        raise CommandError(f"{name} is one of the inputs; choose another --output", 2)


def _named(files: list[str]) -> str:
    """Without their folders, since the page is made to be passed on."""
    names = ["standard input" if name == "-" else Path(name).absolute().name for name in files]
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return display.safe(", ".join(names[:3]) + more)


def _from_kafka(broker: str, prefix: str, ledger: "ReportLedger") -> "Summary":
    from inner_speech.operations import reporting

    on_kafka.run(broker, prefix, lambda on: reporting.gather(on, ledger))
    return ledger.summary("kafka", f"{prefix}.* at {broker}")


def _from_record(inputs: LocalInputs, ledger: "ReportLedger") -> "Summary":
    from inner_speech.record import reporting

    with inputs.progress():
        reporting.gather(inputs, inputs.record, ledger)
    ledger.unreadable = inputs.problems
    return ledger.summary("local", "the local record")


def _write(summary: "Summary", page: Path | None, as_json: bool) -> None:
    import msgspec

    from inner_speech.analysis.report.page import render

    if as_json:
        display.print_json(msgspec.json.encode(summary))
    if page is None:
        return
    if str(page) == "-":
        sys.stdout.buffer.write(render(summary).encode())
        return
    try:
        page.write_bytes(render(summary).encode())
    except OSError as error:
        raise CommandError(
            f"cannot write {display.safe(page)}: {os_errors.explain(error)}"
        ) from None
    counts = f"{display.counted(summary.events, 'event')}, {display.counted(summary.cues, 'cue')}"
    if summary.shadow:
        counts += f", and {summary.shadow.cues:,} in shadow"
    print(f"Wrote {display.safe(page)}: {counts}.", file=sys.stderr if as_json else sys.stdout)
