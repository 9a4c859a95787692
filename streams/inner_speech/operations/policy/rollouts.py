"""Turns an order such as "shadow for a tenth of the tasks" into an edit of the policy.

Invariants:
- Tasks outside the percentage keep their state. If that would take three states, it is refused.
- An order for every fleet never makes a fleet that has its own setting louder. One for all tasks
  does make it quieter, or `off` would be no kill switch.
"""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from inner_speech.engine import parse_policy
from inner_speech.engine.cues.rollout import quietest
from inner_speech.engine.cues.switches import MODELLED, FleetSwitches, Switches, table_in, tables_in
from inner_speech.engine.fleets import merged, policy_of
from inner_speech.engine.rulebook import every_rule
from inner_speech.engine.rules import Rule
from inner_speech.engine.settings import unknown
from inner_speech.operations.policy.edits import Key, PolicyDifference, edited, whole, with_values
from inner_speech.protocol import Policy, PolicyError
from inner_speech.protocol.policy import Rollout, RolloutState


@dataclass(frozen=True)
class RolloutOrder:
    state: RolloutState | None = None
    percent: float = 100
    rest: RolloutState | None = None
    holdout: float | None = None
    rule: str | None = None
    fleet: str | None = None

    @property
    def is_kill_switch(self) -> bool:
        return self.state == "off" and self.percent == 100 and self.holdout is None


def carried_out(text: str, order: RolloutOrder) -> str:
    """The policy after the order. Raises `PolicyError`."""
    before = parse_policy(text)
    values: dict[Key, object] = {}
    own = _own_table(before.model_dump(include={"house", "fleets"}), order.rule)
    if order.holdout is not None and order.rule:
        rollout_of(before, order.fleet, order.rule)
        values[*_table(order.fleet, own), "holdout"] = whole(order.holdout)
    if order.state:
        had = rollout_of(before, order.fleet, order.rule)
        moved = _moved(had, order.state, order.percent, order.rest)
        values |= _values(order.fleet, own, moved)
    text = edited(text, values)
    if order.state is None or order.fleet:
        return text
    after, values = parse_policy(text), {}
    for fleet in before.fleets:
        if _has_rollout(before.fleets[fleet], own):
            kept = rollout_of(before, fleet, order.rule)
            if order.percent == 100:
                state, rest = (quietest(each, order.state) for each in (kept.state, kept.rest))
                kept = Rollout(state=state, percent=kept.percent, rest=rest)
            if kept != rollout_of(after, fleet, order.rule):
                values |= _values(fleet, own, kept)
    return edited(text, values) if values else text


def switched_off(text: str, order: RolloutOrder) -> str:
    """As `carried_out`, for a kill switch in TOML that need not be a valid policy here."""
    tables, rule = tables_in(text) or {}, order.rule
    if rule and rule not in Switches.read(tables).of_fleet(order.fleet).rules:
        rollout_of(Policy(), None, rule)
    own, off = _own_table(tables, rule), Rollout(state="off")
    values, fleets = _values(order.fleet, own, off), table_in(tables, "fleets")
    for fleet in () if order.fleet else fleets:
        if _has_rollout(table_in(fleets, fleet), own):
            values |= _values(fleet, own, off)
    return with_values(text, values)


def no_louder(text: str, limit: Switches, doubted: Container[str]) -> str:
    """That policy, made as quiet as `limit`. It comes to name no rule that is `doubted`."""
    tables = tables_in(text) or {}
    wanted = Switches.read(tables).within(limit)
    for fleet in None, *wanted.fleets:
        has, wants = Switches.read(tables_in(text) or {}).of_fleet(fleet), wanted.of_fleet(fleet)
        values = _values(fleet, (), wants.rollout) if wants.rollout != has.rollout else {}
        for rule, own in wants.rules.items():
            is_known = rule in has.rules or rule not in doubted
            if is_known and own.rollout != has.of_rule(rule).rollout:
                values |= _values(fleet, _own_table(tables, rule), own.rollout)
        text = with_values(text, values)
    return text


def switch_differences(before: str, after: str) -> list[PolicyDifference]:
    """As `differences`, of the switches alone, in TOML that need not be a valid policy here."""
    old, new = (tables_in(text) or {} for text in (before, after))
    found: list[PolicyDifference] = []
    for fleet in None, *(table_in(old, "fleets") | table_in(new, "fleets")):
        had, has = (merged(t, table_in(table_in(t, "fleets"), fleet or "")) for t in (old, new))
        places: list[Key] = [(), *((name,) for name in MODELLED)]
        places += [("rules", name) for name in table_in(had, "rules") | table_in(has, "rules")]
        # A house rule that is gone says nothing, whatever its switch was.
        places += [("house", name) for name in table_in(has, "house")]
        for place in places:
            was = _switches_at(had, place)
            for key, value in _switches_at(has, place).items():
                if value != was[key]:
                    found.append(PolicyDifference((*_table(fleet, place), *key), was[key], value))
    # What a fleet only takes from the tables for all is listed there.
    shared = {each for each in found if each.key[0] != "fleets"}
    return [d for d in found if d in shared or d._replace(key=d.key[2:]) not in shared]


def _switches_at(tables: dict[str, Any], place: Key) -> dict[Key, object]:
    for name in place:
        tables = table_in(tables, name)
    read = FleetSwitches.read({"rules": {"": tables}}).rules[""]
    rollout: dict[Key, object] = {("rollout", name): whole(value) for name, value in read.rollout}
    return {("holdout",): whole(read.holdout), **rollout}


def rule_of(policy: Policy, fleet: str | None, name: str) -> Rule:
    rules = {rule.name: rule for rule in every_rule(policy_of(policy, fleet) if fleet else policy)}
    owner = next((f for f, own in policy.fleets.items() if name in table_in(own, "house")), None)
    if name not in rules and owner:
        raise PolicyError(f"{name}: only some fleets have this rule; give --fleet {owner}")
    if name not in rules:
        raise PolicyError(f"{name}: {unknown('rule', name, [*rules, *MODELLED])}")
    return rules[name]


def rollout_of(policy: Policy, fleet: str | None, rule: str | None) -> Rollout:
    if rule and rule not in MODELLED:
        return rule_of(policy, fleet, rule).rollout
    own = policy_of(policy, fleet) if fleet else policy
    rollout: Rollout = (getattr(own, rule) if rule else own).rollout
    return rollout


def uniform(rollout: Rollout) -> RolloutState | None:
    """The state that every task has, if they all have one."""
    if rollout.percent == 100 or rollout.state == rollout.rest:
        return rollout.state
    return None if rollout.percent else rollout.rest


def in_words(rollout: Rollout) -> str:
    split = f"{rollout.state} for {rollout.percent:g}% of tasks, {rollout.rest} for the rest"
    return uniform(rollout) or split


def _moved(had: Rollout, state: RolloutState, percent: float, rest: RolloutState | None) -> Rollout:
    if percent == 100:
        return Rollout(state=state)
    if rest is None and uniform(had) == state:
        raise PolicyError(f"every task is {state} already; say with --rest what the others become")
    if rest is None and not uniform(had) and state != had.state and percent < had.percent:
        raise PolicyError(
            f"it is {in_words(had)}, so the others have no one state to keep; give --rest"
        )
    return Rollout(state=state, percent=percent, rest=rest or uniform(had) or had.rest)


def _own_table(tables: dict[str, Any], rule: str | None) -> Key:
    """Where that rule is set, within a policy or a fleet."""
    if not rule or rule in MODELLED:
        return (rule,) if rule else ()
    fleets = table_in(tables, "fleets")
    places = (tables, *(table_in(fleets, fleet) for fleet in fleets))
    return "house" if any(rule in table_in(each, "house") for each in places) else "rules", rule


def _has_rollout(tables: dict[str, Any], own: Key) -> bool:
    for name in own:
        tables = table_in(tables, name)
    return "rollout" in tables


def _table(fleet: str | None, own: Key) -> Key:
    return (*(("fleets", fleet) if fleet else ()), *own)


def _values(fleet: str | None, own: Key, rollout: Rollout) -> dict[Key, object]:
    """All three keys, so that a fleet's table takes none from the one beneath it."""
    return {(*_table(fleet, own), "rollout", name): whole(value) for name, value in rollout}
