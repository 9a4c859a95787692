"""What passes between the engine and the producers that use a model (§13)."""

from typing import Annotated, Literal

from pydantic import Field

from inner_speech.protocol.base import Confidence, Id, OptionalId, Record, Refs, TaskRecord, Time
from inner_speech.protocol.cues import Mode, RecommendedAction

Producer = Literal["observer", "monologue", "advice"]


class Request(Record):
    """A rule has handed its cue over, to the observer or for advice."""

    request_id: str
    """The held cue's id, which the observer's cue will have too. So there can never be both."""
    task_id: str
    fleet: str
    agent_id: str | None = None
    workspace_revision: int
    event_id: str | None = None
    """Of the event that triggered the rule."""
    rule: str
    mode: Mode
    trigger: str
    source_refs: list[str]
    answer_by: Time
    wants: Literal["observer", "advice"] = "observer"


class Offer(TaskRecord):
    """A candidate from a model. Like a rule's, it is a cue only if the engine lets it through."""

    type: Literal["offer"] = "offer"
    offer_id: Id
    """An answer to a request has the id of the request."""
    agent_id: OptionalId = None
    role: Producer
    model: Id
    context_scope: str
    """What the model was shown, in words."""
    result: Literal["challenge", "frame-holds", "failed", "nothing"]
    """`failed` lets the rule's own cue go out at once. `nothing` only reports `tokens`."""
    cue: str = ""
    source_refs: Refs = Field(default_factory=list)
    recommended_action: RecommendedAction = "continue"
    confidence: Confidence = "low"
    seen_until: Time | None = None
    """When the model's view of the task was taken."""
    current_frame: str | None = None
    blind_spot_candidate: str | None = None
    outside_observation: str | None = None
    reversal_signal: str | None = None
    reason: str | None = None
    tokens: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """What the model call cost, if one was made for this."""
