"""What the long-running commands share: their log, their probes, and how they stop."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech.cli.errors import CommandError

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

    from inner_speech.bus import Connection

MetricsHost = Annotated[
    str,
    typer.Option(
        envvar="INNER_SPEECH_METRICS_HOST", metavar="ADDRESS", help="Where metrics listen."
    ),
]
METRICS_PORT_HELP = "Serve Prometheus's `/metrics`, and the probes `/livez` and `/readyz`, here."


@contextmanager
def logging_as(service: str) -> Iterator[None]:
    """Starts the log. In JSON, the error that ends the service is a line like any other."""
    from inner_speech.service import logs
    from inner_speech.service.errors import ServiceError
    from inner_speech.service.settings import ServiceSettings

    as_json = False
    try:
        settings = ServiceSettings.load()
        as_json = settings.log_format == "json"
        logs.configure(settings, service)
        yield
    except Exception as error:
        from inner_speech.bus import BusError  # Only now, as the local gateway needs no Kafka.

        if not isinstance(error, BusError | CommandError | ServiceError):
            if not as_json:
                raise
            logs.log_bug(error)
            raise typer.Exit(1) from None
        status = error.status if isinstance(error, CommandError) else 1
        if not as_json:
            raise CommandError(str(error), status) from None
        logs.log.error(str(error))
        raise typer.Exit(status) from None


def run_probed(
    work: Callable[[], Coroutine[None, None, None]],
    why_not_ready: Callable[[], str | None],
    connection: "Connection",
    registry: "CollectorRegistry",
    address: tuple[str, int | None],
) -> None:
    """Runs `work` until a signal stops it, with metrics and probes if the address has a port."""
    from inner_speech.service import health, status_port
    from inner_speech.service.logs import log
    from inner_speech.service.settings import ServiceSettings

    host, port = address
    pulse = None
    if port:
        pulse = health.Pulse()
        pulse.expect()
        status_port.serve(host, port, registry, [pulse], ServiceSettings.load().stuck_seconds)

    async def main() -> None:
        async with health.beating(pulse, connection, why_not_ready):
            await work()

    run_until_stopped(main())
    log.info("stopped")


def run_until_stopped(work: Coroutine[None, None, None]) -> None:
    """SIGTERM, SIGHUP and Ctrl-C cancel it once, and let it tidy up."""
    import asyncio
    import logging
    import signal
    from contextlib import suppress
    from functools import cache

    ours = logging.getLogger("inner_speech")
    if not ours.handlers:  # A service has set up its own log.
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        ours.addHandler(handler)
        ours.setLevel(logging.INFO)

    async def run() -> None:
        task = asyncio.ensure_future(work)
        cancel_once = cache(task.cancel)  # `task.cancelling()` would count a timeout's too.
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            if signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, cancel_once)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(run())
