"""`inner-speech gateway`"""

from pathlib import Path
from typing import Annotated

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    Broker,
    PolicyFile,
    Prefix,
    engine_for,
)
from inner_speech.cli.serving import logging_as

_EXTRA = ("fastapi", "starlette", "uvicorn", "httptools", "opentelemetry", "google")


def command(
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    host: Annotated[
        str,
        typer.Option(
            envvar="INNER_SPEECH_GATEWAY_HOST",
            metavar="ADDRESS",
            help="Where to listen. Anything but loopback needs a token.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int,
        typer.Option(
            "--port",
            envvar="INNER_SPEECH_GATEWAY_PORT",
            min=1,
            max=65535,
            metavar="PORT",
            help="The port of every route, probes and metrics included.",
        ),
    ] = 8787,
    tokens: Annotated[
        Path | None,
        typer.Option(
            envvar="INNER_SPEECH_GATEWAY_TOKENS_FILE",
            metavar="FILE",
            help="A file with one `FLEET:TOKEN` a line. `INNER_SPEECH_GATEWAY_TOKENS` takes the "
            "same, with commas between. With any token, every request for a task needs one.",
        ),
    ] = None,
    policy: PolicyFile = None,
) -> None:
    """Serve HTTP for agents in any language: events in, cues out, hooks and traces.

    It needs a worker to make the cues, and should have the same policy. It keeps nothing of its
    own, so run as many as you like. `/openapi.json` describes the routes.

    Example: `inner-speech gateway --broker 127.0.0.1:9092 --port 8787`
    """
    with logging_as("gateway"):
        _serve(broker, prefix, host, port, tokens, policy)


def _serve(
    broker: str, prefix: str, host: str, port: int, tokens: Path | None, policy: Path | None
) -> None:
    try:
        from inner_speech.gateway import server
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA:
            raise
        raise CommandError(
            "the gateway's packages are not installed; run `pip install 'inner-speech[gateway]'`"
        ) from None
    from inner_speech.bus import Connection
    from inner_speech.gateway.access import Access
    from inner_speech.gateway.errors import GatewayError
    from inner_speech.gateway.service import Service
    from inner_speech.gateway.settings import GatewaySettings
    from inner_speech.redaction import RedactionError, Redactor

    try:
        settings = GatewaySettings.load()
        listed = settings.gateway_tokens
        access = Access(listed.get_secret_value() if listed else None, tokens)
        connection = Connection.load(broker=broker, prefix=prefix)
        connection.client_options("gateway")  # Unusable TLS files are a mistake, not an outage.
        redactor = Redactor.from_environment()
        service = Service(connection, settings, access, redactor, engine_for(policy))
        listener = server.listen(host, port, access)
    except (GatewayError, RedactionError) as error:
        raise CommandError(str(error)) from None
    server.serve(service, listener)
