"""The part of the workers' policy that another process needs, above all for a local check.

It is cut from the raw tables before they are validated. So a custom rule that is not installed
here, or a later release's setting for something else, does not stand in its way.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from typing import Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from inner_speech.engine.cues.switches import Switches, table_in
from inner_speech.engine.engine import Engine
from inner_speech.engine.fleets import merged
from inner_speech.engine.settings import validate
from inner_speech.protocol import Policy, PolicyError

RULES: Final = ("broken-constraint", "irreversible-action")
"""The built-in rules that the check runs."""

Source = Literal["start", "rollout", "publish"]
_Cut = Callable[[Mapping[str, Any]], dict[str, Any]]
_WHOLE: Final = ("format", "workspace", "gate", "lifecycle", "tools")


class LocalPolicy(BaseModel):
    """What a client needs in order to judge a call by itself."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    switches: Switches
    tables: dict[str, Any] = Field(
        default_factory=dict,
        description="Those of the policy that bear on a call about to run, with no roll-out.",
    )
    version: int = 0
    source: Source = Field(
        "start",
        description="`start` is the file that the engine started with, `rollout` that file with "
        "only its roll-out changed, and `publish` any other published version.",
    )

    @classmethod
    def of(cls, policy: Policy) -> Self:
        tables = needed(policy.model_dump(exclude_unset=True))
        return cls(switches=Switches.of(policy), tables=tables)

    def of_fleet(self, fleet: str) -> Self:
        """With no trace of any other fleet."""
        own = merged(self.tables, table_in(table_in(self.tables, "fleets"), fleet))
        switches = Switches(others=self.switches.of_fleet(fleet))
        tables = needed(own | {"fleets": {}})
        return self.model_copy(update={"switches": switches, "tables": tables})


def needed(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Without roll-outs, since the switches have those, and may be of a later version."""
    houses = [table_in(each, "house") for each in (tables, *_fleets(tables).values())]
    holding = {name for house in houses for name in house if table_in(house, name).get("hold")}
    return _for_all(tables, lambda each: _cut(each, holding))


def only(name: str, tables: Mapping[str, Any]) -> dict[str, Any]:
    """That table, with what each fleet lays over it."""
    return _for_all(tables, lambda each: {name: each[name]} if name in each else {})


def first_valid(
    versions: Iterable[tuple[int, Mapping[str, Any]]], cut: _Cut
) -> tuple[int, dict[str, Any]]:
    """The first version of which that part is valid here, and the part. Or else the defaults."""
    for number, tables in versions:
        with suppress(PolicyError):
            policy_in(part := cut(tables))
            return number, part
    return 0, {}


def policy_in(tables: dict[str, Any]) -> Policy:
    """Raises `PolicyError`."""
    return Engine(validate(Policy, tables)).policy


def _fleets(tables: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {name: table_in(tables["fleets"], name) for name in table_in(tables, "fleets")}


def _for_all(tables: Mapping[str, Any], cut: _Cut) -> dict[str, Any]:
    own = {name: part for name, each in _fleets(tables).items() if (part := cut(each))}
    return cut(tables) | ({"fleets": own} if own else {})


def _cut(tables: Mapping[str, Any], holding: Container[str]) -> dict[str, Any]:
    kept = {key: tables[key] for key in _WHOLE if key in tables}
    for section, names in ("rules", RULES), ("house", holding):
        rules = table_in(tables, section)
        for name in filter(names.__contains__, rules):
            settings = {k: v for k, v in table_in(rules, name).items() if k != "rollout"}
            kept.setdefault(section, {})[name] = settings
    return kept
