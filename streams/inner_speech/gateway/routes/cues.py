"""Getting a task's cues, by long poll or as server-sent events."""

import time
from collections import deque
from typing import Annotated, Final

from fastapi import APIRouter, Path, Query, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import Receive, Scope, Send

from inner_speech import wire
from inner_speech.client.current import TaskKey
from inner_speech.gateway.errors import Refusal
from inner_speech.gateway.routes.common import (
    CLAIM_PATTERN,
    READING,
    Fleet,
    admit,
    as_json,
    named,
    refusals,
    waiting,
)
from inner_speech.gateway.service import GatewayService
from inner_speech.gateway.settings import WAIT_SECONDS
from inner_speech.protocol import limits

_SEEN: Final = "Inner-Speech-Seen"
_UNCACHED: Final = {"Cache-Control": "no-store"}
_HEARTBEAT_SECONDS: Final = 15
_REMEMBERED_CUES: Final = 256


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"


register_url_convertor("task", _AnyText())
router = APIRouter()

TaskId = Annotated[
    str,
    Path(min_length=1, max_length=limits.ID_CHARACTERS, description="Any text, percent-encoded."),
]
AgentId = Annotated[
    str,
    Query(
        max_length=limits.ID_CHARACTERS,
        description="The `agent_id` of the agent's events, if they have one.",
    ),
]
Peek = Annotated[
    bool, Query(description="Do not count this as a delivery. Post `cue_delivered` yourself.")
]
ClaimId = Annotated[
    str,
    Query(
        pattern=CLAIM_PATTERN,
        description="A random id of 8 to 64 letters, digits, `-` or `_`, such as a UUID. "
        "Ask again with it if the answer is lost, and the cue comes "
        "again. With `peek`, it reserves the cue for you until you post `cue_delivered`.",
    ),
]
After = Annotated[
    str,
    Query(
        max_length=limits.ID_CHARACTERS,
        description="The `event_id` of the agent's last event, which must have been accepted. "
        "The wait then ends as soon as the engine has applied it, with a cue or without.",
    ),
]
_SEEN_HEADER: Final = {
    _SEEN: {
        "description": "With `after`: whether the engine had applied that event.",
        "schema": {"type": "string", "enum": ["true", "false"]},
    }
}


@router.get(
    "/v1/tasks/{task_id:task}/cue",
    responses={
        200: {"description": "The cue.", "content": as_json(named("Cue")), "headers": _SEEN_HEADER},
        204: {"description": "There is nothing to say.", "headers": _SEEN_HEADER},
        **refusals(READING),
    },
)
async def get_cue(
    request: Request,
    task_id: TaskId,
    wait: Annotated[float, waiting("for a cue")] = 0,
    agent_id: AgentId = "",
    fleet: Fleet = "",
    after: After = "",
    peek: Peek = False,
    claim: ClaimId = "",
    advice_wait: Annotated[float | None, waiting("with `after`, for a model's advice")] = None,
) -> Response:
    """The agent's current cue. Getting it counts as its delivery, so it is given once."""
    service, caller = admit(request, fleet)
    task, wait, headers = caller.task(task_id), min(wait, WAIT_SECONDS), _UNCACHED.copy()
    await service.backend.require_cues(task)
    async with service.waiters.admit(request.receive, waits=wait > 0) as waiter:
        if after:
            advice_by = time.monotonic() + min(wait, wait if advice_wait is None else advice_wait)
            token = await service.backend.remind(task, after)
            seen = await waiter.until(service.backend.seen(task, token, wait))
            headers[_SEEN] = "true" if seen else "false"
            await waiter.until(service.backend.advised(task, advice_by - time.monotonic()))
        delivery = service.delivery
        mine = delivery.claim_of(task, claim, reserves=peek) if claim or not peek else None
        cue = await delivery.next_cue(task, agent_id, 0 if after else wait, waiter, mine)
    if cue is None:
        # Silence that lasted into an outage proves nothing.
        await service.backend.require_cues(task)
        return Response(status_code=204, headers=headers)
    return Response(wire.to_json(cue), headers=headers, media_type="application/json")


@router.get(
    "/v1/tasks/{task_id:task}/cues",
    response_class=Response,
    responses={
        200: {
            "description": "An event named `cue` for each cue, whose data is the cue as JSON.",
            "content": {"text/event-stream": {"schema": {}}},
        },
        **refusals(READING),
    },
)
async def stream_cues(
    request: Request, task_id: TaskId, agent_id: AgentId = "", fleet: Fleet = "", peek: Peek = False
) -> Response:
    """The agent's current cue and each later one. Sending one counts as its delivery."""
    service, caller = admit(request, fleet)
    task = caller.task(task_id)
    await service.backend.require_cues(task)
    return _Stream(service, task, agent_id, peek)


class _Stream(Response):
    """Starlette's own stream would not say that the caller has left until a cue had been spent."""

    def __init__(self, service: GatewayService, task: TaskKey, agent_id: str, peek: bool) -> None:
        self._service, self._task, self._agent_id, self._peek = service, task, agent_id, peek
        self.background = None
        self.media_type = "text/event-stream"
        self.status_code = 200
        self.init_headers(_UNCACHED | {"X-Accel-Buffering": "no"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        service = self._service
        sent: deque[str] = deque(maxlen=_REMEMBERED_CUES)
        text = b"retry: 1000\n\n"
        async with service.waiters.admit(receive) as waiter:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while True:
                await send({"type": "http.response.body", "body": text, "more_body": True})
                claim = None if self._peek else service.delivery.claim_of(self._task)
                try:
                    cue = await service.delivery.next_cue(
                        self._task, self._agent_id, _HEARTBEAT_SECONDS, waiter, claim, sent
                    )
                except Refusal:
                    break  # Its reader connects again.
                if cue is not None:
                    text = b"event: cue\ndata: " + wire.to_json(cue) + b"\n\n"
                    sent.append(cue.cue_id)
                elif waiter.over:
                    break
                else:
                    text = b": waiting\n\n"
        await send({"type": "http.response.body"})
