"""The records. Nothing in this package does I/O."""

from inner_speech.protocol.base import DEFAULT_FLEET
from inner_speech.protocol.cues import Cue
from inner_speech.protocol.dead_letters import BadRecord, DeadLetter, Header
from inner_speech.protocol.events import (
    Action,
    Annotations,
    BaseEvent,
    Claim,
    Council,
    Event,
    Handoff,
    Intent,
    Item,
    Message,
    Phase,
    Plan,
    Step,
    TaskFinished,
    TaskStarted,
    Usage,
    Vote,
    Waiting,
)
from inner_speech.protocol.incidents import Incident
from inner_speech.protocol.offers import Offer, Request
from inner_speech.protocol.outcomes import (
    BaseOutcome,
    CueDelivered,
    CueOutcome,
    CueStatus,
    Feedback,
    MemoryVerdict,
    Outcome,
)
from inner_speech.protocol.policy import Policy, PolicyError
from inner_speech.protocol.policy_versions import PolicyVersion
from inner_speech.protocol.proposals import Proposal
from inner_speech.protocol.reflections import MemoryCandidate, Reflection
from inner_speech.protocol.signals import Signal
from inner_speech.protocol.silence import Silence
from inner_speech.protocol.trials import Trial

__all__ = [
    "DEFAULT_FLEET",
    "Action",
    "Annotations",
    "BadRecord",
    "BaseEvent",
    "BaseOutcome",
    "Claim",
    "Council",
    "Cue",
    "CueDelivered",
    "CueOutcome",
    "CueStatus",
    "DeadLetter",
    "Event",
    "Feedback",
    "Handoff",
    "Header",
    "Incident",
    "Intent",
    "Item",
    "MemoryCandidate",
    "MemoryVerdict",
    "Message",
    "Offer",
    "Outcome",
    "Phase",
    "Plan",
    "Policy",
    "PolicyError",
    "PolicyVersion",
    "Proposal",
    "Reflection",
    "Request",
    "Signal",
    "Silence",
    "Step",
    "TaskFinished",
    "TaskStarted",
    "Trial",
    "Usage",
    "Vote",
    "Waiting",
]
