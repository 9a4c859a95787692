"""Probes and metrics. They say nothing of any task, and need no token."""

from typing import Any, Final

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import generate_latest

from inner_speech.gateway import metrics
from inner_speech.gateway.routes.common import as_json, refusals
from inner_speech.gateway.service import GatewayService
from inner_speech.service.exposition import SCRAPER_HEADER

_OPEN: Final[dict[str, Any]] = {"security": []}
_OK: Final = {"type": "object", "properties": {"status": {"const": "ok"}}, "required": ["status"]}
_READINESS: Final[dict[int | str, dict[str, Any]]] = {
    200: {"description": "It can.", "content": as_json(_OK)},
    **refusals((403, 503)),
}

router = APIRouter()


@router.get(
    "/livez",
    responses={200: {"description": "It does.", "content": as_json(_OK)}, **refusals((403,))},
    openapi_extra=_OPEN,
)
async def get_liveness() -> Response:
    """Whether the event loop runs, with or without Kafka. A stuck one gives no answer."""
    return JSONResponse({"status": "ok"})


@router.get("/readyz", responses=_READINESS, openapi_extra=_OPEN)
async def get_readiness(request: Request) -> Response:
    """Whether the gateway can take records and give cues, and if not, why. It never waits."""
    return await _readiness(request.app.state.service, patient=False)


@router.get("/health", responses=_READINESS, openapi_extra=_OPEN)
async def get_health(request: Request) -> Response:
    """As `/readyz`, but it waits a few seconds for the recent cues to be read."""
    return await _readiness(request.app.state.service, patient=True)


async def _readiness(service: GatewayService, *, patient: bool) -> Response:
    await service.backend.require_ready(patient=patient)
    return JSONResponse({"status": "ok"})


@router.get(
    "/metrics", response_class=PlainTextResponse, responses=refusals((403,)), openapi_extra=_OPEN
)
async def get_metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    scraper = request.client.host if request.client and SCRAPER_HEADER in request.headers else None
    text = generate_latest(metrics.EXPOSITION.seen_by(scraper))
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")
