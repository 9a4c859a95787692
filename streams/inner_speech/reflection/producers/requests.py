"""Answers to the cues that rules hand over: the observer's, and advice.

A request gets one offer. Whatever keeps the model from answering makes that `failed` at once.
"""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any, Final

from inner_speech.engine.cues.offers import ADVICE
from inner_speech.protocol import Request
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.models import prompts, replies
from inner_speech.reflection.models.apis import ModelFailure
from inner_speech.reflection.models.replies import Observation, Suggestion, UnusableReply
from inner_speech.reflection.producers.calls import Calls, ModelCall
from inner_speech.reflection.producers.in_force import InForce
from inner_speech.reflection.tasks import TaskHistories, TaskSnapshot

_MOST_REQUESTS: Final = 256
_ALIGN_SECONDS: Final = 3
"""How long a request may be ahead of its event, which comes by another topic."""
_RETURN_SECONDS: Final = 0.5
"""What an offer is given to reach the engine."""


@dataclass
class _Asked:
    request: Request
    tasks: TaskHistories
    came: float
    snapshot: TaskSnapshot | None = None


class Requests:
    def __init__(self, calls: Calls, in_force: InForce) -> None:
        self.waiting: list[_Asked] = []
        self._calls, self._in_force = calls, in_force

    def ask(self, request: Request, tasks: TaskHistories) -> None:
        now = time.time()
        if request.answer_by.timestamp() <= now:
            return  # The rule's own cue has gone out.
        if len(self.waiting) >= _MOST_REQUESTS:
            self._fail(request, "busy")
        else:
            self.waiting.append(_Asked(request, tasks, now))

    def drop_snapshots(self) -> None:
        """Requests that still wait will see their tasks as an order to forget has left them."""
        for asked in self.waiting:
            asked.snapshot = None

    def turn(self, now: float) -> None:
        self.waiting = [asked for asked in self.waiting if self._must_wait(asked, now)]
        self._calls.metrics.waiting.labels("observer").set(len(self.waiting))

    def stop(self) -> None:
        for asked in self.waiting:
            self._fail(asked.request, "stopped")
        self.waiting = []

    def _must_wait(self, asked: _Asked, now: float) -> bool:
        request, calls = asked.request, self._calls
        policy, deadline = self._in_force.policy_for(request.fleet), request.answer_by.timestamp()
        advises = request.wants == "advice"
        allowed = (policy.advice if advises else policy.observer).answer_seconds
        asked.snapshot = asked.snapshot or asked.tasks.snapshot(request, deadline - allowed)
        task, switches = (request.fleet, request.task_id), self._in_force.switches
        # It may have been switched off since the request was made.
        is_off = advises and switches.state(task, ADVICE) == "off"
        if is_off or not switches.hears(task, request.rule):
            why = "switched-off"
        elif calls.is_paused:
            why = "backing-off"
        elif deadline - now < allowed / 4:
            why = "busy"
        elif asked.snapshot is None:
            if now - asked.came < _ALIGN_SECONDS:
                return True
            why = "no-snapshot"
        elif not asked.snapshot.exact:
            why = "no-snapshot"
        elif not calls.is_free:
            return True
        else:
            write = prompts.for_advice if advises else prompts.for_observer
            key = AgentKey(request.fleet, request.agent_id or "", request.task_id)
            if call := calls.reserve(
                key, request.wants, partial(write, request, asked.snapshot), now
            ):
                seconds = deadline - now - min(_RETURN_SECONDS, allowed / 10)
                calls.start(self._answer(request, call, seconds))
                return False
            why = "over-budget"
        self._fail(request, why)
        return False

    async def _answer(self, request: Request, call: ModelCall, seconds: float) -> None:
        try:
            if request.wants == "advice":
                await self._advise(request, call, seconds)
            else:
                await self._observe(request, call, seconds)
        except (ModelFailure, UnusableReply) as error:
            self._fail(request, error.cause, call)
        except BaseException:
            self._fail(request, "stopped", call)
            raise

    async def _observe(self, request: Request, call: ModelCall, seconds: float) -> None:
        prompt, reply = await self._calls.make(call, Observation, replies.observation, seconds)
        fields = reply.model_dump(exclude={"reentry_action"})
        if reply.result == "frame-holds":
            fields |= {
                "reason": reply.cue,
                "blind_spot_candidate": None,
                "outside_observation": None,
            }
        self._offer(request, prompt.scope, call, recommended_action=reply.reentry_action, **fields)
        self._calls.count(request.fleet, "observer", reply.result)

    async def _advise(self, request: Request, call: ModelCall, seconds: float) -> None:
        prompt, reply = await self._calls.make(call, Suggestion, replies.suggestion, seconds)
        if not reply.next_step:
            self._fail(request, "nothing-to-say", call)
            return
        words = {"cue": reply.next_step, "source_refs": reply.source_refs or prompt.refs[-1:]}
        self._offer(request, prompt.scope, call, result="challenge", **words)
        self._calls.count(request.fleet, "advice", "advice")

    def _fail(self, request: Request, why: str, call: ModelCall | None = None) -> None:
        self._offer(request, "nothing", call, result="failed", reason=why)
        self._calls.count(request.fleet, request.wants, why)

    def _offer(self, request: Request, scope: str, call: ModelCall | None, **fields: Any) -> None:
        fields |= request.model_dump(include={"task_id", "fleet", "agent_id"})
        tokens = call.charge.tokens if call else 0
        self._calls.offer(request.request_id, request.wants, scope, tokens=tokens, **fields)
