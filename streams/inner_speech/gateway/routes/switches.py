"""The policy's switches, for a client that judges calls by itself."""

from fastapi import APIRouter, Request, Response

from inner_speech.engine.cues.switches import Switches
from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.routes.common import admit, as_json, named, refusals

router = APIRouter()


@router.get(
    "/v1/switches",
    responses={
        200: {"description": "As they stand.", "content": as_json(named("Switches"))},
        **refusals((401, 403, 503)),
    },
)
async def get_switches(request: Request) -> Response:
    """Roll-outs, holdouts and disabled rules. A token is shown only its own fleet's."""
    service, caller = admit(request, "")
    if (switches := service.backend.switches()) is None:
        raise Refusal(503, "the gateway is still reading the published policy; try again")
    if caller.confined:
        switches = Switches(others=switches.of_fleet(caller.task("")[0]))
    headers = {"Cache-Control": "no-store"}
    return Response(switches.model_dump_json(), headers=headers, media_type="application/json")
