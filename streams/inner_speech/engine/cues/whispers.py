"""The monologue's whispers, as cues of a task.

Invariants:
- The monologue sets its own pace, so no cooldown or budget of the rules applies, and a whisper
  spends none of them.
- An agent has one current whisper. Until that is heard it outlasts the end of a turn, and even the
  rest of its task's state.
"""

from typing import Final

from msgspec.structs import asdict, replace

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.cues import lifecycle, offers, rollout
from inner_speech.engine.cues.budget import MONOLOGUE
from inner_speech.engine.cues.wording import Occasion, id_of, safe, speak, stored, time_of
from inner_speech.engine.decision import NOTHING, Decision, Finding
from inner_speech.engine.rulebook import Rulebook
from inner_speech.engine.state.view import Standing
from inner_speech.engine.state.workspace import Workspace
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.engine.state.workspace.window import Window
from inner_speech.facts import digests, terms
from inner_speech.protocol import Cue, Offer, Policy, Silence

_KEPT: Final = 16
"""Of one task, for the verdicts that may still come."""
_TRIGGER: Final = "the monologue reflected on the agent's recent work"


def cue_id_of(task: tuple[str, str], offer_id: str) -> str:
    return id_of([MONOLOGUE, *task, offer_id])


def arm_of(task: tuple[str, str], policy: Policy) -> str:
    """`live`, `holdout`, `shadow` or `off`."""
    own = policy.monologue
    state = rollout.state_of(task, policy.rollout, MONOLOGUE, own.rollout) if own.enabled else "off"
    held_out = state == "live" and rollout.is_held_out(task, MONOLOGUE, own.holdout)
    return "holdout" if held_out else state


def take(workspace: Workspace, offer: Offer, book: Rulebook, received: float) -> Decision:
    if not offers.is_usable(offer):
        return NOTHING
    agent, policy, seen = offer.agent_id or "", book.policy, offer.seen_until
    window = workspace.windows.get(agent)
    # Without `seen_until` it is brought over from another task, and may be ahead of its agent.
    if seen and (
        window is None or workspace.touched - seen.timestamp() > policy.monologue.stale_seconds
    ):
        return offers.MOVED_ON
    cue_id, subject = cue_id_of(offer.task, offer.offer_id), _subject(offer.cue)
    earlier = [cue for cue in workspace.cues if cue.rule == MONOLOGUE]
    if any(cue.cue_id == cue_id for cue in earlier):
        return offers.LATE
    if (arm := arm_of(offer.task, policy)) == "off":
        return Decision(findings=(Finding(MONOLOGUE, _TRIGGER, Silence.OFF),))
    if any((cue.agent, cue.subject, cue.answer) == (agent, subject, "rejected") for cue in earlier):
        return Decision(findings=(Finding(MONOLOGUE, _TRIGGER, Silence.RECENTLY_REJECTED),))

    standing = Standing(workspace, agent, window or Window())
    cue, kept = _speak(
        offer, standing, Occasion(cue_id, offer.task, None, received, book.version), policy
    )
    if arm != "live":
        cue.withheld = kept.withheld = "shadow" if arm == "shadow" else "holdout"
        kept.status = "unsent"
    if arm != "shadow" and not any(old.holdout for old in earlier):
        kept.holdout = policy.monologue.holdout
    kept.record = stored(cue)
    changes = _replace(workspace, earlier, kept)
    return Decision(changes=changes) + (
        Decision(withheld=(cue,)) if cue.withheld else Decision(cue)
    )


def set_aside(workspace: Workspace, now: float) -> tuple[CueState, ...]:
    """Takes those that have yet to be heard out of a task that is about to be closed."""
    unheard = [cue for cue in workspace.cues if lifecycle.is_unheard(cue) and cue.deadline > now]
    for cue in unheard:
        cue.status = "unsent"
    start = {"revision": 0, "attempt": 0, "calls": 0, "met_at": 0, "time": 0.0, "holdout": 0.0}
    return tuple(replace(cue, status="proposed", tried=False, **start) for cue in unheard)


def start_afresh(workspace: Workspace, unheard: tuple[CueState, ...]) -> None:
    for name, value in asdict(Workspace(touched=workspace.touched, cues=unheard)).items():
        setattr(workspace, name, value)


def _subject(text: str) -> int:
    return digests.of(" ".join(terms.of(text))) & 0xFFFF_FFFF


def _speak(
    offer: Offer, standing: Standing, occasion: Occasion, policy: Policy
) -> tuple[Cue, CueState]:
    candidate = Candidate(
        mode="continuity",
        trigger=_TRIGGER,
        step=offer.cue,
        refs=tuple(offer.source_refs),
        action=offer.recommended_action,
        confidence=offer.confidence,
        urgency="low",
        until=Until.RE_ENTRY,
        subject=_subject(offer.cue),
    )
    cue, kept = speak(MONOLOGUE, candidate, standing, occasion, policy.lifecycle)
    kept.deadline += policy.monologue.keep_seconds - policy.lifecycle.expire_seconds
    words = {"cue": safe(offer.cue), "expires_at": time_of(kept.deadline)}
    return cue.model_copy(update=offers.disclosures(offer) | words), kept


def _replace(workspace: Workspace, earlier: list[CueState], new: CueState) -> tuple[Cue, ...]:
    # One that began a trial stays.
    gone = [old for old in earlier if not old.holdout][: 1 - _KEPT]
    ended = (old for old in earlier if old.agent == new.agent or old in gone)
    changes = tuple(c for old in ended for c in lifecycle.move(old, "expired", "a newer whisper"))
    workspace.cues = (*(cue for cue in workspace.cues if cue not in gone), new)
    return changes
