"""One pure step, for replay, the in-process client and Kafka alike.

Invariants:
- Nothing here does I/O or reads a clock. Time is an argument.
- A step changes the workspace that it is given, and nothing else.
- An event gets at most one cue, and an event without one has a reason.
- Which cues a task gets depends on its events, their times, the agent's answers, the policy and
  the fleet's incidents. It never depends on ticks, deliveries or verdicts.
"""

from collections.abc import Collection, Sequence
from itertools import repeat
from typing import Final

from msgspec.structs import replace

from inner_speech.engine.candidate import Candidate
from inner_speech.engine.cues import choice, lifecycle, offers, troubles, verdicts, whispers
from inner_speech.engine.cues.wording import time_of
from inner_speech.engine.decision import NOTHING, QUIET, Decision, Finding
from inner_speech.engine.fleets import policy_of
from inner_speech.engine.rulebook import Rulebook
from inner_speech.engine.rules import Rule
from inner_speech.engine.state import clock, crowding, repeats, spending
from inner_speech.engine.state.marks import ABSENT
from inner_speech.engine.state.parking import parked
from inner_speech.engine.state.reducers import REDUCERS
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Workspace
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.engine.state.workspace.window import Call, Window
from inner_speech.facts.interpretation import Facts, interpret, work_out
from inner_speech.facts.output.errors import CLASSES
from inner_speech.protocol import DEFAULT_FLEET, Event, Offer, Outcome, Policy, Signal, Silence

_REPEATED: Final = Decision(ignored="repeated-event")

# A task that keeps meeting one error says so again this often, which keeps an incident open.
_SIGNAL_SECONDS: Final = 15


class Engine:
    """Applies records to workspaces under one version of the policy. It holds no task's state."""

    def __init__(self, policy: Policy | None = None, version: int = 0) -> None:
        self.policy = policy or Policy()
        self.version = version
        self.incidents: Collection[tuple[str, int]] = frozenset()
        """The fleet and signature of each open incident. The caller keeps it current."""
        self.observer_present = False
        """Whether an observer is there to answer requests. The caller keeps it current."""
        self._limits = self.policy.workspace
        self._lasts = self._limits.idle_seconds, self._limits.join_seconds
        self._book = Rulebook(self.policy, version)
        self._books = {
            fleet: Rulebook(policy_of(self.policy, fleet), version, "fleets", fleet)
            for fleet in self.policy.fleets
        }
        self.rules: tuple[Rule, ...] = tuple(self._book.rules.values())

    def rulebook(self, fleet: str | None) -> Rulebook:
        """The policy and the rules as they are for one fleet."""
        return self._books.get(fleet or DEFAULT_FLEET, self._book)

    def interpret_all(self, events: Sequence[Event]) -> list[Facts]:
        """The facts of many events, for `step`. Together they cost less than one by one."""
        books = [self.rulebook(e.fleet) for e in events] if self._books else repeat(self._book)
        facts = work_out([interpret(e, b.catalog) for e, b in zip(events, books, strict=False)])
        for book in {*books} if self._books else (self._book,):
            if book.house is not None:
                ours = zip(events, facts, books, strict=False)
                book.house.sift([(event, known) for event, known, of in ours if of is book])
        return facts

    def step(
        self,
        workspace: Workspace,
        event: Event,
        received: float | None = None,
        explain: bool = False,
        facts: Facts | None = None,
    ) -> Decision:
        """Applies an event. `received` is when it reached Kafka, and stands in for a missing `at`.

        With `explain`, the findings also say what the rules saw that was not enough for a cue.
        """
        if received is not None and received > workspace.touched:
            workspace.touched = received
        if event.event_id and repeats.note(workspace, event, received, self._limits.event_ids):
            return _REPEATED
        book = self.rulebook(event.fleet) if self._books else self._book
        kind = event.type
        if facts is None:
            facts = interpret(event, book.catalog)
        view = self._observe(workspace, event, kind, received, facts)
        for cue in workspace.cues:
            if cue.withheld:
                choice.forget_shadows(view, book)
                break

        proposals: choice.Proposals = []
        absent = ABSENT.get(kind)
        for rule, propose in book.asked(kind, absent(view) if absent else ()):
            try:
                if (candidate := propose(view)) is not None:
                    proposals.append((rule, candidate))
            except Exception as error:
                proposals.append((rule, error))
        if book.house is not None:
            book.house.step(view, kind, proposals)
        else:
            workspace.house = None  # It would miss this event, and be wrong if the rules came back.

        decision = QUIET
        if workspace.cues:
            decision = self._follow(view, proposals, book, received)
        if (call := view.call) and call.failure:
            kind_of_error = CLASSES[call.failure.error].kind
            if kind_of_error in book.outage_kinds:
                decision += self._outage(view, call, kind_of_error, proposals, received)
        if proposals:
            chosen = choice.choose(view, proposals, book, received, self.observer_present)
            if decision is QUIET:
                decision = chosen
            else:
                decision = replace(decision + chosen, silence=chosen.silence)
        if proposals or workspace.troubles:
            troubles.follow(view, proposals, decision.findings, book.policy.lifecycle)
        if workspace.finished:
            decision += self._finish(workspace)
        if view.dropped:
            decision += Decision(dropped=(view.dropped,))
        if facts.cut:
            decision += Decision(dropped=("command",))
        return decision + _notes(view, proposals, book) if explain else decision

    def join(
        self, workspace: Workspace, outcome: Outcome, received: float | None = None
    ) -> Decision:
        """Applies an outcome. One whose cue is not there yet waits for it in the workspace."""
        if received is not None and received > workspace.touched:
            workspace.touched = received
        book = self.rulebook(outcome.fleet)
        decision = offers.answer(workspace, outcome, book, received)
        if decision.delivered and book.policy.feedback.infer:
            decision += verdicts.infer(workspace, received) or NOTHING
        return decision

    def offer(self, workspace: Workspace, offer: Offer, received: float) -> Decision:
        """Applies a model's candidate: the observer's answer, advice, or a whisper."""
        take = whispers.take if offer.role == "monologue" else offers.take
        return offers.spent(offer) + take(workspace, offer, self.rulebook(offer.fleet), received)

    def deadline(self, workspace: Workspace) -> float:
        """The time on the wall clock at which `tick` next has something to do."""
        deadline = self._eviction(workspace)
        for cue in workspace.cues:
            if cue.deadline < deadline and cue.status in lifecycle.TIMED:
                deadline = cue.deadline
        return deadline

    def tick(self, workspace: Workspace, now: float) -> Decision:
        """Lets the wall clock act. Call it only when no record of the task is still queued."""
        if now >= self._eviction(workspace):
            unheard = whispers.set_aside(workspace, now)
            decision = self.close(workspace, "the task went idle")
            if unheard:
                whispers.start_afresh(workspace, unheard)
            return replace(decision, evict=not unheard)
        changes = lifecycle.expire(workspace, "its time ran out", now)
        decision = Decision(changes=changes) if changes else NOTHING
        # One at a time: any other is still due, so the next tick follows at once.
        for cue in workspace.cues:
            if cue.status == "held" and cue.deadline <= now:
                return decision + offers.release(cue, self._book_of(cue), now)
        return decision

    def close(self, workspace: Workspace, reason: str) -> Decision:
        """Ends all that is open in a task which is about to be forgotten."""
        changes = lifecycle.expire(workspace, reason)
        unjudged = (
            cue
            for cue in workspace.cues
            if lifecycle.was_sent(cue) and not (cue.verdict or cue.inferred)
        )
        return Decision(
            changes=changes,
            feedback=tuple(
                verdicts.audited(workspace, cue)
                for cue in unjudged
                if self._book_of(cue).policy.feedback.audit
            ),
            trials=() if workspace.finished else verdicts.trials(workspace),
            retrials=() if workspace.finished else verdicts.retrials(workspace),
            orphaned=tuple(parked(workspace)),
            evict=True,
        )

    def _book_of(self, cue: CueState) -> Rulebook:
        return self.rulebook(lifecycle.record_of(cue).fleet) if self._books else self._book

    def _eviction(self, workspace: Workspace) -> float:
        if workspace.revision:
            # Each turn of a conversation finishes its task, and a user's limits must outlast that.
            return workspace.touched + self._lasts[workspace.finished and not workspace.constraints]
        unheard = (cue.deadline for cue in workspace.cues if lifecycle.is_unheard(cue))
        return max([workspace.touched + self._lasts[True], *unheard])

    def _observe(
        self, workspace: Workspace, event: Event, kind: str, received: float | None, facts: Facts
    ) -> View:
        workspace.revision += 1
        at = event.at
        stamp = received if at is None else at.timestamp()
        agent, windows = event.agent_id or "", workspace.windows
        window = windows.get(agent)
        view = View(workspace, agent, window or Window(), event, stamp, facts)
        if window is None:
            while len(windows) >= self._limits.agents:
                del windows[crowding.least_missed(workspace)]
                view.dropped = "agent"
            window = windows[agent] = view.window
            if workspace.revision > 1:
                window.lead = clock.first_lead(workspace, stamp, received)
        if stamp is not None:
            if at is None:
                workspace.kafka_lead = clock.advance(workspace, stamp, workspace.kafka_lead)
            else:
                window.lead = clock.advance(workspace, stamp, window.lead)
                if received is not None and workspace.stamp is not None:
                    workspace.kafka_lead = received - workspace.stamp
        window.active_at = workspace.revision
        if event.usage or event.model or event.release:
            spending.note(workspace, event, agent)
        if reducer := REDUCERS.get(kind):
            reducer(view, facts.event, self._limits)
        if workspace.finished or kind == "task_finished":
            workspace.finished = kind == "task_finished"
        return view

    def _follow(
        self, view: View, proposals: choice.Proposals, book: Rulebook, received: float | None
    ) -> Decision:
        """Brings the task's earlier cues up to date with the event."""
        policy = book.policy
        if proposals:
            choice.note_recurrence(view, proposals)
        changes = lifecycle.follow(view, policy.lifecycle)
        verdicts.note_course(view, policy.lifecycle)
        decision = replace(QUIET, changes=changes) if changes else QUIET
        if policy.advice.rules and (dropped := offers.called_off(view.workspace)):
            decision += dropped
        inferred = verdicts.infer(view.workspace, received) if policy.feedback.infer else None
        return decision + inferred if inferred else decision

    def _outage(
        self, view: View, call: Call, kind: str, proposals: choice.Proposals, received: float | None
    ) -> Decision:
        """Reports a failure that other tasks may be meeting too, and marks it if they are."""
        fleet, task_id = view.event.task
        if (fleet, call.result) in self.incidents:
            proposals[:] = [
                (rule, replace(each, in_incident=True) if isinstance(each, Candidate) else each)
                for rule, each in proposals
            ]
        period = call.time // _SIGNAL_SECONDS
        for earlier in view.window.calls[:-1]:
            if earlier.result == call.result and earlier.time // _SIGNAL_SECONDS == period:
                return NOTHING
        signal = Signal(
            task_id=task_id,
            fleet=fleet,
            signature=call.result,
            kind=kind,
            approach=call.approach,
            at=time_of(view.stamp if received is None else received),
        )
        return Decision(signal=signal)

    def _finish(self, workspace: Workspace) -> Decision:
        trials, again = verdicts.trials(workspace), verdicts.retrials(workspace)
        if workspace.ever_finished:
            return Decision(trials=trials, retrials=again)
        workspace.ever_finished = True
        cued = any(map(lifecycle.was_sent, workspace.cues))
        return Decision(trials=trials, finished="cued" if cued else "never-cued")


def _notes(view: View, proposals: choice.Proposals, book: Rulebook) -> Decision:
    spoke = {rule.name for rule, _ in proposals}
    silent = (rule for rule, _ in book.rules_for.get(view.event.type, ()) if rule.name not in spoke)
    notes = ((rule.name, rule.notice(view)) for rule in silent)
    return Decision(
        findings=tuple(Finding(rule, note, Silence.NO_TRIGGER) for rule, note in notes if note)
    )
