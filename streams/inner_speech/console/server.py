"""Runs the console as the whole of a process."""

import asyncio
import ipaddress
import signal
import socket

import uvicorn

from inner_speech.console import app
from inner_speech.console.visit import Site
from inner_speech.service.errors import ServiceError
from inner_speech.service.logs import log


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Raises `ServiceError`."""
    name = host.strip("[]")
    family = socket.AF_INET6 if ":" in name else socket.AF_INET
    try:
        address = str(socket.getaddrinfo(name, port, family)[0][4][0])
        if not (token or ipaddress.ip_address(address).is_loopback):
            raise ServiceError(
                f"other machines could read the agents' work at {address}, so it needs a token; "
                "set INNER_SPEECH_CONSOLE_TOKEN or give --token-file FILE"
            )
        return socket.create_server((address, port), family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ServiceError(
            f"cannot listen on {host!r}, port {port}: {cause}; choose another --host or --port"
        ) from None


class Server(uvicorn.Server):
    def __init__(self, site: Site) -> None:
        config = uvicorn.Config(
            app.build(site),
            http="h11",  # It limits a request's head.
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=10,
        )
        super().__init__(config)
        self._scans = site.scans

    async def on_tick(self, counter: int) -> bool:
        self._scans.tidy()
        return await super().on_tick(counter)


def serve(site: Site, listener: socket.socket) -> None:
    """Returns after SIGTERM or SIGINT, once the verdicts under way are stored."""
    server = Server(site)
    # uvicorn raises the signal again when it has stopped, for the handler that it found.
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, server.handle_exit)
    host, port = listener.getsockname()[:2]
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("listening", url=url, token=site.token is not None)
    asyncio.run(server.serve([listener]))
    log.info("stopped")
