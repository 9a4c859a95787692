"""Who may hear what, by a policy's switches alone: roll-outs, holdouts and `enabled`.

They are read from the raw tables, and what cannot be read keeps its default. So a process can obey
them without the release, or the custom rules, that the rest of the policy needs.
"""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Final, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from inner_speech.engine.cues.rollout import is_held_out, quietest, state_of
from inner_speech.engine.fleets import merged, policy_of
from inner_speech.engine.rulebook import every_rule, section_of
from inner_speech.protocol import Cue, Policy
from inner_speech.protocol.policy import Percent, Rollout, RolloutState

MODELLED: Final = ("monologue", "advice")
"""A model's cues are rolled out as a rule's are, each by a table of that name."""
_SWITCHED: Final = ("rollout", "rules", "house", "fleets")

_Table = Mapping[str, Any]
_Model = TypeVar("_Model", bound=BaseModel)


class RuleSwitches(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    enabled: bool = True
    rollout: Rollout = Field(default_factory=Rollout)
    holdout: Percent = 0

    def within(self, limit: Self) -> Self:
        return type(self)(
            enabled=self.enabled and limit.enabled,
            rollout=Rollout(**_capped(self.rollout, limit)),
            holdout=max(self.holdout, limit.holdout),
        )


class FleetSwitches(BaseModel):
    """One fleet's roll-out, and that of each rule which its policy mentions."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    rollout: Rollout = Field(default_factory=Rollout)
    rules: dict[str, RuleSwitches] = Field(default_factory=dict)

    @classmethod
    def read(cls, tables: _Table) -> Self:
        rules = table_in(tables, "house") | table_in(tables, "rules")
        # Not their holdouts, which are trials that the engine and the reflector run themselves.
        for name in MODELLED:
            if (table := table_in(tables, name)).keys() & {"rollout", "enabled"}:
                rules[name] = table | {"holdout": 0}
        own = {name: _valid(RuleSwitches, _mended(table_in(rules, name))) for name in rules}
        return cls(rollout=_mended(tables)["rollout"], rules=own)

    def of_rule(self, rule: str) -> RuleSwitches:
        return self.rules.get(rule) or RuleSwitches()

    def within(self, limit: Self) -> Self:
        names = self.rules | limit.rules
        rules = {name: self.of_rule(name).within(limit.of_rule(name)) for name in names}
        return type(self)(rollout=Rollout(**_capped(self.rollout, limit)), rules=rules)


class Switches(BaseModel):
    """With nothing set, every task hears everything."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    others: FleetSwitches = Field(default_factory=FleetSwitches)
    fleets: dict[str, FleetSwitches] = Field(default_factory=dict)

    @classmethod
    def of(cls, policy: Policy) -> Self:
        return cls.read(policy.model_dump(include={*_SWITCHED, *MODELLED}))

    @classmethod
    def read(cls, tables: _Table) -> Self:
        fleets = table_in(tables, "fleets")
        own = {name: merged(dict(tables), table_in(fleets, name)) for name in fleets}
        return cls(
            others=FleetSwitches.read(tables),
            fleets={name: FleetSwitches.read(each) for name, each in own.items()},
        )

    def of_fleet(self, fleet: str | None) -> FleetSwitches:
        return self.fleets.get(fleet or "", self.others)

    def within(self, limit: "Switches") -> "Switches":
        """These, made as quiet as `limit`. A roll-out is capped just as `quieten` caps it."""
        names = self.fleets | limit.fleets
        fleets = {name: self.of_fleet(name).within(limit.of_fleet(name)) for name in names}
        return Switches(others=self.others.within(limit.others), fleets=fleets)

    def state(self, task: tuple[str, str], rule: str) -> RolloutState:
        fleet = self.of_fleet(task[0])
        if (own := fleet.rules.get(rule)) and not own.enabled:
            return "off"
        return state_of(task, fleet.rollout, rule, own.rollout if own else None)

    def hears(self, task: tuple[str, str], rule: str) -> bool:
        own = self.of_fleet(task[0]).rules.get(rule)
        is_live = self.state(task, rule) == "live"
        return is_live and not (own and is_held_out(task, rule, own.holdout))

    def let_through(self, cue: Cue) -> bool:
        """Whether it may still be delivered. A later holdout does not undo what was sent."""
        return self.state((cue.fleet, cue.task_id), cue.rule) == "live"

    def hears_whispers(self, task: tuple[str, str]) -> bool:
        """A whisper is about anything, so it could tell a held-out task what its rule did not."""
        fleet = self.of_fleet(task[0])
        return state_of(task, fleet.rollout, "") == "live" and not any(
            own.enabled and own.holdout and is_held_out(task, rule, own.holdout)
            for rule, own in fleet.rules.items()
        )

    def quieten(self, policy: Policy) -> Policy:
        """`policy`, with no fleet or rule louder than these switches have it for any task."""

        def capped(fleet: str | None) -> dict[str, Any]:
            had, limit = policy_of(policy, fleet) if fleet else policy, self.of_fleet(fleet)
            own = {"rollout": _capped(had.rollout, limit), "rules": {}, "house": {}}
            for rule in every_rule(had):
                rollout = _capped(rule.rollout, limit.rules.get(rule.name))
                own[section_of(rule)][rule.name] = {"rollout": rollout}
            for name in MODELLED:
                own[name] = {"rollout": _capped(getattr(had, name).rollout, limit.rules.get(name))}
            return own

        fleets = {name: capped(name) for name in policy.fleets.keys() | self.fleets.keys()}
        tables = merged(policy.model_dump(), capped(None) | {"fleets": fleets})
        # The rest goes unchecked, since the two together may name more fleets than one policy can.
        checked = Policy.model_validate({name: tables[name] for name in ("rollout", *MODELLED)})
        update = {name: getattr(checked, name) for name in checked.model_fields_set}
        return policy.model_copy(update={key: tables[key] for key in _SWITCHED} | update)


def tables_in(text: str) -> dict[str, Any] | None:
    """None if it is not even TOML."""
    with suppress(ValueError, RecursionError):
        return tomllib.loads(text)
    return None


def table_in(tables: _Table, name: str) -> dict[str, Any]:
    found = tables.get(name)
    return found if isinstance(found, dict) else {}


def _mended(table: _Table) -> dict[str, Any]:
    return {**table, "rollout": _valid(Rollout, table_in(table, "rollout"))}


def _valid(model: type[_Model], table: _Table) -> _Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        wrong = {problem["loc"][0] for problem in error.errors()}
        return model.model_validate({key: table[key] for key in table.keys() - wrong})


def _capped(had: Rollout, switches: FleetSwitches | RuleSwitches | None) -> dict[str, Any]:
    limit = switches.rollout if switches else Rollout()
    quieter = quietest(limit.state, limit.rest)
    loudest = limit.state if limit.percent == 100 or limit.rest == quieter else limit.rest
    state, rest = quietest(had.state, loudest), quietest(had.rest, loudest)
    return {"state": state, "percent": had.percent, "rest": rest}
