"""A model's candidates meet the same gate as the rules' (§11, §13).

A cue that is delegated to the observer has already passed the gate, and is only held. It is
released exactly once: in the observer's words, or in its rule's if the observer fails or is late.
"""

from typing import Any, Final

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.cues import gate, lifecycle, rollout
from inner_speech.engine.cues.budget import MONOLOGUE
from inner_speech.engine.cues.wording import (
    Occasion,
    id_of,
    safe,
    safe_refs,
    speak,
    stored,
    time_of,
)
from inner_speech.engine.decision import Decision, Finding
from inner_speech.engine.rulebook import Rulebook
from inner_speech.engine.state.view import Standing
from inner_speech.engine.state.workspace import CueState, Workspace
from inner_speech.facts import digests, quoting, terms
from inner_speech.protocol import Cue, Offer, Request, Silence

_FRAME: Final = (
    "current_frame",
    "blind_spot_candidate",
    "outside_observation",
    "reversal_signal",
    "reason",
)
_LATE: Final = Decision(ignored="late-offer")
_MOVED_ON: Final = Decision(ignored="moved-on")


def hold(cue: Cue, state: CueState, event_id: str | None, answer_by: float) -> Decision:
    state.status, state.deadline = "held", answer_by
    asked = {"request_id": cue.cue_id, "event_id": event_id, "answer_by": time_of(answer_by)}
    request = Request.model_validate(cue.model_dump() | asked)
    return Decision(silence=Silence.DELEGATED, request=request)


def release(state: CueState, book: Rulebook, now: float, offer: Offer | None = None) -> Decision:
    cue = lifecycle.record_of(state)
    rule = book.rules.get(state.rule)
    task = (cue.fleet, cue.task_id)
    # The kill switch may have been thrown while the cue was held.
    if not rule or rollout.state_of(task, book.policy.rollout, rule.name, rule.rollout) != "live":
        state.status = "unsent"
        return Decision(findings=(Finding(state.rule, cue.trigger, Silence.OFF),))
    if offer is not None:
        cue = cue.model_copy(update=_observers_words(offer))
    state.status, state.deadline = "proposed", now + book.policy.lifecycle.expire_seconds
    cue.expires_at = time_of(state.deadline)
    state.record = stored(cue)
    return Decision(cue=cue)


def take(workspace: Workspace, offer: Offer, book: Rulebook, received: float) -> Decision:
    usable = offer.result != "failed" and bool(safe(offer.cue)) and bool(offer.source_refs)
    if offer.role == "monologue":
        return _whisper(workspace, offer, book, received) if usable else Decision()
    state = next((cue for cue in workspace.cues if cue.cue_id == offer.offer_id), None)
    if state is None or state.status != "held":
        return _MOVED_ON if state and state.status == "unsent" else _LATE
    return release(state, book, received, offer if usable and received <= state.deadline else None)


def _models_words(offer: Offer) -> dict[str, Any]:
    return {
        "cue": safe(offer.cue),
        "form": "expanded",
        "source_refs": safe_refs(offer.source_refs),
        "confidence": offer.confidence,
        "recommended_action": offer.recommended_action,
        "model": quoting.excerpt(offer.model),
        "role": offer.role,
        "context_scope": safe(offer.context_scope) or "not stated",
    }


def _observers_words(offer: Offer) -> dict[str, Any]:
    words = _models_words(offer) | {"result": offer.result}
    if offer.result == "frame-holds":
        words["recommended_action"] = "continue"
    words["reentry_action"] = words["recommended_action"]
    return words | {name: safe(getattr(offer, name) or "") or None for name in _FRAME}


def _whisper(workspace: Workspace, offer: Offer, book: Rulebook, received: float) -> Decision:
    agent, policy = offer.agent_id or "", book.policy
    window, seen = workspace.windows.get(agent), offer.seen_until
    if window is None or (
        seen and workspace.touched - seen.timestamp() > policy.monologue.stale_seconds
    ):
        return _MOVED_ON
    cue_id = id_of([MONOLOGUE, *offer.task, offer.offer_id])
    if any(cue.cue_id == cue_id for cue in workspace.cues):
        return _LATE
    candidate = Candidate(
        mode="continuity",
        trigger="the monologue reflected on the agent's recent work",
        step=offer.cue,
        refs=tuple(offer.source_refs),
        action=offer.recommended_action,
        urgency="low",
        until=Until.RE_ENTRY,
        subject=digests.of(" ".join(terms.of(offer.cue))),
    )
    standing = Standing(workspace, agent, window)
    state = rollout.state_of(offer.task, policy.rollout, MONOLOGUE)
    reason = gate.withhold(MONOLOGUE, candidate, standing, policy.gate)
    if state == "off" or not policy.monologue.enabled:
        reason = Silence.OFF
    if reason is not None:
        return Decision(findings=(Finding(MONOLOGUE, candidate.trigger, reason),))

    occasion = Occasion(cue_id, offer.task, None, received, book.version)
    cue, kept = speak(MONOLOGUE, candidate, standing, occasion, policy.lifecycle)
    cue = cue.model_copy(update=_models_words(offer))
    if state == "shadow":
        cue.withheld = kept.withheld = "shadow"
        kept.status = "unsent"
    kept.record = stored(cue)
    # An agent has one current whisper.
    earlier = (old for old in workspace.cues if old.rule == MONOLOGUE and old.agent == agent)
    changes = tuple(c for old in earlier for c in lifecycle.move(old, "expired", "a newer whisper"))
    changes += lifecycle.keep(workspace, kept, policy.gate)
    if cue.withheld:
        return Decision(withheld=(cue,), changes=changes)
    return Decision(cue=cue, changes=changes)
