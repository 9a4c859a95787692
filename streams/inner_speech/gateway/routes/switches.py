"""The policy's switches, for a client that judges calls by itself."""

from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from inner_speech.engine.cues.switches import Switches
from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.routes.common import Fleet, admit, as_json, named, refusals

router = APIRouter()


@router.get(
    "/v1/switches",
    responses={
        200: {"description": "As they stand.", "content": as_json(named("Switches"))},
        **refusals((401, 403, 422, 503)),
    },
)
async def get_switches(request: Request, fleet: Fleet = "") -> Response:
    """Roll-outs, holdouts and disabled rules. With a token or a `fleet`, only that fleet's."""
    service, caller = admit(request, fleet)
    if (switches := service.backend.switches()) is None:
        raise Refusal(503, "the gateway is still reading the published policy; try again")
    if caller.fleet:
        switches = Switches(others=switches.of_fleet(caller.fleet))
    headers = {"Cache-Control": "no-store"}
    if caller.fleet:
        headers["Inner-Speech-Fleet"] = quote(caller.fleet)
    return Response(switches.model_dump_json(), headers=headers, media_type="application/json")
