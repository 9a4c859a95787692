"""`inner-speech console`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech.cli.asking import Files, FilesPolicy
from inner_speech.cli.errors import CommandError
from inner_speech.cli.inputs import local_record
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
from inner_speech.cli.serving import logging_as
from inner_speech.cli.views import display, masking

if TYPE_CHECKING:
    from inner_speech.console.visit import Site


def command(
    context: typer.Context,
    files: Files = None,
    local: Local = False,
    data: Data = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    host: Annotated[
        str,
        typer.Option(
            envvar="INNER_SPEECH_CONSOLE_HOST",
            metavar="ADDRESS",
            help="Where to listen. Anything but loopback needs a token.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int,
        typer.Option(
            "--port",
            envvar="INNER_SPEECH_CONSOLE_PORT",
            min=1,
            max=65535,
            metavar="PORT",
            help="The port of the pages and the probes.",
        ),
    ] = 8788,
    token_file: Annotated[
        Path | None,
        typer.Option(
            envvar="INNER_SPEECH_CONSOLE_TOKEN_FILE",
            metavar="FILE",
            help="A file with the token, which the browser asks for as a password. "
            "`INNER_SPEECH_CONSOLE_TOKEN` takes the token itself.",
        ),
    ] = None,
    policy: FilesPolicy = None,
) -> None:
    """Serve a small site: stuck tasks, troubles, each task's timeline, and cues to judge.

    It keeps nothing of its own, and writes nothing but verdicts. Files take none.

    Example: `inner-speech console --broker 127.0.0.1:9092`
    """
    check_local(context, "broker", "prefix")
    if files and (local or was_typed(context, "broker")):
        raise CommandError(f"give either files or --{'local' if local else 'broker'}, not both", 2)
    if not files and was_typed(context, "policy"):
        raise CommandError("--policy is for files; give some too, or leave it out", 2)
    with logging_as("console"):
        from inner_speech.console import server
        from inner_speech.console.access import own_token_file, read_token
        from inner_speech.service.logs import log

        token = given = read_token(token_file)
        if given is None and (file := own_token_file()):
            token = read_token(file)
            log.info("the browser will ask for a password, which is in this file", file=str(file))
        if files:
            site = _of_files(files, policy, token)
        else:
            site = _of_record(data, token) if local else _of_kafka(broker, prefix, token)
        server.serve(site, server.listen(host, port, given))


def _of_files(paths: list[str], policy: Path | None, token: str | None) -> "Site":
    from inner_speech.analysis.questions.files import FileSource
    from inner_speech.console.visit import Site
    from inner_speech.formats import read

    for path in map(Path, paths):
        if str(path) == "-" or not (path.is_file() or path.is_dir()):
            cause = "is no file or folder; name one, since each page reads it anew"
            raise CommandError(f"{display.safe(path)} {cause}")
    engine, redactor = engine_for(policy), masking.redactor()
    name = display.safe(", ".join(paths), 200)
    return Site(lambda: FileSource(read(paths), engine, redactor), "files", name, token)


def _of_record(data: Path | None, token: str | None) -> "Site":
    import asyncio

    from inner_speech.console.visit import Site
    from inner_speech.record.reading import RecordReading
    from inner_speech.record.source import RecordSource

    folder, redactor, name = local_record(data), masking.redactor(), "The local record"
    return Site(
        lambda: RecordSource(RecordReading(folder), redactor),
        "local",
        name,
        token,
        forgot_at=lambda: asyncio.to_thread(folder.forgot_at),
    )


def _of_kafka(broker: str, prefix: str, token: str | None) -> "Site":
    from inner_speech.bus import Connection
    from inner_speech.console.visit import Site
    from inner_speech.operations.forgetting.hiding import orders_given
    from inner_speech.operations.questions.kafka import KafkaSource

    connection, redactor = Connection.load(broker=broker, prefix=prefix), masking.redactor()
    connection.client_options("console")  # Unusable TLS files are a mistake, not an outage.
    name = f"Kafka at {broker}, topics {prefix}.*"
    return Site(
        lambda: KafkaSource(connection, redactor),
        "kafka",
        name,
        token,
        forgot_at=lambda: orders_given(connection),
    )
