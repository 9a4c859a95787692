"""OTLP/HTTP: spans in, as protobuf or JSON, and answers in the encoding of the request."""

from typing import Any, Final

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from google.protobuf.json_format import Error, MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from inner_speech.formats import otlp
from inner_speech.gateway import batches
from inner_speech.gateway.access import Caller
from inner_speech.gateway.batches import Intake, Ready
from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.routes.common import WRITING, Fleet, FleetHeader, admit, as_json, refusals

PATH: Final = "/v1/traces"
_PROTOBUF: Final = "application/x-protobuf"
_JSON: Final = "application/json"
_TOO_SLOW: Final = 408
_REFUSALS: Final = tuple(status for status in WRITING if status != _TOO_SLOW)

router = APIRouter()


def _either(message: str, /, **properties: Any) -> dict[str, Any]:
    described = {"description": f"OTLP's `{message}`."}
    binary = {"type": "string", "contentMediaType": _PROTOBUF}
    return as_json({"type": "object", "properties": properties} | described) | {
        _PROTOBUF: {"schema": binary | described}
    }


@router.post(
    PATH,
    responses={
        200: {
            "description": "The spans' events are kept, but for any that `partialSuccess` counts.",
            "content": _either("ExportTraceServiceResponse", partialSuccess={"type": "object"}),
        },
        **refusals(_REFUSALS, _either("Status", message={"type": "string"})),
    },
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": _either("ExportTraceServiceRequest", resourceSpans={"type": "array"}),
        }
    },
)
async def post_traces(request: Request, fleet: Fleet = "", header: FleetHeader = "") -> Response:
    """Takes the spans of agents, models and tools, and ignores all others.

    An export that is too slow to arrive gets 503, so that its exporter sends it again.
    """
    service, caller = admit(request, fleet or header)
    kind = _kind(request)
    if kind not in (_PROTOBUF, _JSON):
        raise Refusal(415, f"Content-Type: must be {_PROTOBUF} or {_JSON}")
    try:
        async with service.bodies.receive(request) as body:
            ready, answer = await service.bodies.digest(
                body, lambda: _convert(_export(body, kind), service.intake, caller)
            )
            if ready:
                await service.take(ready)
    except Refusal as refusal:
        if refusal.status != _TOO_SLOW:
            raise
        # An exporter sends again only after 429, 502, 503 or 504, and drops its spans otherwise.
        raise Refusal(503, str(refusal)) from None
    if kind == _JSON:
        return JSONResponse(MessageToDict(answer))
    return Response(answer.SerializeToString(), media_type=_PROTOBUF)


def refuse(request: Request, refusal: Refusal) -> Response:
    """A refusal as `google.rpc.Status`, of which OTLP uses only field 2, the message."""
    if _kind(request) != _PROTOBUF:
        return JSONResponse({"message": str(refusal)}, refusal.status, refusal.headers)
    text = str(refusal).encode()[:16_000]
    size = [len(text)] if len(text) < 0x80 else [len(text) & 0x7F | 0x80, len(text) >> 7]
    return Response(bytes([0x12, *size]) + text, refusal.status, refusal.headers, _PROTOBUF)


def _kind(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _export(body: bytes, kind: str) -> dict[str, Any]:
    if kind == _PROTOBUF:
        try:
            return MessageToDict(ExportTraceServiceRequest.FromString(body))
        except (DecodeError, Error, ValueError):
            raise Refusal(400, "the body is not an ExportTraceServiceRequest in protobuf") from None
    export = batches.parse(body)
    if not isinstance(export, dict) or not isinstance(export.get("resourceSpans"), list | None):
        raise Refusal(400, "the body must be an object, and its resourceSpans a list")
    return export


def _convert(
    export: dict[str, Any], intake: Intake, caller: Caller
) -> tuple[list[Ready], ExportTraceServiceResponse]:
    try:
        events = otlp.events_of(export)
    except RecursionError:
        raise Refusal(400, "an attribute of a span nests too deep") from None
    ready, refused = intake.prepare(events, batches.EVENTS, caller)
    answer = ExportTraceServiceResponse()
    if refused:
        # A tool's span gives an intent and an action, whose ids differ only in that last word.
        ids = (events[each.index]["event_id"] for each in refused)
        spans = {name.removesuffix(":intent").removesuffix(":action") for name in ids}
        answer.partial_success.rejected_spans = len(spans)
        answer.partial_success.error_message = f"a span gives a bad event: {refused[0].reason}"
    return ready, answer
