"""The policy of the moment."""

from contextlib import suppress
from typing import Any, Final

from inner_speech.engine import policy_of
from inner_speech.engine.cues.switches import Switches, table_in
from inner_speech.engine.fleets import merged
from inner_speech.engine.settings import validate
from inner_speech.protocol import Policy, PolicyError

_ON_MODELS: Final = ("observer", "advice", "monologue", "models")
_SWITCHES: Final = ("enabled", "rollout", "holdout")


class InForce:
    def __init__(self, policy: Policy) -> None:
        self.use(policy)

    def use(self, policy: Policy, switches: Switches | None = None) -> None:
        self._policy, self.switches = policy, switches or Switches.of(policy)
        self._fleets = {fleet: policy_of(policy, fleet) for fleet in policy.fleets}

    def policy_for(self, fleet: str) -> Policy:
        return self._fleets.get(fleet, self._policy)


def with_models_of(tables: dict[str, Any], policy: Policy, *, accepted: bool = False) -> Policy:
    """`policy`, with what `tables` say of models, although the rest of them is invalid here.

    If even that part is invalid, only its switches are taken. The fleets' roll-outs are taken
    only if workers have `accepted` the tables, since until then those may have a fleet off.
    """
    names = (*_ON_MODELS, "rollout") if accepted else _ON_MODELS

    def whole(own: dict[str, Any]) -> dict[str, Any]:
        return {name: own[name] for name in names if name in own}

    def switches(own: dict[str, Any]) -> dict[str, Any]:
        return {
            name: {key: value for key, value in table_in(own, name).items() if key in _SWITCHES}
            for name in _ON_MODELS
        }

    def others(own: dict[str, Any]) -> dict[str, Any]:
        return {name: table for name, table in own.items() if name not in names}

    had, fleets = policy.model_dump(), table_in(tables, "fleets")
    without = others(had) | {"fleets": {name: others(own) for name, own in policy.fleets.items()}}
    for base, part in (without, whole), (had, switches):
        own = {name: part(table_in(fleets, name)) for name in fleets}
        with suppress(PolicyError):
            found = validate(Policy, merged(base, part(tables) | {"fleets": own}))
            InForce(found)  # It checks the fleets' tables.
            return found
    return policy
