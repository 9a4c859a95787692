"""Which calls cannot be undone, and which only look that way."""

from inner_speech.facts.hazards.assessment import assess, may_be_in
from inner_speech.facts.hazards.kinds import Hazard, request_in
from inner_speech.facts.hazards.memory import remember, remember_goal
from inner_speech.facts.hazards.settings import HazardSettings

__all__ = [
    "Hazard",
    "HazardSettings",
    "assess",
    "may_be_in",
    "remember",
    "remember_goal",
    "request_in",
]
