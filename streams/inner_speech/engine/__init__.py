"""The engine: a workspace, a record, a policy and a time in; decisions out."""

from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.decision import Decision, Finding
from inner_speech.engine.engine import Engine
from inner_speech.engine.fleets import policy_of
from inner_speech.engine.policy_file import default_policy_text, parse_policy
from inner_speech.engine.rules import Rule
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Workspace
from inner_speech.protocol import PolicyError

__all__ = [
    "Candidate",
    "Decision",
    "Engine",
    "Finding",
    "Frame",
    "PolicyError",
    "Rule",
    "Until",
    "View",
    "Workspace",
    "default_policy_text",
    "parse_policy",
    "policy_of",
]
