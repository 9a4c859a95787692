"""What the routes share: their parameters, and how their refusals are described."""

from typing import Annotated, Any, Final

from fastapi import Header, Query, Request

from inner_speech.gateway.access import Caller
from inner_speech.gateway.service import GatewayService
from inner_speech.gateway.settings import BODY_BYTES, WAIT_SECONDS
from inner_speech.protocol import limits

Fleet = Annotated[
    str,
    Query(
        max_length=limits.ID_CHARACTERS,
        description="The fleet, where neither a token nor the record names one.",
    ),
]
FleetHeader = Annotated[
    str,
    Header(
        alias="Inner-Speech-Fleet",
        max_length=limits.ID_CHARACTERS,
        description="The same as `fleet`, for a sender whose URL cannot have a query.",
    ),
]

CLAIM_PATTERN: Final = r"^([A-Za-z0-9_-]{8,64}(,[A-Za-z0-9_-]{8,64}){0,32})?$"

_REFUSALS: Final = {
    400: "The body cannot be read.",
    401: "The gateway has tokens, and the request has none of them.",
    403: "The token is another fleet's. Or there are no tokens, and a web page may have asked.",
    404: "The task id is empty.",
    408: "The body took too long to arrive.",
    413: f"The body has more than {BODY_BYTES:,} bytes, as sent or unpacked, or too many records. "
    "Or the record that it names is too large for Kafka, which may have the others.",
    415: "The body's encoding or type is not one that this route takes.",
    422: "A parameter or a record is not valid. Nothing was taken.",
    429: "The gateway is overloaded. Try again.",
    503: "Kafka is away, or the gateway is starting or stopping. Try again.",
}
READING: Final = (401, 403, 404, 422, 429, 503)
WRITING: Final = (400, 401, 403, 408, 413, 415, 422, 429, 503)


def waiting(purpose: str) -> Any:
    description = f"Seconds to wait {purpose}. More than {WAIT_SECONDS} counts as {WAIT_SECONDS}."
    return Query(ge=0, allow_inf_nan=False, description=description)


def admit(request: Request, fleet: str) -> tuple[GatewayService, Caller]:
    """The first step of every route that touches a task. Raises `Refusal`."""
    service: GatewayService = request.app.state.service
    return service, service.access.caller(request.headers, fleet)


def named(schema: str) -> dict[str, Any]:
    return {"$ref": f"#/components/schemas/{schema}"}


def as_json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


def refusals(
    statuses: tuple[int, ...], content: dict[str, Any] | None = None
) -> dict[int | str, dict[str, Any]]:
    again = {"Retry-After": {"required": True, "schema": {"type": "integer"}}}
    return {
        status: {"description": _REFUSALS[status], "content": content or as_json(named("Problem"))}
        | ({"headers": again} if status in (429, 503) else {})
        for status in statuses
    }
