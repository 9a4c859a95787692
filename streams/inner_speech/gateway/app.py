"""Puts the routes together, and gives every request the same guard, count and kind of refusal."""

import traceback
from functools import cache, partial
from importlib.metadata import version
from pathlib import PurePath
from typing import Final

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inner_speech.gateway import metrics
from inner_speech.gateway.access import Access
from inner_speech.gateway.description import describe
from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.routes import cues, hooks, policy, records, status, traces
from inner_speech.gateway.service import GatewayService
from inner_speech.service.logs import log_sparingly

_UNROUTED: Final = {
    404: "there is no such route; /openapi.json lists them",
    405: "the route does not take this method; /openapi.json says which it does",
}


def build(service: GatewayService) -> FastAPI:
    app = FastAPI(
        title="inner-speech gateway",
        version=version("inner-speech"),
        # Its pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys((Refusal, RequestValidationError, HTTPException), _answer),
    )
    app.state.service = service
    for module in records, cues, hooks, traces, policy, status:
        app.include_router(module.router)
    app.add_middleware(_Door, access=service.access)
    app.openapi = cache(partial(describe, app, has_tokens=service.access.has_tokens))  # type: ignore[method-assign]
    return app


class _Door:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answered = False

        async def counting(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                route = getattr(scope.get("endpoint"), "__name__", "none")
                metrics.REQUESTS.labels(route, message["status"]).inc()
            await send(message)

        try:
            self._access.screen(Headers(scope=scope))
            await self._app(scope, receive, counting)
        except Exception as error:
            response = await _answer(Request(scope), error)
            if not answered:
                await response(scope, receive, counting)


async def _answer(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error)
    path = request.scope["path"]
    if path == traces.PATH:
        response = traces.refuse(request, refusal)
    elif path in hooks.PATHS and refusal.status not in (401, 403, 405):
        response = hooks.fail_open(refusal)
    else:
        problem = refusal.problem.model_dump_json(exclude_none=True)
        response = Response(problem, refusal.status, refusal.headers, "application/json")
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return Refusal(422, f"{first['loc'][-1]}: {first['msg']}")
    if isinstance(error, HTTPException):
        return Refusal(error.status_code, _UNROUTED.get(error.status_code, error.detail))
    # The exception's own text is left out: it may quote the request, and so a secret.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{frame.name} ({PurePath(frame.filename).name}:{frame.lineno})"
    log_sparingly("a request met a bug", error=type(error).__name__, place=place)
    return Refusal(500, "the gateway met a bug; its log says where")
