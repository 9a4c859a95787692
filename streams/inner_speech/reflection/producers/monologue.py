"""The monologue: when it asks the model, and what becomes of the reply.

Invariants:
- A prompt has one key's history and notes, and only if the policy of the moment allows that key.
- A whisper counts as said only once it has been delivered. Until then it follows its agent from
  task to task within the boundary.
"""

import math
import time
from functools import partial
from itertools import pairwise
from typing import Any, Final

from msgspec.structs import replace

from inner_speech.engine.cues import whispers
from inner_speech.engine.cues.budget import MONOLOGUE
from inner_speech.engine.cues.wording import time_of
from inner_speech.protocol import MemoryCandidate, Reflection
from inner_speech.protocol.policy import WorkspacePolicy
from inner_speech.protocol.reflections import Note
from inner_speech.reflection.agents import HEARD, AgentHistory, Agents, Happening, has_ended
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.entries import is_citable
from inner_speech.reflection.forgetting import covers_entry
from inner_speech.reflection.models import prompts, replies
from inner_speech.reflection.models.apis import ModelFailure
from inner_speech.reflection.models.replies import Musing, UnusableReply
from inner_speech.reflection.notes import Notes
from inner_speech.reflection.producers import account
from inner_speech.reflection.producers.calls import Calls, ModelCall
from inner_speech.reflection.producers.in_force import InForce
from inner_speech.reflection.tasks import Brief
from inner_speech.reflection.trouble import log

_LOOK_SECONDS_AN_AGENT: Final = 20e-6
"""The more agents wait, the less often they are looked over, so that it stays cheap."""
_UNHEARD_TO_WARN: Final = 5
_SECONDS_TO_WARN: Final = 120


class Monologue:
    def __init__(self, calls: Calls, in_force: InForce) -> None:
        self._calls, self._in_force = calls, in_force
        self._next_look = 0.0
        self._unheard, self._unheard_since = 0, math.inf
        """The whispers since the last that was delivered, and when the first of them was made."""
        self._has_warned = False

    def key_of(self, happening: Happening) -> AgentKey:
        return happening.key(self._in_force.policy_for(happening.fleet).monologue.memory)

    def follows(self, task: tuple[str, str]) -> bool:
        switches = self._in_force.switches
        return switches.state(task, MONOLOGUE) != "off" and switches.hears_whispers(task)

    def take(self, agents: Agents, happening: Happening, is_fresh: bool) -> AgentKey:
        """Says whose history it went to."""
        key, entry = self.key_of(happening), happening.entry
        if entry.kind != HEARD:
            agents.note(key, happening, is_fresh)
            return key
        for whisper in agents.notes_of(key).whispers:
            is_it = whispers.cue_id_of((key.fleet, entry.task_id), whisper.note_id) == entry.text
            if is_it and not whisper.delivered:
                self._unheard, self._unheard_since = 0, math.inf
                self._write(agents, whisper.model_copy(update={"delivered": True}))
        return key

    def turn(self, all_agents: list[Agents], now: float, may_call: bool) -> None:
        for agents in all_agents:
            while agents.arrived:
                self._bring_over(agents, agents.arrived.pop())
        if now < self._next_look:
            return
        calls, policy_for = self._calls, self._in_force.policy_for
        waiting = [(agents, key) for agents in all_agents for key in agents.waiting()]
        self._next_look = now + len(waiting) * _LOOK_SECONDS_AN_AGENT
        calls.metrics.waiting.labels("monologue").set(len(waiting))
        due = [
            (a, key) for a, key in waiting if a.is_due(key, now, policy_for(key.fleet).monologue)
        ]
        # By turns, or the agents of the first partition would have the model to themselves.
        for agents, key in sorted(due, key=lambda each: each[0].held[each[1]].reflected):
            musing = [other for other in calls.running.values() if other]
            if (
                not (may_call and calls.is_free)
                or len(musing) >= calls.model.settings.concurrency / 2
            ):
                break
            if key not in musing:
                self._wake(agents, key, now)

    def _wake(self, agents: Agents, key: AgentKey, now: float) -> None:
        agent, notes = agents.held[key], self._notes_for_the_model(agents, key)
        policy, task_id = self._in_force.policy_for(key.fleet), agent.events[-1].task_id
        agents.settle(key)
        # Its first whisper enters a task in the trial, in either arm. No other would be of use.
        is_held_out = whispers.arm_of((key.fleet, task_id), policy) == "holdout"
        since = _resumed(agent, policy.workspace) if is_held_out else 0
        has_entered = any(
            whisper.task_id == task_id and whisper.created_at.timestamp() >= since
            for whisper in notes.whispers
        )
        if not self._may_whisper(key, agent) or (is_held_out and has_entered):
            self._calls.count(key.fleet, "monologue", "switched-off")
            return
        seen = replace(
            agent, events=[e for e in agent.events if self.follows((key.fleet, e.task_id))]
        )
        persona = policy.monologue.personas.get(key.agent_id, policy.monologue.persona)
        brief = account.brief_of(seen, notes)
        write = partial(prompts.for_monologue, seen, brief, notes, persona, key.in_words)
        agent.reflected = now
        if call := self._calls.reserve(key, "monologue", write, now):
            self._calls.start(self._muse(agents, key, call, seen, brief, notes), key)
        else:
            self._calls.count(key.fleet, "monologue", "over-budget")

    def _notes_for_the_model(self, agents: Agents, key: AgentKey) -> Notes:
        """None that tells of a task which has been switched off since."""

        def may_go(note: Note) -> bool:
            return all(self.follows((key.fleet, t)) for t in (note.task_id, *note.drawn_from))

        notes = agents.notes_of(key)
        return Notes([*filter(may_go, notes.reflections)], [*filter(may_go, notes.memories)])

    def _may_whisper(self, key: AgentKey, agent: AgentHistory) -> bool:
        memory = self._in_force.policy_for(key.fleet).monologue.memory
        task_id = agent.events[-1].task_id
        allowed = AgentKey.within(memory, key.fleet, key.agent_id, task_id, agent.user_id)
        return key == allowed and self.follows((key.fleet, task_id))

    async def _muse(
        self,
        agents: Agents,
        key: AgentKey,
        call: ModelCall,
        seen: AgentHistory,
        brief: Brief,
        notes: Notes,
    ) -> None:
        calls, last, note_id = self._calls, seen.events[-1], key.prefix + call.charge.call_id
        whose = {"task_id": last.task_id, "fleet": key.fleet, "agent_id": key.agent_id or None}
        scope, words, allowed = "nothing", {"result": "nothing"}, calls.model.reply_tokens
        try:
            prompt, reply = await calls.make(
                call, Musing, replies.musing, calls.model.settings.timeout
            )
        except (ModelFailure, UnusableReply) as error:
            result: str = error.cause
            if result in ("throttled", "unavailable") or calls.model.reply_tokens > allowed:
                agents.retry(key, last.received)
        else:
            result = self._result(agents, key, seen, notes, reply)
            if result in ("whisper", "nothing-to-say", "ended"):
                said = reply.message_to_worker if result == "whisper" else None
                about = whose | {"note_id": note_id, "user_id": seen.user_id or None}
                self._keep(agents, key, reply, said, seen, brief, notes, about)
            if result == "whisper":
                scope, words = prompt.scope, _words(reply, call)
        if words["result"] != "nothing" or call.charge.tokens:
            calls.offer(note_id, "monologue", scope, tokens=call.charge.tokens, **whose, **words)
        calls.count(key.fleet, "monologue", "moved-on" if result == "ended" else result)
        if result == "whisper":
            self._expect(key, last.task_id)
            if (agent := agents.held.get(key)) and agent.events[-1].task_id != last.task_id:
                agents.arrived.add(key)

    def _result(
        self, agents: Agents, key: AgentKey, seen: AgentHistory, notes: Notes, reply: Musing
    ) -> str:
        """Of a reply, given all that has happened while the model was at work."""
        orders = agents.orders
        if any(covers_entry(orders, key.fleet, entry) for entry in seen.events) or any(
            map(orders.cover_note, (*notes.reflections, *notes.memories))
        ):
            return "moved-on"
        if not self._may_whisper(key, seen):
            return "switched-off"
        if not reply.message_to_worker:
            return "nothing-to-say"
        return "ended" if has_ended(key, agents.held.get(key) or seen) else "whisper"

    def _keep(
        self,
        agents: Agents,
        key: AgentKey,
        reply: Musing,
        said: str | None,
        seen: AgentHistory,
        brief: Brief,
        notes: Notes,
        about: dict[str, Any],
    ) -> None:
        about |= {"model": self._calls.model.settings.name, "created_at": time_of(time.time())}
        if reply.reflection or said:
            own: dict[str, Any] = {"text": reply.reflection, "source_refs": reply.source_refs}
            own["drawn_from"] = account.tasks_behind(seen, notes)
            self._write(agents, Reflection(**about | own, message_to_worker=said))
        for note in account.changes(reply, seen, brief, notes, about):
            self._write(agents, note)
        if agent := agents.held.get(key):
            agent.seen = seen.events[-1].received

    def _write(self, agents: Agents, note: Reflection | MemoryCandidate) -> None:
        agents.remember(note)
        self._calls.outlet(note)

    def _bring_over(self, agents: Agents, key: AgentKey) -> None:
        """The engine ignores it if the task has it already."""
        agent, earlier = agents.held.get(key), agents.notes_of(key).whispers
        if not (agent and earlier) or earlier[-1].delivered or not self._may_whisper(key, agent):
            return
        whisper, task_id = earlier[-1], agent.events[-1].task_id
        keep_seconds = self._in_force.policy_for(key.fleet).monologue.keep_seconds
        if time.time() - whisper.created_at.timestamp() > keep_seconds:
            return
        self._calls.offer(
            whisper.note_id,
            "monologue",
            f"{key.in_words}, before this turn",
            task_id=task_id,
            fleet=key.fleet,
            agent_id=key.agent_id or None,
            result="challenge",
            cue=whisper.message_to_worker,
            source_refs=[f"task:{whisper.task_id if is_citable(whisper.task_id) else 'earlier'}"],
        )

    def _expect(self, key: AgentKey, task_id: str) -> None:
        if whispers.arm_of((key.fleet, task_id), self._in_force.policy_for(key.fleet)) != "live":
            return
        self._unheard += 1
        self._unheard_since = min(self._unheard_since, now := time.time())
        is_overdue = now - self._unheard_since >= _SECONDS_TO_WARN
        if is_overdue and self._unheard >= _UNHEARD_TO_WARN and not self._has_warned:
            self._has_warned = True
            log.warning(
                "none of the last %d whispers has been heard; one is heard in the next turn, so "
                "give all turns of a conversation one task_id, and ask for cues",
                self._unheard,
            )


def _resumed(agent: AgentHistory, limits: WorkspacePolicy) -> float:
    """When the engine last began its task afresh, which both arms must then enter again."""
    own = [entry for entry in agent.events if entry.task_id == agent.events[-1].task_id]
    starts = [entry.received for entry in own if entry.count == 1]
    for before, after in pairwise(own):
        lasts = limits.join_seconds if before.kind == "task_finished" else limits.idle_seconds
        if after.received - before.received >= lasts:
            starts.append(after.received)
    return max(starts, default=0)


def _words(reply: Musing, call: ModelCall) -> dict[str, Any]:
    words = reply.model_dump(include={"recommended_action", "confidence", "source_refs"})
    seen_until = time_of(call.charge.at)
    return words | {"result": "challenge", "cue": reply.message_to_worker, "seen_until": seen_until}
