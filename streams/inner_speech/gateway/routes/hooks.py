"""Coding agents' hooks. Whatever goes wrong here, the agent is told in good time to carry on."""

import asyncio
from collections.abc import Iterator
from typing import Annotated, Final

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import JSONResponse

from inner_speech.client.adapters import hooks
from inner_speech.engine.cues.switches import Switches
from inner_speech.formats import values
from inner_speech.gateway import metrics
from inner_speech.gateway.access import Caller
from inner_speech.gateway.batches import Ready, parse
from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.routes.common import (
    CLAIM_PATTERN,
    Fleet,
    admit,
    as_json,
    refusals,
    waiting,
)
from inner_speech.gateway.service import GatewayService
from inner_speech.gateway.settings import WAIT_SECONDS
from inner_speech.protocol import BadRecord, Cue
from inner_speech.service.logs import log_sparingly

PATHS: Final = {f"/v1/hooks/{agent}": agent for agent in hooks.VENDORS}
_TRANSCRIPT_LINES: Final = 64
_PROBLEM: Final = "Inner-Speech-Problem"
_GRACE_SECONDS: Final = 0.5

router = APIRouter()

_DESCRIBED_PROBLEM: Final = {
    "description": "What went wrong, if the answer is empty for that reason.",
    "schema": {"type": "string"},
}
_HOOK: Final = {
    "type": "object",
    "description": "A hook's input, as the agent gives it.",
    "properties": {"session_id": {"type": "string"}, "hook_event_name": {"type": "string"}},
}


async def post_hook(
    request: Request,
    fleet: Fleet = "",
    wait: Annotated[float, waiting("until the engine has applied the hook's events")] = 1.5,
    check_finish: Annotated[
        bool, Query(description="A cue about the final message gets the agent one more turn.")
    ] = False,
    answers: Annotated[bool, Query(description="Each cue says how to answer it.")] = False,
    batches: Annotated[
        bool, Query(description="Claude Code is set up to post `PostToolBatch` too.")
    ] = False,
    transcript: Annotated[
        int,
        Header(
            alias="Inner-Speech-Transcript",
            ge=0,
            description="So many bytes at the body's end are the last lines of the session's file.",
        ),
    ] = 0,
    claim: Annotated[
        str,
        Header(
            alias="Inner-Speech-Claim",
            pattern=CLAIM_PATTERN,
            description="A random id for this hook, then those of hooks whose answers were lost, "
            "with commas between. A cue that went to one of those is given again.",
        ),
    ] = "",
) -> Response:
    """Takes any of the agent's hooks, and answers within `wait` and half a second."""
    service, caller = admit(request, fleet)
    options = hooks.Options(check_finish, answers, service.holding(caller.fleet), batches)
    wait = min(wait, WAIT_SECONDS)
    try:
        async with asyncio.timeout(wait + _GRACE_SECONDS):
            return await _answer(request, service, caller, options, wait, transcript, claim)
    except TimeoutError:
        raise Refusal(503, "the hook's events were not kept in time") from None
    except BadRecord as bad:
        metrics.REFUSED.labels(bad.cause).inc()
        raise Refusal(422, bad.reason) from None


for _path in PATHS:
    router.post(
        _path,
        operation_id=f"post_{PATHS[_path].replace('-', '_')}_hook",
        responses={
            200: {
                "description": "The hook's answer: a cue, or `{}` for silence and for any trouble.",
                "content": as_json({"type": "object"}),
                "headers": {_PROBLEM: _DESCRIBED_PROBLEM},
            },
            **refusals((401, 403)),
        },
        openapi_extra={"requestBody": {"required": True, "content": as_json(_HOOK)}},
    )(post_hook)


def fail_open(refusal: Refusal) -> Response:
    metrics.FAILED_OPEN.labels(refusal.status).inc()
    log_sparingly("answered a hook with nothing", cause=str(refusal))
    return JSONResponse({}, headers={_PROBLEM: ascii(str(refusal))[1:-1].strip()})


async def _answer(
    request: Request,
    service: GatewayService,
    caller: Caller,
    options: hooks.Options,
    wait: float,
    transcript: int,
    names: str,
) -> Response:
    def read() -> tuple[hooks.Hook, list[Ready]]:
        agent, cut = PATHS[request.scope["path"]], max(0, len(body) - transcript)
        payload = parse(body[:cut])
        hook = hooks.read(agent, payload, options, caller.fleet, transcript=_values(body[cut:]))
        metrics.HOOKS.labels(agent, hook.name if hook.is_known else "unknown").inc()
        metrics.UNKNOWN_FIELDS.labels(agent).inc(hook.unknown_fields)
        metrics.FORGOTTEN_SESSIONS.inc(hook.crowded_out)
        return hook, [service.intake.ready(record, caller) for record in hook.records]

    clock = asyncio.get_running_loop().time
    deadline = clock() + wait
    async with service.bodies.receive(request) as body:
        hook, batch = await service.bodies.digest(body, read)
        receipts = await service.take(batch, receipts=hook.wants_cue) if batch else {}
        if hook.wants_cue:
            await service.seen(receipts, deadline - clock(), request.receive)
    task, cue = caller.task(hook.task_id), None
    claim = service.delivery.claim_of(task, names)
    if hook.wants_cue and not await request.is_disconnected():
        cues: dict[str, Cue] = {}
        while found := service.backend.current(task, hook.agent_id, cues, claim):
            cues[found.cue_id] = found
        policy = service.backend.local_policy()
        cue = hook.choose([*cues.values()], policy.switches if policy else Switches())
    reply = hook.reply(cue)
    if hook.delivered:
        # That records the delivery, which is all that the reply's records then say.
        if await service.delivery.hand_over(hook.delivered, claim, request.is_disconnected):
            return JSONResponse(reply.body)
        reply = hook.reply(None)
    if reply.records:
        await service.take([service.intake.ready(record, caller) for record in reply.records])
    return JSONResponse(reply.body)


def _values(lines: bytes) -> Iterator[values.Value]:
    """The agent may be in the middle of writing the last, so a broken line is no fault."""
    for line in lines.rsplit(b"\n", _TRANSCRIPT_LINES)[-_TRANSCRIPT_LINES:]:
        yield from (each for each in values.from_line(0, line) if isinstance(each, values.Value))
