"""The observer and the monologue: when each asks the model, and what becomes of the reply.

Invariants:
- Everything here runs on one event loop, and only a model call is ever awaited.
- A request gets one offer. Whatever keeps the observer from answering makes it `failed` at once.
- Nothing queues without bound: a request waits only until its deadline, an agent only once.
- The observer goes first, for a turn at the model as for the budget.
- Nothing of a task goes to the model unless the policy's switches let that task hear the answer.
- A prompt has one key's history and notes, and only if the policy of the moment allows that key.
"""

import asyncio
import time
from collections.abc import Callable, Collection, Coroutine, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Final, Protocol, TypeVar
from uuid import uuid4

from msgspec.structs import replace

from inner_speech.engine import policy_of
from inner_speech.engine.cues.switches import Switches
from inner_speech.engine.cues.wording import time_of
from inner_speech.protocol import MemoryCandidate, Offer, Policy, Reflection, Request
from inner_speech.protocol.cues import Role
from inner_speech.protocol.reflections import CONFINED
from inner_speech.reflection.agents import Agent, AgentKey, Agents, Notes
from inner_speech.reflection.forgetting import covers_entry
from inner_speech.reflection.metrics import Metrics
from inner_speech.reflection.models import prompts, replies
from inner_speech.reflection.models.apis import Failure, estimate
from inner_speech.reflection.models.budgets import Charge, Ledger
from inner_speech.reflection.models.client import Model
from inner_speech.reflection.models.prompts import Prompt
from inner_speech.reflection.models.replies import Musing, Observation, Unusable
from inner_speech.reflection.tasks import Snapshot, Tasks
from inner_speech.reflection.trouble import log

R = TypeVar("R")

TURN_SECONDS: Final = 0.05
"""How often a host calls `turn`."""
_MOST_REQUESTS: Final = 256
_ALIGN_SECONDS: Final = 3
"""How long a request may be ahead of its event, which comes by another topic."""
_RETURN_SECONDS: Final = 0.5
"""What an offer is given to reach the engine."""
_LOOK_SECONDS_AN_AGENT: Final = 20e-6
"""The more agents wait, the less often they are looked over, so that it stays cheap."""
_UNBILLED: Final = ("throttled", "unavailable", "refused", "too-long")


class Outlet(Protocol):
    """Where the results go. It never blocks."""

    def __call__(self, record: Offer | Reflection | MemoryCandidate | Charge, /) -> None: ...


@dataclass
class _Asked:
    request: Request
    tasks: Tasks
    came: float
    snapshot: Snapshot | None = None


class Producers:
    def __init__(self, model: Model, policy: Policy, outlet: Outlet, metrics: Metrics) -> None:
        self.ledger = Ledger()
        self._model, self._outlet, self._metrics = model, outlet, metrics
        self._asked: list[_Asked] = []
        self._running: dict[asyncio.Task[None], AgentKey | None] = {}
        """Each call under way, with its agent if it is the monologue's."""
        self._swept = self._next_look = 0.0
        self.use(policy)

    def use(self, policy: Policy, switches: Switches | None = None) -> None:
        self.policy, self.switches = policy, switches or Switches.of(policy)
        self._fleets = {fleet: policy_of(policy, fleet) for fleet in policy.fleets}

    def policy_for(self, fleet: str) -> Policy:
        return self._fleets.get(fleet, self.policy)

    def ask(self, request: Request, tasks: Tasks) -> None:
        now = time.time()
        if request.answer_by.timestamp() <= now:
            return  # The rule's own cue has gone out.
        if len(self._asked) >= _MOST_REQUESTS:
            self._fail(request, "busy")
        else:
            self._asked.append(_Asked(request, tasks, now))

    def drop_snapshots(self) -> None:
        """Requests that still wait will see their tasks as an order to forget has left them."""
        for asked in self._asked:
            asked.snapshot = None

    def turn(self, all_agents: Iterable[Agents]) -> None:
        """Starts whatever is due."""
        now = time.time()
        if now - self._swept > 10:
            self._swept = now
            self.ledger.forget(now)
        self._asked = [asked for asked in self._asked if self._must_wait(asked, now)]
        self._metrics.waiting.labels("observer").set(len(self._asked))
        if now >= self._next_look:
            self._wake_due(all_agents, now)

    def _wake_due(self, all_agents: Iterable[Agents], now: float) -> None:
        waiting = [(agents, key) for agents in all_agents for key in agents.waiting()]
        self._next_look = now + len(waiting) * _LOOK_SECONDS_AN_AGENT
        self._metrics.waiting.labels("monologue").set(len(waiting))
        # By turns, or the agents of the first partition would have the model to themselves.
        due = [
            (agent.reflected, agents, key, agent)
            for agents, key in waiting
            if agents.is_due(key, now, self.policy_for(key.fleet).monologue)
            and (agent := agents.held.get(key))
        ]
        for _, agents, key, agent in sorted(due, key=lambda each: each[0]):
            musing = [other for other in self._running.values() if other]
            if self._asked or not self._is_free or len(musing) >= self._concurrency / 2:
                break
            if key not in musing:
                self._wake(agents, key, agent, now)

    async def stop(self) -> None:
        """Gives up all that is under way, so that no cue stays held on our account."""
        for asked in self._asked:
            self._fail(asked.request, "stopped")
        self._asked = []
        await asyncio.sleep(0)  # A call that has not begun could not report its end.
        for call in self._running:
            call.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    @property
    def _concurrency(self) -> int:
        return self._model.settings.concurrency

    @property
    def _is_free(self) -> bool:
        running = len(self._running)
        return running < self._concurrency and self._model.backoff.allows(time.monotonic(), running)

    # The observer.

    def _must_wait(self, asked: _Asked, now: float) -> bool:
        request = asked.request
        policy, deadline = self.policy_for(request.fleet), request.answer_by.timestamp()
        allowed = policy.observer.answer_seconds
        asked.snapshot = asked.snapshot or asked.tasks.snapshot(request, deadline - allowed)
        if not self.switches.hears((request.fleet, request.task_id), request.rule):
            why = "switched-off"
        elif not self._model.backoff.allows(time.monotonic(), len(self._running)):
            why = "backing-off"
        elif deadline - now < allowed / 4:
            why = "busy"
        elif asked.snapshot is None:
            if now - asked.came < _ALIGN_SECONDS:
                return True
            why = "no-snapshot"
        elif not asked.snapshot.exact:
            why = "no-snapshot"
        elif not self._is_free:
            return True
        else:
            write = partial(prompts.for_observer, request, asked.snapshot)
            key = AgentKey.of(request.fleet, request.agent_id, request.task_id)
            if charge := self._reserve(key, "observer", write):
                seconds = deadline - now - min(_RETURN_SECONDS, allowed / 10)
                self._start(self._observe(request, write, charge, seconds), None)
                return False
            why = "over-budget"
        self._fail(request, why)
        return False

    async def _observe(
        self, request: Request, write: Callable[[int], Prompt], charge: Charge, seconds: float
    ) -> None:
        try:
            prompt, reply = await self._call(
                "observer", write, Observation, replies.observation, charge, seconds
            )
        except (Failure, Unusable) as error:
            self._fail(request, error.cause)
            return
        except BaseException:
            self._fail(request, "stopped")
            raise
        fields = reply.model_dump(exclude={"reentry_action"})
        if reply.result == "frame-holds":
            fields |= {
                "reason": reply.cue,
                "blind_spot_candidate": None,
                "outside_observation": None,
            }
        self._answer(request, prompt.scope, recommended_action=reply.reentry_action, **fields)
        self._count(request.fleet, "observer", reply.result)

    def _fail(self, request: Request, why: str) -> None:
        self._answer(request, "nothing", result="failed", reason=why)
        self._count(request.fleet, "observer", why)

    def _answer(self, request: Request, scope: str, **fields: Any) -> None:
        whose = request.model_dump(include={"task_id", "fleet", "agent_id"})
        self._offer(request.request_id, "observer", scope, **whose, **fields)

    # The monologue.

    def _wake(self, agents: Agents, key: AgentKey, agent: Agent, now: float) -> None:
        policy = self.policy_for(key.fleet).monologue
        persona = policy.personas.get(key.agent_id, policy.persona)
        agents.settle(key)
        heard = [e for e in agent.events if self.switches.hears_whispers((key.fleet, e.task_id))]
        if not self._may_whisper(key, agent.events[-1].task_id):
            self._count(key.fleet, "monologue", "switched-off")
            return
        frozen, notes = replace(agent, events=heard), replace(agents.notes.get(key) or Notes())
        write = partial(prompts.for_monologue, frozen, notes, persona, bool(key.task_id))
        agent.reflected = now
        if charge := self._reserve(AgentKey.of(*key), "monologue", write):
            self._start(self._muse(agents, key, frozen, write, charge), key)
        else:
            self._count(key.fleet, "monologue", "over-budget")

    def _may_whisper(self, key: AgentKey, task_id: str) -> bool:
        allowed = key.within(self.policy_for(key.fleet).monologue.memory, task_id)
        return key == allowed and self.switches.hears_whispers((key.fleet, task_id))

    async def _muse(
        self,
        agents: Agents,
        key: AgentKey,
        seen: Agent,
        write: Callable[[int], Prompt],
        charge: Charge,
    ) -> None:
        last = seen.events[-1]
        try:
            prompt, reply = await self._call(
                "monologue", write, Musing, replies.musing, charge, self._model.settings.timeout
            )
        except (Failure, Unusable) as error:
            self._count(key.fleet, "monologue", error.cause)
            if error.cause in ("throttled", "unavailable"):
                agents.retry(key, last.received)
            return
        if any(covers_entry(agents.orders, key.fleet, entry) for entry in seen.events):
            self._count(key.fleet, "monologue", "moved-on")
            return
        if not self._may_whisper(key, last.task_id):
            self._count(key.fleet, "monologue", "switched-off")
            return
        latest = (agents.held.get(key) or seen).events[-1]
        result = "whisper" if reply.message_to_worker else "nothing-to-say"
        if result == "whisper" and (
            latest.task_id != last.task_id or latest.kind == "task_finished"
        ):
            result = "moved-on"
        about: dict[str, Any] = {
            "task_id": last.task_id,
            "fleet": key.fleet,
            "agent_id": key.agent_id or None,
            "source_refs": reply.source_refs,
        }
        said = reply.message_to_worker if result == "whisper" else None
        note_id = CONFINED + charge.call_id if key.task_id else charge.call_id
        note = about | {"note_id": note_id, "model": self._model.settings.name}
        note["created_at"] = time_of(time.time())
        kept: list[Reflection | MemoryCandidate] = []
        if reply.reflection or said:
            kept.append(Reflection(**note, text=reply.reflection, message_to_worker=said))
        if reply.memory:
            kept.append(MemoryCandidate(**note, text=reply.memory))
        for each in kept:
            agents.remember(each)
            self._outlet(each)
        if said:
            advice = reply.model_dump(include={"recommended_action", "confidence"})
            advice |= {"result": "challenge", "cue": said, "seen_until": time_of(last.received)}
            self._offer(note_id, "monologue", prompt.scope, **about, **advice)
        self._count(key.fleet, "monologue", result)

    # Both.

    def _reserve(self, key: AgentKey, role: Role, write: Callable[[int], Prompt]) -> Charge | None:
        prompt = write(self._model.room)
        tokens = estimate(prompt.system + prompt.user) + self._model.settings.reply_tokens
        if not self.ledger.allows(key, tokens, role, self.policy_for(key.fleet).models):
            return None
        return self._charge(Charge(uuid4().hex, key, time.time(), 1, tokens))

    def _charge(self, charge: Charge) -> Charge:
        self.ledger.add(charge)
        self._outlet(charge)
        return charge

    async def _call(
        self,
        role: Role,
        write: Callable[[int], Prompt],
        kind: type[replies.Reply],
        check: Callable[[str, Collection[str]], R],
        charge: Charge,
        seconds: float,
    ) -> tuple[Prompt, R]:
        metrics, fleet = self._metrics, self._metrics.fleet(charge.agent.fleet)
        metrics.calls.labels(fleet, role).inc()
        try:
            with metrics.seconds.labels(role).time():
                prompt, (text, read, written) = await self._model.ask(write, kind, seconds)
        except Failure as failure:
            if failure.cause in _UNBILLED:
                self._charge(replace(charge, calls=0, tokens=0, final=True))
            raise
        self._charge(replace(charge, tokens=read + written, final=True))
        metrics.tokens.labels(fleet, role, "input").inc(read)
        metrics.tokens.labels(fleet, role, "output").inc(written)
        return prompt, check(text, prompt.refs)

    def _offer(self, offer_id: str, role: Role, scope: str, **fields: Any) -> None:
        model = self._model.settings.name
        self._outlet(
            Offer(offer_id=offer_id, role=role, model=model, context_scope=scope, **fields)
        )

    def _start(self, call: Coroutine[None, None, None], key: AgentKey | None) -> None:
        task = asyncio.create_task(call)
        self._running[task] = key
        task.add_done_callback(self._ended)

    def _ended(self, call: "asyncio.Task[None]") -> None:
        del self._running[call]
        if not call.cancelled() and (error := call.exception()):
            log.error("a reflection was given up on: %s", type(error).__name__)

    def _count(self, fleet: str, role: Role, result: str) -> None:
        self._metrics.reflections.labels(self._metrics.fleet(fleet), role, result).inc()
