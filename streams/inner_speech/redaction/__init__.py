"""Masks secrets and trims huge text before a record leaves the agent's machine."""

from inner_speech.redaction.redactor import Redactor, holds_a_secret, scrub, scrub_as_set
from inner_speech.redaction.settings import RedactionError

__all__ = ["RedactionError", "Redactor", "holds_a_secret", "scrub", "scrub_as_set"]
