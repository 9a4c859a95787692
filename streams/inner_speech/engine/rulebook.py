"""One fleet's policy, ready to use."""

from collections.abc import Callable
from functools import cache

from inner_speech.engine.candidate import Candidate
from inner_speech.engine.rules import Rule, configure
from inner_speech.engine.state.marks import MARKS
from inner_speech.engine.state.view import View
from inner_speech.facts.catalog import Catalog
from inner_speech.protocol import Policy

Propose = Callable[[View], Candidate | None]


class Rulebook:
    def __init__(self, policy: Policy, version: int, *path: str) -> None:
        self.policy = policy
        self.version = version
        self.rules = {rule.name: rule for rule in configure(policy, *path) if rule.enabled}
        self.rules_for: dict[str, list[tuple[Rule, Propose]]] = {}
        """By type of event, in order of priority. Binding `propose` once spares each event."""
        for rule in self.rules.values():
            for event_type in rule.on:
                self.rules_for.setdefault(event_type, []).append((rule, rule.propose))
        self.outage_kinds = frozenset(policy.incidents.kinds if policy.incidents.enabled else ())
        self.catalog = Catalog(policy.tools)
        self.asked = cache(self._asked)

    def _asked(self, event_type: str, absent: tuple[bool, ...]) -> list[tuple[Rule, Propose]]:
        """Those of `rules_for` that could speak, in a task that lacks those marks."""
        marks = MARKS.get(event_type, ())
        lacks = {mark for mark, is_absent in zip(marks, absent, strict=True) if is_absent}
        return [
            (rule, propose)
            for rule, propose in self.rules_for.get(event_type, ())
            if not (needs := vars(type(rule)).get("needs")) or not lacks.issuperset(needs)
        ]
