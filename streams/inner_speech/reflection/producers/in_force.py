"""The policy of the moment."""

from inner_speech.engine import policy_of
from inner_speech.engine.cues.switches import Switches
from inner_speech.protocol import Policy


class InForce:
    """Only `switches` says which tasks a model may be asked about."""

    def __init__(self, policy: Policy) -> None:
        self.use(policy)

    def use(self, policy: Policy, switches: Switches | None = None) -> None:
        self._policy, self.switches = policy, switches or Switches.of(policy)
        self._fleets = {fleet: policy_of(policy, fleet) for fleet in policy.fleets}

    def policy_for(self, fleet: str) -> Policy:
        return self._fleets.get(fleet, self._policy)
