"""One partition's records and timers, turned into changed tasks and an outbox. It does no I/O.

Invariants:
- Each record has one fate: it is applied, forwarded, or made a dead letter.
- Whatever can fail for a record runs before anything is changed for it.
- Only the partition that a task's id hashes to ever holds it. The record's key plays no part.
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from inner_speech.analysis.tallies import SKEW_SECONDS, UNCOUNTED, RunningTally, mark_of
from inner_speech.bus import Receipt, Topic, key_of, partition_of
from inner_speech.bus.records.inputs import DECODERS
from inner_speech.bus.records.orders import order_in
from inner_speech.bus.records.state import task_key, task_of
from inner_speech.engine import Decision, Workspace
from inner_speech.engine.cues import offers
from inner_speech.engine.cues.lifecycle import record_of
from inner_speech.engine.cues.troubles import is_stuck
from inner_speech.engine.decision import QUIET
from inner_speech.engine.state.codec import NewerState, UnreadableState, dump, load
from inner_speech.protocol import DEFAULT_FLEET, BadRecord, Offer
from inner_speech.protocol.forgetting import Order
from inner_speech.service.logs import log, log_sparingly
from inner_speech.wire.catalog import OUTCOMES
from inner_speech.wire.confluent import Decode
from inner_speech.worker import framing, metrics
from inner_speech.worker.kafka.record_batches import FetchedRecord
from inner_speech.worker.outbox import Outbox, Output, check_room, encode, relay_of, room_in
from inner_speech.worker.processor import Processor, Shared, blame
from inner_speech.worker.tasks import forgetting
from inner_speech.worker.tasks.inputs import Input, read_headers, runs_in

_OUTCOME_TYPES: Final = frozenset(OUTCOMES)


class TaskProcessor(Processor):
    def __init__(self, number: int, shared: Shared) -> None:
        super().__init__(number, shared)
        self._state_bytes = room_in(Topic.STATE, shared.size_limits)
        self._running_tally = RunningTally(number)

    def take_outbox(self) -> Outbox:
        shared = self._shared
        for key, state in self.tasks.take_stuck().items():
            fits = len(state or b"") <= room_in(Topic.STUCK, shared.size_limits)
            self.outbox.add(Topic.STUCK, Output(key, state if fits else None))
        if counts := self.outbox.tally.close():
            self.outbox.add(Topic.TALLIES, Output(*self._running_tally.add(counts, time.time())))
        return super().take_outbox()

    def restore(self, key: bytes, record: FetchedRecord) -> None:
        state = record.value or b""
        try:
            workspace = load(state, thorough=True)
        except NewerState:
            raise
        except Exception as error:
            self._set_aside(key, record, blame(error))
        else:
            self.tasks.restore(key, state, self._shared.engine.deadline(workspace))
            self._note_stuck(key, workspace)

    def apply(self, topic: Topic, records: Sequence[FetchedRecord], now: float) -> None:
        decode = DECODERS[topic]
        if self._shared.framers:
            decode = framing.decoder(decode, records)
        if topic is Topic.CANDIDATES:
            self._apply_offers(decode, records, now)
            return
        # All are decoded before any is applied: a CPU is faster at code that it has just run.
        runs = runs_in(topic, records, decode, now, self._refuse)
        if topic is Topic.EVENTS:
            events = [one for _, _, run in runs for one in run]
            with suppress(Exception):  # The step that meets it again knows whom to blame.
                known = self._shared.engine.interpret_all([one.item for one in events])
                for one, facts in zip(events, known, strict=True):
                    one.facts = facts
        for fleet, task_id, run in runs:
            self._apply_run(topic, fleet, task_id, run)

    def _apply_run(self, topic: Topic, fleet: str, task_id: str, run: list[Input]) -> None:
        """Applies adjacent records of one task, which is loaded and stored once for them all."""
        engine, key = self._shared.engine, task_key((fleet, task_id))
        task = self.tasks.live.get(key)
        quiet_kinds, results = [], []
        skews: tuple[float, ...] = ()
        try:
            if task:
                try:
                    workspace = load(task.state)
                except UnreadableState as error:
                    self._give_up(key, error)
                    task, workspace = None, Workspace()
            elif self._forwarded(topic, task_id, run):
                return
            else:
                workspace = Workspace()
            mark = mark_of(workspace) if workspace.spent else UNCOUNTED
            for one in run:
                item, received, token = one.item, one.received, one.token
                kind = item.type
                if kind in _OUTCOME_TYPES:
                    decision = engine.join(workspace, item, received)
                else:
                    decision = engine.step(workspace, item, received, False, one.facts)
                    if (at := item.at) and abs(skew := at.timestamp() - received) > SKEW_SECONDS:
                        skews += (skew,)
                if decision is QUIET and token is None:
                    quiet_kinds.append(kind)
                    continue
                if token is None and (decision.request or decision.modelled):
                    token = b""  # Callers that wait for advice are told which cues are held for it.
                receipt = (
                    None if token is None else _receipt(token, fleet, task_id, workspace, decision)
                )
                results.append(
                    (kind, decision, encode(decision, self._shared.size_limits), received, receipt)
                )
            state, deadline = dump(workspace), engine.deadline(workspace)
            if len(state) > self._state_bytes:
                raise BadRecord("too-large", f"its task would pass {self._state_bytes:,} bytes")
        except Exception as error:
            bad = blame(error)
            if len(run) == 1:
                self._refuse(topic, run[0].record, bad, run[0].token)
            else:
                for one in run:  # Nothing has changed yet, so this finds the one to blame.
                    self._apply_run(topic, fleet, task_id, [one])
            return
        if task:
            self.tasks.change(task, state, deadline)
        else:
            self.tasks.put(key, state, deadline)
        self.outbox.tally.quiet[fleet] += quiet_kinds
        if workspace.troubles or key in self.tasks.stuck:
            self._note_stuck(key, workspace)
        if workspace.spent:
            self.outbox.tally.add_cohort(fleet, workspace, mark, [each[1] for each in results])
        for skew in skews:
            self.outbox.tally.add_skew(fleet, skew)
        for kind, decision, outputs, received, receipt in results:
            self._send(fleet, decision, received, outputs)
            self._count(fleet, kind, decision)
            if receipt:
                self.outbox.answer(receipt)

    def _note_stuck(self, key: bytes, workspace: Workspace) -> None:
        fleet = metrics.fleet_label(_fleet_of(key)) if is_stuck(workspace) else ""
        self.tasks.note_stuck(key, fleet)

    def _count(self, fleet: str, kind: str, decision: Decision) -> None:
        if decision.ignored:
            return
        if kind in _OUTCOME_TYPES:
            self.outbox.tally.add(metrics.OUTCOMES, metrics.fleet_label(fleet), kind)
            return
        self.outbox.tally.events.append((fleet, kind, decision.silence))

    def _apply_offers(self, decode: Decode, records: Sequence[FetchedRecord], now: float) -> None:
        for record in records:
            try:
                if order := order_in(record.headers):
                    self._obey(order)
                    continue
                _, received = read_headers(Topic.CANDIDATES, record)
                self._offer(record, decode(record.value), received if 0 < received < now else now)
            except Exception as error:
                self._refuse(Topic.CANDIDATES, record, blame(error), None)

    def _offer(self, record: FetchedRecord, offer: Offer, received: float) -> None:
        engine, key, (fleet, task_id) = self._shared.engine, task_key(offer.task), offer.task
        label = metrics.fleet_label(fleet)
        if not (task := self.tasks.live.get(key)):
            if not self._forwarded(Topic.CANDIDATES, task_id, [Input(record, offer, received)]):
                self.outbox.tally.add(metrics.IGNORED, label, "no-task")
                self._send(fleet, offers.spent(offer))
            return
        workspace = load(task.state)
        decision = engine.offer(workspace, offer, received)
        state = dump(workspace)
        check_room(Topic.STATE, state, self._shared.size_limits)
        self._send(fleet, decision)
        self.outbox.tally.add_cohort(fleet, workspace, mark_of(workspace), [decision])
        self.tasks.put(key, state, engine.deadline(workspace))
        self._note_stuck(key, workspace)
        if not decision.ignored:
            self.outbox.tally.add(metrics.OFFERS, label, offer.role, offer.result)

    def _obey(self, order: Order) -> None:
        left, expired, forgotten = forgetting.plan(order, self.tasks.live, self._number)
        kept = {key: dump(each) for key, each in left.items() if each}
        self._send(order.fleet, Decision(changes=expired))
        for key, workspace in left.items():
            if workspace:
                self.tasks.put(key, kept[key], self._shared.engine.deadline(workspace))
                self._note_stuck(key, workspace)
            else:
                self._forget(key, "forgotten")
        token = order.order_id.encode()
        self.outbox.answer(Receipt(token, order.fleet, "", 0, forgotten=forgotten))
        counts = {"partition": self._number, "tasks": forgotten.tasks, "parts": forgotten.parts}
        self.outbox.tally.then(
            log.info, "obeyed an order to forget", order=order.order_id, **counts
        )

    def fire_timers(self, now: float, count: int) -> None:
        engine = self._shared.engine
        for key in self.tasks.due(now, count):
            try:
                workspace = load(self.tasks.live[key].state)
                if engine.deadline(workspace) <= now:
                    decision = engine.tick(workspace, now)
                    state = None if decision.evict else dump(workspace)
                    check_room(Topic.STATE, state, self._shared.size_limits)  # It may have fallen.
                    self._send(_fleet_of(key), decision)
                    mark = mark_of(workspace)
                    self.outbox.tally.add_cohort(_fleet_of(key), workspace, mark, [decision])
                    if state is None:
                        self._forget(key, "idle")
                        continue
                    self.tasks.put(key, state, math.inf)
                    self._note_stuck(key, workspace)
                self.tasks.schedule(key, max(engine.deadline(workspace), now + 0.001))
            except Exception as error:
                self._give_up(key, error)

    def evict(self, count: int, now: float) -> None:
        for key in self.tasks.least_missed(count):
            try:
                workspace = load(self.tasks.live[key].state)
                decision = self._shared.engine.close(workspace, "evicted to make room")
                self._send(_fleet_of(key), decision)
            except Exception as error:
                self._give_up(key, error)
            else:
                self._forget(key, "limit")
                self.outbox.tally.add_left_out(_fleet_of(key), "task")

    def _send(
        self,
        fleet: str,
        decision: Decision,
        received: float | None = None,
        encoded: list[tuple[Topic, Output]] | None = None,
    ) -> None:
        """`received` is the time of the record behind the decision, if that was an agent's."""
        for topic, output in (
            encode(decision, self._shared.size_limits) if encoded is None else encoded
        ):
            self.outbox.add(topic, output)
        self.outbox.tally.add_decision(fleet, decision)
        if decision.cue and received is not None:
            self.outbox.tally.cued_events_at.append(received)
        if decision.cue or decision.request:
            self.outbox.pressing = True
        for rule, error in decision.failed_rules:
            log_sparingly("a rule raised and was skipped", rule=rule, error=error)

    def _forwarded(self, topic: Topic, task_id: str, run: list[Input]) -> bool:
        key = key_of(task_id)
        home = partition_of(key, self._shared.counts[Topic.STATE])
        if home != self._number:
            for one in run:
                check_room(relay_of(topic), one.record.value, self._shared.size_limits)
            for one in run:
                self.outbox.forward(topic, home, key, one.record.value, one.received, one.token)
            self.outbox.tally.add(metrics.FORWARDED, topic, amount=len(run))
        return home != self._number


def _receipt(
    token: bytes, fleet: str, task_id: str, workspace: Workspace, decision: Decision
) -> Receipt:
    waiting = (cue for cue in workspace.cues if cue.status == "proposed" and not cue.delivered)
    cues = tuple(map(record_of, waiting))
    held = offers.awaiting_advice(workspace)
    return Receipt(token, fleet, task_id, workspace.revision, decision.cue, open=cues, held=held)


def _fleet_of(key: bytes) -> str:
    task = task_of(key)
    return task[0] if task else DEFAULT_FLEET
