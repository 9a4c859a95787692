"""What is said to an agent (§8, §11.4)."""

from typing import Literal, Self

from pydantic import model_validator

from inner_speech.protocol.base import Confidence, Record, Time

Mode = Literal[
    "orientation",
    "goal-maintenance",
    "self-explanation",
    "micro-planning",
    "uncertainty-check",
    "self-regulation",
    "continuity",
    "inside-outsider",
]
Form = Literal["condensed", "expanded", "dialogic"]
Status = Literal["proposed", "accepted", "rejected", "deferred", "satisfied", "expired"]
RecommendedAction = Literal["continue", "verify", "redirect", "pause", "escalate"]
Urgency = Literal["low", "medium", "high"]
Role = Literal["observer", "monologue"]


class Cue(Record):
    """One piece of advice. It appears once as `proposed`, then once for each change of status."""

    cue_id: str
    task_id: str
    fleet: str
    agent_id: str | None = None
    workspace_revision: int
    rule: str
    mode: Mode
    form: Form = "expanded"
    trigger: str
    cue: str
    source_refs: list[str]
    confidence_scheme: Literal["ordinal-confidence-v1"] = "ordinal-confidence-v1"
    confidence: Confidence
    recommended_action: RecommendedAction
    urgency: Urgency
    authority: Literal["advisory"] = "advisory"
    status: Status = "proposed"
    status_reason: str | None = None
    review_condition: str | None = None
    created_at: Time | None = None
    """The time of the triggering event. Absent only in a replay of events without times."""
    expires_after: str
    expires_at: Time | None = None
    policy_version: int = 0
    """The published policy that it was made under; 0 for the default or a file."""
    withheld: Literal["holdout", "shadow"] | None = None
    """Set on a cue that was only recorded. Such a cue is never on the cues topic."""

    # Inside-Outsider only (§11.4).
    result: Literal["challenge", "frame-holds"] | None = None
    current_frame: str | None = None
    blind_spot_candidate: str | None = None
    outside_observation: str | None = None
    reversal_signal: str | None = None
    reason: str | None = None
    reentry_action: RecommendedAction | None = None

    # A model's cue only (§13).
    model: str | None = None
    role: Role | None = None
    context_scope: str | None = None

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at.timestamp() <= now

    @model_validator(mode="after")
    def _is_sourced_and_re_enters(self) -> Self:
        if not self.source_refs:
            raise ValueError("source_refs: a cue must cite what it rests on")
        if self.mode == "inside-outsider" and self.reentry_action is None:
            raise ValueError("reentry_action: an Inside-Outsider cue must have one")
        if self.model is not None and not (self.role and self.context_scope):
            raise ValueError("role, context_scope: a model's cue must disclose both")
        return self
