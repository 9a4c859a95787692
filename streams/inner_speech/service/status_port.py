"""Serves metrics and the two probes, from threads that do not need the event loop."""

import json
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from http.server import ThreadingHTTPServer
from typing import Final, cast

from prometheus_client import CollectorRegistry, MetricsHandler

from inner_speech.service.errors import ServiceError
from inner_speech.service.exposition import SCRAPER_HEADER, Exposition
from inner_speech.service.health import Pulse
from inner_speech.service.logs import log

_PROBES: Final[dict[str, Callable[[Pulse, float, float], str | None]]] = {
    "/livez": Pulse.why_not_live,
    "/readyz": Pulse.why_not_ready,
}
_REQUEST_SECONDS: Final = 10


def serve(
    host: str, port: int, registry: CollectorRegistry, pulses: Sequence[Pulse], stuck_seconds: float
) -> None:
    """Returns at once. A probe passes if it does for each pulse. Raises `ServiceError`."""
    exposition = Exposition(registry)

    class Handler(MetricsHandler):
        timeout = _REQUEST_SECONDS

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path in _PROBES:
                reasons = [_PROBES[path](one, stuck_seconds, time.monotonic()) for one in pulses]
                reason = _summary(reasons)
                self._answer(503 if reason else 200, reason)
            elif path.rstrip("/") == "" or path.rstrip("/").endswith("/metrics"):
                scraper = self.client_address[0] if SCRAPER_HEADER in self.headers else None
                self.registry = cast(CollectorRegistry, exposition.seen_by(scraper))
                super().do_GET()
            else:
                # Or a probe of a mistyped path would always pass.
                self._answer(404, "there is no such route; ask for /livez, /readyz or /metrics")

        def _answer(self, status: int, reason: str | None) -> None:
            body = json.dumps({"error": reason} if reason else {"status": "ok"}).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    class Server(ThreadingHTTPServer):
        def handle_error(self, *_: object) -> None:
            """Usually the caller has left. A traceback would break the log's format."""
            log.debug("could not answer on the metrics port", cause=repr(sys.exception()))

    try:
        found = socket.getaddrinfo(
            host.strip("[]") or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        Server.address_family, _, _, _, address = min(found, key=lambda entry: entry[0])
        server = Server((str(address[0]), port), Handler)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise ServiceError(
            f"cannot serve metrics on {host}:{port}: {cause}; choose another port"
        ) from None
    threading.Thread(target=server.serve_forever, name="status-port", daemon=True).start()
    log.info("serving metrics", url=f"http://{host}:{port}/metrics")


def _summary(reasons: Sequence[str | None]) -> str | None:
    if len(set(reasons)) == 1:
        return reasons[0]
    return "; ".join(f"process {index}: {why}" for index, why in enumerate(reasons) if why)
