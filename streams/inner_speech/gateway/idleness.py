"""Tells when nobody has used the gateway for a while."""

import asyncio
import time
from typing import Final

from starlette.types import ASGIApp, Receive, Scope, Send

_WATCHERS: Final = frozenset(("/livez", "/readyz", "/health", "/metrics"))
"""What only looks on must not keep the gateway alive."""


class Idleness:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._open = 0
        self._used_at = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in _WATCHERS:
            await self._app(scope, receive, send)
            return
        self._open += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._open -= 1
            self._used_at = time.monotonic()

    async def lasted(self, seconds: float) -> None:
        """Returns once no request has come or been open for that long."""
        left = seconds
        while left > 0:
            await asyncio.sleep(left)
            left = seconds if self._open else self._used_at + seconds - time.monotonic()
