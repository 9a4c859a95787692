"""One partition of the stage that pools across tasks: signals to incidents, verdicts to proposals.

Invariants:
- A pool is held, stored and timed as a task is, so the partition commits and restores it alike.
- A pool is the byte 1, then MessagePack. Its key says whether it is an outage or evidence.
- Evidence that has raised a proposal is kept without end, so as not to raise it again.
"""

import math
from collections.abc import Sequence
from typing import Final

import msgspec

from inner_speech import wire
from inner_speech.analysis import incidents, proposals
from inner_speech.analysis.incidents import Outage
from inner_speech.analysis.proposals import Evidence
from inner_speech.bus import Topic
from inner_speech.bus.control.policies import PolicyFollower
from inner_speech.bus.records.state import OUTAGE, pool_key, task_of
from inner_speech.engine.state.codec import LAST_FORMAT, NewerState, UnreadableState
from inner_speech.protocol import BadRecord, Feedback, Incident, Proposal, Signal
from inner_speech.service.logs import log
from inner_speech.wire.own_records import DAMAGE
from inner_speech.worker import metrics
from inner_speech.worker.kafka.record_batches import FetchedRecord
from inner_speech.worker.outbox import Output
from inner_speech.worker.processor import Processor, Shared, blame

Pool = Outage | Evidence

_FORMAT: Final = 1
_RECHECK_SECONDS: Final = 5
"""An open incident's timer is set no further off, so that a shorter `clear_seconds` takes hold."""


def dump_pool(pool: Pool) -> bytes:
    return bytes([_FORMAT]) + msgspec.msgpack.encode(pool)


def load_pool(key: bytes, state: bytes) -> Pool:
    if state and _FORMAT < state[0] <= LAST_FORMAT:
        raise NewerState(f"a pool has format {state[0]}, and this release reads {_FORMAT}")
    _, subject = task_of(key) or ("", "")
    try:
        if subject.startswith(OUTAGE):
            return msgspec.msgpack.decode(state[1:], type=Outage)
        return msgspec.msgpack.decode(state[1:], type=Evidence)
    except DAMAGE as error:
        raise UnreadableState(f"a pool is damaged: {error}") from None


class PoolProcessor(Processor):
    def __init__(self, policies: PolicyFollower, number: int, shared: Shared) -> None:
        super().__init__(number, shared)
        self._policies = policies

    def restore(self, key: bytes, record: FetchedRecord) -> None:
        state = record.value or b""
        try:
            self.tasks.restore(key, state, self._deadline(load_pool(key, state), 0))
        except UnreadableState as error:
            self._set_aside(key, record, blame(error))

    def apply(self, topic: Topic, records: Sequence[FetchedRecord], now: float) -> None:
        # In an outage most records are about one pool, which is decoded once for them all.
        pools: dict[bytes, Pool] = {}
        decode = wire.decode_signal if topic is Topic.SIGNALS else wire.decode_feedback
        for record in records:
            try:
                item = decode(record.value)
            except BadRecord as bad:
                self._refuse(topic, record, bad, None)
                continue
            key = pool_key(item)
            pool = pools[key] = pools.get(key) or self._pool(key, item)
            try:
                self._step(key, pool, item, min(now, record.timestamp / 1000), now)
            except Exception as error:
                self._refuse(topic, record, blame(error), None)
        for key, pool in pools.items():
            self.tasks.put(key, dump_pool(pool), self._deadline(pool, now))

    def fire_timers(self, now: float, count: int) -> None:
        for key in self.tasks.due(now, count):
            pool = load_pool(key, self.tasks.live[key].state)
            if (deadline := self._deadline(pool, now)) > now:
                self.tasks.schedule(key, deadline)
            else:
                self._end(key, pool, now)

    def evict(self, count: int, now: float) -> None:
        for key in self.tasks.least_missed(count):
            self._end(key, load_pool(key, self.tasks.live[key].state), now)

    def _pool(self, key: bytes, item: Signal | Feedback) -> Pool:
        if held := self.tasks.live.get(key):
            return load_pool(key, held.state)
        if isinstance(item, Signal):
            return Outage(item.fleet, item.signature)
        return Evidence(item.fleet, item.rule)

    def _step(self, key: bytes, pool: Pool, item: Signal | Feedback, at: float, now: float) -> None:
        book = self._policies.engine.rulebook(item.fleet)
        if isinstance(pool, Outage) and isinstance(item, Signal):
            if incident := incidents.note(pool, item, book.policy.incidents, now):
                self._tell(key, incident)
        elif isinstance(pool, Evidence) and isinstance(item, Feedback):
            then = self._policies.engine_at(item.policy_version)
            made_under = then.rulebook(item.fleet) if then else None
            if proposal := proposals.weigh(pool, item, book, made_under, at):
                self._propose(proposal)

    def _deadline(self, pool: Pool, now: float) -> float:
        policy = self._policies.engine.rulebook(pool.fleet).policy
        if isinstance(pool, Outage):
            deadline = incidents.deadline(pool, policy.incidents)
            return deadline if pool.raised_at is None else min(deadline, now + _RECHECK_SECONDS)
        if pool.raised:
            return math.inf
        latest = next(reversed(pool.votes.values()), None)
        return latest.at + policy.proposals.window_seconds if latest else 0

    def _end(self, key: bytes, pool: Pool, now: float) -> None:
        if isinstance(pool, Outage) and (incident := incidents.incident_of(pool, now)):
            self._tell(key, incident)
        self.tasks.remove(key)

    def _tell(self, key: bytes, incident: Incident) -> None:
        self.outbox.add(Topic.INCIDENTS, Output(key, wire.to_avro(incident)), by_key=True)
        self.outbox.awaited = True
        fleet = metrics.fleet_label(incident.fleet)
        self.outbox.tally.add(
            metrics.INCIDENTS, fleet, metrics.kind_label(incident.kind), incident.status
        )
        say = log.warning if incident.status == "open" else log.info
        said = incident.model_dump(include={"incident_id", "fleet", "kind", "approach", "tasks"})
        self.outbox.tally.then(say, f"an incident is {incident.status}", **said)

    def _propose(self, proposal: Proposal) -> None:
        output = Output(proposal.proposal_id.encode(), wire.to_avro(proposal))
        self.outbox.add(Topic.PROPOSALS, output, by_key=True)
        self.outbox.tally.add(metrics.PROPOSALS, metrics.fleet_label(proposal.fleet), proposal.rule)
        said = proposal.model_dump(include={"proposal_id", "change"})
        self.outbox.tally.then(log.info, "a proposal waits for review", **said)
