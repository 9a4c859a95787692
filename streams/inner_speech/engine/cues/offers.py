"""A rule's cue that waits for a model: the observer's words, or advice on the next step (§11, §13).

Invariants:
- Such a cue has already passed the gate, and is only held. It is released exactly once: with the
  model's words, or in its rule's if the model fails or is late.
- A caller whose wait runs out may take the rule's words itself. Its report of that releases them.
- No model can take away the rule's fact, or an escalation.
"""

from typing import Any, Final

from msgspec.structs import replace

from inner_speech.engine.cues import join, lifecycle, rollout
from inner_speech.engine.cues.wording import id_of, safe, safe_refs, stored, time_of
from inner_speech.engine.decision import NOTHING, Decision, Finding
from inner_speech.engine.rulebook import Rulebook
from inner_speech.engine.rules.beliefs.another_perspective import AnotherPerspective
from inner_speech.engine.state.parking import parked
from inner_speech.engine.state.workspace import Workspace
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.facts import quoting
from inner_speech.protocol import Cue, Offer, Outcome, Policy, Request, Silence

ADVICE: Final = "advice"
"""The rule that advice goes under in shadow and in a trial. When it is sent, it is its rule's."""
LATE: Final = Decision(ignored="late-offer")
MOVED_ON: Final = Decision(ignored="moved-on")

_FRAME: Final = (
    "current_frame",
    "blind_spot_candidate",
    "outside_observation",
    "reversal_signal",
    "reason",
)


def hand_over(
    workspace: Workspace, cue: Cue, state: CueState, event_id: str | None, at: float, policy: Policy
) -> Decision | None:
    """Of a cue that is about to be sent. None if no model has a part in it."""
    if any(outcome.cue_id == cue.cue_id for outcome in parked(workspace)):
        return None  # The agent has had it from its own check.
    frames = cue.mode in policy.observer.modes and cue.recommended_action != "escalate"
    if frames and cue.urgency != "high":
        return _hold(cue, state, event_id, at + policy.observer.answer_seconds)
    if cue.rule in policy.advice.rules and not state.holds:
        return _ask_for_advice(workspace, cue, state, event_id, at, policy)
    return None


def awaiting_advice(workspace: Workspace) -> tuple[Cue, ...]:
    """In their rules' own words."""
    held = (cue for cue in workspace.cues if cue.status == "held" and cue.advice)
    return tuple(map(lifecycle.record_of, held))


def called_off(workspace: Workspace) -> Decision | None:
    """After an event, which may have ended a trouble that advice was still being awaited for."""
    dropped = 0
    for cue in workspace.cues:
        if cue.advice == "asked" and cue.status == "unsent":
            cue.advice, dropped = "", dropped + 1
    return Decision(modelled=((ADVICE, "dropped", dropped),)) if dropped else None


def take(workspace: Workspace, offer: Offer, book: Rulebook, received: float) -> Decision:
    state = next((cue for cue in workspace.cues if cue.cue_id == offer.offer_id), None)
    if state is None:
        return LATE
    in_time = is_usable(offer) and received <= state.deadline
    if state.advice == "shadow":
        state.advice = ""
        return _in_shadow(state, offer) if in_time and not state.met_at else NOTHING
    if state.status != "held":
        return MOVED_ON if state.status == "unsent" else LATE
    return release(state, book, received, offer if in_time else None)


def release(state: CueState, book: Rulebook, now: float, offer: Offer | None = None) -> Decision:
    cue, policy = lifecycle.record_of(state), book.policy
    rule = book.rules.get(state.rule)
    task = (cue.fleet, cue.task_id)
    # A switch may have been thrown while the cue was held.
    if not rule or rollout.state_of(task, policy.rollout, rule.name, rule.rollout) != "live":
        state.status = "unsent"
        return Decision(findings=(Finding(state.rule, cue.trigger, Silence.OFF),))
    asked, state.advice = state.advice, ""
    if offer and not asked:
        cue = cue.model_copy(update=_observers_words(cue, offer))
    elif offer and rollout.state_of(task, policy.rollout, ADVICE, policy.advice.rollout) == "live":
        cue, state.advice = _advised(cue, offer), "given"
    state.status, state.deadline = "proposed", now + policy.lifecycle.expire_seconds
    cue.expires_at = time_of(state.deadline)
    state.record = stored(cue)
    return Decision(cue=cue, modelled=((ADVICE, "cues", 1),) if state.advice else ())


def answer(
    workspace: Workspace, outcome: Outcome, book: Rulebook, received: float | None
) -> Decision:
    """`join`, with all that an outcome means for advice."""
    state = next((c for c in workspace.cues if c.advice and c.cue_id == outcome.cue_id), None)
    released = NOTHING
    if state and state.status == "held":
        if getattr(outcome, "status", None) == "proposed":
            return NOTHING  # A caller has only reserved it.
        released = release(state, book, workspace.touched)
    decision = released + join.join(workspace, outcome, received, book.policy.lifecycle)
    if state is None or state.advice != "given":
        return decision
    counted: list[str] = [feedback.verdict for feedback in decision.feedback]
    if decision.delivered:
        counted.append("delivered")
        for entry in workspace.cues:
            entry.delivered |= entry.rule == ADVICE
    return replace(decision, modelled=tuple((ADVICE, what, 1) for what in counted))


def spent(offer: Offer) -> Decision:
    """It counts whatever becomes of the offer."""
    if not offer.tokens:
        return NOTHING
    return Decision(modelled=((offer.role, "calls", 1), (offer.role, "tokens", offer.tokens)))


def is_usable(offer: Offer) -> bool:
    speaks = offer.result in ("challenge", "frame-holds")
    return speaks and bool(safe(offer.cue)) and bool(offer.source_refs)


def disclosures(offer: Offer) -> dict[str, Any]:
    return {
        "form": "expanded",
        "model": quoting.excerpt(offer.model),
        "role": "monologue" if offer.role == "monologue" else "observer",
        "context_scope": safe(offer.context_scope) or "not stated",
    }


def with_advice(cue: Cue, advice: str) -> str:
    """Advice takes the place of the rule's step, unless that is to escalate."""
    kept = cue.cue if cue.recommended_action == "escalate" else _fact(cue)
    return f"{kept} A model suggests: {safe(advice)}"


def request_for(cue: Cue, event_id: str | None, answer_by: float, wants: str) -> Request:
    asked = {"request_id": cue.cue_id, "event_id": event_id, "answer_by": time_of(answer_by)}
    return Request.model_validate(cue.model_dump() | asked | {"wants": wants})


def _hold(cue: Cue, state: CueState, event_id: str | None, answer_by: float) -> Decision:
    state.status, state.deadline = "held", answer_by
    request = request_for(cue, event_id, answer_by, ADVICE if state.advice else "observer")
    return Decision(silence=Silence.DELEGATED, request=request)


def _ask_for_advice(
    workspace: Workspace, cue: Cue, state: CueState, event_id: str | None, at: float, policy: Policy
) -> Decision | None:
    task, own = (cue.fleet, cue.task_id), policy.advice
    switch = rollout.state_of(task, policy.rollout, ADVICE, own.rollout)
    if switch == "off":
        return None
    if switch == "shadow":
        state.advice = "shadow"
        request = request_for(cue, event_id, at + own.answer_seconds, ADVICE)
        return Decision(cue=cue, request=request)
    held_out = rollout.is_held_out(task, ADVICE, own.holdout)
    if own.holdout and all(other.rule != ADVICE for other in workspace.cues):
        workspace.cues += (_trial_entry(cue, state, own.holdout, held_out),)
    if held_out:
        return Decision(cue=cue, modelled=((ADVICE, "holdout", 1),))
    state.advice = "asked"
    return _hold(cue, state, event_id, at + own.answer_seconds)


def _trial_entry(cue: Cue, state: CueState, percent: float, held_out: bool) -> CueState:
    """A copy that nobody hears follows the task's course, since the cue may be in a trial too."""
    twin = _under_advice(cue)
    entry = replace(state, cue_id=twin.cue_id, rule=ADVICE, record=stored(twin), status="unsent")
    entry.holdout, entry.withheld = percent, "holdout" if held_out else ""
    entry.free = entry.inferred = True
    return entry


def _in_shadow(state: CueState, offer: Offer) -> Decision:
    cue = _under_advice(_advised(lifecycle.record_of(state), offer))
    cue.status, cue.withheld = "proposed", "shadow"
    return Decision(withheld=(cue,))


def _under_advice(cue: Cue) -> Cue:
    return cue.model_copy(update={"cue_id": id_of([ADVICE, cue.cue_id]), "rule": ADVICE})


def _advised(cue: Cue, offer: Offer) -> Cue:
    refs = safe_refs([*cue.source_refs, *offer.source_refs])
    words = {"cue": with_advice(cue, offer.cue), "source_refs": refs}
    return cue.model_copy(update=disclosures(offer) | words)


def _fact(cue: Cue) -> str:
    # A trigger that starts with a name or a ref keeps its spelling.
    is_word = cue.trigger.partition(" ")[0].isalpha()
    return f"{cue.trigger[0].upper() + cue.trigger[1:] if is_word else cue.trigger}."


def _observers_words(cue: Cue, offer: Offer) -> dict[str, Any]:
    action = "continue" if offer.result == "frame-holds" else offer.recommended_action
    # That the user has asked for another view is no news to the agent.
    fact = "" if cue.rule == AnotherPerspective.name else f"{_fact(cue)} "
    return {
        **disclosures(offer),
        **{name: safe(getattr(offer, name) or "") or None for name in _FRAME},
        "cue": fact + safe(offer.cue),
        "source_refs": safe_refs(offer.source_refs),
        "confidence": offer.confidence,
        "result": offer.result,
        "recommended_action": action,
        "reentry_action": action,
    }
