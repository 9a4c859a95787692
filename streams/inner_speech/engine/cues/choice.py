"""Of an event's candidates, at most one becomes a cue."""

from msgspec.structs import replace

from inner_speech.engine.candidate import Candidate
from inner_speech.engine.cues import gate, join, lifecycle, offers, rollout
from inner_speech.engine.cues.wording import Occasion, cue_id, speak, stored
from inner_speech.engine.decision import NOTHING, Decision, Finding
from inner_speech.engine.rulebook import Rulebook
from inner_speech.engine.rules import Rule
from inner_speech.engine.state.view import View
from inner_speech.protocol import Silence

Proposals = list[tuple[Rule, Candidate | Exception]]


def note_recurrence(view: View, proposals: Proposals) -> None:
    for rule, candidate in proposals:
        if isinstance(candidate, Exception):
            continue
        for cue in view.workspace.cues:
            if (cue.rule, cue.agent, cue.subject) == (rule.name, view.agent, candidate.subject):
                cue.recurred = view.window.attempts


def forget_shadows(view: View, book: Rulebook) -> None:
    """A rule that has gone live starts afresh, or it would escalate what nobody has heard."""
    workspace, task = view.workspace, view.event.task
    workspace.cues = tuple(
        cue
        for cue in workspace.cues
        if cue.withheld != "shadow"
        or (rule := book.rules.get(cue.rule)) is None
        or rollout.state_of(task, book.policy.rollout, cue.rule, rule.rollout) != "live"
    )


def choose(
    view: View, proposals: Proposals, book: Rulebook, received: float | None, observed: bool
) -> Decision:
    """Gates the candidates in order of priority. The first to pass takes the event's one turn."""
    decision, findings, failed = NOTHING, [], []
    taken = False
    for rule, candidate in proposals:
        try:
            if isinstance(candidate, Exception):
                raise candidate
            state = rollout.state_of(view.event.task, book.policy.rollout, rule.name, rule.rollout)
            reason = gate.withhold(rule.name, candidate, view, book.policy.gate)
            if reason is None and (state == "off" or (taken and state == "live")):
                reason = Silence.OFF if state == "off" else Silence.OUTRANKED
            if reason is None:
                result = _take(rule, candidate, view, book, received, state == "shadow", observed)
                reason = result.silence
                # A held-out cue takes the turn too, so that the arms differ in nothing else.
                if state == "live":
                    taken, decision = True, decision + result
                else:
                    decision += replace(result, silence=None)
            findings.append(Finding(rule.name, candidate.trigger, reason))
        except Exception as error:
            failed.append((rule.name, type(error).__name__))
    silence = decision.silence
    if not taken:
        silence = findings[0].withheld if findings else Silence.NO_TRIGGER
    return replace(decision, silence=silence, findings=tuple(findings), failed_rules=tuple(failed))


def _take(
    rule: Rule,
    candidate: Candidate,
    view: View,
    book: Rulebook,
    received: float | None,
    shadow: bool,
    observed: bool,
) -> Decision:
    workspace, event, policy = view.workspace, view.event, book.policy
    occasion = Occasion(cue_id(rule.name, view), event.task, event.at, received, book.version)
    cue, state = speak(rule.name, candidate, view, occasion, policy.lifecycle)
    earlier = [other for other in workspace.cues if other.rule == rule.name]
    made_room = Decision(changes=lifecycle.keep(workspace, state, policy.gate))

    held_out = False
    if not shadow and candidate.urgency != "high" and rule.holdout:
        # A task enters the trial at the rule's first cue, and stays in the arm that it drew.
        if earlier:
            held_out = earlier[0].withheld == "holdout"
        else:
            state.holdout = rule.holdout
            held_out = rollout.is_held_out(event.task, rule.name, rule.holdout)
    if shadow or held_out:
        cue.withheld = "shadow" if shadow else "holdout"
        state.status, state.withheld, state.record = "unsent", cue.withheld, stored(cue)
        return made_room + Decision(silence=Silence(cue.withheld), withheld=(cue,))
    made_room += Decision(changes=lifecycle.supersede(workspace, state))
    if observed and received is not None:
        handed = offers.hand_over(workspace, cue, state, event.event_id, received, policy)
        if handed:
            return made_room + handed
    return made_room + Decision(cue=cue) + join.unpark(workspace, state, policy.lifecycle)
