"""Posting events and outcomes."""

from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from inner_speech.gateway import batches
from inner_speech.gateway.access import Caller
from inner_speech.gateway.batches import Input, Ready
from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.routes.common import (
    WRITING,
    Fleet,
    admit,
    as_json,
    named,
    refusals,
    waiting,
)
from inner_speech.gateway.service import GatewayService
from inner_speech.gateway.settings import BATCH_RECORDS, WAIT_SECONDS
from inner_speech.wire.decoding import Decoder

router = APIRouter()


class Accepted(BaseModel):
    """Every record of the request is kept."""

    accepted: int
    seen: bool | None = Field(
        None, description="With `wait`: whether the engine had applied them all in that time."
    )


def _described(schema: str) -> dict[str, Any]:
    several = {"type": "array", "items": named(schema), "maxItems": BATCH_RECORDS}
    content = as_json({"oneOf": [named(schema), several]})
    accepted = {"description": Accepted.__doc__, "content": as_json(named("Accepted"))}
    return {
        "responses": {200: accepted} | refusals(WRITING),
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
    }


@router.post("/v1/events", **_described("Event"))
async def post_events(
    request: Request,
    fleet: Fleet = "",
    wait: Annotated[float, waiting("until the engine has applied the events")] = 0,
) -> Response:
    """Takes an event, an array of them, or one a line. If any is bad, none is taken."""
    service, caller = admit(request, fleet)
    if wait:
        service.waiters.require_room()
    async with service.bodies.receive(request) as body:
        batch = await _whole(service, body, batches.EVENTS, caller)
        receipts = await service.take(batch, receipts=wait > 0)
    answer = Accepted(accepted=len(batch))
    del batch, body  # They have left the budget, so they must not stay for the wait.
    if wait:
        answer.seen = await service.seen(receipts, min(wait, WAIT_SECONDS), request.receive)
    return _respond(answer)


@router.post("/v1/outcomes", **_described("Outcome"))
async def post_outcomes(request: Request, fleet: Fleet = "") -> Response:
    """Takes deliveries, answers and verdicts, in the same way as events."""
    service, caller = admit(request, fleet)
    async with service.bodies.receive(request) as body:
        batch = await _whole(service, body, batches.OUTCOMES, caller)
        await service.take(batch)
    return _respond(Accepted(accepted=len(batch)))


async def _whole(
    service: GatewayService, body: bytes, decoder: Decoder[Input], caller: Caller
) -> list[Ready]:
    ready, refused = await service.bodies.digest(
        body, lambda: service.intake.prepare(batches.split(body), decoder, caller)
    )
    if not refused:
        return ready
    first, count = refused[0], len(ready) + len(refused)
    more = f" (and {len(refused) - 1:,} more)" if refused[1:] else ""
    taken = f"none of the {count:,} records was taken" if count > 1 else "it was not taken"
    raise Refusal(422, f"record {first.index}: {first.reason}{more}; {taken}", refused)


def _respond(answer: Accepted) -> Response:
    return Response(answer.model_dump_json(exclude_none=True), media_type="application/json")
