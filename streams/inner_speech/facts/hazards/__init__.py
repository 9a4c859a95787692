"""Which calls cannot be undone, and which only look that way."""

from inner_speech.facts.hazards.assessment import assess, may_be_in, may_be_in_call
from inner_speech.facts.hazards.creations import after_work, may_tell
from inner_speech.facts.hazards.kinds import Excuse, Hazard
from inner_speech.facts.hazards.memory import remember, remember_goal
from inner_speech.facts.hazards.observations import after_command, observer_of
from inner_speech.facts.hazards.requests import (
    after_answer,
    is_an_offer,
    is_asked_for,
    offered_in,
    request_in,
)
from inner_speech.facts.hazards.settings import HazardSettings

__all__ = [
    "Excuse",
    "Hazard",
    "HazardSettings",
    "after_answer",
    "after_command",
    "after_work",
    "assess",
    "is_an_offer",
    "is_asked_for",
    "may_be_in",
    "may_be_in_call",
    "may_tell",
    "observer_of",
    "offered_in",
    "remember",
    "remember_goal",
    "request_in",
]
