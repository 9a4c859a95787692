"""What a rule returns."""

from enum import StrEnum

from msgspec import Struct

from inner_speech.protocol.base import Confidence
from inner_speech.protocol.cues import Mode, RecommendedAction, Urgency


class Until(StrEnum):
    """The named conditions after which a cue ends. The values are stored, and shown to agents."""

    CALL_RUNS = "the call has run"
    APPROACH_SUCCEEDS = "the failing call succeeds"
    OBSERVATION = "the next discriminating observation"
    ITEM_SETTLED = "the cited item is confirmed, disproven or resolved"
    STEP_DONE = "a step of the plan is done"
    CHANGE_OF_COURSE = "three attempts without the pattern"
    RE_ENTRY = "the next three attempts"


class Frame(Struct, frozen=True, kw_only=True):
    """The Inside-Outsider's fields (§11.4). A frame that holds has a `reason` and no challenge."""

    current_frame: str
    reversal_signal: str
    blind_spot_candidate: str | None = None
    outside_observation: str | None = None
    reason: str | None = None


class Candidate(Struct, frozen=True, kw_only=True):
    """A cue that a rule would send. The gate decides whether it is sent."""

    mode: Mode
    trigger: str
    """What was seen, as a clause with no full stop. The cue's first sentence is made from it."""
    step: str
    """One small next step, as a sentence."""
    refs: tuple[str, ...]
    action: RecommendedAction
    until: Until
    verbatim: bool = False
    """The step is the operator's own text, and is the whole cue."""
    brief: str | None = None
    """The condensed form, for a task that has accepted this rule's cue before."""
    sides: tuple[str, str] | None = None
    """The actor's position and the observer's, for the dialogic form, where both are legitimate."""
    frame: Frame | None = None
    confidence: Confidence = "medium"
    urgency: Urgency = "medium"
    watch: tuple[str, ...] = ()
    """The approaches or items that `until` is about."""

    subject: int = 0
    """Tells this rule's cues apart for the cooldown."""
    target: int = 0
    """Tells apart the calls that have one subject, each of which is worth its own warning."""
    holds: int = 0
    """The identity of a call that the policy has held back. No budget or cooldown lets it by."""
    stage: int = 0
    """Above 0, the trouble has gone on since the rule's last cue, and this cue goes further."""

    # What the rule knows of the silence conditions (§10.2).
    low_risk: bool = False
    already_visible: bool = False
    immaterial: bool = False
    waiting: bool = False
    in_incident: bool = False
    """The engine sets this one."""
    too_soon: bool = False
    """The agent has not yet had the time to act on the rule's last cue."""
    asked_for: bool = False
    """The user asked for it, so an earlier cue on another subject is no reason to hold back."""
