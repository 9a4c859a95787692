"""The rules, in their order of priority."""

import re
from functools import cache
from importlib.metadata import entry_points
from typing import Final

from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.beliefs.another_perspective import AnotherPerspective
from inner_speech.engine.rules.beliefs.bypassed_hook import BypassedHook
from inner_speech.engine.rules.beliefs.confidence_mismatch import ConfidenceMismatch
from inner_speech.engine.rules.beliefs.conflict import Conflict
from inner_speech.engine.rules.beliefs.council_consensus import CouncilConsensus
from inner_speech.engine.rules.beliefs.invented_value import InventedValue
from inner_speech.engine.rules.beliefs.stale_memory import StaleMemory
from inner_speech.engine.rules.beliefs.unfinished_work import UnfinishedWork
from inner_speech.engine.rules.beliefs.unverified_success import UnverifiedSuccess
from inner_speech.engine.rules.beliefs.weak_signal import WeakSignal
from inner_speech.engine.rules.effort.edit_undo import EditUndo
from inner_speech.engine.rules.effort.empty_talk import EmptyTalk
from inner_speech.engine.rules.effort.expanding_work import ExpandingWork
from inner_speech.engine.rules.effort.goal_drift import GoalDrift
from inner_speech.engine.rules.effort.nothing_new import NothingNew
from inner_speech.engine.rules.effort.plan_growth import PlanGrowth
from inner_speech.engine.rules.effort.repeated_failure import RepeatedFailure
from inner_speech.engine.rules.effort.sunk_cost import SunkCost
from inner_speech.engine.rules.effort.unchanged_loop import UnchangedLoop
from inner_speech.engine.rules.harm.broken_constraint import BrokenConstraint
from inner_speech.engine.rules.harm.duplicate_effect import DuplicateEffect
from inner_speech.engine.rules.harm.irreversible_action import IrreversibleAction
from inner_speech.engine.rules.reminders.context_handoff import ContextHandoff
from inner_speech.engine.rules.reminders.phase_change import PhaseChange
from inner_speech.engine.settings import key_path, unknown, validate
from inner_speech.protocol import Policy, PolicyError

__all__ = ["ENTRY_POINT_GROUP", "PRIORITY", "Rule", "configure"]

ENTRY_POINT_GROUP: Final = "inner_speech.rules"

# When several rules would speak, the first does. Users' own rules follow, in order of name.
PRIORITY: Final[tuple[type[Rule], ...]] = (
    # Harm that is about to be done.
    BrokenConstraint,
    IrreversibleAction,
    DuplicateEffect,
    BypassedHook,
    # What the user asked for, or is about to be told.
    AnotherPerspective,
    UnverifiedSuccess,
    UnfinishedWork,
    # Beliefs that the evidence does not bear.
    InventedValue,
    WeakSignal,
    StaleMemory,
    ConfidenceMismatch,
    Conflict,
    CouncilConsensus,
    # Effort that leads nowhere.
    RepeatedFailure,
    EditUndo,
    UnchangedLoop,
    NothingNew,
    EmptyTalk,
    ExpandingWork,
    SunkCost,
    PlanGrowth,
    GoalDrift,
    # Reminders.
    ContextHandoff,
    PhaseChange,
)

# A rule's name becomes a metric label.
_NAME: Final = re.compile(r"[a-z][a-z0-9-]{0,47}")


@cache
def _installed() -> dict[str, type[Rule]]:
    rules = {rule.name: rule for rule in PRIORITY}
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        problem = f"the rule that {point.value} adds"
        try:
            rule = point.load()
        except Exception as error:
            raise PolicyError(f"{problem} cannot be loaded: {error!r}") from error
        if not (isinstance(rule, type) and issubclass(rule, Rule) and hasattr(rule, "on")):
            raise PolicyError(f"{problem} must subclass inner_speech.engine.Rule and set `on`")
        if not _NAME.fullmatch(getattr(rule, "name", "")):
            raise PolicyError(f"{problem} needs a `name` in lower case, digits and hyphens")
        if rules.setdefault(rule.name, rule) is not rule:
            raise PolicyError(f"{problem} is called {rule.name}, and that name is taken")
    return rules


def configure(policy: Policy, *path: str) -> list[Rule]:
    """Every installed rule with the policy's settings, in order of priority."""
    rules = _installed()
    for name in policy.rules.keys() - rules.keys():
        raise PolicyError(f"{key_path(*path, 'rules', name)}: {unknown('rule', name, rules)}")
    # Skipping validation of the defaults saves building a schema per rule at every start.
    return [
        validate(rule, policy.rules[name], *path, "rules", name)
        if name in policy.rules
        else rule.model_construct()
        for name, rule in rules.items()
    ]
