"""The policy in force, for a client that judges calls by itself."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Header, Request, Response
from xxhash import xxh3_128_hexdigest

from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.routes.common import Fleet, admit, as_json, named, refusals

router = APIRouter()


@router.get(
    "/v1/policy",
    responses={
        200: {"description": "As it stands.", "content": as_json(named("LocalPolicy"))},
        304: {"description": "It has not changed."},
        **refusals((401, 403, 422, 503)),
    },
)
async def get_policy(
    request: Request,
    fleet: Fleet = "",
    known: Annotated[
        str, Header(alias="If-None-Match", description="The `ETag` of an earlier answer.")
    ] = "",
) -> Response:
    """What a local check needs of the policy. With a token or a `fleet`, only that fleet's."""
    service, caller = admit(request, fleet)
    if (policy := service.backend.local_policy()) is None:
        raise Refusal(503, "the gateway is still reading the published policy; try again")
    body = (policy.of_fleet(caller.fleet) if caller.fleet else policy).model_dump_json().encode()
    headers = {"Cache-Control": "no-store", "ETag": f'"{xxh3_128_hexdigest(body)}"'}
    if caller.fleet:
        headers["Inner-Speech-Fleet"] = quote(caller.fleet)
    if known == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type="application/json")
