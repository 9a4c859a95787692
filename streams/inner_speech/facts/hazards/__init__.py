"""Which calls cannot be undone, and which only look that way."""

from inner_speech.facts.hazards.assessment import assess, may_be_in, may_be_in_call
from inner_speech.facts.hazards.kinds import Hazard
from inner_speech.facts.hazards.memory import remember, remember_goal
from inner_speech.facts.hazards.observations import after_command, observer_of
from inner_speech.facts.hazards.requests import is_drastic, request_in
from inner_speech.facts.hazards.settings import HazardSettings

__all__ = [
    "Hazard",
    "HazardSettings",
    "after_command",
    "assess",
    "is_drastic",
    "may_be_in",
    "may_be_in_call",
    "observer_of",
    "remember",
    "remember_goal",
    "request_in",
]
