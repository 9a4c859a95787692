"""One fleet's policy, ready to use."""

from collections.abc import Callable
from functools import cache

from inner_speech.engine.candidate import Candidate
from inner_speech.engine.rules import Rule, configure
from inner_speech.engine.rules.house.house import House, rank
from inner_speech.engine.rules.house.rule import HouseRule, house_rules
from inner_speech.engine.settings import key_path
from inner_speech.engine.state.marks import MARKS
from inner_speech.engine.state.view import View
from inner_speech.facts.catalog import Catalog
from inner_speech.facts.conditions import outputs
from inner_speech.facts.conditions.expression import BadExpression
from inner_speech.protocol import Policy, PolicyError

Propose = Callable[[View], Candidate | None]


def every_rule(policy: Policy, *path: str) -> list[Rule]:
    """The installed rules and the house rules, enabled or not, in order of priority."""
    for name in policy.rules.keys() & policy.house.keys():
        place = key_path(*path, "rules", name)
        raise PolicyError(f"{place}: a house rule has this name, and is set under [house] alone")
    installed = configure(policy, *path)
    if not policy.house:
        return installed
    own = house_rules(policy, (rule.name for rule in installed), *path)
    return sorted([*installed, *own], key=rank)


def section_of(rule: Rule) -> str:
    """The table of the policy under which the rule is set."""
    return "house" if isinstance(rule, HouseRule) else "rules"


class Rulebook:
    def __init__(self, policy: Policy, version: int, *path: str) -> None:
        self.policy = policy
        self.version = version
        self.rules = {rule.name: rule for rule in every_rule(policy, *path) if rule.enabled}
        self.rules_for: dict[str, list[tuple[Rule, Propose]]] = {}
        """By type of event, in order of priority. Binding `propose` once spares each event."""
        for rule in self.rules.values():
            for event_type in (rule.on,) if isinstance(rule, HouseRule) else rule.on:
                self.rules_for.setdefault(event_type, []).append((rule, rule.propose))
        self.outage_kinds = frozenset(policy.incidents.kinds if policy.incidents.enabled else ())
        self.catalog = Catalog(policy.tools)
        own = [rule for rule in self.rules.values() if isinstance(rule, HouseRule)]
        judges_results = _check_failures(policy, *path)
        self.house = House(own, self.catalog) if own or judges_results else None
        self.asked = cache(self._asked)

    def _asked(self, event_type: str, absent: tuple[bool, ...]) -> list[tuple[Rule, Propose]]:
        """Those of `rules_for` that could speak, in a task that lacks those marks."""
        marks = MARKS.get(event_type, ())
        lacks = {mark for mark, is_absent in zip(marks, absent, strict=True) if is_absent}
        return [
            (rule, propose)
            for rule, propose in self.rules_for.get(event_type, ())
            if not isinstance(rule, HouseRule)
            and not ((needs := {*vars(type(rule)).get("needs", ())} & {*marks}) and needs <= lacks)
        ]


def _check_failures(policy: Policy, *path: str) -> bool:
    """Whether any tool has a `failed_when`. Raises `PolicyError`."""
    given = {globs: t.failed_when for globs, t in policy.tools.items() if t.failed_when is not None}
    for globs, text in given.items():
        try:
            outputs.failure(text)
        except BadExpression as error:
            raise PolicyError(
                f"{key_path(*path, 'tools', globs, 'failed_when')}: {error}"
            ) from None
    return bool(given)
