"""Runs a gateway as the whole of a process."""

import asyncio
import gc
import resource
import signal
import socket
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from typing import Final

import uvicorn
import uvloop

from inner_speech.gateway import app
from inner_speech.gateway.access import Access, is_loopback
from inner_speech.gateway.errors import GatewayError
from inner_speech.gateway.heads import BoundedHeads
from inner_speech.gateway.idleness import Idleness
from inner_speech.gateway.service import GatewayService
from inner_speech.service.logs import log

_DRAIN_SECONDS: Final = 15
_IDLE_SECONDS: Final = 120
"""Longer than proxies and pools keep a connection, so that they are the ones to close it."""
_BACKLOG: Final = 4096
_OPEN_FILES: Final = 65_536


def listen(host: str, port: int, access: Access) -> socket.socket:
    """Raises `GatewayError`."""
    try:
        found = socket.getaddrinfo(
            host.strip("[]") or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        family, _, _, _, address = min(found, key=lambda entry: entry[0])  # IPv4 first.
        if not (access.has_tokens or is_loopback(str(address[0]))):
            raise GatewayError(
                f"other machines could reach {address[0]}, so it needs a token; set "
                "INNER_SPEECH_GATEWAY_TOKENS=FLEET:TOKEN or give --tokens FILE"
            )
        return socket.create_server(address, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise GatewayError(
            f"cannot listen on {host!r}, port {port}: {cause}; choose another --host or --port"
        ) from None


def inherit(descriptor: int) -> socket.socket:
    """A listener that whoever started this process has made. Raises `GatewayError`."""
    try:
        listener = socket.socket(fileno=descriptor)
    except OSError as error:
        raise GatewayError(f"--socket-fd {descriptor}: {error.strerror}") from None
    # It is served without tokens, since the rights on its folder say who can reach it.
    if (listener.family, listener.type) != (socket.AF_UNIX, socket.SOCK_STREAM):
        raise GatewayError(f"--socket-fd {descriptor}: it must be a listening Unix socket")
    return listener


def serve(service: GatewayService, listener: socket.socket, idle: float | None = None) -> None:
    """Returns after SIGTERM, SIGINT or `idle` seconds unused, once all requests are answered."""
    # Each waiting agent is an open file, and the usual allowance is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        most = _OPEN_FILES if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
    idleness = Idleness(app.build(service))
    config = uvicorn.Config(
        idleness,
        http=BoundedHeads,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    gc.freeze()
    gc.set_threshold(20_000)
    loop = uvloop.new_event_loop()
    # Not `asyncio.run`, whose tidying up would wait for clients that wait for an absent broker.
    asyncio.set_event_loop(loop)
    loop.set_exception_handler(lambda _, context: log.debug(context["message"]))
    unused = idleness.lasted(idle) if idle else asyncio.Event().wait()
    loop.run_until_complete(_run(service, _Server(config), listener, unused))


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would leave long polls waiting, and raise the signal again at the end."""
        yield


async def _run(
    service: GatewayService, server: _Server, listener: socket.socket, unused: Awaitable[object]
) -> None:
    def stop() -> None:
        server.force_exit = server.should_exit
        server.should_exit = True
        service.waiters.stop()

    async def stop_when_unused() -> None:
        await unused
        if not server.should_exit:
            log.info("stopping, as no request has come")
            stop()

    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, stop)
    async with service.backend.running():
        log.info("listening", url=_url_of(listener), tokens=service.access.has_tokens)
        watching = asyncio.create_task(stop_when_unused())
        await server.serve([listener])
        watching.cancel()
    log.info("stopped")


def _url_of(listener: socket.socket) -> str:
    if listener.family == socket.AF_UNIX:
        return f"unix:{listener.getsockname()}"
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
