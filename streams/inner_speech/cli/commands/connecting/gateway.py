"""`inner-speech gateway`"""

import errno
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    Broker,
    Data,
    PolicyFile,
    Prefix,
    check_local,
    engine_for,
    policy_text,
)
from inner_speech.cli.serving import logging_as

if TYPE_CHECKING:
    from inner_speech.gateway.backends.base import Backend
    from inner_speech.gateway.settings import GatewaySettings


def command(
    context: typer.Context,
    local: Annotated[
        bool,
        typer.Option("--local", help="Run the engine here, with no broker and no worker."),
    ] = False,
    data: Data = None,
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
    idle: Annotated[
        float | None,
        typer.Option(
            min=0.1,
            max=31_536_000,
            metavar="SECONDS",
            help="Exit once no request has come for this long. Probes and metrics do not count.",
        ),
    ] = None,
    socket_fd: Annotated[int | None, typer.Option(min=0, max=2**30, hidden=True)] = None,
) -> None:
    """Serve HTTP for agents in any language: events in, cues out, hooks and traces.

    With `--local` it is all that you need. It keeps what it takes in a private record on disk, and
    follows the policy in `--policy`, or else in `~/.config/inner-speech/policy.toml`.

    With Kafka it needs a worker to make the cues, and follows the workers' policy. It then keeps
    nothing of its own, so run as many as you like. `/openapi.json` describes the routes.

    Example: `inner-speech gateway --local --port 8787`
    """
    check_local(context, "broker", "prefix")
    with logging_as("gateway"):
        from inner_speech.gateway import server
        from inner_speech.gateway.access import Access
        from inner_speech.gateway.errors import GatewayError
        from inner_speech.gateway.service import GatewayService
        from inner_speech.gateway.settings import GatewaySettings
        from inner_speech.redaction import RedactionError, Redactor

        try:
            settings = GatewaySettings.load()
            if local:
                backend = _local(data, settings, policy)
            else:
                backend = _kafka(broker, prefix, settings, policy)
            redactor = Redactor.from_environment()
            if socket_fd is None:
                listed = settings.gateway_tokens
                access = Access(listed.get_secret_value() if listed else None, tokens)
                listener = server.listen(host, port, access)
            else:
                access, listener = Access(), server.inherit(socket_fd)
        except (GatewayError, RedactionError) as error:
            raise CommandError(str(error)) from None
        server.serve(GatewayService(backend, settings, access, redactor), listener, idle)


def _kafka(broker: str, prefix: str, settings: "GatewaySettings", policy: Path | None) -> "Backend":
    from inner_speech.bus import Connection
    from inner_speech.gateway.backends.kafka import KafkaBackend

    connection = Connection.load(broker=broker, prefix=prefix)
    connection.client_options("gateway")  # Unusable TLS files are a mistake, not an outage.
    return KafkaBackend(connection, settings, engine_for(policy) if policy else None)


def _local(data: Path | None, settings: "GatewaySettings", policy: Path | None) -> "Backend":
    from inner_speech.gateway.backends.local import LocalBackend
    from inner_speech.gateway.backends.policy_file import FollowedPolicy
    from inner_speech.record.folder import Folder

    text, folder = policy_text(policy) if policy else "", Folder(data)
    try:
        folder.make()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # A full disk must not stop cues.
            raise CommandError(str(folder.unusable(error))) from None
    return LocalBackend(folder, settings, FollowedPolicy(folder, policy, text))
